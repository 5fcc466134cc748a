package analysis

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// Defaults of [FeedbackOptions].
const (
	DefaultFeedbackTrials = 2000
	DefaultFeedbackNoise  = 2.0
)

// strayCells is the number of elements that are scattered around the three.
const strayCells = 5

// FeedbackOptions are the settings of [MeasureFeedback].
type FeedbackOptions struct {
	// Trials is the number of pairs of stimuli.
	Trials int
	// Noise is the variance that the shrinkage allows for, in components of variance 1.
	Noise float64
	Seed  uint64
}

// Feedback compares the outputs of complex cells with what a model rebuilds of them
// once its own responses are shrunk. A stimulus is a row of three Gabor elements
// among scattered ones. Each number is the mean rebuilt output over the mean output,
// both measured from the level that cells usually have.
type Feedback struct {
	// Collinear and Random are for the cell at the middle element, when the outer
	// two share its orientation and when they have others.
	Collinear float64 `json:"collinear"`
	Random    float64 `json:"random"`
	// Stray is for the cells at the scattered elements.
	Stray float64 `json:"stray"`
	// Wins is the share of the pairs in which the rebuilt output of the middle cell is
	// larger with collinear flankers.
	Wins   float64 `json:"collinear_wins"`
	Trials int     `json:"trials"`

	model                   cellModel
	stimuli, cells, rebuilt prior.Matrix // of the first pairs, the collinear one first
}

// MeasureFeedback shrinks the responses of a model of the kind complex under a
// Laplace prior. Elements match the cells of its middle band.
func MeasureFeedback(ctx context.Context, m *prior.Model, opts FeedbackOptions) (*Feedback, error) {
	c, err := cellsOf(m)
	if err != nil {
		return nil, err
	}
	f := &Feedback{Trials: cmp.Or(opts.Trials, DefaultFeedbackTrials), model: c}
	noise, rows := cmp.Or(opts.Noise, DefaultFeedbackNoise), c.rowsOfThree()
	switch {
	case f.Trials < 0 || !(noise > 0 && noise < math.MaxFloat32):
		return nil, errors.New("the trials and the noise must be positive")
	case len(rows) == 0:
		return nil, errors.New("the model has no three cells in a row: train it with a --patch of at least 12")
	}
	rng, laplace := rand.New(rand.NewPCG(opts.Seed, 0)), prior.Density{Family: prior.Laplace, Dims: 1, Scale: 1}.Curve()
	var before, after [3]float64 // collinear, random and stray
	const batch = 250
	for done := 0; done < f.Trials; done += batch {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		stimuli := kernel.NewMatrix(2*min(batch, f.Trials-done), c.Inputs())
		var probed [][]int
		for i := 0; i < stimuli.Rows; i += 2 {
			probed = append(probed, c.drawPair(stimuli.Row(i), stimuli.Row(i+1), rows[rng.IntN(len(rows))], rng))
		}
		cells, s, rebuilt := c.Input(stimuli), kernel.NewMatrix(stimuli.Rows, c.Units()), kernel.NewMatrix(stimuli.Rows, len(c.cells))
		kernel.MulTB(s, cells, c.Filters)
		for i, v := range s.Data {
			s.Data[i] = float32(laplace.Shrink(float64(v), noise))
		}
		kernel.Mul(rebuilt, s, c.features)
		for pair, ks := range probed {
			add := func(which, row, k int) {
				before[which] += float64(cells.Row(row)[k])
				after[which] += float64(rebuilt.Row(row)[k])
			}
			add(0, 2*pair, ks[0])
			add(1, 2*pair+1, ks[0])
			for _, k := range ks[1:] {
				add(2, 2*pair, k)
			}
			if rebuilt.Row(2 * pair)[ks[0]] > rebuilt.Row(2*pair + 1)[ks[0]] {
				f.Wins += 1 / float64(f.Trials)
			}
		}
		if done == 0 {
			f.stimuli, f.cells, f.rebuilt = stimuli, cells, rebuilt
		}
	}
	for i, kept := range []*float64{&f.Collinear, &f.Random, &f.Stray} {
		if before[i] != 0 {
			*kept = after[i] / before[i]
		}
	}
	return f, nil
}

// rowsOfThree returns the cells of the middle band that have a neighbour of their
// orientation on either side along their stripes, each before those two.
func (c cellModel) rowsOfThree() (rows [][3]int) {
	first := c.bands / 2 * c.places * c.angles
	band := c.cells[first:][:c.places*c.angles]
	for k, middle := range band {
		row := []int{first + k}
		sin, cos := math.Sincos(middle.Angle)
		for j, other := range band {
			dx, dy := other.X-middle.X, other.Y-middle.Y
			if j != k && other.Angle == middle.Angle && math.Abs(dx*sin+dy*cos) < 0.1 && math.Hypot(dx, dy) < 1.5*c.spacing() {
				row = append(row, first+j)
			}
		}
		if len(row) == 3 {
			rows = append(rows, [3]int(row))
		}
	}
	return rows
}

// drawPair draws two stimuli that differ only in the orientation of the flankers of
// a row. It returns the cell in the middle, and then those of the stray elements.
func (c cellModel) drawPair(collinear, random []float32, row [3]int, rng *rand.Rand) []int {
	// An element is what its cell responds to most, at a random phase.
	add := func(stimulus []float32, k int, phase float64) {
		even, odd := c.Front.Filters.Row(2*k), c.Front.Filters.Row(2*k+1)
		sin, cos := math.Sincos(phase)
		norm := math.Hypot(kernel.Norm(even), kernel.Norm(odd)) + 1e-30
		kernel.Axpy(stimulus, even, float32(cos/norm))
		kernel.Axpy(stimulus, odd, float32(sin/norm))
	}
	phase, probed := 2*math.Pi*rng.Float64(), []int{row[0]}
	add(collinear, row[0], phase)
	first := row[0] - row[0]%(c.places*c.angles)
	for _, place := range rng.Perm(c.places) {
		k := first + place*c.angles + rng.IntN(c.angles)
		if a, b := c.cells[k], c.cells[row[0]]; len(probed) <= strayCells && math.Hypot(a.X-b.X, a.Y-b.Y) > 1.5*c.spacing() {
			add(collinear, k, 2*math.Pi*rng.Float64())
			probed = append(probed, k)
		}
	}
	copy(random, collinear)
	for _, k := range row[1:] {
		phase := 2 * math.Pi * rng.Float64()
		add(collinear, k, phase)
		add(random, k-k%c.angles+(k+1+rng.IntN(max(1, c.angles-1)))%c.angles, phase)
	}
	c.RemoveDC(collinear)
	c.RemoveDC(random)
	return probed
}

// Facts implements [Result].
func (f *Feedback) Facts() []Fact {
	var list facts
	list.add("collinear", "%.0f%% of the middle cell's output is kept", 100*f.Collinear)
	list.add("random", "%.0f%% with flankers of other orientations", 100*f.Random)
	list.add("stray", "%.0f%% of that of scattered elements", 100*f.Stray)
	list.add("pairs", "collinear flankers give more in %.0f%% of %d", 100*f.Wins, f.Trials)
	return list
}

// Pictures implements [Result]. Each row of the sheet has a pair: for either
// stimulus, its picture, the middle band's outputs, and those that were rebuilt.
func (f *Feedback) Pictures() []Picture {
	const shownPairs = 4
	one, n := f.model, min(2*shownPairs, f.stimuli.Rows)
	one.bands = 1
	middle := func(m prior.Matrix) [][]float32 {
		size, band := one.places*one.angles, f.model.bands/2
		m = m.Slice(0, n, band*size, (band+1)*size).Clone()
		kernel.Relu(m.Data, m.Data)
		return one.needles(m).Patches
	}
	cells, rebuilt, side := middle(f.cells), middle(f.rebuilt), needleZoom*one.Patch
	sheet := sheetOf(prior.Layout{Patch: side, Planes: 1}, prior.Matrix{})
	sheet.Columns, sheet.Group = 6, 3
	for i := range n {
		picture := make([]float32, side*side)
		for j := range picture {
			picture[j] = f.stimuli.Row(i)[j/side/needleZoom*one.Patch+j%side/needleZoom]
		}
		sheet.Patches = append(sheet.Patches, picture, cells[i], rebuilt[i])
	}
	return []Picture{sheetPicture("feedback", sheet)}
}
