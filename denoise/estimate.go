package denoise

import (
	"context"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/raster"
)

// EstimateNoise measures the noise in img from img alone: how it depends on
// brightness, colour plane and spatial frequency. An image with no place where
// noise could be seen, such as a drawing, has a Sigma of zero.
func EstimateNoise(ctx context.Context, img *raster.Image) (*Noise, error) {
	if err := img.Validate(); err != nil {
		return nil, err
	}
	return newSource(img).estimate(ctx)
}

const (
	// minSide is the least width and height in which noise can be told from
	// detail.
	minSide = 8
	// With less than minUsable of its windows usable, an image is a drawing.
	minUsable = 0.03
	// With more than maxDrawn of its windows drawn it is a screenshot, and
	// pictures in it are left as they are unless their noise is plainly white.
	maxDrawn = 0.08
)

// findings are the measurements of an image, with values multiplied by scale.
type findings struct {
	*source
	scale    float64
	windows  [pyramid.Levels][]*window // the usable ones
	surveyed int                       // windows at level 0, usable or not
	shades   []shade
	chroma   [pyramid.Levels]*blotching // kept by coarseChroma
}

func (s *source) estimate(ctx context.Context) (*Noise, error) {
	f := findings{source: s, scale: s.scale()}
	if min(s.Width, s.Height) < minSide {
		return WhiteNoise(0), nil
	}
	var visible []*window
	drawn := 0
	for level := range f.windows {
		all, err := s.survey(ctx, level)
		if err != nil {
			return nil, err
		}
		for _, w := range all {
			if w.drawn && level == 0 {
				drawn++
			}
			if w.usable {
				f.windows[level] = append(f.windows[level], w)
			}
		}
		if level == 0 {
			f.surveyed, visible = len(all), slices.DeleteFunc(slices.Clone(all), func(w *window) bool { return !w.visible })
		}
		if s.Channels == 1 {
			break // only chroma is measured at coarser levels
		}
	}
	drawing := float64(len(f.windows[0])) <= minUsable*float64(f.surveyed)
	if !drawing {
		f.shades = shades(f.windows[0], s.Channels)
		if noise := f.white(); noise != nil {
			return noise, nil
		}
	}
	if noise := f.inGaps(visible); noise != nil {
		return noise, nil
	}
	if drawing || float64(drawn) > maxDrawn*float64(f.surveyed) {
		return WhiteNoise(0), nil
	}
	return f.coloured(), nil
}

// knot is a point of a power density.
type knot struct{ frequency, power float64 }

// noise assembles an estimate from the knots of each plane's density, by
// rising frequency, and the factor on it in each shade.
func (f *findings) noise(planes [][]knot, levels []float64) *Noise {
	n := &Noise{curve: &curve{}}
	var variance float64
	for _, knots := range planes {
		density := kernel.NewMatrix(fieldSide, fieldSide)
		radialDensity(density, 1, func(frequency float64) float64 { return interpolate(knots, frequency) })
		spectrum := spectrumOf(density, 0)
		n.densities, variance = append(n.densities, density), variance+float64(spectrum.Variance())/float64(len(planes))
	}
	level := f.mean(levels)
	deviation := math.Sqrt(variance * level)
	if !(deviation > 0) {
		return WhiteNoise(0)
	}
	for _, density := range n.densities {
		kernel.Affine(density.Data, density.Data, float32(1/variance), minDensity)
	}
	for i, s := range f.shades {
		n.curve.luma = append(n.curve.luma, s.mean[0]/float32(deviation))
		n.curve.factors = append(n.curve.factors, max(float32(levels[i]/level), minDensity))
	}
	n.deviation = deviation / f.scale
	return n
}

// mean returns the mean over windows of a value for each shade.
func (f *findings) mean(values []float64) (mean float64) {
	for i, s := range f.shades {
		mean += values[i] * float64(s.windows) / float64(len(f.windows[0]))
	}
	return mean
}

// minDensity keeps a plane or a shade without noise from dividing by zero.
const minDensity = 1e-4

// interpolate joins knots by straight lines on logarithmic axes, and is
// constant outside them.
func interpolate(knots []knot, frequency float64) float64 {
	a := knots[0]
	for _, b := range knots[1:] {
		if a.frequency < frequency && frequency <= b.frequency {
			t := math.Log(frequency/a.frequency) / math.Log(b.frequency/a.frequency)
			return math.Pow(a.power, 1-t) * math.Pow(b.power, t)
		}
		if frequency > b.frequency {
			a = b
		}
	}
	return a.power
}

// over returns a quantile of a value over shades, weighted by their windows.
func over(shades []shade, q float64, value func(*shade) float64) float64 {
	values := make([]weighted, len(shades))
	for i := range shades {
		values[i] = weighted{value(&shades[i]), float64(shades[i].windows)}
	}
	return quantile(values, q)
}

// at returns the mean power of a plane in rings first to last.
func (s *shade) at(plane, first, last int) (power float64) {
	for _, p := range s.power[plane][first : last+1] {
		power += float64(p)
	}
	return power/float64(last+1-first) + 1e-30
}

// bounded returns each shade's level, but no more than limit makes of the
// level that the trusted shades have at its brightness. With no trusted shade,
// that level is zero.
func (f *findings) bounded(trusted []shade, level func(*shade) float64, limit func(float64) float64) (levels []float64) {
	var known curve
	for i := range trusted {
		known.luma, known.factors = append(known.luma, trusted[i].mean[0]), append(known.factors, float32(level(&trusted[i])))
	}
	for i := range f.shades {
		s, expected := &f.shades[i], 0.0
		if len(trusted) > 0 {
			expected = float64(known.factor(s.mean[0]))
		}
		levels = append(levels, min(level(s), limit(expected)))
	}
	return levels
}

func (f *findings) shadesWhere(keep func(*shade) bool) (kept []shade, share float64) {
	for i, s := range f.shades {
		if keep(&f.shades[i]) {
			kept, share = append(kept, s), share+float64(s.windows)/float64(len(f.windows[0]))
		}
	}
	return kept, share
}
