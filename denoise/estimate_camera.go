package denoise

import (
	"math"

	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
)

// Correlated noise and fine texture look alike, so the measured spectrum is
// held to what cameras make. These amplitudes are typical of them, by ring and
// against ring 4 of luma.
var (
	cameraLuma   = [rings]float64{2.2, 1.9, 1.68, 1.42, 1, 0.57, 0.33, 0.18}
	cameraChroma = [rings]float64{1.7, 1.1, 0.6, 0.32, 0.2, 0.14, 0.11, 0.09}
)

// The factors here are on amplitudes. Higher ones remove more noise from
// photographs and more texture from clean images.
const (
	anchorRing = 4
	// A shade is trusted to be noise if its spread is below trustedSpread, and
	// ring 1 is within trustedRise of the anchor or levels off.
	trustedSpread, trustedRise = 1.75, 2.6
	// It also needs trustedEvenness, and trustedChroma times its luma in chroma.
	trustedEvenness, trustedChroma = 0.6, 0.33
	// ceiling is the most noise, in 1/255, that is assumed in the finest ring
	// of a shade that is not trusted.
	ceiling = 2
	// Low rings are held to lumaSlack times a camera's luma, and chroma to
	// between chromaLeast and chromaMost times a camera's chroma.
	lumaSlack, chromaLeast, chromaMost = 1.15, 0.9, 2
	// Below the lowest ring, luma and chroma rise by at most these factors.
	lumaLow, chromaLow = 1.25, 1.6
	// Noise is taken to be stronger by (spread/boostBase)^boostPower, at most
	// by boostMost.
	boostBase, boostPower, boostMost = 1.22, 1.5, 1.9
	// curvePower draws the levels of the shades, which are uncertain, together.
	curvePower = 0.75
)

func square(x float64) float64 { return x * x }

func between(x, low, high float64) float64 { return min(max(x, low), high) }

// level is the strength of a shade's noise: the geometric mean of the luma
// rings that detail reaches least.
func (s *shade) level() float64 { return math.Cbrt(s.at(0, 4, 4) * s.at(0, 5, 5) * s.at(0, 6, 6)) }

// plateau reports whether the power levels off towards low frequencies, as that
// of noise does and that of a scene does not.
func (s *shade) plateau() bool { return s.at(0, 0, 0) < square(1.4)*s.at(0, 1, 1) }

// even reports whether the shade is as even as noise: from pixel to pixel,
// from window to window, from ring to ring, where a pattern would show as a
// peak, and from plane to plane, unless the image has no colour.
func (s *shade) even() bool {
	for r := 3; r < rings; r++ {
		if s.at(0, r, r) > square(1.25)*s.at(0, r-1, r-1) {
			return false
		}
	}
	chroma := math.Sqrt((s.at(1, 0, 1) + s.at(2, 0, 1)) / 2 / s.at(0, 1, 2))
	return s.spread < trustedSpread && s.evenness > trustedEvenness && (chroma > trustedChroma || chroma < 0.03)
}

// coloured returns the estimate for noise that is not white.
func (f *findings) coloured() *Noise {
	// One shade in many can pass by chance.
	soft, share := f.shadesWhere(func(s *shade) bool { return s.even() && s.plateau() })
	if share < 0.4 {
		soft = nil
	}
	trusted, share := f.shadesWhere(func(s *shade) bool {
		return s.even() && (soft != nil && s.plateau() || s.at(0, 1, 1) < square(trustedRise)*s.at(0, anchorRing, anchorRing))
	})
	witnesses := trusted
	if share < 0.05 {
		trusted, witnesses = nil, f.shades
	}
	var shape [3][rings]float64
	for c := range f.Channels {
		for r := range rings {
			shape[c][r] = over(witnesses, 0.3, func(s *shade) float64 { return s.at(c, r, r) / s.level() })
		}
	}
	// smoothed goes from 0, for grain that reaches the finest detail, to 1 for
	// noise that falls off as steeply as a camera's.
	anchor := shape[0][anchorRing]
	smoothed := between(math.Log(anchor/shape[0][rings-1]/2)/math.Log(8), 0, 1)
	if soft == nil {
		for r := range anchorRing {
			shape[0][r] = min(shape[0][r], anchor*square(lumaSlack*math.Pow(cameraLuma[r], smoothed)))
		}
	}

	// A camera smooths flat areas most, so they understate its noise by about
	// as much as they vary.
	spread := over(f.shades, 0.2, func(s *shade) float64 { return s.spread })
	boost := math.Pow(between(math.Pow(spread/boostBase, boostPower), 1, boostMost), 2*smoothed)
	// A shade that is not trusted may be all texture. It gets at most what the
	// trusted ones suggest, or what cameras leave in their finest ring.
	most := square(f.lumaScale()*ceiling/255) / shape[0][rings-1] / boost
	// The further its differences are from Gaussian, the likelier it is texture.
	evenness := over(f.shades, 0.5, func(s *shade) float64 { return float64(s.evenness) })
	most *= between(1-14*(0.56-evenness), 0.3, 1)
	levels := f.bounded(trusted, (*shade).level, func(expected float64) float64 {
		if expected == 0 {
			return most
		}
		return max(expected*(1+smoothed), most*smoothed)
	})
	typical := f.mean(levels)
	for i := range levels {
		levels[i] = boost * typical * math.Pow(levels[i]/typical, 1-(1-curvePower)*smoothed)
	}

	planes := make([][]knot, f.Channels)
	planes[0] = ringKnots(shape[0], knot{0.025, shape[0][0] * math.Pow(lumaLow, 2*smoothed)})
	for c := 1; c < f.Channels; c++ {
		planes[c] = f.chromaKnots(shape[c], anchor, smoothed, typical)
	}
	noise, cleanest := f.noise(planes, levels), over(f.shades, 0.1, (*shade).level)
	noise.correlated, noise.doubt = true, 1-math.Sqrt(min(cleanest/f.mean(levels), 1))
	return noise
}

// lumaScale returns the brightest value that the data can have. Grey counts
// less, since luma in colour adds up three channels.
func (f *findings) lumaScale() float64 {
	unit := float64(yuv.LumaOfWhite(f.Channels) / yuv.LumaOfWhite(3))
	if f.Depth() == raster.Uint8 {
		return unit
	}
	brightest := f.windows[0][len(f.windows[0])-1].mean[0] / yuv.LumaOfWhite(f.Channels)
	return unit * 1.2 * math.Abs(float64(brightest))
}

func ringKnots(power [rings]float64, below ...knot) []knot {
	for r, p := range power {
		below = append(below, knot{tables().frequency[r], p})
	}
	return below
}

// chromaKnots returns the density of a chroma plane, given its measured shape,
// the anchor of the luma shape, and the level that both are relative to.
func (f *findings) chromaKnots(shape [rings]float64, anchor, smoothed, level float64) []knot {
	_, _, steady := f.coarseChroma(0)
	for r := rings - 1; r >= 0; r-- {
		// JPEG rounds faint chroma away in flat areas, but not elsewhere.
		shape[r] = max(shape[r], anchor*square(smoothed*chromaLeast*cameraChroma[r]))
		if r < 3 && !steady {
			shape[r] = min(shape[r], square(cameraChroma[r]/cameraChroma[r+1]*1.1)*shape[r+1], anchor*square(chromaMost*cameraChroma[r]))
		}
	}
	knots := ringKnots(shape)
	rise := min(max(shape[0]/shape[1], 1), square(chromaLow))
	for l := 1; l < pyramid.Levels; l++ {
		frequency, power, steady := f.coarseChroma(l)
		expected := knots[0].power * rise
		if steady {
			expected = max(expected, power/level)
		}
		knots, rise = append([]knot{{frequency, expected}}, knots...), math.Sqrt(rise)
	}
	return knots
}
