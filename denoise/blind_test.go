package denoise

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/image/draw"

	"github.com/natprior/natprior/raster"
)

// These tests give the default model, with no options, pictures of the kinds that people bring. They
// are made without the simulator that it learned from.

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

// Each case returns a figure in dB, of which more is better.
var blindCases = []struct {
	name    string
	floor   float64
	measure func(s studio) float64
}{
	{"clean", 50, func(s studio) float64 {
		white := s.photo.with(func(v float64, _, _, _ int) float64 { return v + 255 })
		return lead(s.denoised(s.photo, raster.Uint8), white, s.photo, everywhere)
	}},
	{"saved again", 4.4, func(s studio) float64 {
		return s.gain(s.savedAsJPEG(s.plusWhite(s.photo, 15), 75), s.photo, raster.Uint8, everywhere)
	}},
	{"blocky", 0.8, func(s studio) float64 {
		return s.gain(s.savedAsJPEG(s.photo, 15), s.photo, raster.Uint8, everywhere)
	}},
	{"film", 3, func(s studio) float64 {
		grain := blurredNoise(s.photo.width, s.photo.height, 1, s.Rand)
		noisy := s.photo.with(func(v float64, x, y, _ int) float64 { return v + 11*float64(grain[y*s.photo.width+x]) })
		return s.gain(noisy, s.photo, raster.Uint8, everywhere)
	}},
	{"uneven", 8, func(s studio) float64 {
		noisy := s.photo.with(func(v float64, x, y, _ int) float64 {
			return v + s.NormFloat64()*(4+11*(square(float64(x-128)/128)+square(float64(y-96)/96)))
		})
		return s.gain(noisy, s.photo, raster.Uint8, everywhere)
	}},
	{"grey in three channels", -0.01, func(s studio) float64 {
		grey := s.plusWhite(s.photo.green(), 15)
		tripled := s.photo.with(func(_ float64, x, y, _ int) float64 { return grey.at(x, y, 0) })
		result := s.denoised(tripled, raster.Uint8).green()
		return lead(result, s.denoised(grey, raster.Uint8), s.photo.green(), everywhere)
	}},
	{"sepia", 4, func(s studio) float64 {
		toned := func(grey picture) picture {
			return s.photo.with(func(_ float64, x, y, c int) float64 {
				return []float64{25, 10, 0}[c] + []float64{0.9, 0.85, 0.7}[c]*grey.at(x, y, 0)
			})
		}
		return s.gain(toned(s.plusWhite(s.photo.green(), 15)), toned(s.photo.green()), raster.Uint8, everywhere)
	}},
	{"enlarged", 1.6, func(s studio) float64 {
		return s.gain(enlarged(s.camera()), enlarged(s.photo), raster.Uint8, everywhere)
	}},
	{"shifted", -0.5, func(s studio) float64 {
		noisy, common := s.camera(), image.Rect(5, 5, 251, 187)
		first := s.denoised(noisy.crop(image.Rect(0, 0, 251, 187)), raster.Uint8).crop(common)
		second := s.denoised(noisy.crop(common.Union(common.Add(image.Pt(5, 5)))),
			raster.Uint8).crop(common.Sub(common.Min))
		return -math.Abs(lead(first, second, s.photo.crop(common), everywhere))
	}},
	{"framed", -0.4, func(s studio) float64 {
		noisy, inner := s.camera(), image.Rect(32, 32, 288, 224)
		page := drawPicture(320, 288, 3, func(x, y, c int) float64 {
			if image.Pt(x, y).In(inner) {
				return noisy.at(x-32, y-32, c)
			}
			return 235 + 1.5*s.NormFloat64()
		})
		return lead(s.denoised(page, raster.Uint8).crop(inner), s.denoised(noisy, raster.Uint8), s.photo, everywhere)
	}},
	{"faint stain", 2, func(s studio) float64 {
		truth := s.photo.with(func(_ float64, x, y, c int) float64 {
			return []float64{0.7, 0.7, 0.06}[c] * s.photo.at([]int{x, 255 - x, x}[c], []int{y, y, 191 - y}[c], 1)
		})
		noisy := truth.with(func(v float64, _, _, c int) float64 {
			photon := []float64{4, 4, 0.25}[c]
			return photon * poisson(s.Rand, v/photon)
		})
		return s.gain(noisy, truth, raster.Uint8, func(_, _, c int) bool { return c == 2 })
	}},
	{"scanned", 10.3, func(s studio) float64 {
		truth := s.photo.green().with(func(v float64, _, _, _ int) float64 { return 2 + square(v/30) })
		shot := s.shot(truth, 8)
		noisy := shot.with(func(v float64, x, y, _ int) float64 { return 0.75*v + 0.25*shot.at(max(x-1, 0), y, 0) })
		return s.gain(s.plusWhite(noisy, 0.7), truth, raster.Uint8, everywhere)
	}},
	{"hot", -0.5, func(s studio) float64 {
		truth, noisy := s.dim()
		hot := noisy.with(func(v float64, x, y, _ int) float64 { return v + 6e4*max(0, 1-lattice(x, y)) })
		near := func(x, y, _ int) bool { return lattice(x, y) > 0 && lattice(x, y) <= 6 }
		return lead(s.denoised(hot, raster.Uint16), s.denoised(noisy, raster.Uint16), truth, near)
	}},
	{"banded rows", -0.9, func(s studio) float64 { return s.banded(func(_, y int) int { return y }) }},
	{"banded columns", -0.9, func(s studio) float64 { return s.banded(func(x, _ int) int { return x }) }},
	{"sun", -2, func(s studio) float64 {
		truth := s.photo.green().with(func(v float64, _, _, _ int) float64 { return math.Pow(v/255, 2.2) })
		noisy := s.shot(truth, 1./300)
		radius := func(x, y int) float64 { return math.Hypot(float64(x-100), float64(y-100)) }
		lit := noisy.with(func(v float64, x, y, _ int) float64 { return max(v, 1e5*min(1, 3.5-radius(x, y))) })
		ring := func(x, y, _ int) bool { return radius(x, y) > 5 && radius(x, y) < 24 }
		return lead(s.denoised(lit, raster.Float32), s.denoised(noisy, raster.Float32), truth, ring)
	}},
	{"stars", 14, func(s studio) float64 {
		truth := stars(func(x, y int) float64 { return 30 * math.Pow(1.2, float64(6*y+x)) })
		ring := func(x, y, _ int) bool { return lattice(x, y) > 6 && lattice(x, y) < 10 }
		return s.gain(s.shot(truth, 1), truth, raster.Uint16, ring)
	}},
	{"sky", 7, func(s studio) float64 {
		truth := drawPicture(384, 256, 1, func(x, _, _ int) float64 { return 120 + float64(x)/64 })
		profile := func(p picture) picture {
			return drawPicture(p.width/4, 1, 1, func(x, _, _ int) (mean float64) {
				for _, v := range p.crop(image.Rect(4*x, 0, 4*x+4, p.height)).v {
					mean += v / float64(4*p.height)
				}
				return mean
			})
		}
		bands := pictureOf(truth.stored(raster.Uint8))
		return lead(profile(s.denoised(s.plusWhite(truth, 4), raster.Uint8)), profile(bands), profile(truth),
			everywhere)
	}},
}

func (s studio) banded(line func(x, y int) int) float64 {
	truth, noisy := s.dim()
	offsets := blurredNoise(truth.width, 1, 0, s.Rand)
	banded := noisy.with(func(v float64, x, y, _ int) float64 { return v + 6*float64(offsets[line(x, y)]) })
	return lead(s.denoised(banded, raster.Uint16), s.denoised(noisy, raster.Uint16), truth, everywhere)
}

func newStudio(t *testing.T) studio {
	file, err := raster.ReadFile("testdata/cat.png", raster.DecodeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return studio{t, rand.New(rand.NewPCG(1, 1)), pictureOf(file.Pages[0])}
}

func TestPicturesThatPeopleBring(t *testing.T) {
	for _, c := range blindCases {
		t.Run(c.name, func(t *testing.T) {
			figure := c.measure(newStudio(t))
			t.Logf("%.2f dB, with a floor of %g", figure, c.floor)
			if !(figure >= c.floor) {
				t.Fail()
			}
		})
	}
}

func TestFaintStarsKeepTheirLight(t *testing.T) {
	s := newStudio(t)
	// Their peaks are four deviations of the sky.
	noisy := s.shot(stars(func(int, int) float64 { return 113 }), 1)
	sum := func(p picture) (light float64) {
		p.with(func(v float64, x, y, _ int) float64 {
			if lattice(x, y) < 4.5 {
				light += v - 800
			}
			return v
		})
		return light
	}
	if share := sum(s.denoised(noisy, raster.Uint16)) / sum(noisy); share < 0.95 || share > 1.05 {
		t.Errorf("they keep %.3f of it", share)
	}
}

func TestHotPixelsStayUnlessAskedFor(t *testing.T) {
	s := newStudio(t)
	truth, noisy := s.dim()
	// Each lattice point has a hot or a dead pixel, and the sharpest of stars lies between them.
	hot := noisy.with(func(v float64, x, y, _ int) float64 {
		if lattice(x, y) == 0 {
			return []float64{0, 1200, 65535}[x/48%3]
		}
		return v + 500*math.Exp(-square(lattice(x+24, y)/0.8)/2)
	})
	img, count := hot.stored(raster.Uint16), 0
	kept, replaced := mustDenoise(t, img, Options{}), mustDenoise(t, img, Options{HotPixels: &count})
	for y := 24; y < img.Height; y += 48 {
		for x := 24; x < img.Width; x += 48 {
			i := y*img.Width + x
			if kept.U16[i] != img.U16[i] || math.Abs(float64(replaced.U16[i])-truth.v[i]) > 50 {
				t.Errorf("%d on %.0f became %d, and %d when replaced", img.U16[i], truth.v[i], kept.U16[i],
					replaced.U16[i])
			}
			replaced.U16[i] = kept.U16[i]
		}
	}
	if count != 20 || !slices.Equal(kept.U16, replaced.U16) {
		t.Errorf("%d of 20 were counted, or other pixels changed", count)
	}
}

func TestChannelsAndMosaicSitesAreDenoisedApart(t *testing.T) {
	s := newStudio(t)
	bands := drawPicture(121, 95, 5, func(x, y, c int) float64 {
		return 100 + s.photo.at(x+20*c, y+15*c, 1)*math.Pow(3, float64(c))
	})
	mosaic := drawPicture(255, 191, 1, func(x, y, _ int) float64 {
		c := raster.RGGB.Colour(x, y)
		return 100 + s.photo.at(x, y, c)*[]float64{2, 5, 1}[c]
	})
	for _, truth := range []picture{bands, mosaic} {
		img := s.shot(truth, 3).stored(raster.Uint16)
		if truth.channels == 1 {
			img.Meta.Bayer = raster.RGGB
		}
		result := mustDenoise(t, img, Options{})
		for part := range min(4*truth.channels, 3) {
			counts := func(x, y, c int) bool { return max(c, (2-truth.channels)*raster.RGGB.Colour(x, y)) == part }
			if gain := lead(pictureOf(result), pictureOf(img), truth, counts); gain < 1.5 {
				t.Errorf("%d channels, part %d: gained %.1f dB", truth.channels, part, gain)
			}
		}
		for _, r := range []image.Rectangle{image.Rect(11, 20, 40, 33), image.Rect(4, 7, 5, 8)} {
			if !slices.Equal(mustDenoise(t, img, Options{Region: r}).U16, result.Crop(r).U16) {
				t.Errorf("%d channels: %v differs from that crop of the whole", truth.channels, r)
			}
		}
	}
}

func TestMissingPixelsTakeNoPart(t *testing.T) {
	s := newStudio(t)
	truth, noisy := s.dim()
	want := s.denoised(noisy, raster.Float32)
	for name, missing := range map[string]func(x, y int) bool{
		"scattered": func(x, y int) bool { return (x*x+7*x*y+y)%50 == 0 },
		"columns":   func(x, _ int) bool { return x%16 == 3 },
		"corner":    func(x, y int) bool { return x+y < 150 },
	} {
		for _, marker := range []float64{math.NaN(), -9999} {
			img := noisy.with(func(v float64, x, y, _ int) float64 {
				if missing(x, y) {
					return marker
				}
				return v
			}).stored(raster.Float32)
			img.NoData = new(-9999.0)
			result := mustDenoise(t, img, Options{})
			for i, v := range img.F32 {
				if missing(i%img.Width, i/img.Width) && math.Float32bits(v) != math.Float32bits(result.F32[i]) {
					t.Fatalf("%s: %g became %g", name, v, result.F32[i])
				}
			}
			got := drawPicture(img.Width, img.Height, 1, func(x, y, _ int) float64 {
				return float64(result.F32[y*img.Width+x])
			})
			if loss := lead(want, got, truth, func(x, y, _ int) bool { return !missing(x, y) }); !(loss < 0.7) {
				t.Errorf("%s, marked %g: the rest loses %.2f dB", name, marker, loss)
			}
		}
	}
}
