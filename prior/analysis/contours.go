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
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
)

// ContourOptions are the settings of [MeasureContours].
type ContourOptions struct {
	Seed uint64
	// Progress, if not nil, follows the learning of the control.
	Progress prior.ProgressFunc
}

// Contours says how the units of a model of complex cells pool them: along a
// line, and over frequency. Noise is the same for a model of white noise.
type Contours struct {
	ContourUnits
	Noise ContourUnits `json:"noise"`
	// Long is the share of the units that are longer than 95% of the noise's.
	Long float64 `json:"long_share"`
	// Above95 and Above99 are the shares of the units whose pooling over frequency
	// exceeds that quantile of the noise's. They are zero for a single band.
	Above95 float64 `json:"above_95"`
	Above99 float64 `json:"above_99"`

	model cellModel
}

// ContourUnits sums up the units of one model.
type ContourUnits struct {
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
	above := func(p float64, value func(ContourUnit) float64) float64 {
		limit := stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(valuesOf(result.Noise.Units, value))),
			nil)
		return shareOf(result.Units, func(u ContourUnit) bool { return value(u) > limit })
	}
	result.Long = above(0.95, ContourUnit.length)
	result.Above95, result.Above99 = above(0.95, ContourUnit.pooling), above(0.99, ContourUnit.pooling)
	return result, nil
}

func learnCellsOfNoise(ctx context.Context, c cellModel, s prior.Settings, opts ContourOptions) (cellModel, error) {
	x := kernel.NewMatrix(min(max(s.Samples, 2*len(c.cells)), estimate.DefaultSamples), c.Inputs())
	rng := rand.New(rand.NewPCG(opts.Seed, 0))
	for _, patch := range kernel.Rows(x) {
		for i := range patch {
			patch[i] = float32(rng.NormFloat64())
		}
		c.RemoveDC(patch)
	}
	m, err := estimate.Fit(ctx, x, c.Layout, estimate.Options{
		Kind: prior.KindComplex, Bands: c.bands, Dims: s.Dims, Method: estimate.Method(s.Method),
		Nonlinearity: estimate.Nonlinearity(s.Nonlinearity),
		Tolerance:    s.Tolerance, Steps: s.Steps, Seed: opts.Seed, Progress: opts.Progress,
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
		u := ContourUnit{X: c.cells[hot].X, Y: c.cells[hot].Y, Angle: c.cells[hot].Angle, Aligned: true,
			oneSign: -2*slices.Min(feature) < slices.Max(feature)}
		u.Length, u.Width = c.extent(feature, hot)
		for b, band := range bands {
			u.Aligned = u.Aligned && band[hot] == slices.Max(band)
			for other := range b {
				u.Pooling += math.Abs(float64(kernel.Dot(band, bands[other]))) / math.Sqrt(usual[b]*usual[other]+1e-30)
			}
		}
		all.Units = append(all.Units, u)
	}
	all.OneSign = shareOf(all.Units, func(u ContourUnit) bool { return u.oneSign })
	all.Aligned = shareOf(all.Units, func(u ContourUnit) bool { return u.Aligned })
	all.MedianLength = medianOf(all.Units, ContourUnit.length)
	all.MedianWidth = medianOf(all.Units, func(u ContourUnit) float64 { return u.Width })
	return all
}

// spacing returns the pixels between neighbouring cells.
func (c cellModel) spacing() float64 { return float64(c.Patch) / math.Sqrt(float64(c.places)) }

// extent fits a Gaussian to a feature's coefficients at the orientation of the cell
// hot, summed over bands. It is centred where their positive squares balance.
func (c cellModel) extent(feature []float32, hot int) (length, width float64) {
	values, us, vs := make([]float64, c.places), make([]float64, c.places), make([]float64, c.places)
	weights := make([]float64, c.places)
	sin, cos := math.Sincos(c.cells[hot].Angle)
	for p := range values {
		k := p*c.angles + hot%c.angles
		for _, band := range c.byBand(feature) {
			values[p] += float64(band[k])
		}
		us[p], vs[p] = c.cells[k].X*sin+c.cells[k].Y*cos, c.cells[k].X*cos-c.cells[k].Y*sin
		weights[p] = math.Pow(max(values[p], 1e-9), 2)
	}
	u, v := stat.Mean(us, weights), stat.Mean(vs, weights)
	// Sizes run from a quarter of the cells' spacing, below which all look alike, to the patch's side.
	size := func(x float64) float64 {
		return c.spacing() / 4 * math.Pow(4*float64(c.Patch)/c.spacing(), (1+math.Sin(x))/2)
	}
	misfit := func(x []float64) float64 {
		dot, energy := 0.0, 1e-30
		for p, value := range values {
			along, across := (vs[p]-v)/size(x[0]), (us[p]-u)/size(x[1])
			g := math.Exp(-along*along - across*across)
			dot, energy = dot+g*value, energy+g*g
		}
		return -dot / math.Sqrt(energy)
	}
	x := []float64{0, 0}
	if best, _ := optimize.Minimize(optimize.Problem{Func: misfit}, x, &optimize.Settings{FuncEvaluations: 80},
		&optimize.NelderMead{SimplexSize: 0.3}); best != nil {
		x = best.X
	}
	return size(x[0]), size(x[1])
}

func (u ContourUnit) length() float64  { return u.Length }
func (u ContourUnit) pooling() float64 { return u.Pooling }

// Facts implements [Result].
func (c *Contours) Facts() []Fact {
	var f facts
	f.add("units", "%d, of %d cells", len(c.Units), len(c.model.cells))
	f.add("long", "%.0f%% are longer than the noise's 95%% quantile", 100*c.Long)
	f.add("median size", "%.1f x %.1f pixels (noise %.1f x %.1f)",
		c.MedianLength, c.MedianWidth, c.Noise.MedianLength, c.Noise.MedianWidth)
	f.add("one sign", "%.0f%% (noise %.0f%%)", 100*c.OneSign, 100*c.Noise.OneSign)
	if c.model.bands > 1 {
		f.add("bands aligned", "%.0f%% (noise %.0f%%)", 100*c.Aligned, 100*c.Noise.Aligned)
		f.add("bands pooled", "%.0f%% above the noise's 99%% quantile, %.0f%% above its 95%%",
			100*c.Above99, 100*c.Above95)
	}
	return f
}

// Pictures implements [Result].
func (c *Contours) Pictures() []Picture {
	const bins = 24
	beside := func(label string, value func(ContourUnit) float64) figure.Plot {
		images, noise := valuesOf(c.Units, value), valuesOf(c.Noise.Units, value)
		high := max(slices.Max(images), slices.Max(noise), 1e-3)
		plot := sharesOf(images, 0, high, bins).plot(label)
		plot.Series[0].Name = "model"
		plot.Series = append(plot.Series, sharesOf(noise, 0, high, bins).series("white noise"))
		return plot
	}
	plots := []figure.Plot{beside("length in pixels", ContourUnit.length)}
	if c.model.bands > 1 {
		plots = append(plots, beside("pooling over frequency", ContourUnit.pooling))
	}
	return append(plotPictures("contours", 2, plots...), sheetPicture("cells", c.model.basisSheet()))
}
