package merge

import (
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/natprior/natprior/internal/kernel"
)

// What a frame does as a whole: its shift, its affine motion and its exposure.

// sampledBlocks is about the most blocks that a fit to the whole frame looks at.
const sampledBlocks = 1500

// eachSample visits blocks that are spread over a level.
func eachSample(blocks image.Point, visit func(i, bx, by int)) {
	step := 1 + int(math.Sqrt(float64(blocks.X*blocks.Y)/sampledBlocks))
	for by := min(step/2, blocks.Y-1); by < blocks.Y; by += step {
		for bx := min(step/2, blocks.X-1); bx < blocks.X; bx += step {
			visit(by*blocks.X+bx, bx, by)
		}
	}
}

// search returns the whole shift, of up to a sixth of the frame, at which the details of two small
// levels are most alike. It returns none unless they are clearly alike there.
func search(reference, other level) (best vector) {
	const alike = 0.4
	size := reference.size
	details := func(l level) kernel.Matrix {
		m := kernel.NewMatrix(l.luma.Rows, l.luma.Cols)
		smooth(m, l.luma.Matrix)
		kernel.Axpy(m.Data, l.luma.Data, -1)
		return m.Slice(margin, margin+size.Y, margin, margin+size.X).Clone()
	}
	a, b, highest := details(reference), details(other), alike
	norms := kernel.Norm(a.Data)*kernel.Norm(b.Data) + 1e-30
	for dy := -size.Y / 6; dy <= size.Y/6; dy++ {
		for dx := -size.X / 6; dx <= size.X/6; dx++ {
			// The ends of rows wrap around, and add as little as the parts that do not overlap.
			shift := dy*size.X + dx
			c := float64(kernel.Dot(a.Data[max(-shift, 0):len(a.Data)-max(shift, 0)], b.Data[max(shift, 0):])) / norms
			if c > highest {
				best, highest = vector{float32(dx), float32(dy)}, c
			}
		}
	}
	return best
}

// An affine motion displaces the place (x, y) by shift + x across + y down.
type affine struct{ shift, across, down vector }

func (a affine) change(offset vector) vector {
	return a.across.times(offset.x).plus(a.down.times(offset.y))
}
func (a affine) at(place vector) vector { return a.shift.plus(a.change(place)) }

// fitAffine moves the affine motion, and the flow with it, towards what most blocks measure.
func (m *motion) fitAffine(blocks image.Point) {
	// No block counts for more than mostPrecision, and the last motion counts for leastPrecision.
	const mostPrecision, leastPrecision = 100, 3
	var normal [6][6]float64
	var right [6]float64
	half := vector{float32(blocks.X), float32(blocks.Y)}.times(block / 2)
	eachSample(blocks, func(i, bx, by int) {
		place, p := centreOf(bx, by), m.measurements[i]
		whole := m.affine.at(place)
		weight := 1 / ((1 + (p.precision.xx+p.precision.yy)/mostPrecision) * (1 + m.flow[i].minus(whole).squared()))
		pull, precision := p.pull.minus(p.precision.apply(whole)).times(weight), p.precision.times(weight)
		terms := [3]float64{1, float64(place.x/half.x - 1), float64(place.y/half.y - 1)}
		for j, a := range terms {
			right[j] += a * float64(pull.x)
			right[3+j] += a * float64(pull.y)
			for k, b := range terms {
				normal[j][k] += a * b * float64(precision.xx)
				normal[j][3+k] += a * b * float64(precision.xy)
				normal[3+j][3+k] += a * b * float64(precision.yy)
			}
		}
	})
	matrix := mat.NewSymDense(6, nil)
	for j := range 6 {
		normal[j][j] += leastPrecision
		for k := j; k < 6; k++ {
			matrix.SetSym(j, k, normal[j][k])
		}
	}
	var factors mat.Cholesky
	var step mat.VecDense
	if !factors.Factorize(matrix) || factors.SolveVecTo(&step, mat.NewVecDense(6, right[:])) != nil {
		return
	}
	term := func(j int) vector { return vector{float32(step.AtVec(j)), float32(step.AtVec(3 + j))} }
	m.affine.shift = m.affine.shift.plus(term(0).minus(term(1)).minus(term(2)))
	m.affine.across = m.affine.across.plus(term(1).times(1 / half.x))
	m.affine.down = m.affine.down.plus(term(2).times(1 / half.y))
}

// fitExposure sets the gain and the offset that bring most blocks' means to those of the reference.
func (m *motion) fitExposure(t *template) {
	// The gain stays within mostGain of what the frames' units give. One past doubtfulGain needs the
	// means to go together, or it only scales a scene down to the noise of a blank frame.
	const rounds, mostGain, doubtfulGain, leastCorrelation = 3, 5, 1.5, 0.5
	var own, wanted, misfits []float64
	eachSample(t.blocks, func(i, _, _ int) {
		if p := m.measurements[i]; p.precision != (tensor{}) {
			own, wanted = append(own, float64(p.mean)), append(wanted, float64(t.means[i]))
		}
	})
	if len(own) == 0 {
		return
	}
	misfits = make([]float64, len(own))
	median := func(of func(i int) float64) float64 {
		for i := range misfits {
			misfits[i] = of(i)
		}
		slices.Sort(misfits)
		return misfits[len(misfits)/2]
	}
	gain := float64(m.gain)
	offset := median(func(i int) float64 { return wanted[i] - gain*own[i] })
	for range rounds {
		misfit := func(i int) float64 { return math.Abs(wanted[i] - gain*own[i] - offset) }
		scale := 3*median(misfit) + 1e-9
		var n, x, y, xx, xy, yy float64
		for i := range own {
			w := 1 / (1 + misfit(i)*misfit(i)/(scale*scale))
			w *= w
			n, x, y = n+w, x+w*own[i], y+w*wanted[i]
			xx, xy, yy = xx+w*own[i]*own[i], xy+w*own[i]*wanted[i], yy+w*wanted[i]*wanted[i]
		}
		// The ratio of the spreads is not biased by noise. Where they are all noise, the gain stays.
		x, y = x/n, y/n
		xx, xy, yy = max(xx/n-x*x, 0), xy/n-x*y, max(yy/n-y*y, 0)
		gain = math.Sqrt((yy + scale*scale) / (xx + scale*scale/(gain*gain)))
		m.unlike = max(gain/m.usualGain, m.usualGain/gain) > doubtfulGain && xy < leastCorrelation*math.Sqrt(xx*yy)
		gain = min(max(gain, m.usualGain/mostGain), m.usualGain*mostGain)
		offset = y - gain*x
	}
	m.gain, m.offset = float32(gain), float32(offset)
}
