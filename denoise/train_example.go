package denoise

import (
	"context"
	"image"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/denoise/internal/simulate"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/yuv"
)

// An example is a picture as training needs it, in the units of its source. The estimator sees all
// of it, and the stack a window.
type example struct {
	source *source
	window image.Rectangle
	// noisy and target are the corrected luma/chroma planes of the window.
	noisy, target []kernel.Matrix
	// code is white noise as it is. For any other, it has the energies that the noise has in each cell.
	code     tiling.Map
	told     bool
	verdicts [stack.VerdictCount]bool
	// weights and spots, unless empty, are those of the window's pixels. floor is the mean squared
	// error below which less matters little.
	weights, spots kernel.Matrix
	floor          float64
}

const (
	// windowSide trades the stack's view of its surroundings against the variety in a batch.
	windowSide = simulate.ToldSide
	// windowStep keeps the patches of all levels where they would be in the whole picture.
	windowStep = stack.Stride << (stack.Levels - 1)
	// The error counts down to one step of 8 bits. It is its logarithm that makes a change to a
	// clean picture costly. In a picture of wide range it counts down to a share of the noise.
	usualFloor, relativeFloor = 1. / (255 * 255), 0.002
	// cleanVariance is what the estimator is to find where a picture of wide range has no noise,
	// and usualVariance where any other has none.
	cleanVariance, usualVariance = 0x1p-28, 0x1p-21
)

// An exampleMaker holds the scratch memory for making examples.
type exampleMaker struct {
	target, noise []kernel.Matrix
	meters        [2]*stack.Meter // for grey and for colour
	rows, planes  rowBuffer
}

func resizePlanes(planes *[]kernel.Matrix, n int, size image.Point) {
	if cap(*planes) < 3 {
		*planes = make([]kernel.Matrix, 3)
	}
	*planes = (*planes)[:n]
	for c := range n {
		(*planes)[c].Resize(size.Y, size.X)
	}
}

// make sets e from a picture.
func (m *exampleMaker) make(e *example, p simulate.Picture, rng *rand.Rand) {
	s := newSource(p.Noisy)
	size, gain := s.size(), float32(s.FullScale()/s.span.Span())
	e.source, e.told = s, p.Told
	e.verdicts = [...]bool{stack.Unrelated: p.Unrelated, stack.Clipped: p.Clipped, stack.White: p.Sigma.Rows > 0}
	corner := image.Pt(rng.IntN(max(size.X-windowSide, 0)/windowStep+1),
		rng.IntN(max(size.Y-windowSide, 0)/windowStep+1))
	e.window = image.Rect(0, 0, windowSide, windowSide).Add(corner.Mul(windowStep)).Intersect(s.Bounds())

	resizePlanes(&m.target, s.Channels, size)
	for c, plane := range m.target {
		kernel.Affine(plane.Data, p.Target[c].Data, gain, float32(-s.span.Low/s.span.Span()))
		kernel.Clamp(plane.Data, plane.Data, -headroom, 1+headroom)
	}
	// The corrections are those that the true noise leads to. They leave the estimator's source alone.
	corrected, f := *s, &field{estimated: !e.told, clipped: p.Clipped || e.told}
	f.deviations = m.deviations(s, p.Sigma, gain)
	corrected.correct(f)
	_ = corrected.findSpikes(context.Background()) // it fails only if the context ends
	m.separate(e, &reader{source: &corrected})

	if e.verdicts[stack.White] {
		e.code.Reshape(f.deviations.Rect, stack.CodeWidth)
		clear(e.code.Data)
		for i, deviation := range f.deviations.Data {
			kernel.Fill(e.code.Data[i*stack.CodeWidth:][:stack.Variances], stack.Encode(float64(deviation*deviation)))
		}
	} else {
		m.meters[s.Channels/3].Measure(&e.code, size, tiling.Planes(m.noise))
		kernel.Scale(e.code.Data, e.code.Data, float32(1-p.TargetNoise))
	}
	e.setWeights(p, gain)
}

// deviations returns that of the noise in each cell: sigma times gain, or else as it is measured.
func (m *exampleMaker) deviations(s *source, sigma kernel.Matrix, gain float32) tiling.Map {
	deviations := tiling.NewMap(stack.CodeGrid.Under(s.Bounds()), 1)
	rows := m.rows.get(s.Channels, s.Width)
	sums := m.planes.get(1, deviations.Cols*stack.Cell)[0]
	for cell := range deviations.Rows {
		clear(sums)
		first, last := cell*stack.Cell, min((cell+1)*stack.Cell, s.Height)
		for y := first; y < last; y++ {
			s.readChannels(rows, 0, y)
			for c, row := range rows {
				kernel.Axpy(row, m.target[c].Row(y), -1)
				if sigma.Rows > 0 {
					kernel.Scale(row, sigma.Row(y), gain)
				}
				kernel.AddProduct(sums[:s.Width], row, row)
			}
		}
		for x := range deviations.Cols {
			var sum float32
			for _, v := range sums[x*stack.Cell:][:stack.Cell] {
				sum += v
			}
			samples := (last - first) * min(stack.Cell, s.Width-x*stack.Cell) * s.Channels
			deviations.Row(cell)[x] = float32(math.Sqrt(float64(sum)/float64(samples) + cleanVariance))
		}
	}
	return deviations
}

// separate sets the window's planes, and m.noise to the noise in all of the picture.
func (m *exampleMaker) separate(e *example, r *reader) {
	resizePlanes(&m.noise, r.Channels, r.size())
	resizePlanes(&e.noisy, r.Channels, e.window.Size())
	resizePlanes(&e.target, r.Channels, e.window.Size())
	target, noisy := m.planes.get(r.Channels, r.Width), m.rows.get(r.Channels, r.Width)
	channels := make([][]float32, r.Channels)
	for y := range r.Height {
		for c := range channels {
			channels[c] = m.target[c].Row(y)
		}
		// What becomes of a spike does not matter, as it is put back.
		for _, s := range r.spikes[y] {
			channels[s.channel][s.x] = s.replacement
		}
		yuv.ToLumaChroma(target, channels)
		r.read(noisy, 0, y)
		for c, noise := range m.noise {
			kernel.Combine(noise.Row(y), noisy[c], target[c], 1, -1)
			if e.window.Min.Y <= y && y < e.window.Max.Y {
				copy(e.noisy[c].Row(y-e.window.Min.Y), noisy[c][e.window.Min.X:])
				copy(e.target[c].Row(y-e.window.Min.Y), target[c][e.window.Min.X:])
			}
		}
	}
}

func (e *example) setWeights(p simulate.Picture, gain float32) {
	crop := func(to *kernel.Matrix, from kernel.Matrix) {
		to.Resize(0, 0)
		if from.Rows > 0 {
			to.Resize(e.window.Dy(), e.window.Dx())
			kernel.Copy(*to, from.Slice(e.window.Min.Y, e.window.Max.Y, e.window.Min.X, e.window.Max.X))
		}
	}
	crop(&e.spots, p.Spots)
	crop(&e.weights, p.Variance)
	e.floor = usualFloor
	if e.weights.Rows == 0 {
		return
	}
	// A weight is one over the variance there plus the picture's geometric mean of it.
	weights := e.weights.Data
	kernel.Scale(weights, weights, gain*gain)
	kernel.Relu(weights, weights)
	logs, mean := make([]float32, len(weights)), float32(0)
	kernel.Log2(logs, weights, cleanVariance)
	for _, v := range logs {
		mean += v / float32(len(logs))
	}
	kernel.Fill(logs, 2)
	kernel.Quotient(weights, logs, weights, float32(math.Exp2(float64(mean))))
	e.floor = relativeFloor
}
