package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
)

const (
	// DefaultTile is the side of the tiles in which a spectrum is measured, and
	// MaxTile its limit.
	DefaultTile, MaxTile = 256, 2048
	// A slope is fitted from fitCycles cycles a tile, below which the window blurs a
	// steep spectrum, up to fitFrequency, above which lens, aliasing and noise bend it.
	fitCycles, fitFrequency = 4, 0.25
	// fitRings is the least number of rings in a fit.
	fitRings = 3
	// spectrumSectors divides 180 degrees of orientation.
	spectrumSectors = 12
)

// SpectrumOptions are the settings of [MeasureSpectrum] and [MeasureSlopes].
type SpectrumOptions struct {
	// Tile is the side of the tiles. An image too small for it gets smaller ones.
	Tile int
	// MinFrequency and MaxFrequency bound the fit, in cycles a pixel. The defaults
	// are 4 cycles a tile and 0.25, and further apart for small tiles.
	MinFrequency, MaxFrequency float64
	// Progress, if not nil, is called after each image.
	Progress prior.ProgressFunc
}

// fitted returns the rings to which a slope is fitted.
func (o SpectrumOptions) fitted(rings PowerCurve) PowerCurve {
	low := min(fitCycles/float64(2*len(rings.Power)), fitFrequency/2)
	return rings.between(cmp.Or(o.MinFrequency, low),
		cmp.Or(o.MaxFrequency, max(fitFrequency, 4*low, 2*o.MinFrequency)))
}

// A Slope is the exponent of a power law, fitted between two frequencies. That of
// the amplitude is half that of the power.
type Slope struct {
	PowerSlope     float64 `json:"power_slope"`
	AmplitudeSlope float64 `json:"amplitude_slope"`
	MinFrequency   float64 `json:"min_frequency"`
	MaxFrequency   float64 `json:"max_frequency"`
}

func slopeOf(law powerLaw) Slope {
	return Slope{law.slope, law.slope / 2, law.line.Frequency[0], law.line.Frequency[1]}
}

func (s Slope) facts() (f facts) {
	f.add("power slope", "%.2f, from %.3g to %.3g cycles a pixel", s.PowerSlope, s.MinFrequency, s.MaxFrequency)
	f.add("amplitude slope", "%.2f", s.AmplitudeSlope)
	return f
}

// An ImageSlope is the slope of one image, measured in tiles of a side.
type ImageSlope struct {
	Name string `json:"name"`
	Tile int    `json:"tile"`
	Slope
	rings PowerCurve
}

// A Spectrum is the mean power spectrum of the luminance of images.
type Spectrum struct {
	Images int `json:"images"`
	Tile   int `json:"tile"` // the largest that was used
	Slope
	// PowerCurve is the mean over orientation.
	PowerCurve
	// Orientation is that of stripes, in degrees anticlockwise from horizontal.
	// OrientationPower is the power there, over the mean at the same frequencies,
	// within the range of the fit.
	Orientation      []float64 `json:"orientation"`
	OrientationPower []float64 `json:"orientation_power"`
	// Plane is the power at Tile x Tile frequencies, in the order of an FFT.
	Plane []float64 `json:"-"`

	each []ImageSlope
	law  powerLaw
}

// MeasureSpectrum averages the power spectra of a set's images, which count equally
// whatever their size. It tells set.Skipped of those that it cannot measure.
func MeasureSpectrum(ctx context.Context, set *dataset.Set, opts SpectrumOptions) (*Spectrum, error) {
	limit := cmp.Or(opts.Tile, DefaultTile)
	if limit < leastTile || limit > MaxTile {
		return nil, fmt.Errorf("the side of a tile must be from %d to %d", leastTile, MaxTile)
	}
	s, tiles, plane, files := new(Spectrum), new(tiler), newPlaneMean(limit&^1), set.Files()
	var refusal error
	err := set.Each(ctx, func(m dataset.Image) error {
		power, side, err := tiles.measure(ctx, m, limit)
		if err != nil {
			return err
		}
		if power == nil {
			refusal = fmt.Errorf("%s: no %dx%[2]d pixels are whole and vary: use larger images", m.Name, leastTile)
		} else if rings := ringMeans(power, side); len(opts.fitted(rings).Power) < fitRings {
			refusal = fmt.Errorf("%s: tiles of %dx%[2]d pixels have too few frequencies in the "+
				"range of the fit: widen it", m.Name, side)
		} else {
			s.each = append(s.each, ImageSlope{m.Name, side, slopeOf(opts.fitted(rings).powerLaw()), rings})
			plane.add(power, side)
			opts.Progress.Count("measuring", min(files, len(s.each)), files)
			return nil
		}
		if set.Skipped != nil && files > 1 {
			set.Skipped(refusal)
		}
		return nil
	})
	if err != nil || s.each == nil {
		return nil, cmp.Or(err, refusal)
	}
	s.PowerCurve = meanRings(s.each)
	s.Images, s.Tile, s.law = len(s.each), 2*len(s.Power), opts.fitted(s.PowerCurve).powerLaw()
	s.Slope, s.Plane = slopeOf(s.law), plane.mean(s.Tile)
	s.orient()
	return s, nil
}

// meanRings averages curves at the frequencies of the longest. Where some do not
// reach, it goes on as the mean of the others does, so that it has no step there.
func meanRings(images []ImageSlope) PowerCurve {
	longest := slices.MaxFunc(images, func(a, b ImageSlope) int { return a.Tile - b.Tile }).rings
	mean := PowerCurve{longest.Frequency, make([]float64, len(longest.Power))}
	last := len(mean.Power) - 1
	mean.Power[last] = meanOf(images, func(m ImageSlope) float64 { return m.rings.at(mean.Frequency[last]) })
	for k := last - 1; k >= 0; k-- {
		var here, above float64
		for _, m := range images {
			if mean.Frequency[k] >= m.MinFrequency || m.Tile == 2*len(mean.Power) {
				here, above = here+m.rings.at(mean.Frequency[k]), above+m.rings.at(mean.Frequency[k+1])
			}
		}
		mean.Power[k] = mean.Power[k+1] * here / above
	}
	return mean
}

// A planeMean averages square spectra of different sides, each where it has a value.
type planeMean struct {
	side        int
	sum, images []float64
}

func newPlaneMean(side int) planeMean {
	return planeMean{side, make([]float64, side*side), make([]float64, side*side)}
}

// nearestBins maps each bin of a square FFT to the nearest in one of another side.
func nearestBins(side, other int, visit func(bin, nearest int)) {
	nearest := func(k int) int { return (2*k*other + side) / (2 * side) % other }
	for y := range side {
		for x := range side {
			visit(y*side+x, nearest(y)*other+nearest(x))
		}
	}
}

func (p planeMean) add(power []float64, side int) {
	nearestBins(p.side, side, func(bin, nearest int) {
		if nearest != 0 {
			p.sum[bin] += power[nearest]
			p.images[bin]++
		}
	})
}

func (p planeMean) mean(side int) []float64 {
	mean := make([]float64, side*side)
	nearestBins(side, p.side, func(bin, nearest int) { mean[bin] = p.sum[nearest] / max(1, p.images[nearest]) })
	return mean
}

func (s *Spectrum) orient() {
	rings, sums, bins := ringMeans(s.Plane, s.Tile), make([]float64, spectrumSectors), make([]float64, spectrumSectors)
	for bin, power := range s.Plane {
		x, y := binFrequency(bin, s.Tile)
		if f := math.Hypot(x, y); f >= s.MinFrequency && f <= s.MaxFrequency {
			sector := int(math.Round((math.Atan2(x, y)/math.Pi+1)*spectrumSectors)) % spectrumSectors
			sums[sector] += power / rings.at(f)
			bins[sector]++
		}
	}
	for sector, n := range bins {
		if n > 0 {
			s.Orientation = append(s.Orientation, 180*float64(sector)/spectrumSectors)
			s.OrientationPower = append(s.OrientationPower, sums[sector]/n)
		}
	}
}

// Facts implements [Result].
func (s *Spectrum) Facts() []Fact {
	f := s.Slope.facts()
	strongest := slices.Index(s.OrientationPower, slices.Max(s.OrientationPower))
	f.add("orientation", "most power in stripes at %.0f° from horizontal, %.2f times the mean",
		s.Orientation[strongest], s.OrientationPower[strongest])
	f.add("images", "%d, in tiles of up to %dx%[2]d pixels", s.Images, s.Tile)
	return f
}

func (s *Spectrum) radialPlot() figure.Plot {
	return powerPlot("Mean over orientation", "pixel", s.series("measured"),
		s.law.line.series(fmt.Sprintf("slope %.2f", s.PowerSlope)))
}

// Pictures implements [Result].
func (s *Spectrum) Pictures() []Picture {
	plane := slices.Clone(s.Plane)
	plane[0] = slices.Max(plane)
	return append(plotPictures("spectrum", 2, s.radialPlot(), figure.Plot{
		Title: "By orientation", XLabel: "stripes, degrees from horizontal", YLabel: "power / mean",
		XMax: 180, YMax: 1.1 * slices.Max(s.OrientationPower),
		Series: []figure.Series{{Style: figure.Marked, X: s.Orientation, Y: s.OrientationPower}},
	}), sheetPicture("spectrum-2d", logPowerSheet(withZeroInMiddle(plane, s.Tile), s.Tile)))
}
