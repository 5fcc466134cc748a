package main

// paethKernels use this form of the predictor: with t = 3 corner - left - above,
// it is the greater neighbour if t is at most the lesser, the lesser if t is at
// least the greater, and otherwise the corner.
func paethKernels() {
	elementwise("paethResidual", func(i integer) {
		left, above, corner := get("left", i), get("above", i), get("corner", i)
		t := subInt(addInt(addInt(corner, corner), corner), addInt(left, above))
		lesser, greater := minInt(left, above), maxInt(left, above)
		prediction := choose(greaterInt(t, lesser), choose(greaterInt(greater, t), corner, lesser), greater)
		put("dst", i, and(subInt(get("x", i), prediction), bits(255)))
	})
}
