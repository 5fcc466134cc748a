package denoise

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// Learning without clean images uses re-corrupted pairs (Pang et al., 2021).
// With z drawn from the noise model of the noisy image y, the noise in y + a z
// is independent of that in y - z/a. The squared error against the second
// therefore differs from that against the clean image by a constant, and
// keeping the noise gains nothing.
const (
	// A small a keeps the input near the noise that the stack will meet, but
	// makes the target, and so the gradient, noisier.
	leastRecorruption = 0.5
	mostRecorruption  = 1.1
)

// drawNoisy makes e a re-corrupted pair from a random crop of a noisy piece.
func (e *example) drawNoisy(p *piece, rng *rand.Rand) {
	e.cropNoisy(p, rng)
	e.recorrupt(p.Whole.noise, float32(logUniform(rng, leastRecorruption, mostRecorruption)))
}

// cropNoisy sets e.own to a crop of p and e.extra to fresh noise like that in
// it, in units of its deviation.
func (e *example) cropNoisy(p *piece, rng *rand.Rand) {
	e.resize(p.Channels)
	e.cropper.crop(e.own, p.Image, 1, rng)
	for c, plane := range e.extra {
		kernel.Scale(e.own[c].Data, e.own[c].Data, float32(1/p.Whole.noise.deviation))
		if p.Whole.noise.densities == nil {
			copy(plane.Data, whiteField(rng))
		} else {
			e.noise.colour(plane, p.Whole.noise.densities[c], rng)
		}
	}
	if p.Whole.noise.curve != nil {
		luma := e.Target[0]
		kernel.Copy(luma, e.own[0])
		e.cropper.soften(e.Target[:1])
		for _, plane := range e.extra {
			for i, y := range luma.Data {
				plane.Data[i] *= float32(math.Sqrt(float64(p.Whole.noise.curve.factor(y))))
			}
		}
	}
	// Reflections that pad a small piece repeat its noise, which a stack could
	// learn to copy.
	size := p.Bounds().Size()
	e.crop(min(size.Y, fieldSide), min(size.X, fieldSide))
}

// recorrupt sets the pair to own + a extra and own - extra/a.
func (e *example) recorrupt(noise *Noise, a float32) {
	e.Spectra, e.Precision, e.Weight = noise.spectra(len(e.own)), nil, 1
	for c, own := range e.own {
		for y := range own.Rows {
			kernel.Combine(e.Noisy[c].Row(y), own.Row(y), e.extra[c].Row(y), 1, a)
			kernel.Combine(e.Target[c].Row(y), own.Row(y), e.extra[c].Row(y), 1, -1/a)
		}
		for _, level := range e.Spectra {
			kernel.Scale(level[c][:], level[c][:], 1+a*a)
		}
	}
	if noise.curve != nil {
		e.Precision = noise.curve.precision
	}
}

// unclip undoes the clipping of white noise in the pool's pieces, since pairs
// need Gaussian noise. Each sample at black or white is drawn again from the
// tail beyond that rail, around what the model makes of the piece.
func unclip(ctx context.Context, pieces *pool, model *prior.Model) error {
	rng := rand.New(rand.NewPCG(0, 1))
	pieces.Update(func(p *piece) {
		if p.Whole.noise.White() && newSource(p.Image).clipping(p.Whole.noise.deviation) != nil {
			p.Image = unclipped(ctx, p, model, rng)
		}
	})
	return ctx.Err()
}

// unclipped returns the piece's image itself if ctx has ended.
func unclipped(ctx context.Context, p *piece, model *prior.Model, rng *rand.Rand) *raster.Image {
	clean, err := Image(ctx, p.Image, Options{Model: model, Noise: p.Whole.noise})
	if err != nil {
		return p.Image
	}
	noisy, means, deviation := p.Convert(raster.Float32), clean.Convert(raster.Float32).F32, p.Whole.noise.deviation
	// below draws from the noise around mean, given that it fell below zero.
	below := func(mean float32) float32 {
		tail := distuv.UnitNormal.CDF(-float64(mean) / deviation)
		return min(0, mean+float32(deviation*distuv.UnitNormal.Quantile(max(tail*rng.Float64(), 1e-12))))
	}
	for i, v := range noisy.F32 {
		if v <= 0 {
			noisy.F32[i] = below(means[i])
		} else if v >= 1 {
			noisy.F32[i] = 1 - below(1-means[i])
		}
	}
	return noisy
}
