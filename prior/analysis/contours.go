package analysis

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
	"gonum.org/v1/gonum/stat"
)

// ContourOptions are the settings of [MeasureContours].
type ContourOptions struct {
	Seed uint64
	// Progress, if not nil, follows the learning of the control.
	Progress func(estimate.Progress)
}

// Contours says how the units of a model of complex cells pool them: along a
// line, and over frequency. Noise is the same for a model of white noise.
type Contours struct {
	ContourUnits
	Noise ContourUnits `json:"noise"`
	// Above95 and Above99 are the shares of the units whose pooling over frequency
	// exceeds that quantile of the noise's. They are zero for a single band.
	Above95 float64 `json:"above_95"`
	Above99 float64 `json:"above_99"`

	model cellModel
}

// ContourUnits sums up the units of one model.
type ContourUnits struct {
	// Collinear is the share of the units that are longer than the distance between
	// cells, and half as long again as they are wide.
	Collinear float64 `json:"collinear_share"`
	// OneSign is the share whose coefficients of half the largest size and more are
	// all positive.
	OneSign      float64 `json:"one_sign_share"`
	Aligned      float64 `json:"aligned_share"`
	MedianLength float64 `json:"median_length"`
	MedianWidth  float64 `json:"median_width"`

	Units []ContourUnit `json:"units"`
}

// A ContourUnit is one feature of complex cells.
type ContourUnit struct {
	// X, Y and Angle are those of its hot spot: the place, and then the orientation,
	// where its coefficients sum highest.
	X     float64 `json:"x"`
	Y     float64 `json:"y"`
	Angle float64 `json:"angle"`
	// Length and Width, in pixels, are those of exp(-(v/Length)² - (u/Width)²) when
	// fitted to the cells of that orientation, with v along their stripes.
	Length float64 `json:"length"`
	Width  float64 `json:"width"`
	// Pooling sums, over pairs of bands, the size of the dot product of its
	// coefficients in them, in units of the bands' usual norms.
	Pooling float64 `json:"pooling"`
	// Aligned says that the strongest cell of every band is at the hot spot.
	Aligned bool `json:"aligned"`

	oneSign bool
}

// MeasureContours describes a model of the kind complex. It learns the control
// with the same settings, which takes as long as the model did.
func MeasureContours(ctx context.Context, m *prior.Model, opts ContourOptions) (*Contours, error) {
	c, err := cellsOf(m)
	if err != nil {
		return nil, err
	}
	noise, err := learnCellsOfNoise(ctx, c, m.Training.Settings, opts)
	if err != nil {
		return nil, fmt.Errorf("the control: %w", err)
	}
	result := &Contours{ContourUnits: c.contours(), Noise: noise.contours(), model: c}
	byChance := slices.Sorted(slices.Values(result.Noise.poolings()))
	above := func(p float64) float64 {
		limit := stat.Quantile(p, stat.Empirical, byChance, nil)
		return shareOf(result.Units, func(u ContourUnit) bool { return u.Pooling > limit })
	}
	result.Above95, result.Above99 = above(0.95), above(0.99)
	return result, nil
}

func learnCellsOfNoise(ctx context.Context, c cellModel, s prior.Settings, opts ContourOptions) (cellModel, error) {
	x, rng := kernel.NewMatrix(min(max(s.Samples, 2*len(c.cells)), estimate.DefaultSamples), c.Inputs()), rand.New(rand.NewPCG(opts.Seed, 0))
	for _, patch := range kernel.Rows(x) {
		for i := range patch {
			patch[i] = float32(rng.NormFloat64())
		}
		c.RemoveDC(patch)
	}
	m, err := estimate.Fit(ctx, x, c.Layout, estimate.Options{
		Kind: prior.KindComplex, Bands: c.bands, Dims: s.Dims, Method: estimate.Method(s.Method), Nonlinearity: estimate.Nonlinearity(s.Nonlinearity),
		Tolerance: s.Tolerance, Steps: s.Steps, Seed: opts.Seed, Progress: opts.Progress,
	})
	if err != nil {
		return cellModel{}, err
	}
	return cellsOf(m)
}

func (c cellModel) contours() (all ContourUnits) {
	usual := make([]float64, c.bands) // the mean squared norm in each band
	for _, feature := range kernel.Rows(c.features) {
		for b, band := range c.byBand(feature) {
			usual[b] += kernel.SumOfSquares(band) / float64(c.features.Rows)
		}
	}
	for _, feature := range kernel.Rows(c.features) {
		hot, bands := c.hotSpot(feature), c.byBand(feature)
		u := ContourUnit{X: c.cells[hot].X, Y: c.cells[hot].Y, Angle: c.cells[hot].Angle, Aligned: true, oneSign: -2*slices.Min(feature) < slices.Max(feature)}
		u.Length, u.Width = c.extent(feature, hot)
		for b, band := range bands {
			u.Aligned = u.Aligned && band[hot] == slices.Max(band)
			for other := range b {
				u.Pooling += math.Abs(float64(kernel.Dot(band, bands[other]))) / math.Sqrt(usual[b]*usual[other]+1e-30)
			}
		}
		all.Units = append(all.Units, u)
	}
	all.Collinear = shareOf(all.Units, func(u ContourUnit) bool { return u.Length > max(c.spacing(), 1.5*u.Width) })
	all.OneSign = shareOf(all.Units, func(u ContourUnit) bool { return u.oneSign })
	all.Aligned = shareOf(all.Units, func(u ContourUnit) bool { return u.Aligned })
	all.MedianLength = medianOf(all.Units, func(u ContourUnit) float64 { return u.Length })
	all.MedianWidth = medianOf(all.Units, func(u ContourUnit) float64 { return u.Width })
	return all
}

// spacing returns the pixels between neighbouring cells.
func (c cellModel) spacing() float64 { return float64(c.Patch) / math.Sqrt(float64(c.places)) }

// extent fits a Gaussian to a feature's coefficients at the orientation of the cell
// hot, summed over bands. It is centred where their positive squares balance.
func (c cellModel) extent(feature []float32, hot int) (length, width float64) {
	const growth = 1.15 // from one size that is tried to the next
	values, us, vs, weights := make([]float64, c.places), make([]float64, c.places), make([]float64, c.places), make([]float64, c.places)
	sin, cos := math.Sincos(c.cells[hot].Angle)
	for p := range values {
		k := p*c.angles + hot%c.angles
		for _, band := range c.byBand(feature) {
			values[p] += float64(band[k])
		}
		us[p], vs[p], weights[p] = c.cells[k].X*sin+c.cells[k].Y*cos, c.cells[k].X*cos-c.cells[k].Y*sin, math.Pow(max(values[p], 1e-9), 2)
	}
	u, v, best := stat.Mean(us, weights), stat.Mean(vs, weights), math.Inf(-1)
	for l := c.spacing() / 2; l < float64(c.Patch); l *= growth {
		for w := c.spacing() / 2; w < float64(c.Patch); w *= growth {
			dot, energy := 0.0, 1e-30
			for p, value := range values {
				along, across := (vs[p]-v)/l, (us[p]-u)/w
				g := math.Exp(-along*along - across*across)
				dot, energy = dot+g*value, energy+g*g
			}
			if fit := dot / math.Sqrt(energy); fit > best {
				length, width, best = l, w, fit
			}
		}
	}
	return length, width
}

func (c ContourUnits) poolings() []float64 {
	return valuesOf(c.Units, func(u ContourUnit) float64 { return u.Pooling })
}

// Facts implements [Result].
func (c *Contours) Facts() []Fact {
	var f facts
	f.add("units", "%d, of %d cells in %d bands", len(c.Units), len(c.model.cells), c.model.bands)
	f.add("collinear", "%.0f%% (noise %.0f%%)", 100*c.Collinear, 100*c.Noise.Collinear)
	f.add("median size", "%.1f x %.1f pixels (noise %.1f x %.1f)", c.MedianLength, c.MedianWidth, c.Noise.MedianLength, c.Noise.MedianWidth)
	f.add("one sign", "%.0f%% (noise %.0f%%)", 100*c.OneSign, 100*c.Noise.OneSign)
	if c.model.bands > 1 {
		f.add("bands aligned", "%.0f%% (noise %.0f%%)", 100*c.Aligned, 100*c.Noise.Aligned)
		f.add("bands pooled", "%.0f%% above the noise's 99%% quantile, %.0f%% above its 95%%", 100*c.Above99, 100*c.Above95)
	}
	return f
}

// Pictures implements [Result].
func (c *Contours) Pictures() []Picture {
	const bins = 16
	beside := func(label string, value func(ContourUnit) float64) figure.Plot {
		images, noise := valuesOf(c.Units, value), valuesOf(c.Noise.Units, value)
		high := max(slices.Max(images), slices.Max(noise), 1e-3)
		plot := sharesOf(images, 0, high, bins).plot(label)
		plot.Series[0].Name = "model"
		plot.Series = append(plot.Series, sharesOf(noise, 0, high, bins).series("white noise"))
		return plot
	}
	plots := []figure.Plot{beside("length in pixels", func(u ContourUnit) float64 { return u.Length })}
	if c.model.bands > 1 {
		plots = append(plots, beside("pooling over frequency", func(u ContourUnit) float64 { return u.Pooling }))
	}
	return append(plotPictures("contours", 2, plots...), sheetPicture("cells", c.model.basisSheet()))
}
