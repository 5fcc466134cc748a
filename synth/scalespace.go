package synth

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"gonum.org/v1/gonum/mat"
)

// scaleSpace visits what maps are commonly made of: each colour, and then, ever more blurred, the luma, the
// size of its gradient and its Sobel edges. A plane is valid during its visit.
func scaleSpace(colours []matrix, tiles bool, visit func(plane matrix)) {
	for _, plane := range colours {
		visit(plane)
	}
	s := newSlopes([]matrix{luma(colours)}, tiles)
	edges, sizes := &slopes{padded: sobel(s.padded)}, kernel.NewMatrix(s.padded.Rows, s.padded.Cols)
	for octaves := range reliefOctaves + 1 {
		s.blurTo(octaves)
		edges.blurTo(octaves)
		gradientSizes(sizes, s.padded)
		for _, plane := range [...]matrix{s.padded, sizes, edges.padded} {
			visit(unpadded(plane, 0, 0))
		}
	}
}

// luma returns the grey that image editors make of colours, by BT.601.
func luma(colours []matrix) matrix {
	rgb := threeOf(colours)
	grey := kernel.NewMatrix(rgb[0].Rows, rgb[0].Cols)
	for c, weight := range [...]float32{0.299, 0.587, 0.114} {
		kernel.Axpy(grey.Data, rgb[c].Data, weight)
	}
	return grey
}

// sobel returns the length of Sobel's gradient, which is 0 on the plane's rim.
func sobel(plane matrix) matrix {
	sizes := kernel.NewMatrix(plane.Rows, plane.Cols)
	eachRow(plane.Rows-2, plane.Cols, func(y int) {
		above, row, below := plane.Row(y), plane.Row(y+1), plane.Row(y+2)
		for x, size := 1, sizes.Row(y+1); x < len(row)-1; x++ {
			falling, rising := below[x+1]-above[x-1], above[x+1]-below[x-1]
			across, down := falling+rising+2*(row[x+1]-row[x-1]), falling-rising+2*(below[x]-above[x])
			size[x] = float32(math.Sqrt(float64(across*across+down*down))) / 4
		}
	})
	return sizes
}

// A filterMix is a weighted sum of the planes of a scale space, such as an edge or cavity filter.
type filterMix []float32

// sampleScaleSpace returns n pixels of each plane.
func sampleScaleSpace(colours []matrix, n int) (samples [][]float32) {
	scaleSpace(colours, false, func(plane matrix) { samples = append(samples, sampleOf(plane, n)) })
	return samples
}

// fitFilterMix returns the mix that is nearest to some values but for a constant, and what it makes of the
// samples. It is nil if these do not vary.
func fitFilterMix(samples [][]float32, values []float32) (mix filterMix, fitted []float32) {
	const ridge = 1e-6 // of the planes' energy, since some are sums of others
	n := len(samples)
	centred, gram, right := kernel.NewMatrix(n, len(values)), mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for i, row := range kernel.Rows(centred) {
		kernel.Affine(row, samples[i], 1, -meanOf(samples[i]))
		right.SetVec(i, float64(kernel.Dot(row, values)))
		for j := range i + 1 {
			gram.SetSym(j, i, float64(kernel.Dot(row, centred.Row(j))))
		}
	}
	energy := gram.Trace()
	for i := range n {
		gram.SetSym(i, i, gram.At(i, i)+ridge*energy)
	}
	var weights mat.VecDense
	if weights.SolveVec(gram, right) != nil {
		return nil, nil
	}
	fitted = make([]float32, len(values))
	for i, sample := range samples {
		mix = append(mix, float32(weights.AtVec(i)))
		kernel.Axpy(fitted, sample, mix[i])
	}
	return mix, fitted
}

func (mix filterMix) apply(colours []matrix, tiles bool) matrix {
	sum := kernel.NewMatrix(colours[0].Rows, colours[0].Cols)
	scaleSpace(colours, tiles, func(plane matrix) {
		eachRow(sum.Rows, sum.Cols, func(y int) { kernel.Axpy(sum.Row(y), plane.Row(y), mix[0]) })
		mix = mix[1:]
	})
	return sum
}
