package denoise

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/shrinkage"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

const (
	// judgedSigma is the white noise, in 1/255 of their range, that is added
	// to clean held-out images to compare a trained stack with the built-in one.
	judgedSigma = 25
	// At most judgedCrops re-corrupted crops stand in for noisy held-out images.
	judgedCrops = 200
)

// judge returns the mean PSNR of two models on clean pieces with noise added.
func judge(ctx context.Context, p *pool, models [2]*prior.Model) (psnr [2]float64, err error) {
	for i, piece := range p.Pieces {
		sigma := judgedSigma * piece.Whole.span
		noisy := AddNoise(piece.Image, sigma, uint64(i))
		for m, model := range models {
			result, err := Image(ctx, noisy, Options{Model: model, Noise: WhiteNoise(sigma)})
			if err != nil {
				return psnr, err
			}
			if piece.Depth() == raster.Uint8 {
				result = result.Convert(raster.Uint8)
			}
			score, err := raster.PSNR(piece.Image, result, piece.Whole.span*piece.FullScale())
			if err != nil {
				return psnr, err
			}
			psnr[m] += min(score, 100) / float64(len(p.Pieces))
		}
	}
	return psnr, nil
}

// judgeNoisy estimates the PSNR of two stacks from noisy pieces alone.
//
// The errors on re-corrupted pairs give the difference between the two risks
// well, but each risk only as well as the noise's variance is known. The better
// one is therefore kept above the covariance of its output with the noise,
// which is the risk of an optimal denoiser.
func judgeNoisy(ctx context.Context, p *pool, models [2]*prior.Model) (psnr [2]float64, err error) {
	var risk, covariance [2]float64
	var e example
	crops := min(judgedCrops, 1+4*p.Area()/(fieldSide*fieldSide))
	var tile pyramid.Pyramid
	for m, model := range models {
		pass, rng := shrinkage.Prepare(model.Params.(*prior.Stack)).NewPass(), rand.New(rand.NewPCG(0, 2))
		for range crops {
			if err := ctx.Err(); err != nil {
				return psnr, err
			}
			piece := p.Pick(rng)
			e.cropNoisy(piece, rng)
			unit := math.Pow(piece.Whole.noise.deviation/piece.Whole.span, 2) / float64(2*crops*len(e.own)*e.own[0].Rows*e.own[0].Cols)
			// The two signs cancel the signal's share of both sums.
			for _, a := range []float32{leastRecorruption, -leastRecorruption} {
				e.recorrupt(piece.Whole.noise, a)
				for c, plane := range e.Denoise(pass, &tile) {
					for y := range plane.Rows {
						row := plane.Row(y)
						covariance[m] += unit * float64(kernel.Dot(row, e.extra[c].Row(y))*(1+a*a)/a)
						kernel.Axpy(row, e.Target[c].Row(y), -1)
						extra := e.extra[c].Row(y)
						risk[m] += unit * float64(kernel.Dot(row, row)-(1+1/(a*a))*kernel.Dot(extra, extra))
					}
				}
			}
		}
	}
	better := 0
	if risk[1] < risk[0] {
		better = 1
	}
	for m := range psnr {
		psnr[m] = -10 * math.Log10(max(max(covariance[better], risk[better])+risk[m]-risk[better], 1e-10))
	}
	return psnr, nil
}
