package kernel

// Halve sets each value of dst to the mean of a 2×2 block of the two rows.
func Halve(dst, upper, lower []float32) { halve(dst, upper[:2*len(dst)], lower[:2*len(dst)]) }

// Stretch interpolates linearly between neighbours of x, at a quarter and at
// three quarters of the way: len(dst) values from len(dst)/2 + 1.
func Stretch(dst, x []float32) { stretch(dst[:len(dst)&^1], x[:len(dst)/2+1]) }

func halveGo(dst, upper, lower []float32) {
	for i := range dst {
		dst[i] = ((upper[2*i] + lower[2*i]) + (upper[2*i+1] + lower[2*i+1])) * 0.25
	}
}

func stretchGo(dst, x []float32) {
	for i := range len(dst) / 2 {
		step := (x[i+1] - x[i]) * 0.25
		dst[2*i], dst[2*i+1] = x[i]+step, x[i+1]-step
	}
}
