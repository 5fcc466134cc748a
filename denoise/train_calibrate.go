package denoise

import (
	"cmp"
	"context"
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/raster"
)

// Learning and judging without clean pictures need the noise's level to about a per cent, which the
// estimator misses on the very scenes that it has yet to learn. Both rest on these sums.

// steinSums are what a denoiser f does to a picture y with noise like z, over some pixels: the
// squares of z and of y - f(y), and the product of z with the derivative of f along z.
type steinSums struct {
	variance, residual, divergence float64
	// roughness sums the squared steps of f(y).
	roughness float64
}

func (s *steinSums) add(other steinSums) {
	s.variance, s.residual = s.variance+other.variance, s.residual+other.residual
	s.divergence += other.divergence
}

// risk is Stein's unbiased estimate of the squared error, if the true variance is factor times that of z.
func (s steinSums) risk(factor float64) float64 {
	return s.residual + factor*(2*s.divergence-s.variance)
}

// factor returns the true variance over that of z, if no other strength of f would be better.
func (s steinSums) factor() float64 { return s.residual / (s.variance - s.divergence) }

// probe returns the sums for each cell of the crop that was drawn last.
func (r *recorrupter) probe(ctx context.Context, opts Options) (cells []steinSums, err error) {
	const step = 0.1
	inputs, results := [2]*raster.Image{r.image(0), r.image(step)}, [2]*raster.Image{}
	for i, img := range inputs {
		if results[i], err = Image(ctx, img, opts); err != nil {
			return nil, err
		}
	}
	y, f := inputs[0], results[0].F32
	grid := stack.CodeGrid.Under(y.Bounds()).Max
	cells = make([]steinSums, grid.X*grid.Y)
	for i, v := range y.F32 {
		pixel := i / y.Channels
		cell := &cells[pixel/y.Width/stack.Cell*grid.X+pixel%y.Width/stack.Cell]
		z, change := float64(inputs[1].F32[i]-v)/step, float64(results[1].F32[i]-f[i])/step
		across, down := f[i]-f[max(i-y.Channels, 0)], f[i]-f[max(i-y.Channels*y.Width, 0)]
		cell.add(steinSums{variance: z * z, residual: float64((v - f[i]) * (v - f[i])), divergence: z * change})
		cell.roughness += float64(across*across + down*down)
	}
	return cells, nil
}

// calibrate corrects the level of a part's noise by the smoothest cells in its middle, where what
// is removed hardly depends on the level that was assumed.
func (r *recorrupter) calibrate(ctx context.Context, p noisyPart) error {
	// A factor past mostFactor comes from a part that has no noise to speak of.
	const rounds, smoothShare, mostFactor = 2, 0.35, 4
	rng := rand.New(rand.NewPCG(0, 0))
	for range rounds {
		var opts Options
		if p.field.white {
			opts.Noise = WhiteNoise(255 * math.Sqrt(p.field.variance()))
		}
		r.draw(p, middleOf(p.Image), rng)
		cells, err := r.probe(ctx, opts)
		if err != nil {
			return err
		}
		slices.SortStableFunc(cells, func(a, b steinSums) int {
			return cmp.Compare(a.roughness/a.variance, b.roughness/b.variance)
		})
		var smooth steinSums
		for _, cell := range cells[:1+int(smoothShare*float64(len(cells)))] {
			smooth.add(cell)
		}
		if factor := smooth.factor(); 1./mostFactor < factor && factor < mostFactor {
			kernel.Scale(p.field.variances[:], p.field.variances[:], float32(factor))
			kernel.Scale(p.field.deviations.Data, p.field.deviations.Data, float32(math.Sqrt(factor)))
		}
	}
	return nil
}

// middleOf returns the crop in the middle of an image.
func middleOf(img *raster.Image) image.Rectangle {
	corner := img.Bounds().Max.Sub(image.Pt(cropSide, cropSide)).Div(2 * windowStep)
	return image.Rect(0, 0, cropSide, cropSide).Add(corner.Mul(windowStep)).Intersect(img.Bounds())
}
