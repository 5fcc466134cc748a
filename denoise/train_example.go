package denoise

import (
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/shrinkage"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

// The shares of training examples that get each treatment.
const (
	greyShare       = 0.25 // colour images used as grey
	cameraShare     = 0.22 // camera-like noise in place of white
	faintShare      = 0.08 // white noise of a deviation below usualNoise
	poissonShare    = 0.08 // white noise that grows with brightness
	softChromaShare = 0.5  // chroma at half the resolution, as in most JPEG files
)

// The deviations of white noise in training, in 1/255.
const faintestNoise, usualNoise, strongestNoise = 1.5, 10, 62

// example is one training pair, in units of its noise's deviation.
type example struct {
	shrinkage.Pair // of fieldSide × fieldSide pixels

	noise   noiseMaker
	cropper cropper
	// own and extra are a noisy crop and fresh noise, for re-corrupted pairs.
	own, extra []kernel.Matrix
	storage    [4][3]kernel.Matrix
}

func (e *example) sets() []*[]kernel.Matrix {
	return []*[]kernel.Matrix{&e.Noisy, &e.Target, &e.own, &e.extra}
}

func (e *example) resize(planes int) {
	for i, set := range e.sets() {
		for c := range planes {
			e.storage[i][c].Resize(fieldSide, fieldSide)
		}
		*set = append((*set)[:0], e.storage[i][:planes]...)
	}
}

// crop narrows every plane to its top left corner.
func (e *example) crop(rows, cols int) {
	for _, set := range e.sets() {
		for c, plane := range *set {
			(*set)[c] = plane.Slice(0, rows, 0, cols)
		}
	}
}

// draw makes e a random crop of a clean image, with random noise. span is the
// value in img that counts as white. Unless least is zero, the noise is white
// and at least that strong.
func (e *example) draw(img *raster.Image, span, least float64, rng *rand.Rand) {
	planes := img.Channels
	if rng.Float64() < greyShare {
		planes = 1
	}
	e.resize(planes)
	camera := rng.Float64() < cameraShare && least == 0
	zoom := 1.0
	if camera {
		// A photograph at full size is softer than one scaled for a screen.
		zoom = max(1, uniform(rng, 0.8, 2.4))
	}
	e.cropper.crop(e.Target, img, zoom, rng)
	if rng.IntN(2) == 0 {
		e.cropper.transpose(e.Target)
	}
	if rng.Float64() < softChromaShare {
		e.cropper.soften(e.Target[1:])
	}

	sigma, varying := logUniform(rng, max(usualNoise, least), strongestNoise), rng.Float64() < poissonShare
	switch {
	case camera:
		e.Spectra, sigma, varying = e.noise.cameraLike(e.Noisy, rng), logUniform(rng, 2, 20), rng.IntN(2) == 0
		misjudge(&e.Spectra, rng)
	case rng.Float64() < faintShare && least == 0:
		sigma = logUniform(rng, faintestNoise, usualNoise)
		fallthrough
	default:
		e.Spectra = stack.WhiteSpectra(planes)
		for _, plane := range e.Noisy {
			copy(plane.Data, whiteField(rng))
		}
	}
	for _, plane := range e.Target {
		kernel.Scale(plane.Data, plane.Data, float32(255/(sigma*span)))
	}
	e.Precision = nil
	if varying {
		e.vary(float32(255/sigma)*yuv.LumaOfWhite(planes), rng)
	}
	for c, plane := range e.Noisy {
		kernel.Axpy(plane.Data, e.Target[c].Data, 1)
	}
	// The error that is left falls more slowly than the noise. This weight
	// gives each noise level about the same say, in decibels.
	e.Weight = float32(math.Pow(sigma/25, 0.85))
	if camera {
		e.Weight *= 0.7
	}
}

// vary makes the noise's variance a straight function of brightness, with a
// mean of 1. white is the luma of white.
func (e *example) vary(white float32, rng *rand.Rand) {
	luma := e.Target[0].Data
	atBlack, atWhite := float32(logUniform(rng, 0.03, 1)), float32(1)
	if rng.IntN(3) == 0 {
		atBlack, atWhite = 1, max(atBlack, 0.15)
	}
	variance := func(y float32) float32 { return atBlack + (atWhite-atBlack)*min(max(y/white, 0), 1) }
	var mean float32
	for _, y := range luma {
		mean += variance(y)
	}
	mean /= float32(len(luma))
	atBlack, atWhite = atBlack/mean, atWhite/mean
	for i, y := range luma {
		deviation := float32(math.Sqrt(float64(variance(y))))
		for _, plane := range e.Noisy {
			plane.Data[i] *= deviation
		}
	}
	e.Precision = func(rows [][]float32) {
		for i, y := range rows[0] {
			rows[0][i] = 1 / variance(y)
		}
		for _, row := range rows[1:] {
			copy(row, rows[0])
		}
	}
}
