package denoise

import (
	"context"
	"image"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/natprior/natprior/denoise/internal/simulate"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

// Learning without clean images uses recorrupted pairs (Pang et al., 2021). With z drawn from the
// noise that is estimated in the image y, the noise in y + a z is independent of that in y - z/a.
// The squared error against the second therefore differs from that against the scene by a
// constant. A small a keeps the input near the noise that the stack will meet, but makes the
// target, and so the gradient, noisier.
const leastRecorruption, mostRecorruption = 0.5, 1.1

// A noisyPart is a grey or RGB part of a piece, with the noise that is estimated in it.
type noisyPart struct {
	*source
	field *field
}

func (r *recorrupter) noisyParts(ctx context.Context, p *piece) (parts []noisyPart, _ error) {
	noise, err := EstimateNoise(ctx, p.Image)
	if err != nil {
		return nil, err
	}
	for i, f := range noise.fields {
		f.code.Matrix = kernel.Matrix{} // only its summaries are needed
		parts = append(parts, noisyPart{newSource(noise.split.part(p.Image, i)), f})
		if err := r.calibrate(ctx, parts[i]); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func recorruptedLesson(ctx context.Context, learn *pool) (lesson, error) {
	found := make([][]noisyPart, len(learn.Pieces))
	workers := make([]recorrupter, parallel.Workers(len(found)))
	err := parallel.Try(ctx, len(found), func(worker, i int) (err error) {
		found[i], err = workers[worker].noisyParts(ctx, learn.Pieces[i])
		return err
	})
	if err != nil {
		return lesson{}, err
	}
	parts := map[*piece][]noisyPart{}
	for i, p := range learn.Pieces {
		parts[p] = found[i]
	}
	return lesson{method: recorrupted, noisyTargets: true, judge: judgeNoisy, newDrawer: func() drawer {
		var r recorrupter
		return func(fraction float64, rng *rand.Rand) simulate.Picture {
			all := parts[learn.Pick(rng)]
			p, a := all[rng.IntN(len(all))], leastRecorruption+(mostRecorruption-leastRecorruption)*rng.Float32()
			r.draw(p, randomCrop(p.Image, rng), rng)
			picture := simulate.Picture{Noisy: r.image(a), Target: r.own, TargetNoise: float64(1 / (1 + a*a))}
			if p.field.white {
				asWhite(&picture, &r.sigma, math.Sqrt(p.field.variance()*float64(1+a*a)), fraction)
			}
			for c, plane := range r.own {
				kernel.Axpy(plane.Data, r.extra[c].Data, -1/a)
			}
			return picture
		}
	}}, nil
}

// asWhite marks a picture's noise as white. Most such pictures teach the weights for that noise, and
// the rest teach the estimator its level.
func asWhite(p *simulate.Picture, memory *kernel.Matrix, sigma, fraction float64) {
	const toldShare = 0.75
	memory.Resize(p.Noisy.Height, p.Noisy.Width)
	kernel.Fill(memory.Data, float32(sigma))
	p.Sigma, p.Told = *memory, fraction < toldShare
}

// A recorrupter has the channels of a crop, and fresh noise like its own, in its source's units.
type recorrupter struct {
	own, extra, planes []kernel.Matrix
	white, half, sigma kernel.Matrix
}

var cropCosines = sync.OnceValue(func() kernel.Matrix { return linalg.LineCosines(cropSide) })

func (r *recorrupter) draw(p noisyPart, crop image.Rectangle, rng *rand.Rand) {
	resizePlanes(&r.planes, p.Channels, image.Pt(cropSide, cropSide))
	r.white.Resize(cropSide, cropSide)
	r.half.Resize(cropSide, cropSide)
	for c, plane := range r.planes {
		nn.Normal(1)(r.white, rng)
		amplitudes := p.field.amplitudes(c, cropSide)
		for u, row := range kernel.Rows(r.white) {
			for v := range row {
				row[v] *= amplitudes[int(math.Sqrt(float64(u*u+v*v)))]
			}
		}
		kernel.MulTA(r.half, cropCosines(), r.white)
		kernel.Mul(plane, r.half, cropCosines())
	}
	resizePlanes(&r.own, p.Channels, crop.Size())
	resizePlanes(&r.extra, p.Channels, crop.Size())
	own, extra, planes := make([][]float32, p.Channels), make([][]float32, p.Channels), make([][]float32, p.Channels)
	withField := *p.source
	withField.deviations = &p.field.deviations
	reader := reader{source: &withField}
	for y := range crop.Dy() {
		for c := range own {
			own[c], extra[c], planes[c] = r.own[c].Row(y), r.extra[c].Row(y), r.planes[c].Row(y)
		}
		p.readChannels(own, crop.Min.X, crop.Min.Y+y)
		yuv.ToRGB(extra, planes)
		for c, row := range own {
			deviations := reader.deviationRow(crop.Min.X, crop.Min.Y+y, len(row))
			kernel.Product(extra[c], extra[c], deviations)
			// The pairs need Gaussian noise, so what was clipped is drawn again.
			for x := 0; x < len(row) && p.field.clipped; x++ {
				if end := atEnd(row[x]); end != 0 {
					row[x] += end * deviations[x] * clippedOvershoot *
						float32(math.Abs(rng.NormFloat64())*math.SqrtPi/math.Sqrt2)
				}
			}
		}
	}
}

// image returns the crop plus a times the fresh noise.
func (r *recorrupter) image(a float32) *raster.Image {
	img := raster.New(r.own[0].Cols, r.own[0].Rows, len(r.own), false, raster.Float32)
	for c, plane := range r.own {
		for i, v := range plane.Data {
			img.F32[i*len(r.own)+c] = v + a*r.extra[c].Data[i]
		}
	}
	return img
}

// bandCentres are the middle frequencies of the bands, in cycles per pixel.
var bandCentres = [stack.Bands]float64{0.005, 0.02, 0.04, 0.075, 0.155, 0.27, 0.38, 0.52}

// amplitudes returns the deviation of a plane's noise, over that of all the noise, at each radius in
// the DCT of a square with the given side.
func (f *field) amplitudes(plane, side int) []float32 {
	amplitudes, variances, total := make([]float32, 2*side), f.variances[plane*stack.Bands:], f.variance()
	band := 0
	for i := range amplitudes {
		frequency := (float64(i) + 0.5) / float64(2*side)
		for band+2 < stack.Bands && frequency > bandCentres[band+1] {
			band++
		}
		along := min(max((frequency-bandCentres[band])/(bandCentres[band+1]-bandCentres[band]), 0), 1)
		variance := math.Pow(float64(variances[band]), 1-along) * math.Pow(float64(variances[band+1]), along)
		amplitudes[i] = float32(math.Sqrt(variance / total))
	}
	return amplitudes
}
