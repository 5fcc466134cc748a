package synth

import (
	"math"
	"runtime"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

const (
	// In planning a move, surveyPerClass patches for each class stand for all of a canvas's.
	surveyPerClass = 160
	// priceRounds is the number of times that the prices are adjusted for a move.
	priceRounds = 10
	// pseudocount is the weight, in patches, of the prior that a class is already
	// right. It keeps the few patches of a small canvas from being forced apart.
	pseudocount = 1
	// A class whose mean is off by less than the root of shiftThreshold standard errors is
	// not shifted. Lower mottles flat areas.
	shiftThreshold = 2
	// maxGain bounds how much one move widens a class: more would blow up noise.
	maxGain = 3
	// maxMixing bounds the norm of a decorrelation, which overshoots if it is large.
	maxMixing = 1.5
)

// A class is one Gaussian of a level.
type class struct {
	mean, scales  []float32
	axes, filters matrix // Rank x Dims, and its transpose
}

func newClass(l *prior.TextureLevel, k int) class {
	axes := linalg.RowRange(l.Axes, k*l.Rank, (k+1)*l.Rank)
	return class{l.Means.Row(k), l.Scales.Row(k), axes, axes.Transpose()}
}

// split subtracts centre from the rows of z, sets a to their coordinates along
// the axes, and leaves the rest in z.
func (c class) split(a, z matrix, centre []float32) {
	for i := range z.Rows {
		kernel.Combine(z.Row(i), centre, z.Row(i), 1, -1)
	}
	if a.Cols > 0 {
		kernel.Mul(a, z, c.filters)
		kernel.Scale(a.Data, a.Data, -1)
		kernel.MulAdd(z, a, c.axes)
	}
	kernel.Scale(z.Data, z.Data, -1)
}

// energies adds to sums, which is like the scales, the squares of what split
// makes of z.
func (c class) energies(sums []float32, z matrix, centre []float32) {
	a := kernel.NewMatrix(z.Rows, c.axes.Rows)
	c.split(a, z, centre)
	for i := range z.Rows {
		kernel.AddProduct(sums[:a.Cols], a.Row(i), a.Row(i))
		kernel.AddProduct(sums[a.Cols:], z.Row(i), z.Row(i))
	}
}

// A transport moves the patches of a canvas onto the mixture of a level. Prices
// give each class its share of the patches; within a class, they are shifted and
// stretched to the class's mean and deviations.
type transport struct {
	analyser
	classes []class
	diagram powerDiagram
	steps   []float32 // the first change of each price
	// For each class: the mean of the canvas's patches, and the factor on each
	// part of their differences from it.
	centres, gains matrix
	// synthesis is the level's Basis, bent to undo the correlations of the canvas.
	synthesis matrix
	survey    struct{ z, features matrix }
	workers   []workspace
}

// A workspace holds what one worker has found out about its batch.
type workspace struct {
	z, features, a, costs matrix
	classes               [batchPatches]int
}

func newTransport(l *prior.TextureLevel) *transport {
	t := &transport{
		analyser: newAnalyser(l), diagram: newPowerDiagram(l.Centres), workers: make([]workspace,
			runtime.GOMAXPROCS(0)),
		centres: l.Means.Clone(), gains: l.Scales.Clone(), synthesis: l.Basis.Clone(),
	}
	for k := range l.Classes {
		// A price moves a class's border in proportion to the distance across it.
		nearest := float32(1)
		for j := range l.Classes {
			d := kernel.Distance(l.Centres.Row(k), linalg.RowRange(l.Centres, j, j+1))
			if j != k {
				nearest = min(nearest, d)
			}
		}
		t.classes, t.steps = append(t.classes, newClass(l, k)), append(t.steps, nearest/2)
	}
	return t
}

// plan works out a move. It surveys patches at every offset, because a grid can
// fall in step with a pattern.
func (t *transport) plan(c *canvas) error {
	g := c.newGrid(1)
	z, features := &t.survey.z, &t.survey.features
	z.Resize(min(surveyPerClass*t.Classes, g.patches()), t.Dims)
	features.Resize(z.Rows, prior.TextureFeatures)
	err := c.sample(g, z.Rows, func(_, first int, patches matrix) {
		t.analyse(linalg.RowRange(*z, first, first+patches.Rows),
			linalg.RowRange(*features, first, first+patches.Rows), patches)
	})
	if err != nil {
		return err
	}
	if t.Rank == 0 { // otherwise the axes of the classes see to correlations
		t.decorrelate(*z)
	}
	members := membersOf(t.diagram.fitTransportPrices(*features, t.Weights.Data, t.steps, priceRounds), t.Classes)
	return parallel.Try(c.ctx, t.Classes, func(_, k int) error {
		class, centre, gains, n := t.classes[k], t.centres.Row(k), t.gains.Row(k), float32(len(members[k]))
		meanRow(centre, *z, members[k])
		kernel.Combine(centre, centre, class.mean, n/(n+pseudocount), pseudocount/(n+pseudocount))
		for j, mean := range class.mean {
			shift, scale := centre[j]-mean, class.scales[t.Rank+j]
			centre[j] = mean + shift*max(0, 1-shiftThreshold*scale*scale/(shift*shift*n+math.SmallestNonzeroFloat32))
		}
		clear(gains)
		class.energies(gains, linalg.PickRows(*z, members[k]), centre)
		for j, scale := range class.scales {
			variance := float64(scale) * float64(scale)
			found := (float64(gains[j]) + pseudocount*variance) / float64(n+pseudocount)
			gains[j] = float32(min(math.Sqrt(variance/(found+math.SmallestNonzeroFloat64)), maxGain))
		}
		return nil
	})
}

// decorrelate sets the synthesis matrix from the components z of the canvas. Those
// of the texture are uncorrelated. To first order, the shortest move that makes
// these so takes cov(i, j) / (var(i) + var(j)) of component i from component j.
func (t *transport) decorrelate(z matrix) {
	covariance, mixing := kernel.NewMatrix(t.Dims, t.Dims), kernel.NewMatrix(t.Dims, t.Dims)
	kernel.MulTA(covariance, z, z)
	for i := range t.Dims {
		for j, v := range covariance.Row(i) {
			mixing.Row(i)[j] = -v / (covariance.Row(i)[i] + covariance.Row(j)[j] + math.SmallestNonzeroFloat32)
		}
		mixing.Row(i)[i] = 0
	}
	kernel.Scale(mixing.Data, mixing.Data, maxMixing/max(norm(mixing.Data), maxMixing))
	for i := range t.Dims {
		mixing.Row(i)[i] = 1
	}
	kernel.Mul(t.synthesis, mixing, t.Basis)
}

// classify finds the components, features and class of each patch.
func (t *transport) classify(worker int, patches matrix) *workspace {
	w := &t.workers[worker]
	w.z.Resize(patches.Rows, t.Dims)
	w.features.Resize(patches.Rows, prior.TextureFeatures)
	t.analyse(w.z, w.features, patches)
	t.diagram.choose(w.classes[:], w.features, &w.costs)
	return w
}

// move sets patches to where the plan sends the ones that w describes.
func (t *transport) move(w *workspace, patches matrix) {
	w.a.Resize(1, t.Rank)
	for i, k := range w.classes[:patches.Rows] {
		class, z, gains := t.classes[k], kernel.View(1, t.Dims, w.z.Row(i)), t.gains.Row(k)
		class.split(w.a, z, t.centres.Row(k))
		kernel.Product(z.Data, z.Data, gains[t.Rank:])
		kernel.Axpy(z.Data, class.mean, 1)
		if t.Rank > 0 {
			kernel.Product(w.a.Data, w.a.Data, gains)
			kernel.MulAdd(z, w.a, class.axes)
		}
	}
	kernel.MulPlus(patches, kernel.Repeat(patches.Rows, t.Mean.Data), w.z, t.synthesis)
}

// apply makes so many moves of the whole canvas, each on a new grid.
func (t *transport) apply(c *canvas, stride, moves int) error {
	move := func(worker int, b batch) { t.move(t.classify(worker, b.patches), b.patches) }
	for range moves {
		if err := t.plan(c); err != nil {
			return err
		}
		if err := c.run(sweep{grid: c.newGrid(stride), sharpness: 1, change: move}); err != nil {
			return err
		}
	}
	return nil
}
