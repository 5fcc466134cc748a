package merge

import (
	"context"
	"image"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
)

// Noise is that of the reference. The other frames are taken to have the same.
type Noise struct {
	// Deviation returns that over all planes and frequencies, in a square of 8×8 pixels.
	Deviation func(x, y int) float32
	// Spectra say how a variance of 1 is spread.
	Spectra stack.Spectra
}

// A Merger merges frames into one reference after another, reusing its memory: Start, Add and Finish.
type Merger struct {
	// FindTransients asks for Result.Transients.
	FindTransients bool

	reference  *Frame
	noise      Noise
	templates  []template
	motions    []motion
	cells      image.Point
	transients transientFinder

	// comparisons are those of the frames at hand, pair that of their mean, and raw is scratch memory.
	comparisons [2]comparison
	pair        comparison
	raw         misfit
	// sums has the weighted sums of the differences.
	sums []tiling.Map
	// The rest is by cell. contrast is the reference's mean against those around it, as in a misfit.
	variances, contrast kernel.Matrix
	// total sums the weights, and squares their squares. shared sums them times the share of the
	// noise that a frame has in common with the reference.
	total, squares, shared kernel.Matrix
}

// Start makes f the reference.
func (m *Merger) Start(f *Frame, noise Noise) {
	m.reference, m.noise, m.cells = f, noise, blocksOf(f.size()).Mul(block/cell)
	m.templates, m.transients = resized(m.templates, len(f.levels)), transientFinder{}
	parallel.For(len(f.levels), func(_, l int) { m.templates[l].set(f.levels[l]) })
	m.sums = resized(m.sums, len(f.Planes))
	for p, plane := range f.Planes {
		m.sums[p].Reshape(plane.Rect, 1)
		clear(m.sums[p].Data)
	}
	for _, byCell := range []*kernel.Matrix{
		&m.variances, &m.contrast, &m.raw.fine, &m.raw.coarse, &m.total, &m.squares, &m.shared,
	} {
		byCell.Resize(m.cells.Y, m.cells.X)
		clear(byCell.Data)
	}
	means, details := m.raw.coarse, m.raw.fine
	row := make([]float32, m.cells.X*cell)
	for y := range m.cells.Y {
		for x := range m.cells.X {
			deviation := noise.Deviation(x*cell/stack.Cell, y*cell/stack.Cell)
			m.variances.Row(y)[x] = max(deviation*deviation, stack.MinVariance)
		}
		cellMeans(means.Row(y), row, inner(&f.Planes[0]), y)
	}
	smooth(details, means)
	kernel.Axpy(details.Data, means.Data, -1)
	kernel.Product(details.Data, details.Data, details.Data)
	smooth(m.contrast, details)
	kernel.Quotient(m.contrast.Data, m.contrast.Data, m.variances.Data, 0)
	kernel.Scale(m.contrast.Data, m.contrast.Data, 1/noise.Spectra[2][0].Variance())
}

// cellMeans sets the means of a row of a plane's cells, with the help of a row of pixels.
func cellMeans(means, row []float32, plane kernel.Matrix, cy int) {
	clear(row)
	for y := cy * cell; y < (cy+1)*cell; y++ {
		kernel.Axpy(row, plane.Row(y), 1./cell)
	}
	meansOf(means, row, cell)
}

// Add merges frames of the reference's size and planes, each alone or in a pair that lies equally
// far before and after it. It returns how many show the same scene, and leaves out the others.
func (m *Merger) Add(ctx context.Context, groups ...[]*Frame) (belonging int, err error) {
	frames := slices.Concat(groups...)
	for len(m.motions) < len(frames) {
		m.motions = append(m.motions, motion{})
	}
	err = parallel.Try(ctx, len(frames), func(_, i int) error {
		m.motions[i].align(m.reference, m.templates, frames[i])
		return nil
	})
	motions := m.motions
	for i := 0; i < len(groups) && err == nil; i++ {
		n := 0
		for k := range groups[i] {
			c := &m.comparisons[n]
			if motions[k].unlike {
				continue
			}
			m.compare(c, &motions[k])
			if m.belongs(c) {
				c.weigh(&c.weights, 1)
				n++
			}
		}
		if n == 2 {
			m.weighPair(&m.comparisons[0], &m.comparisons[1])
		}
		for k := range n {
			m.accumulate(&m.comparisons[k])
		}
		belonging, motions, err = belonging+n, motions[len(groups[i]):], ctx.Err()
	}
	return belonging, err
}

// eachBand calls work on the rows of cells of a few rows of blocks at a time, side by side.
func (m *Merger) eachBand(work func(first, end int)) {
	const band = 8 * block / cell
	parallel.For((m.cells.Y+band-1)/band, func(_, i int) { work(i*band, min((i+1)*band, m.cells.Y)) })
}

// A Result is what merging makes of the reference. It lasts until the next Start.
type Result struct {
	// Planes are the merged ones.
	Planes []kernel.Matrix
	// Left is the share of the noise's variance that is left in each square of 8×8 pixels.
	Left tiling.Map
	// Transients are the pixels of the reference that are to be filled in.
	Transients []Transient
}

// Finish returns the result of the frames that were added.
func (m *Merger) Finish(ctx context.Context) (Result, error) {
	shares := m.raw.fine
	kernel.Fill(shares.Data, 1)
	kernel.Quotient(shares.Data, shares.Data, m.total.Data, 1)
	parallel.For(len(m.sums), func(_, p int) {
		row := make([]float32, m.cells.X*cell)
		for y := range m.cells.Y * cell {
			if y%cell == 0 {
				spread(row, shares.Row(y/cell))
			}
			kernel.Product(m.sums[p].Run(y, 0, len(row)), m.sums[p].Run(y, 0, len(row)), row)
		}
	})
	kept := shares
	m.spareEvents(kept)
	parallel.For(len(m.sums), func(_, p int) {
		m.shrinkBroad(p)
		mirror(&m.sums[p], m.reference.size())
	})
	// The memory of a comparison takes the result.
	planes, gains := resized(m.comparisons[0].differences, len(m.sums)), m.raw.coarse
	for p := range planes {
		planes[p].Resize(m.cells.Y*cell, m.cells.X*cell)
	}
	if err := m.shrink(ctx, planes, gains); err != nil {
		return Result{}, err
	}
	r := Result{Planes: planes, Left: tiling.NewMap(image.Rectangle{Max: blocksOf(m.reference.size())}, 1)}
	r.Transients = m.transients.find(m)
	for i, total := range m.total.Data {
		// Each other frame has the share gain·weight/(1 + total), and the reference has the rest.
		each := kept.Data[i] * gains.Data[i] / (1 + total)
		own, shared := 1-each*total, m.shared.Data[i]/max(total, 1e-9)
		left := own*own + each*each*m.squares.Data[i]
		shares.Data[i] = shared + (1-shared)*left
	}
	for y := range r.Left.Rows {
		kernel.Halve(r.Left.Row(y), shares.Row(2*y), shares.Row(2*y+1))
	}
	return r, nil
}
