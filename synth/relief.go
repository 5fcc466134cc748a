package synth

import "github.com/natprior/natprior/internal/kernel"

const (
	// Normals may be the slopes of a map that has been blurred for less than reliefOctaves.
	reliefOctaves = 4
	// They are if these explain leastRelief of their tilts. Lower embosses a map that only resembles them.
	leastRelief = 0.7
)

// A relief says that a layer's normals are the slopes of another layer's brightness, as those made from a
// height map or a photograph are. The result's normals are the slopes of that layer's result, plus a copy
// of what the slopes leave, so they also show the steps where one piece lies on another.
type relief struct {
	source, octaves int
	// gains, across and down, are the change of a plane for a difference in brightness, where z is 1.
	gains [2]float32
}

// findReliefs replaces the x and y of normals that have a relief by what it leaves.
func (m *material) findReliefs() {
	for _, l := range m.layers[1:] {
		if l.normals == nil {
			continue
		}
		var tilts [2][]float32
		z, best := sampleOf(l.planes[2], normalSamples), float32(0)
		kernel.Affine(z, z, l.normals.scale, l.normals.offset)
		for axis := range tilts {
			tilts[axis] = sampleOf(l.planes[axis], normalSamples)
			kernel.Affine(tilts[axis], tilts[axis], 1, -meanOf(tilts[axis]))
			best += leastRelief * kernel.Dot(tilts[axis], tilts[axis])
		}
		for n, source := range m.layers {
			if source.normals != nil {
				continue
			}
			s := newSlopes(source.colours(), false)
			for octaves := range reliefOctaves {
				s.blurTo(octaves)
				r, explained := &relief{source: n, octaves: octaves}, float32(0)
				for axis, tilt := range tilts {
					ahead, behind := s.neighbours(axis)
					slope := sampleOf(ahead, normalSamples)
					kernel.Axpy(slope, sampleOf(behind, normalSamples), -1)
					kernel.Product(slope, slope, z)
					r.gains[axis] = kernel.Dot(slope, tilt) / (kernel.Dot(slope, slope) + tiny)
					explained += r.gains[axis] * kernel.Dot(slope, tilt)
				}
				if explained > best {
					l.relief, best = r, explained
				}
			}
		}
		if l.relief != nil {
			l.addRelief(l.planes, m.layers[l.relief.source].colours(), false, -1)
		}
	}
}

// addRelief adds a multiple of the slopes of some colours to planes like the layer's.
func (l *layer) addRelief(planes, colours []matrix, tiles bool, weight float32) {
	s := newSlopes(colours, tiles)
	s.blurTo(l.relief.octaves)
	for axis, gain := range l.relief.gains {
		ahead, behind := s.neighbours(axis)
		eachRow(ahead.Rows, ahead.Cols, func(y int) {
			slope, z := make([]float32, ahead.Cols), make([]float32, ahead.Cols)
			kernel.Combine(slope, ahead.Row(y), behind.Row(y), weight*gain, -weight*gain)
			kernel.Affine(z, planes[2].Row(y), l.normals.scale, l.normals.offset)
			kernel.AddProduct(planes[axis].Row(y), slope, z)
		})
	}
}

// slopes holds a brightness, blurred for some octaves, with a margin for the blur to reach into.
type slopes struct {
	padded  matrix
	octaves int
}

const slopeMargin = 1 << reliefOctaves

func newSlopes(colours []matrix, tiles bool) *slopes {
	grey := brightness(colours)
	padded := kernel.NewMatrix(grey.Rows+2*slopeMargin, grey.Cols+2*slopeMargin)
	for y, row := range kernel.Rows(padded) {
		from := grey.Row(inside(y-slopeMargin, grey.Rows, tiles))
		for x := range row {
			row[x] = from[inside(x-slopeMargin, len(from), tiles)]
		}
	}
	return &slopes{padded: padded}
}

func (s *slopes) blurTo(octaves int) {
	blur(s.padded, kernel.NewMatrix(s.padded.Rows, s.padded.Cols), s.octaves, octaves)
	s.octaves = octaves
}

// neighbours returns the views of the next and the previous pixel: across for axis 0, and down for 1.
func (s *slopes) neighbours(axis int) (ahead, behind matrix) {
	return unpadded(s.padded, 1-axis, axis), unpadded(s.padded, axis-1, -axis)
}

// unpadded returns the view of a plane without its margin, moved by (x, y).
func unpadded(plane matrix, x, y int) matrix {
	return plane.Slice(slopeMargin+y, plane.Rows-slopeMargin+y, slopeMargin+x, plane.Cols-slopeMargin+x)
}
