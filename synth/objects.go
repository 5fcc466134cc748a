package synth

import (
	"cmp"
	"slices"
)

// likeShare is how much of a contour counts between superpixels of one colour. Lower joins the pockets of
// a ground through the narrow gaps between objects, and also objects of one colour that touch.
const likeShare = 0.3

// objectDepths returns how deep inside an object each pixel is, and the deepest of each superpixel: by how
// much the weakest part of the contour around it exceeds its own. An object has at most so many
// superpixels, so a background has no depth. This is the area closing of the contour strength, by
// Kruskal's algorithm on the superpixels.
func objectDepths(f *features, s *superpixels, largest int) (pixels, regions []uint8) {
	type edge struct{ a, b, strength int32 }
	var edges []edge
	basins := make([][]int32, len(s.regions)) // the members, at the first of them
	first := make([]int32, len(s.regions))
	for i, r := range s.regions {
		basins[i], first[i] = []int32{int32(i)}, int32(i)
		for _, b := range r.borders {
			var sum int32
			for _, p := range b.pixels {
				at := int(p.y)*f.width + int(p.x)
				sum += max(f.fine[at].contour(), f.fine[at+int(p.step)].contour())
			}
			share := min(1, likeShare+r.look.mismatch(s.regions[b.other].look)/featureUnit)
			edges = append(edges, edge{int32(i), b.other, int32(share * float32(sum) / float32(len(b.pixels)))})
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.strength, b.strength) })
	// A basin that has grown too large has no list of members.
	spill := make([]int32, len(s.regions))
	for _, e := range edges {
		a, b := first[e.a], first[e.b]
		switch n, m := len(basins[a]), len(basins[b]); {
		case a == b:
		case n == 0 || m == 0 || n+m > largest:
			for _, member := range slices.Concat(basins[a], basins[b]) {
				spill[member] = e.strength
			}
			basins[a], basins[b] = nil, nil
		default:
			if n < m {
				a, b = b, a
			}
			for _, member := range basins[b] {
				first[member] = a
			}
			basins[a], basins[b] = append(basins[a], basins[b]...), nil
		}
	}
	pixels, regions = make([]uint8, len(s.labels)), make([]uint8, len(s.regions))
	for i, label := range s.labels {
		pixels[i] = uint8(max(spill[label]-f.fine[i].contour(), 0))
		regions[label] = max(regions[label], pixels[i])
	}
	return pixels, regions
}
