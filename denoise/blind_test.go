package denoise

import (
	"image"
	"math"
	"slices"
	"testing"

	"github.com/natprior/natprior/raster"
)

// These tests give the default model, with no options, pictures of the kinds that people bring. They
// are made without the simulator that it learned from.

// Each case returns a figure in dB, of which more is better.
var blindCases = []struct {
	name    string
	floor   float64
	measure func(s studio) float64
}{
	{"clean", 50, func(s studio) float64 { return s.kept(s.photo) }},
	{"pixel art", 50, func(s studio) float64 {
		return s.kept(s.photo.with(func(_ float64, x, y, c int) float64 {
			return 32 * math.Floor(s.photo.at(x-x%5, y-y%5, c)/32)
		}))
	}},
	{"bar code", 50, func(s studio) float64 {
		modules := drawPicture(64, 64, 1, func(int, int, int) float64 { return 255 * float64(s.IntN(2)) })
		return s.kept(drawPicture(192, 192, 1, func(x, y, _ int) float64 { return modules.at(x/3, y/3, 0) }))
	}},
	{"scatter plot", 50, func(s studio) float64 {
		return s.kept(drawPicture(192, 192, 1, func(x, y, _ int) float64 {
			if s.IntN(100) == 0 {
				return 60
			}
			return 200 + 55*float64(min(x%32, y%32, 1))
		}))
	}},
	{"tiny", 7, func(s studio) float64 {
		truth := s.photo.crop(image.Rect(96, 64, 160, 128))
		return s.gain(s.plusWhite(truth, 15), truth, raster.Uint8, everywhere)
	}},
	{"drowned", 14, func(s studio) float64 {
		return s.gain(s.plusWhite(s.photo, 70), s.photo, raster.Uint8, everywhere)
	}},
	{"night", 8.5, func(s studio) float64 {
		truth := s.photo.with(func(v float64, _, _, _ int) float64 { return 0.15 * v })
		return s.gain(s.savedAsJPEG(s.plusWhite(truth, 8), 88), truth, raster.Uint8, everywhere)
	}},
	{"path traced", 8.5, func(s studio) float64 {
		return s.gain(s.speckled(s.photo, 25), s.photo, raster.Uint8, everywhere)
	}},
	{"radar", 10, func(s studio) float64 {
		truth := s.photo.green().with(func(v float64, _, _, _ int) float64 { return square(v/255) + 0.01 })
		return s.gain(s.speckled(truth, 4), truth, raster.Float32, everywhere)
	}},
	{"magnetic resonance", 4.3, func(s studio) float64 {
		truth := s.photo.green().with(func(v float64, _, _, _ int) float64 { return 8 * v })
		noisy := s.plusWhite(truth, 60).with(func(v float64, _, _, _ int) float64 {
			return math.Hypot(v, 60*s.NormFloat64())
		})
		return s.gain(noisy, truth, raster.Uint16, everywhere)
	}},
	{"depth map", 9.5, func(s studio) float64 {
		truth := drawPicture(192, 192, 1, func(x, y, _ int) float64 { return float64(3000 + x + 300*((x+2*y)/90)) })
		noisy := truth.with(func(v float64, _, _, _ int) float64 { return v + 2*square(v/1000)*s.NormFloat64() })
		return s.gain(noisy, truth, raster.Uint16, everywhere)
	}},
	{"saved again", 4.4, func(s studio) float64 {
		return s.gain(s.savedAsJPEG(s.plusWhite(s.photo, 15), 75), s.photo, raster.Uint8, everywhere)
	}},
	{"blocky", 0.8, func(s studio) float64 {
		return s.gain(s.savedAsJPEG(s.photo, 15), s.photo, raster.Uint8, everywhere)
	}},
	{"film", 3, func(s studio) float64 { return s.film(s.photo) }},
	{"faded film", 5.5, func(s studio) float64 {
		return s.film(s.photo.with(func(v float64, _, _, _ int) float64 { return 80 + 0.4*v }))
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
	{"banded columns", -1.1, func(s studio) float64 { return s.banded(func(x, _ int) int { return x }) }},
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

func (s studio) film(truth picture) float64 {
	grain := blurredNoise(truth.width, truth.height, 1, s.Rand)
	noisy := truth.with(func(v float64, x, y, _ int) float64 { return v + 11*float64(grain[y*truth.width+x]) })
	return s.gain(noisy, truth, raster.Uint8, everywhere)
}

func (s studio) banded(line func(x, y int) int) float64 {
	truth, noisy := s.dim()
	offsets := blurredNoise(truth.width, 1, 0, s.Rand)
	banded := noisy.with(func(v float64, x, y, _ int) float64 { return v + 6*float64(offsets[line(x, y)]) })
	return lead(s.denoised(banded, raster.Uint16), s.denoised(noisy, raster.Uint16), truth, everywhere)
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
	for _, width := range []float64{1.4, 2.5, 4} {
		// Each star as a whole is ten deviations of the sky.
		noisy := s.shot(drawPicture(288, 288, 1, func(x, y, _ int) float64 {
			return 800 + 160/width*math.Exp(-square(lattice(x, y)/width)/2)
		}), 1)
		sum := func(p picture) (light float64) {
			p.with(func(v float64, x, y, _ int) float64 {
				if lattice(x, y) < 3*width {
					light += v - 800
				}
				return v
			})
			return light
		}
		if share := sum(s.denoised(noisy, raster.Uint16)) / sum(noisy); share < 0.95 || share > 1.05 {
			t.Errorf("with a width of %g they keep %.3f of it", width, share)
		}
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
			if gain := lead(pictureOf(result), pictureOf(img), truth, counts); gain < 1.3 {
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
