package restore

import (
	"context"
	"image"
	"math"
	"sync"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

const (
	// tileSide trades the work in the tiles' margins against memory and cache.
	tileSide = 1344
	// A side of a torus over longSide is an even number of steps, which are quicker to transform.
	longSide = 1024
	// A tile takes so many float planes for each channel, and besides.
	channelPlanes, tilePlanes = 7, 10
	// Up to mostLanes tiles are solved at once, since a third of a tile's work is on one core.
	mostLanes = 4
	// leastNoise, in 1/255 of the range, stands for the errors of the kernel and of rounding.
	leastNoise = 0.5
)

// deblur removes the blur from m in place. Masked pixels have been mended, but are no evidence.
func deblur(ctx context.Context, m *raster.Image, opts Options) (err error) {
	k := opts.Blur
	if isMosaic(m) {
		if k, err = k.halved(); err != nil {
			return err
		}
	}
	return eachPart(m, func(p part) error {
		noise := opts.Noise
		if noise == nil || p.count > 1 && !noise.White() {
			if noise, err = denoise.EstimateNoise(ctx, p.Image); err != nil {
				return err
			}
		}
		d := newDeblurring(p.Image, p.maskOf(opts.Mask), k, noise)
		return d.run(ctx, p.Image, opts.Model, func(done, total int) {
			opts.Progress.Count("deblurring", p.index*total+done, p.count*total)
		})
	})
}

// A deblurring cuts a grey or RGB image into tiles that are solved apart.
type deblurring struct {
	source  *raster.Image // a copy, with something plausible where data are missing
	missing *raster.Mask
	mended  *image.Alpha
	span    raster.Range
	kernel  *Kernel
	noise   float64 // in 1/255 of the span
	ceiling float32 // samples from here up were clipped
	// wraps says for x and y whether the image goes on at its opposite edge.
	wraps [2]bool
}

// A lane solves one tile after another, in the same memory.
type lane struct {
	*deblurring
	solver solver
	last   *blurred
	scene  planes
	// gaps marks the pixels of the latest tile's window that have free data.
	gaps *image.Alpha
}

// run writes the result to m.
func (d *deblurring) run(ctx context.Context, m *raster.Image, model *prior.Model,
	progress func(done, total int)) error {
	tiles, bytes := d.tiles(), 0.0
	for _, t := range tiles {
		bytes = max(bytes, 4*float64(t.torus.X*t.torus.Y)*float64(channelPlanes*m.Channels+tilePlanes))
	}
	if err := ram.Check(bytes); err != nil {
		return err
	}
	var mutex sync.Mutex
	done := 0
	tick := func(rounds int) {
		mutex.Lock()
		defer mutex.Unlock()
		done++
		progress(done, rounds*len(tiles))
	}
	idle := make(chan *lane, min(parallel.Workers(len(tiles)), mostLanes))
	// Further lanes leave room for their garbage.
	for len(idle) == 0 || len(idle) < cap(idle) && ram.Check(2*bytes*float64(len(idle)+1)) == nil {
		idle <- &lane{deblurring: d, solver: solver{model: model, tick: tick}}
	}
	return parallel.Try(ctx, len(tiles), func(_, i int) error {
		l := <-idle
		defer func() { idle <- l }()
		x, err := l.solve(ctx, tiles[i])
		if err == nil {
			d.write(m, tiles[i], x)
		}
		return err
	})
}

func newDeblurring(m *raster.Image, mended *image.Alpha, k *Kernel, noise *denoise.Noise) *deblurring {
	d := &deblurring{mended: mended, span: m.Range(), kernel: k}
	d.missing = withOutliers(m.Missing(), m, d.span)
	d.source = m.Filled(d.missing)
	if d.missing == nil {
		d.source = m.Clone()
	}
	d.noise = effectiveSigma(noise, m.Channels) * m.FullScale() / d.span.Span()
	if !m.Depth().Float() {
		d.noise = max(d.noise, 255/d.span.Span()/math.Sqrt(12))
	}
	d.noise = min(max(d.noise, leastNoise), 255)
	d.ceiling = d.findCeiling()
	d.wraps = [2]bool{d.joins(image.Pt(1, 0)), d.joins(image.Pt(0, 1))}
	return d
}

// withOutliers adds to a mask, which may be nil, the pixels so far from the range in use that the
// rounding of their Fourier transform would drown the rest.
func withOutliers(missing *raster.Mask, m *raster.Image, span raster.Range) *raster.Mask {
	const farthest = 1e5 // spans
	rows := kernel.Rows(kernel.NewMatrix(m.Channels, m.Width))
	for y := 0; y < m.Height && m.Depth().Float(); y++ {
		m.ReadRowIn(span, rows, 0, y)
		for _, row := range rows {
			for x, v := range row {
				if v > farthest || v < -farthest {
					if missing == nil {
						missing = &raster.Mask{Width: m.Width, Pixels: make([]raster.Absence, area(m.Bounds()))}
					}
					missing.Row(x, y)[0] = raster.NoValue
				}
			}
		}
	}
	return missing
}

// effectiveSigma returns the deviation of the white noise that a blur's inverse amplifies as much. A
// camera's noise is strongest at the lower frequencies, which are all that a blur leaves.
func effectiveSigma(noise *denoise.Noise, channels int) float64 {
	var variance float64
	for _, spectrum := range noise.Spectra(channels) {
		for _, k := range []int{2, 3, 9, 10, 16, 17, 18, 24} { // from 1/11 to 1/5 cycles a pixel
			variance += float64(spectrum[k]) / float64(8*channels)
		}
	}
	return max(noise.Sigma(), 255*math.Sqrt(variance))
}

// Lossy coding leaves clipped samples up to wobble lower, as a share of the range.
const wobble = 0.03

// findCeiling takes the highest value for where the sensor or the file clips, if it recurs.
func (d *deblurring) findCeiling() float32 {
	const recurring = 4
	highest, count := float32(math.Inf(-1)), 0
	rows := kernel.Rows(kernel.NewMatrix(d.source.Channels, d.source.Width))
	for y := range d.source.Height {
		d.source.ReadRowIn(d.span, rows, 0, y)
		for _, row := range rows {
			for _, v := range row {
				if v > highest {
					highest, count = v, 1
				} else if v == highest {
					count++
				}
			}
		}
	}
	if count < recurring {
		return float32(math.Inf(1))
	}
	return highest - wobble
}

// floor returns the value of no light. Only unsigned samples tell it.
func (d *deblurring) floor() float32 {
	if depth := d.source.Depth(); depth.Signed() || depth.Float() {
		return -math.MaxFloat32
	}
	return float32(-d.span.Low / d.span.Span())
}

// joins reports whether the last line across a direction differs from the first no more than the
// lines near them do. That holds for a seamless texture, and after a blur by Fourier transform.
func (d *deblurring) joins(direction image.Point) bool {
	// The seam is an edge in the scene, so it may well be the steepest place.
	const tolerance = 1.25
	along := func(p image.Point) int { return p.X*direction.X + p.Y*direction.Y }
	size, reach := d.source.Bounds().Size(), along(d.kernel.reach())/2
	n := along(size)
	line := func(i int) []float32 {
		i = wrap(i, n)
		crop := d.source.Crop(image.Rectangle{direction.Mul(i), size.Sub(direction.Mul(n - 1 - i))})
		crop.Width, crop.Height = crop.Width*crop.Height, 1
		values := kernel.NewMatrix(crop.Channels, crop.Width)
		crop.ReadRowIn(d.span, kernel.Rows(values), 0, 0)
		return values.Data
	}
	step := func(i int) (sum float64) {
		before := line(i - 1)
		for j, v := range line(i) {
			sum += math.Abs(float64(v - before[j]))
		}
		return sum
	}
	var before, after float64
	for i := 1; i <= min(reach, n/2-1); i++ {
		before, after = max(before, step(-i)), max(after, step(i))
	}
	return step(0) < tolerance*max(before, after)
}

// marginFor returns the distance at which errors from the edge of a window have faded.
func marginFor(reach int) int { return reach + 16 }

// A tile is solved from the data in window, and gives the result in core.
type tile struct {
	core, window image.Rectangle
	torus        image.Point
}

func (d *deblurring) tiles() (tiles []tile) {
	reach := d.kernel.reach()
	columns, rows := cut(d.source.Width, reach.X, d.wraps[0]), cut(d.source.Height, reach.Y, d.wraps[1])
	for _, y := range rows {
		for _, x := range columns {
			tiles = append(tiles, tile{image.Rect(x.from, y.from, x.to, y.to),
				image.Rect(x.first, y.first, x.end, y.end), image.Pt(x.torus, y.torus)})
		}
	}
	return tiles
}

// An interval is a tile along one axis.
type interval struct{ first, from, to, end, torus int }

// cut divides n pixels, for a kernel of the given reach.
func cut(n, reach int, wraps bool) (intervals []interval) {
	// The gap between a window's opposite edges keeps them from sharing any of the scene.
	margin, gap := marginFor(reach), reach+4
	side := max(tileSide, 4*margin)
	if wraps && n <= side && n%spectral.TorusStep == 0 {
		return []interval{{0, 0, n, n, n}}
	}
	count := (n + side - 1) / side
	for i := range count {
		v := interval{from: i * n / count, to: (i + 1) * n / count}
		v.first, v.end = v.from-margin, v.to+margin
		if !wraps {
			v.first, v.end = max(v.first, 0), min(v.end, n)
		}
		v.torus = roundUp(v.end - v.first + gap)
		if v.torus > longSide {
			v.torus += v.torus % (2 * spectral.TorusStep)
		}
		intervals = append(intervals, v)
	}
	return intervals
}

// roundUp returns the least side of a torus from n up.
func roundUp(n int) int { return n + wrap(-n, spectral.TorusStep) }

// inset returns where a tile's window starts on planes of a size: it lies in their middle.
func (t tile) inset(p planes) image.Point {
	return image.Pt(p[0].Cols, p[0].Rows).Sub(t.window.Size()).Div(2)
}

// solve returns the scene on a tile's torus.
func (l *lane) solve(ctx context.Context, t tile) (planes, error) {
	b := l.read(t)
	var err error
	rounds, white := b.rounds(), make([][]bound, len(b.data))
	seen := sync.OnceValue(b.seenShares)
	for c := range white {
		if white[c], err = b.removeLights(ctx, c, l.ceiling, seen, l.gaps); err != nil {
			return nil, err
		}
	}
	for _, r := range windowsAround(l.gaps, b.margin()) {
		b.watch(r)
	}
	x := l.scene
	x.copyFrom(b.data)
	err = l.solver.solve(ctx, b, x, rounds)
	for c, plane := range x {
		for _, w := range white[c] {
			plane.Data[w.index] = max(plane.Data[w.index], w.least)
		}
	}
	return x, err
}

func (l *lane) read(t tile) *blurred {
	b, m := l.last, l.source
	if b == nil || b.bounds().Size() != t.torus {
		b = newBlurred(l.kernel, t.torus, m.Channels, l.noise, l.floor())
		l.scene = newPlanes(m.Channels, t.torus.X, t.torus.Y)
	}
	l.last, b.clipped, l.gaps = b, make([][]bound, m.Channels), image.NewAlpha(b.bounds())
	for _, plane := range b.free {
		kernel.Fill(plane.Data, 1)
	}
	inset := t.inset(b.data)
	for y := t.window.Min.Y; y < t.window.Max.Y; y++ {
		for x := t.window.Min.X; x < t.window.Max.X; {
			from := image.Pt(wrap(x, m.Width), wrap(y, m.Height))
			n := min(t.window.Max.X-x, m.Width-from.X)
			l.readRun(b, image.Pt(x, y).Sub(t.window.Min).Add(inset), from, n)
			x += n
		}
	}
	observed := image.Rectangle{inset, inset.Add(t.window.Size())}
	for _, plane := range b.data {
		bridge(plane, observed)
	}
	b.watchBorders(observed)
	return b
}

// readRun takes n pixels of a row to a place on the torus.
func (l *lane) readRun(b *blurred, to, from image.Point, n int) {
	rows, missing, start := b.data.row(to.X, to.Y, n), l.missing.Row(from.X, from.Y), b.index(to)
	l.source.ReadRowIn(l.span, rows, from.X, from.Y)
	for c, free := range b.free.row(to.X, to.Y, n) {
		clear(free)
		for i, v := range rows[c] {
			if missing != nil && missing[i] != raster.Present ||
				l.mended != nil && isMarked(l.mended, from.X+i, from.Y) {
				free[i], l.gaps.Pix[start+i] = 1, 1
			} else if v >= l.ceiling {
				free[i], l.gaps.Pix[start+i] = 1, 1
				b.clipped[c] = append(b.clipped[c], bound{start + i, v})
			}
		}
	}
}

// write changes the core of a tile in m to the estimate x.
func (d *deblurring) write(m *raster.Image, t tile, x planes) {
	at := t.core.Min.Sub(t.window.Min).Add(t.inset(x))
	change := kernel.Rows(kernel.NewMatrix(m.Channels, t.core.Dx()))
	for y := t.core.Min.Y; y < t.core.Max.Y; y++ {
		m.ReadRowIn(d.span, change, t.core.Min.X, y)
		for c, row := range x.row(at.X, at.Y+y-t.core.Min.Y, t.core.Dx()) {
			kernel.Combine(change[c], row, change[c], 1, -1)
		}
		m.AddRow(change, d.span.Span(), t.core.Min.X, y, d.missing.Row(t.core.Min.X, y))
	}
}
