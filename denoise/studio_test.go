package denoise

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"testing"

	"golang.org/x/image/draw"

	"github.com/natprior/natprior/raster"
)

// A picture has samples from 0 to 255, interleaved.
type picture struct {
	width, height, channels int
	v                       []float64
}

func drawPicture(width, height, channels int, at func(x, y, c int) float64) picture {
	p := picture{width, height, channels, make([]float64, width*height*channels)}
	for i := range p.v {
		p.v[i] = at(i/channels%width, i/channels/width, i%channels)
	}
	return p
}

func (p picture) at(x, y, c int) float64 { return p.v[(y*p.width+x)*p.channels+c] }

// with returns p with each sample changed.
func (p picture) with(change func(v float64, x, y, c int) float64) picture {
	return drawPicture(p.width, p.height, p.channels, func(x, y, c int) float64 {
		return change(p.at(x, y, c), x, y, c)
	})
}

func (p picture) crop(r image.Rectangle) picture {
	return drawPicture(r.Dx(), r.Dy(), p.channels, func(x, y, c int) float64 { return p.at(r.Min.X+x, r.Min.Y+y, c) })
}

func (p picture) green() picture {
	return drawPicture(p.width, p.height, 1, func(x, y, _ int) float64 { return p.at(x, y, 1) })
}

// stored returns p as a file would hold it. 16 bits hold the samples as counts.
func (p picture) stored(depth raster.Depth) *raster.Image {
	img := raster.New(p.width, p.height, p.channels, false, raster.Float32)
	scale := raster.New(1, 1, 1, false, depth).FullScale()
	for i, v := range p.v {
		img.F32[i] = float32(v / scale)
	}
	return img.Convert(depth)
}

func pictureOf(img *raster.Image) picture {
	values := img.Convert(raster.Float32).F32
	return drawPicture(img.Width, img.Height, img.Channels, func(x, y, c int) float64 {
		return float64(values[(y*img.Width+x)*img.Channels+c]) * img.FullScale()
	})
}

type where func(x, y, c int) bool

func everywhere(int, int, int) bool { return true }

// lead returns by how many dB a is closer to the truth than b.
func lead(a, b, truth picture, counts where) float64 {
	errors := [2]float64{1e-9, 1e-9}
	truth.with(func(v float64, x, y, c int) float64 {
		if counts(x, y, c) {
			errors[0] += square(a.at(x, y, c) - v)
			errors[1] += square(b.at(x, y, c) - v)
		}
		return v
	})
	return 10 * math.Log10(errors[1]/errors[0])
}

type studio struct {
	*testing.T
	*rand.Rand
	photo picture
}

func (s studio) denoised(p picture, depth raster.Depth) picture {
	return pictureOf(mustDenoise(s.T, p.stored(depth), Options{}))
}

func (s studio) gain(noisy, truth picture, depth raster.Depth, counts where) float64 {
	return lead(s.denoised(noisy, depth), pictureOf(noisy.stored(depth)), truth, counts)
}

// kept returns the PSNR of a clean picture's result.
func (s studio) kept(p picture) float64 {
	far := p.with(func(v float64, _, _, _ int) float64 { return v + 255 })
	return lead(s.denoised(p, raster.Uint8), far, p, everywhere)
}

// speckled gives each pixel the mean of so many exponentially distributed samples of its light.
func (s studio) speckled(p picture, samples int) picture {
	factor := drawPicture(p.width, p.height, 1, func(int, int, int) (mean float64) {
		for range samples {
			mean += s.ExpFloat64() / float64(samples)
		}
		return mean
	})
	return p.with(func(v float64, x, y, _ int) float64 { return v * factor.at(x, y, 0) })
}

func (s studio) plusWhite(p picture, sigma float64) picture {
	return p.with(func(v float64, _, _, _ int) float64 { return v + sigma*s.NormFloat64() })
}

func (s studio) shot(p picture, photon float64) picture {
	return p.with(func(v float64, _, _, _ int) float64 {
		if v > 100*photon {
			return v + math.Sqrt(v*photon)*s.NormFloat64()
		}
		return photon * poisson(s.Rand, v/photon)
	})
}

func (s studio) savedAsJPEG(p picture, quality int) picture {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, p.stored(raster.Uint8).ToImage(), &jpeg.Options{Quality: quality}); err != nil {
		s.Fatal(err)
	}
	opened, err := raster.Decode(&file, raster.DecodeOptions{})
	if err != nil {
		s.Fatal(err)
	}
	return pictureOf(opened.Pages[0])
}

func enlarged(p picture) picture {
	large := image.NewRGBA(image.Rect(0, 0, 2*p.width, 2*p.height))
	small := p.stored(raster.Uint8).ToImage()
	draw.CatmullRom.Scale(large, large.Rect, small, small.Bounds(), draw.Src, nil)
	return drawPicture(2*p.width, 2*p.height, 3, func(x, y, c int) float64 {
		return float64(large.Pix[large.PixOffset(x, y)+c])
	})
}

func (s studio) camera() picture {
	return s.savedAsJPEG(pictureOf(cameraNoise(s.photo.stored(raster.Uint8), 14, 1).Convert(raster.Uint8)), 95)
}

// dim returns a 16-bit picture of a few hundred counts, without and with noise.
func (s studio) dim() (truth, noisy picture) {
	truth = s.photo.green().with(func(v float64, _, _, _ int) float64 { return 500 + 1.5*v })
	return truth, s.plusWhite(truth, 12)
}

// lattice returns how far (x, y) is from the nearest of points that are 48 apart.
func lattice(x, y int) float64 { return math.Hypot(float64(x%48-24), float64(y%48-24)) }

// stars returns a sky of 800 counts with stars on the lattice.
func stars(peak func(x, y int) float64) picture {
	return drawPicture(288, 288, 1, func(x, y, _ int) float64 {
		return 800 + peak(x/48, y/48)*math.Exp(-square(lattice(x, y)/1.4)/2)
	})
}

func newStudio(t *testing.T) studio {
	file, err := raster.ReadFile("testdata/cat.png", raster.DecodeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return studio{t, rand.New(rand.NewPCG(1, 1)), pictureOf(file.Pages[0])}
}
