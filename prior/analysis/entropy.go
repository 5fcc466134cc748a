package analysis

import (
	"context"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// quantizerSteps are tried, from the samples' deviation down by halves.
	quantizerSteps = 6
	// rebuiltSamples is the number of samples on which the error is measured.
	rebuiltSamples = 256
	// fineStep, times the mean magnitude, is the width of the bins of a differential
	// entropy. Wider bins blur a peak, and narrower ones need more samples.
	fineStep = 0.1
)

// A RatePoint is the cost and the quality of quantized coefficients.
type RatePoint struct {
	// Step is the error in the samples that one step of any coefficient makes.
	Step float64 `json:"step"`
	// Bits is the sum of the coefficients' entropies, for each value of a sample.
	Bits float64 `json:"bits"`
	// SNR is the samples' variance over the measured squared error, in decibels.
	SNR float64 `json:"snr"`
}

// CodeEntropy describes one basis. Entropies are in bits.
type CodeEntropy struct {
	// Differential is the mean differential entropy of the components at variance 1,
	// which is at most 2.047, that of a Gaussian.
	Differential float64 `json:"differential"`
	// EqualError is the mean of H(s) + log |a| over coefficients s with features a.
	// Less log₂ of a fine step, it is the bits that each takes, so no term counts as
	// lower than log₂ of the finest.
	EqualError float64 `json:"equal_error,omitzero"`
	// Saving is how much lower that is than for pixels.
	Saving float64 `json:"saving,omitzero"`
	// Quantized goes from the finest step to the coarsest. Like the two before, it is
	// left out for a model that has no complete basis.
	Quantized []RatePoint `json:"quantized,omitempty"`
}

// Entropy is the result of [MeasureEntropy].
type Entropy struct {
	Samples int `json:"samples"`
	// CodeEntropy is the model's. Differential is of its learned units, and the rest
	// includes the principal components that it dropped.
	CodeEntropy
	Pixels CodeEntropy  `json:"pixels"`
	DCT    *CodeEntropy `json:"dct,omitempty"` // nil unless the samples are pictures
	PCA    CodeEntropy  `json:"pca"`
}

// MeasureEntropy compares the entropy of the rows of x in a model's basis, as they
// are, in the cosine basis and as principal components.
func MeasureEntropy(ctx context.Context, m *prior.Model, x prior.Matrix, _ ResponseOptions) (*Entropy, error) {
	learned, err := modelCode(m, x)
	if err != nil {
		return nil, err
	}
	pca, err := principalModel(ctx, x, 1)
	if err != nil {
		return nil, err
	}
	layout, pixels := m.Layout(), codeOf(x)
	deviation := floats.Norm(pixels.deviations, 2) / math.Sqrt(float64(x.Cols))
	measure := func(l *prior.Linear, dims int) CodeEntropy {
		if ctx.Err() != nil {
			return CodeEntropy{}
		}
		return codeOf(l.Responses(x).Slice(0, x.Rows, 0, dims)).entropy(l.Basis.Slice(0, x.Cols, 0, dims).Transpose(),
			deviation)
	}
	e := &Entropy{Samples: x.Rows, Pixels: pixels.entropy(linalg.Identity(x.Cols), deviation),
		PCA: measure(pca, layout.Dims())}
	if cosines := cosinesOf(layout); cosines.Rows > 0 {
		e.DCT = new(measure(&prior.Linear{Transform: prior.Transform{Filters: cosines}, Basis: cosines.Transpose(),
			Mean: pca.Mean}, cosines.Rows))
	}
	if l, ok := m.Params.(*prior.Linear); ok {
		e.CodeEntropy = measure(l, layout.Dims())
	}
	e.Differential = meanOf(learned.varying(), differentialEntropy)
	e.each(func(_ string, c *CodeEntropy) {
		if c.Quantized != nil {
			c.Saving = e.Pixels.EqualError - c.EqualError
		}
	})
	return e, ctx.Err()
}

// cosinesOf returns the DCT of each plane of a layout's views or frames, a filter a
// row, without the constants that the layout removes.
func cosinesOf(layout prior.Layout) prior.Matrix {
	side := layout.Geometry().Side
	if side == 0 {
		return prior.Matrix{}
	}
	pixels, filters := side*side, kernel.NewMatrix(layout.Dims(), layout.Inputs())
	cosines := linalg.Cosines(side).Slice(min(1, layout.Planes), pixels, 0, pixels)
	for p := range filters.Cols / pixels {
		kernel.Copy(filters.Slice(p*cosines.Rows, (p+1)*cosines.Rows, p*pixels, (p+1)*pixels), cosines)
	}
	return filters
}

// entropy takes the code's features, one a row, and the deviation of the samples.
func (c code) entropy(features prior.Matrix, deviation float64) CodeEntropy {
	differential, costs := make([]float64, c.Rows), make([]float64, c.Rows)
	bits := make([][quantizerSteps]float64, c.Rows)
	rounding := kernel.NewMatrix(c.Rows, quantizerSteps*min(rebuiltSamples, c.Cols))
	step := func(k int) float64 { return math.Ldexp(deviation, k+1-quantizerSteps) }
	parallel.For(c.Rows, func(_, i int) {
		s, scale := c.Row(i), max(c.deviations[i]*kernel.Norm(features.Row(i)), 1e-7*deviation)
		differential[i] = differentialEntropy(s)
		costs[i] = max(differential[i]+math.Log2(scale), math.Log2(step(0)))
		for k, misses := range kernel.Rows(kernel.View(quantizerSteps, rounding.Cols/quantizerSteps, rounding.Row(i))) {
			q := step(k) / scale
			bits[i][k] = quantizedEntropy(s, q)
			for t := range misses {
				v := float64(s[t*(len(s)/len(misses))])
				misses[t] = float32((q*math.RoundToEven(v/q) - v) * c.deviations[i])
			}
		}
	})
	varying := slices.DeleteFunc(differential, func(h float64) bool { return h == 0 })
	e := CodeEntropy{Differential: floats.Sum(varying) / float64(max(1, len(varying))),
		EqualError: stat.Mean(costs, nil)}
	rebuilt := kernel.NewMatrix(rounding.Cols, features.Cols)
	kernel.MulTA(rebuilt, rounding, features)
	for k, misses := range kernel.Rows(kernel.View(quantizerSteps, len(rebuilt.Data)/quantizerSteps, rebuilt.Data)) {
		sum := meanOf(bits, func(b [quantizerSteps]float64) float64 { return b[k] }) * float64(c.Rows)
		relative := kernel.Norm(misses) / math.Sqrt(float64(len(misses))) / deviation
		e.Quantized = append(e.Quantized, RatePoint{
			step(k), sum / float64(features.Cols), -20 * math.Log10(max(relative, 1e-7)),
		})
	}
	return e
}

// differentialEntropy is that of standardized values, in bits. It is zero for zeros.
func differentialEntropy(s []float32) float64 {
	step := fineStep * meanMagnitude(s)
	if step == 0 {
		return 0
	}
	return quantizedEntropy(s, step) + math.Log2(step)
}

// quantizedEntropy returns the entropy, in bits, of standardized values that are
// rounded to multiples of a step, with Miller's correction for the sample's size.
func quantizedEntropy(s []float32, step float64) (nats float64) {
	// No standardized value exceeds the root of their number.
	n, gain := float64(len(s)), 1/step
	reach := int(min(math.Sqrt(n)*gain, 1<<20)) + 1
	counts := make([]int32, 2*reach+1)
	for _, v := range s {
		counts[min(max(int(float64(v)*gain+float64(reach)+0.5), 0), 2*reach)]++
	}
	used := -1.0
	for _, count := range counts {
		p := float64(count) / n
		if count > 0 {
			nats, used = nats-p*math.Log(p), used+1
		}
	}
	return (nats + used/(2*n)) / math.Ln2
}

func (e *Entropy) each(visit func(name string, c *CodeEntropy)) {
	visit("model", &e.CodeEntropy)
	visit("pixels", &e.Pixels)
	visit("PCA", &e.PCA)
	if e.DCT != nil {
		visit("DCT", e.DCT)
	}
}

// Facts implements [Result].
func (e *Entropy) Facts() []Fact {
	var f facts
	f.add("samples", "%d, quantized in steps of %.3g", e.Samples, e.Pixels.Quantized[0].Step)
	e.each(func(name string, c *CodeEntropy) {
		if c.Quantized == nil {
			f.add(name, "no complete basis; differential entropy %.2f bits", c.Differential)
			return
		}
		f.add(name, "%.2f bits/value at %.1f dB; saves %.2f at equal error; differential entropy %.2f",
			c.Quantized[0].Bits, c.Quantized[0].SNR, c.Saving, c.Differential)
	})
	f.add("Gaussian", "differential entropy 2.05")
	return f
}

// Pictures returns the quality of each basis against its bits.
func (e *Entropy) Pictures() []Picture {
	plot := figure.Plot{XLabel: "entropy, bits / value", YLabel: "signal / error, dB", LegendBelow: true}
	e.each(func(name string, c *CodeEntropy) {
		plot.Series = append(plot.Series, figure.Series{Name: name, Style: figure.Marked,
			X: valuesOf(c.Quantized, func(p RatePoint) float64 {
				return p.Bits
			}), Y: valuesOf(c.Quantized, func(p RatePoint) float64 { return p.SNR })})
	})
	return plotPictures("entropy", 1, plot)
}
