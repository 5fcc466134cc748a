package denoise

import (
	"context"
	"image"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// judgedSigma is the white noise, in 1/255 of their range, that is added to clean held-out images.
const judgedSigma = 25

// judgeClean gives the mean PSNR of two models on clean pieces with noise added.
func judgeClean(ctx context.Context, heldOut *pool, models [2]*prior.Model) (*prior.HeldOut, error) {
	return meanPSNR(ctx, heldOut, models, func(i int, p *piece) (noisy, clean *raster.Image, noise *Noise) {
		sigma := judgedSigma * p.Whole.Span() / p.FullScale()
		return AddNoise(p.Image, sigma, uint64(i)), p.Image, WhiteNoise(sigma)
	})
}

// judgePairs gives their mean PSNR against clean partners, with the noise estimated.
func judgePairs(ctx context.Context, heldOut *pool, models [2]*prior.Model) (*prior.HeldOut, error) {
	return meanPSNR(ctx, heldOut, models, func(_ int, p *piece) (noisy, clean *raster.Image, noise *Noise) {
		return p.Image, p.Partner, nil
	})
}

func meanPSNR(ctx context.Context, heldOut *pool, models [2]*prior.Model,
	pair func(i int, p *piece) (noisy, clean *raster.Image, noise *Noise)) (*prior.HeldOut, error) {
	var psnr [2]float64
	for i, p := range heldOut.Pieces {
		noisy, clean, noise := pair(i, p)
		for m, model := range models {
			result, err := Image(ctx, noisy, Options{Model: model, Noise: noise})
			if err != nil {
				return nil, err
			}
			if clean.Depth() == raster.Uint8 {
				result = result.Convert(raster.Uint8)
			}
			score, err := raster.PSNR(clean, result, p.Whole.Span()*clean.FullScale()/p.FullScale())
			if err != nil {
				return nil, err
			}
			psnr[m] += min(score, 100) / float64(len(heldOut.Pieces))
		}
	}
	return &prior.HeldOut{Score: psnr[0], Baseline: psnr[1], Unit: "dB"}, nil
}

// Without clean pictures, only the difference between two models' errors can be measured well.
const gainUnit = "dB over the built-in model, estimated"

// A risks sums two models' squared errors.
type risks [2]float64

func (r risks) gain() *prior.HeldOut {
	return &prior.HeldOut{Score: 10 * math.Log10(r[1]/r[0]), Unit: gainUnit}
}

// judgeShots gives the gain from second shots. With independent noise of equal strength, the mean of
// (f(a) - b)² less half that of (a - b)² is the squared error of f(a).
func judgeShots(ctx context.Context, heldOut *pool, models [2]*prior.Model) (*prior.HeldOut, error) {
	var sum risks
	for _, p := range heldOut.Pieces {
		shots := [2]*raster.Image{p.Image, p.Partner}
		for i, shot := range shots {
			a, b := shot.Convert(raster.Float32).F32, shots[1-i].Convert(raster.Float32).F32
			for m, model := range models {
				result, err := Image(ctx, shot, Options{Model: model})
				if err != nil {
					return nil, err
				}
				for k, v := range result.Convert(raster.Float32).F32 {
					sum[m] += float64((v-b[k])*(v-b[k]) - (a[k]-b[k])*(a[k]-b[k])/2)
				}
			}
		}
	}
	if !(min(sum[0], sum[1]) > 0) {
		return nil, nil
	}
	return sum.gain(), nil
}

// judgeNoisy gives the gain from noisy pieces alone, by Stein's unbiased estimate of the risk. If what
// the first model removes is far from the estimated noise, that is not understood, and there is no score.
func judgeNoisy(ctx context.Context, heldOut *pool, models [2]*prior.Model) (*prior.HeldOut, error) {
	const mostFactor = 1.3
	var sums [2]steinSums
	var r recorrupter
	rng := rand.New(rand.NewPCG(0, 0))
	for _, p := range heldOut.Pieces {
		parts, err := r.noisyParts(ctx, p)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			crops := tiling.Shrink(part.Bounds(), cropSide).Max
			for i := range crops.X * crops.Y {
				at := image.Rect(0, 0, 1, 1).Add(image.Pt(i%crops.X, i/crops.X))
				r.draw(part, tiling.Grow(at, cropSide).Intersect(part.Bounds()), rng)
				for m, model := range models {
					cells, err := r.probe(ctx, Options{Model: model})
					if err != nil {
						return nil, err
					}
					for _, cell := range cells {
						sums[m].add(cell)
					}
				}
			}
		}
	}
	// The risk is a small part of the variance, so what is left of the error in that counts many times.
	factor := sums[0].factor()
	risk := risks{sums[0].risk(factor), sums[1].risk(factor)}
	if !(1/mostFactor < factor && factor < mostFactor && min(risk[0], risk[1]) > 0) {
		return nil, nil
	}
	return risk.gain(), nil
}
