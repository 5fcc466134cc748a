package analysis

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// Defaults of [FeedbackOptions].
const (
	DefaultFeedbackTrials = 2000
	DefaultFeedbackNoise  = 1.5
)

const (
	// strayCells is the number of elements that are scattered around the three.
	strayCells = 5
	// elementOutput is what an element adds to the output of its own cell, in
	// deviations: clear, but no more than photographs often give.
	elementOutput = 3
	shownPairs    = 3
)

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
// among scattered ones, averaged over their phases. Each number is the mean rebuilt
// output over the mean output, both measured from the level that cells usually have.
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

	model cellModel
	shown []float32 // outputs, as the sheet lists them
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
		return nil, errors.New("the model has no three cells in a row: train it with a patch of at least 12")
	}
	rng, laplace := rand.New(rand.NewPCG(opts.Seed, 0)), prior.Density{Family: prior.Laplace, Dims: 1, Scale: 1}.Curve()
	elements, filters := c.elementOutputs(), c.Filters.Transpose()
	var before, after [3]float64 // collinear, random and stray
	for trial := range f.Trials {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		collinear, random := c.drawPair(rows[rng.IntN(len(rows))], rng)
		cells, s, rebuilt := kernel.NewMatrix(2, len(c.cells)), kernel.NewMatrix(2,
			c.Units()), kernel.NewMatrix(2, len(c.cells))
		for i := range collinear {
			kernel.Axpy(cells.Row(0), elements.Row(collinear[i]), 1)
			kernel.Axpy(cells.Row(1), elements.Row(random[i]), 1)
		}
		kernel.Mul(s, cells, filters)
		for i, v := range s.Data {
			s.Data[i] = float32(laplace.Shrink(float64(v), noise))
		}
		kernel.Mul(rebuilt, s, c.features)
		add := func(which, row, k int) {
			before[which] += float64(cells.Row(row)[k])
			after[which] += float64(rebuilt.Row(row)[k])
		}
		middle := collinear[0]
		add(0, 0, middle)
		add(1, 1, middle)
		for _, k := range collinear[3:] {
			add(2, 0, k)
		}
		if rebuilt.Row(0)[middle] > rebuilt.Row(1)[middle] {
			f.Wins++
		}
		if trial < shownPairs {
			f.shown = slices.Concat(f.shown, cells.Row(0), rebuilt.Row(0), cells.Row(1), rebuilt.Row(1))
		}
	}
	f.Wins /= float64(f.Trials)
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
			if j != k && other.Angle == middle.Angle && math.Abs(dx*sin+dy*cos) < 0.1 &&
				math.Hypot(dx, dy) < 1.5*c.spacing() {
				row = append(row, first+j)
			}
		}
		if len(row) == 3 {
			rows = append(rows, [3]int(row))
		}
	}
	return rows
}

// drawPair returns the cells whose elements make up two stimuli, which differ only
// in the orientation of the flankers of a row. Each lists the middle element, the
// flankers, and then the stray ones.
func (c cellModel) drawPair(row [3]int, rng *rand.Rand) (collinear, random []int) {
	collinear = row[:]
	first := row[0] - row[0]%(c.places*c.angles)
	for _, place := range rng.Perm(c.places) {
		k := first + place*c.angles + rng.IntN(c.angles)
		if a, b := c.cells[k], c.cells[row[0]]; len(collinear) < 3+strayCells &&
			math.Hypot(a.X-b.X, a.Y-b.Y) > 1.5*c.spacing() {
			collinear = append(collinear, k)
		}
	}
	random = slices.Clone(collinear)
	for i, k := range row[1:] {
		random[1+i] = k - k%c.angles + (k+1+rng.IntN(max(1, c.angles-1)))%c.angles
	}
	return collinear, random
}

// elementOutputs returns a row for each cell: what its own Gabor function adds to
// the outputs of all cells, on average over phases.
func (c cellModel) elementOutputs() prior.Matrix {
	filters, n := c.Front.Filters, len(c.cells)
	dots, outputs := kernel.NewMatrix(2*n, 2*n), kernel.NewMatrix(n, n)
	kernel.MulTB(dots, filters, filters)
	for k, row := range kernel.Rows(outputs) {
		for i, dot := range dots.Data[2*k*dots.Stride:][:2*dots.Stride] {
			row[i/2%n] += dot * dot
		}
		kernel.Scale(row, row, elementOutput/max(row[k], 1e-30))
	}
	return outputs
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

// Pictures implements [Result]. A row of the sheet is a pair, the collinear stimulus
// first: for each, the middle band's outputs and those that were rebuilt.
func (f *Feedback) Pictures() []Picture {
	one, n := f.model, len(f.model.cells)
	size, band := one.places*one.angles, one.bands/2
	one.bands = 1
	sheet := one.needles(kernel.View(len(f.shown)/n, n, f.shown).Slice(0, len(f.shown)/n, band*size, (band+1)*size))
	sheet.Columns, sheet.Group, sheet.Limit = 4, 2, elementOutput
	return []Picture{sheetPicture("feedback", sheet)}
}
