package restore

import (
	"context"
	"math"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// planes are the channels of a grey or RGB picture, each contiguous. The range in use is 0 to 1.
type planes []kernel.Matrix

func newPlanes(channels, width, height int) planes {
	p := make(planes, channels)
	for c := range p {
		p[c] = kernel.NewMatrix(height, width)
	}
	return p
}

func (p planes) clone() (q planes) {
	for _, plane := range p {
		q = append(q, plane.Clone())
	}
	return q
}

func (p planes) copyFrom(q planes) {
	for c, plane := range q {
		kernel.Copy(p[c], plane)
	}
}

// row returns n values of each plane, from (x, y) rightwards.
func (p planes) row(x, y, n int) [][]float32 {
	rows := make([][]float32, len(p))
	for c, plane := range p {
		rows[c] = plane.Row(y)[x : x+n]
	}
	return rows
}

// A degradation is the linear map A from a scene to the data, with those data. It works on one
// channel at a time.
type degradation interface {
	// residual sets r to the data less A x.
	residual(r, x []float32, channel int)
	// adjoint replaces a residual r by the likeliest correction of x. For white errors of x, that is
	// Aᵀ (A Aᵀ + ρ)⁻¹ r.
	adjoint(r []float32, channel int, now round)
	// black returns the least value that the scene can have.
	black() float32
}

// A round has the settings of one step towards the data and one towards the prior.
type round struct {
	first bool
	// A coarse round denoises at half the size, in a quarter of the time. The sides must be even.
	coarse bool
	// rho is the variance of the noise over that of the estimate's error.
	rho float64
	// relaxation multiplies the correction by the data.
	relaxation float64
	// sigma is the noise that the prior then removes, in 1/255 of the range.
	sigma float64
	// The result moves on by momentum times its difference from the last, as in Nesterov's method.
	momentum float64
}

// A solver serves the pictures of a job, one at a time.
type solver struct {
	model *prior.Model
	// tick is called after each of so many rounds.
	tick func(rounds int)

	// The rest is kept for the next picture of the same size.
	next, last planes
	canvas     *raster.Image
}

// solve improves the estimate x in place.
func (s *solver) solve(ctx context.Context, d degradation, x planes, rounds []round) error {
	if s.next == nil || s.next[0].Cols != x[0].Cols || s.next[0].Rows != x[0].Rows {
		s.next, s.last, s.canvas = x.clone(), x.clone(), canvasFor(x)
	}
	next, last := s.next, s.last
	last.copyFrom(x)
	for i, now := range rounds {
		for c, plane := range next {
			d.residual(plane.Data, x[c].Data, c)
			d.adjoint(plane.Data, c, now)
			kernel.Combine(plane.Data, plane.Data, x[c].Data, float32(now.relaxation), 1)
		}
		var err error
		if now.coarse {
			err = s.denoiseCoarsely(ctx, next, now.sigma)
		} else {
			err = s.denoise(ctx, next, s.canvas, shifts[i%len(shifts)], now.sigma)
		}
		if err != nil {
			return err
		}
		for c, plane := range x {
			kernel.Combine(plane.Data, next[c].Data, last[c].Data, float32(1+now.momentum), float32(-now.momentum))
			kernel.Clamp(plane.Data, plane.Data, d.black(), math.MaxFloat32)
		}
		next, last = last, next
		s.tick(len(rounds))
	}
	return nil
}

// The picture lies elsewhere on the prior's grid of patches in each round, so that the errors of
// the rounds do not add up.
var shifts = [][2]int{{0, 0}, {2, 2}, {1, 3}, {3, 1}, {2, 0}, {0, 2}, {3, 3}, {1, 1}}

const maxShift = 3

func canvasFor(x planes) *raster.Image {
	return raster.New(x[0].Cols+maxShift, x[0].Rows+maxShift, len(x), false, raster.Float32)
}

// denoise works on x in place, by way of a slightly larger image.
func (s *solver) denoise(ctx context.Context, x planes, canvas *raster.Image, shift [2]int, sigma float64) error {
	width, height := x[0].Cols, x[0].Rows
	line := kernel.Rows(kernel.NewMatrix(len(x), canvas.Width))
	for y := range canvas.Height {
		for c, plane := range x {
			row := plane.Row(tiling.Mirror(y-shift[1], height))
			copy(line[c][shift[0]:], row)
			for i := range maxShift {
				outside := (shift[0] + width + i) % canvas.Width
				line[c][outside] = row[tiling.Mirror(outside-shift[0], width)]
			}
		}
		canvas.WriteRow(line, 0, y)
	}
	opts := denoise.Options{Model: s.model, Noise: denoise.WhiteNoise(sigma), Shrunk: true}
	clean, err := denoise.Image(ctx, canvas, opts)
	if err != nil {
		return err
	}
	for y := range height {
		clean.ReadRow(x.row(0, y, width), shift[0], y+shift[1])
	}
	return nil
}

// denoiseCoarsely serves for noise so strong that little of the finest octave outlasts it.
func (s *solver) denoiseCoarsely(ctx context.Context, x planes, sigma float64) error {
	const kept = 0.3 // of that octave
	small := newPlanes(len(x), x[0].Cols/2, x[0].Rows/2)
	for c, plane := range small {
		for y := range plane.Rows {
			kernel.Halve(plane.Row(y), x[c].Row(2*y), x[c].Row(2*y+1))
		}
	}
	noisy := small.clone()
	if err := s.denoise(ctx, small, canvasFor(small), shifts[0], sigma/2); err != nil {
		return err
	}
	short, long := make([]float32, small[0].Cols), make([]float32, x[0].Cols)
	for c, plane := range small {
		kernel.Axpy(plane.Data, noisy[c].Data, -kept)
		for y := range x[c].Rows {
			kernel.Combine(short, plane.Row(y/2), plane.Row(tiling.Mirror(y/2+y%2*2-1, plane.Rows)), 0.75, 0.25)
			kernel.Stretch(long[1:len(long)-1], short)
			long[0], long[len(long)-1] = short[0], short[len(short)-1]
			kernel.Combine(x[c].Row(y), x[c].Row(y), long, kept, 1)
		}
	}
	return nil
}
