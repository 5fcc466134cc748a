package restore

import (
	"context"
	"errors"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/synth"
)

// mend replaces the masked pixels of m in place.
func mend(ctx context.Context, m *raster.Image, opts Options) error {
	var wide *image.Alpha
	err := eachPart(m, func(p part) error {
		mask := p.maskOf(opts.Mask)
		if mask.Rect == p.Bounds() && !slices.Contains(mask.Pix, 0) {
			return errors.New("the mask covers the whole image: paint only the damage white, on black")
		}
		thin := depthsOf(mask, p.Bounds())
		wide = splitByWidth(thin)
		err := mendThin(ctx, p.Image, mask, thin, opts.Model, func(done, total int) {
			opts.Progress.Count("mending", p.index*total+done, p.count*total)
		})
		if err == nil && wide != nil {
			err = sketchWide(ctx, p.Image, wide, opts.Model)
		}
		if err != nil {
			return err
		}
		return refineThin(ctx, p.Image, mask, thin, similarSquares)
	})
	if err != nil || wide == nil || isMosaic(m) {
		return err
	}
	fill := synth.Options{Seed: opts.Seed, Progress: opts.Progress}
	if err := synth.FillGuided(ctx, m, wide, m.Crop(wide.Rect), fill); !errors.Is(err, synth.ErrTooLittle) {
		return err
	}
	return nil // there is no texture to take, and the sketch stays
}

// mendThin sets the pixels of m that depths marks. No pixel under the mask is read.
func mendThin(ctx context.Context, m *raster.Image, mask, depths *image.Alpha, model *prior.Model,
	progress func(done, total int)) error {
	patches := cover(depths, func(p patch) int { return area(p.window()) * mendingRoundCount(p.depth) })
	sheets, done, total := layOut(patches), 0, 0
	for _, s := range sheets {
		total += s.size.X * s.size.Y * mendingRoundCount(s.patches[0].depth)
	}
	for _, s := range sheets {
		holed := &masked{data: newPlanes(m.Channels, s.size.X, s.size.Y), known: kernel.NewMatrix(s.size.Y, s.size.X)}
		kernel.Fill(holed.known.Data, 1)
		spans := make([]raster.Range, len(s.patches))
		for i, p := range s.patches {
			spans[i] = holed.read(m, mask, p.window(), s.corners[i])
		}
		x := holed.smoothFill()
		tick := func(int) {
			done += s.size.X * s.size.Y
			progress(done, total)
		}
		sheetSolver := solver{model: model, tick: tick}
		if err := sheetSolver.solve(ctx, holed, x, mendingRounds(s.patches[0].depth)); err != nil {
			return err
		}
		for i, p := range s.patches {
			shift := s.corners[i].Sub(p.window().Min)
			for at := range marked(depths.SubImage(p.Rectangle).(*image.Alpha)) {
				writePixel(m, at, spans[i], x.row(at.X+shift.X, at.Y+shift.Y, 1))
			}
		}
	}
	return nil
}

// writePixel sets a pixel from values in a span. All are Low in a span of no width, whose unit is arbitrary.
func writePixel(m *raster.Image, at image.Point, span raster.Range, values [][]float32) {
	for c := 0; c < len(values) && span.Low == span.High; c++ {
		values[c][0] = 0
	}
	m.WriteRowIn(span, values, at.X, at.Y)
}

// mendingRoundCount grows with the depth, since each round carries structure a little further in.
func mendingRoundCount(depth int) int { return 4 + 4*depth }

// mendingRounds returns the schedule for holes of a depth, whose numbers gave the highest PSNR on
// training photographs.
func mendingRounds(depth int) []round {
	const first, last = 25.0, 2.0
	rounds, scale := make([]round, mendingRoundCount(depth)), math.Sqrt(float64(depth))
	for i := range rounds {
		progress := float64(i) / float64(len(rounds)-1)
		rounds[i] = round{relaxation: 1, sigma: scale * first * math.Pow(last/first, progress), momentum: 0.65}
	}
	rounds[len(rounds)-1].momentum = 0
	return rounds
}

// masked is the degradation that drops pixels. The others are exact, so ρ is zero.
type masked struct {
	data  planes
	known kernel.Matrix // 1 or 0
	holes []int         // where known is 0, but for the first and last row
}

func (d *masked) residual(r, x []float32, channel int) {
	kernel.Combine(r, d.data[channel].Data, x, 1, -1)
}

// adjoint also carries the correction into the holes, since the errors of neighbours are alike.
func (d *masked) adjoint(r []float32, _ int, _ round) {
	const sweeps = 4
	kernel.Product(r, r, d.known.Data)
	d.relax(r, sweeps, 1)
}

func (d *masked) black() float32 { return -math.MaxFloat32 }

// relax moves each hole towards the mean of its neighbours, by successive over-relaxation.
func (d *masked) relax(v []float32, sweeps int, factor float32) {
	width := d.known.Cols
	for range sweeps {
		for _, i := range d.holes {
			v[i] += factor * ((v[i-1]+v[i+1]+v[i-width]+v[i+width])/4 - v[i])
		}
	}
}

// read puts a window of m at a corner, mirrored where it leaves the image. It returns the range of
// the window's known pixels, which becomes 0 to 1.
func (d *masked) read(m *raster.Image, mask *image.Alpha, window image.Rectangle, corner image.Point) raster.Range {
	inside := window.Intersect(m.Bounds())
	crop, unknown := cropAround(m, mask, inside)
	span := crop.Range()
	rows := kernel.Rows(kernel.NewMatrix(m.Channels, crop.Width))
	for y := range window.Dy() {
		from := tiling.Mirror(window.Min.Y+y-inside.Min.Y, crop.Height)
		crop.ReadRowIn(span, rows, 0, from)
		data, known := d.data.row(corner.X, corner.Y+y, window.Dx()), d.known.Row(corner.Y + y)[corner.X:]
		for x := range window.Dx() {
			i := tiling.Mirror(window.Min.X+x-inside.Min.X, crop.Width)
			for c, row := range rows {
				data[c][x] = row[i]
			}
			if unknown.Row(i, from)[0] != raster.Present {
				known[x] = 0
			}
		}
	}
	return span
}

// cropAround returns a part of m, in which the pixels that are masked or missing are copies of others.
func cropAround(m *raster.Image, mask *image.Alpha, r image.Rectangle) (crop *raster.Image, unknown *raster.Mask) {
	crop = m.Crop(r)
	if unknown = crop.Missing(); unknown == nil {
		unknown = &raster.Mask{Width: crop.Width, Pixels: make([]raster.Absence, area(r))}
	}
	for p := range marked(mask.SubImage(r).(*image.Alpha)) {
		unknown.Row(p.X-r.Min.X, p.Y-r.Min.Y)[0] = raster.NoValue
	}
	return crop.Filled(unknown), unknown
}

// smoothFill lists the holes, and returns the data with each unknown pixel near the mean of its neighbours.
func (d *masked) smoothFill() planes {
	const sweeps, overRelaxation = 16, 1.5
	x, width := d.data.clone(), d.known.Cols
	for i := width; i < len(d.known.Data)-width; i++ {
		if d.known.Data[i] == 0 {
			d.holes = append(d.holes, i)
		}
	}
	for _, plane := range x {
		d.relax(plane.Data, sweeps, overRelaxation)
	}
	return x
}
