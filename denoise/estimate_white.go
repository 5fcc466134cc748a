package denoise

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

const (
	// A shade's noise is white if its middle rings have at most whiteRise
	// times the power of its highest, and its spread is below whiteSpread.
	whiteRise   = 1.75
	whiteSpread = 2.5
	// detailTail is the share of that rise which detail also leaves in the
	// highest rings; photographs have about this much.
	detailTail = 0.33
	// Variances that differ by less than sameVariance times count as equal.
	sameVariance = 1.45
)

// lumaVariance returns the variance of white noise in luma.
func (s *shade) lumaVariance() float64 {
	high, middle := s.at(0, 6, 7), s.at(0, 4, 5)
	return max(high-detailTail*(middle-high), high/2)
}

// whiteLuma reports whether luma holds white noise under little detail. It may
// rise further if it goes on rising, as detail does and correlated noise does
// not.
func (s *shade) whiteLuma() bool {
	high, middle := s.at(0, 6, 7), s.at(0, 4, 5)
	return s.spread < whiteSpread && (middle < whiteRise*high || middle < 1.5*whiteRise*high && s.at(0, 1, 2) > 2*middle)
}

// whiteChroma reports whether a plane of chroma holds white noise, or none to
// speak of.
func (s *shade) whiteChroma(plane int) bool {
	return s.at(plane, 3, 4) < max(whiteRise*s.at(plane, 6, 7), s.at(0, 6, 7)/10)
}

// chromaVariance is the variance of white noise in the chroma planes. They have
// far less detail than luma.
func (s *shade) chromaVariance() float64 { return (s.at(1, 5, 7) + s.at(2, 5, 7)) / 2 }

// white returns the estimate if the noise is independent from pixel to pixel,
// and nil if not.
func (f *findings) white() *Noise {
	flat, share := f.shadesWhere(func(s *shade) bool {
		if f.Channels == 1 {
			return s.whiteLuma()
		}
		return s.whiteChroma(1) && s.whiteChroma(2) && (s.whiteLuma() || s.at(0, 7, 7) < 2*s.chromaVariance() && s.at(0, 7, 7) > s.chromaVariance())
	})
	if share < 0.4 {
		return nil
	}
	level, ratios, alike := (*shade).lumaVariance, []float64{1, 1, 1}, true
	if f.Channels == 3 {
		// Luma may seem noisier than chroma from its detail alone.
		u := over(flat, 0.5, func(s *shade) float64 { return s.at(1, 5, 7) / level(s) })
		v := over(flat, 0.5, func(s *shade) float64 { return s.at(2, 5, 7) / level(s) })
		rise := over(flat, 0.5, func(s *shade) float64 { return s.at(0, 4, 5) / s.at(0, 6, 7) })
		slack := 1.22
		if railed(flat) {
			slack = 1.5 // a channel near a rail has less noise than the others
		}
		if alike = max(u/v, v/u, u, v, 1/(min(u, v)*max(rise, 1))) < slack; alike {
			level = (*shade).chromaVariance
		} else {
			ratios[1], ratios[2] = u, v
		}
	}

	typical, planes := over(flat, 0.5, level), make([][]knot, f.Channels)
	for c := range planes {
		planes[c] = []knot{{1, ratios[c]}}
		for l := 0; c > 0 && l < pyramid.Levels; l++ {
			frequency, power, steady := f.coarseChroma(l)
			if steady && power > 4*typical*ratios[c] {
				if len(planes[c]) == 1 {
					planes[c][0].frequency = 2 * frequency
				}
				planes[c], alike = append([]knot{{frequency, power / typical}}, planes[c]...), false
			}
		}
	}
	if alike {
		if deviation := f.constantDeviation(flat, level); deviation > 0 {
			return &Noise{deviation: deviation / f.scale}
		}
	}
	return f.noise(planes, f.bounded(flat, level, func(expected float64) float64 { return 1.2 * expected }))
}

// coarseChroma returns the power density of chroma at the lowest frequency
// that a level's windows measure, and whether it looks like noise.
func (f *findings) coarseChroma(level int) (frequency, power float64, steady bool) {
	if f.chroma[level] == nil {
		f.chroma[level] = new(blotches(f.windows[level]))
	}
	width := float64(int(1) << level)
	return (tables().frequency[0] + tables().frequency[1]) / 2 / width, f.chroma[level].power * width * width, f.chroma[level].steady
}

func railed(shades []shade) bool {
	return slices.ContainsFunc(shades, func(s shade) bool { return s.railed > 0.01 })
}

// constantDeviation returns the deviation of noise that is the same at every
// brightness before it is clipped, or zero if the shades do not fit that.
func (f *findings) constantDeviation(flat []shade, level func(*shade) float64) float64 {
	variance, deviation := level, math.Sqrt(over(flat, 0.5, level))
	if railed(flat) && deviation*f.FullScale() >= minClippedCounts {
		// Deep data that never gets clear of black may be photon counts.
		brightest := float64(flat[len(flat)-1].mean[0] / yuv.LumaOfWhite(f.Channels))
		if f.Depth() != raster.Uint8 && brightest < 2.5*deviation {
			return 0
		}
		for range 5 {
			c, unit := newClipping(deviation), float32(1/deviation)
			variance = func(s *shade) float64 {
				rows := kernel.NewMatrix(f.Channels, len(s.means))
				for i, mean := range s.means {
					for plane := range f.Channels {
						rows.Row(plane)[i] = mean[plane] * unit
					}
				}
				c.precision(kernel.Rows(rows))
				var left float64
				for _, precision := range rows.Row(0) {
					left += 1 / float64(precision) / float64(rows.Cols)
				}
				return level(s) / left
			}
			deviation = math.Sqrt(over(flat, 0.5, variance))
		}
	}
	if over(flat, 0.88, variance) > sameVariance*over(flat, 0.12, variance) {
		return 0
	}
	var sum float64
	for _, q := range []float64{0.15, 0.3, 0.45, 0.6, 0.75} {
		sum += over(flat, q, variance) / 5
	}
	return math.Sqrt(sum)
}
