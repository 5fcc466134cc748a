package synth

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
)

// batchPatches is how many patches are changed at a time: enough for matrix
// products to pay, few enough to stay in the cache.
const batchPatches = 96

// A canvas is the picture under way. It goes from coarse to fine, and changes in
// sweeps, which replace each patch of a grid and average the overlaps.
type canvas struct {
	picture
	ctx   context.Context
	opts  Options
	rng   *rand.Rand
	patch int     // the side of its patches
	level int     // it has 1/2^level of its full size
	sums  picture // scratch memory of the same shape
}

// At full size a pixel takes about pixelBytes for each plane, and as much again.
const pixelBytes = 16

// newCanvas returns a blank canvas at the given level.
func newCanvas(ctx context.Context, opts Options, planes, patch, level int) (*canvas, error) {
	if err := ram.Check(float64(opts.Width*opts.Height) * float64(pixelBytes*(planes+1))); err != nil {
		return nil, err
	}
	c := &canvas{ctx: ctx, opts: opts, rng: rand.New(rand.NewPCG(opts.Seed, 0)), patch: patch, level: level}
	c.allocate(planes)
	return c, nil
}

func (c *canvas) allocate(planes int) {
	width, height, margin := shrunk(c.opts.Width, c.level), shrunk(c.opts.Height, c.level), 2*c.patch
	if !c.opts.Tile {
		width, height, margin = max(width, c.patch), max(height, c.patch), 0
	}
	c.picture, c.sums = newPicture(width, height, planes, margin), newPicture(width, height, planes, margin)
}

// shrunk returns what a length of n pixels becomes at a level.
func shrunk(n, level int) int { return (n-1)>>level + 1 }

// descend goes on to the next finer level.
func (c *canvas) descend() {
	coarse := c.picture
	c.level--
	c.allocate(c.planes)
	c.enlarge(coarse)
}

// report tells of progress after a step at this level. A level is taken to be
// as much work as all coarser ones together.
func (c *canvas) report(step, steps int) {
	c.opts.Progress.Count("synthesizing", steps+step+1, steps<<(c.level+1))
}

// addNoise adds white noise of the given deviation.
func (c *canvas) addNoise(deviation float32) {
	seed, unit := c.rng.Uint64(), deviation*float32(math.Sqrt(12))/(1<<32)
	parallel.For(c.height, func(_, y int) {
		source, row := rand.NewPCG(seed, uint64(y)), c.row(y)
		for i := range row {
			row[i] += unit * float32(int32(source.Uint64()))
		}
	})
	c.wrap()
}

// A grid holds the rising coordinates of the corners of patches that cover a canvas.
type grid struct{ xs, ys []int }

func (g grid) patches() int { return len(g.xs) * len(g.ys) }

// newGrid returns a grid with a random offset, whose patches are at most stride apart.
func (c *canvas) newGrid(stride int) grid {
	corners := func(n int) (at []int) {
		offset := c.rng.IntN(stride)
		if c.tiles() {
			count := (n + stride - 1) / stride
			for i := range count {
				at = append(at, offset+i*n/count)
			}
			return at
		}
		for i := offset - stride; i < n-c.patch+stride; i += stride {
			at = append(at, min(max(i, 0), n-c.patch))
		}
		return slices.Compact(at)
	}
	return grid{corners(c.width), corners(c.height)}
}

// sample returns at most limit of the grid's patches, evenly spread, one a row.
// It passes them in batches to job, with the number of the first.
func (c *canvas) sample(g grid, limit int, job func(worker, first int, patches matrix)) error {
	count := min(limit, g.patches())
	batches, seed := make([]matrix, parallel.Workers(count)), c.rng.Uint64()
	return parallel.Try(c.ctx, (count+batchPatches-1)/batchPatches, func(worker, b int) error {
		first, batch := b*batchPatches, &batches[worker]
		batch.Resize(min(batchPatches, count-first), c.patch*c.patch*c.planes)
		for i := range batch.Rows {
			at := spaced(first+i, count, g.patches(), seed)
			c.cut(batch.Row(i), g.xs[at%len(g.xs)], g.ys[at/len(g.xs)], c.patch)
		}
		job(worker, first, *batch)
		return nil
	})
}

// spaced returns the ith of count numbers below n. Each lies anywhere in its own
// interval, so that they cannot fall in step with a pattern.
func spaced(i, count, n int, seed uint64) int {
	from, to := i*n/count, (i+1)*n/count
	return from + int(rand.NewPCG(uint64(i), seed).Uint64()%uint64(to-from))
}

// A batch is some of the patches in one row of a grid, from left to right.
type batch struct {
	patches matrix
	row     int
	columns []int
}

// A sweep says how to change a canvas.
type sweep struct {
	grid
	// sharpness is the power of the sine window by which patches are weighted.
	// Higher narrows the zones in which they are mixed.
	sharpness float64
	// only, if not nil, selects the patches to change. Pixels that others cover
	// are left undefined.
	only func(x, y int) bool
	// change alters patches in place. The batches of a row come in order.
	change func(worker int, b batch)
}

func (c *canvas) run(s sweep) error {
	profile := make([]float32, c.patch)
	for i := range profile {
		profile[i] = float32(math.Pow(math.Sin(math.Pi*(float64(i)+0.5)/float64(c.patch)), s.sharpness))
	}
	weights := kernel.NewMatrix(c.patch, c.patch*c.planes)
	for i := range weights.Data {
		weights.Data[i] = profile[i/weights.Cols] * profile[i%weights.Cols/c.planes]
	}
	// Bands of rows as high as a patch overlap only their neighbours, so the even
	// ones can be done at once, and then the odd ones.
	bands := s.ys[len(s.ys)-1]/c.patch + 1
	batches := make([]batch, parallel.Workers(bands))
	parallel.For(c.sums.values.Rows, func(_, y int) { clear(c.sums.values.Row(y)) })
	for parity := range 2 {
		err := parallel.Try(c.ctx, (bands+1-parity)/2, func(worker, i int) error {
			b, top := &batches[worker], (2*i+parity)*c.patch
			for b.row, _ = slices.BinarySearch(s.ys, top); b.row < len(s.ys) && s.ys[b.row] < top+c.patch; b.row++ {
				c.sweepRow(s, worker, b, weights)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	c.sums.fold()
	across, down := shares(s.xs, profile, c.width, c.planes), shares(s.ys, profile, c.height, 1)
	parallel.For(c.height, func(_, y int) {
		kernel.Product(c.row(y), c.sums.row(y), across)
		kernel.Scale(c.row(y), c.row(y), down[y])
	})
	c.wrap()
	return nil
}

func (c *canvas) sweepRow(s sweep, worker int, b *batch, weights matrix) {
	y := s.ys[b.row]
	for next := 0; next < len(s.xs); {
		for b.columns = b.columns[:0]; next < len(s.xs) && len(b.columns) < batchPatches; next++ {
			if s.only == nil || s.only(s.xs[next], y) {
				b.columns = append(b.columns, next)
			}
		}
		b.patches.Resize(len(b.columns), len(weights.Data))
		for i, column := range b.columns {
			c.cut(b.patches.Row(i), s.xs[column], y, c.patch)
		}
		s.change(worker, *b)
		for j := range c.patch {
			sums, weight := c.sums.values.Row(y+j), weights.Row(j)
			for i, column := range b.columns {
				kernel.AddProduct(sums[s.xs[column]*c.planes:][:len(weight)], weight, b.patches.Row(i)[j*len(weight):])
			}
		}
	}
}

// shares returns the reciprocal of the total weight on each of n pixels along
// one axis, repeated for each plane.
func shares(corners []int, profile []float32, n, planes int) []float32 {
	totals, shares := make([]float32, n), make([]float32, n*planes)
	for _, corner := range corners {
		for i, weight := range profile {
			totals[(corner+i)%n] += weight
		}
	}
	for i := range shares {
		shares[i] = 1 / totals[i/planes]
	}
	return shares
}
