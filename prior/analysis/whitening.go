package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"gonum.org/v1/gonum/floats"
)

// Defaults of [WhiteningOptions].
const (
	DefaultWhiteningPatch, DefaultWhiteningPatches = 16, 100_000
	DefaultCutoff                                  = 0.3
)

// whiteningZoom is how much finer than a filter's own frequencies power is measured.
const whiteningZoom = 4

// WhiteningOptions are the settings of [MeasureWhitening].
type WhiteningOptions struct {
	PatchOptions
	// Cutoff is the frequency at which noise is taken to have as much power as the
	// signal, in cycles a pixel.
	Cutoff float64
}

// A WhiteningFilter is a kernel, and what it makes of the images.
type WhiteningFilter struct {
	// Surround is the lowest mean weight of four pixels that are SurroundRadius to
	// the left of, right of, above and below the centre, over the centre's.
	Surround       float64 `json:"surround"`
	SurroundRadius int     `json:"surround_radius"`
	Flatness
	// Kernel has its centre in row and column Patch/2.
	Kernel   [][]float32 `json:"kernel"`
	Filtered PowerCurve  `json:"filtered"`
}

// Flatness describes the power that is left after whitening.
type Flatness struct {
	// LowSlope is its slope at low frequencies, which is 0 if it is white there.
	LowSlope float64 `json:"low_slope"`
	// HighLevel is its power at the highest frequency over that at the low ones.
	HighLevel float64 `json:"high_level"`
}

func (f Flatness) inWords() string {
	return fmt.Sprintf("power has slope %.2f at low frequencies, and %.2g of that level at the highest",
		f.LowSlope, f.HighLevel)
}

// flatnessOf takes for low the frequencies from one on up to half the cutoff, or an octave.
func flatnessOf(c PowerCurve, from, cutoff float64) Flatness {
	low := c.between(from, max(cutoff/2, 2*from))
	if len(low.Power) < 2 {
		low = PowerCurve{c.Frequency[:2], c.Power[:2]}
	}
	return Flatness{low.powerLaw().slope, c.Power[len(c.Power)-1] * float64(len(low.Power)) / floats.Sum(low.Power)}
}

// Whitening holds two ways to whiten images.
type Whitening struct {
	PatchCount
	Cutoff float64 `json:"cutoff"`
	// Noise is the variance of the white noise that the cutoff implies.
	Noise float64 `json:"noise"`
	// ShiftSimilarity is the mean cosine between the rows of the symmetric matrix, for
	// the pixels in the middle half of a patch, and the central row shifted to them.
	ShiftSimilarity float64 `json:"shift_similarity"`
	// Before describes the power of the images themselves, which is Unfiltered.
	Before     Flatness   `json:"before"`
	Unfiltered PowerCurve `json:"unfiltered"`
	// Symmetric is the central row of Matrix, and NoiseAware the filter of zero phase
	// that whitens the signal and stops the noise.
	Symmetric  WhiteningFilter `json:"symmetric"`
	NoiseAware WhiteningFilter `json:"noise_aware"`
	// Matrix is the inverse square root of the covariance of patches without their means.
	Matrix prior.Matrix `json:"-"`
}

// MeasureWhitening designs whitening filters from grey patches.
func MeasureWhitening(ctx context.Context, set *dataset.Set, opts WhiteningOptions) (*Whitening, error) {
	w := &Whitening{Cutoff: cmp.Or(opts.Cutoff, DefaultCutoff)}
	if !(w.Cutoff > 0 && w.Cutoff <= 0.5) {
		return nil, errors.New("the cutoff must be above 0 and at most 0.5 cycles a pixel")
	}
	x, layout, err := opts.draw(ctx, set, PatchCount{DefaultWhiteningPatch, DefaultWhiteningPatches}, 1)
	if err != nil {
		return nil, err
	}
	side := layout.Patch
	w.PatchCount = PatchCount{side, x.Rows}
	removeMeans(x, layout)
	axes, variances, err := estimate.PrincipalAxes(ctx, x, layout)
	if err != nil {
		return nil, err
	}
	for k, variance := range variances {
		kernel.Scale(axes.Row(k), axes.Row(k), float32(math.Pow(variance, -0.25)))
	}
	w.Matrix = kernel.NewMatrix(x.Cols, x.Cols)
	kernel.MulTA(w.Matrix, axes, axes)
	w.ShiftSimilarity = shiftSimilarity(w.Matrix, side)

	images, err := MeasureSpectrum(ctx, set, SpectrumOptions{Tile: whiteningZoom * side})
	if err != nil {
		return nil, err
	}
	w.Unfiltered, w.Before = images.PowerCurve, flatnessOf(images.PowerCurve, 1/float64(side), w.Cutoff)
	w.Symmetric = w.apply(w.Matrix.Row(side/2*(side+1)), images)
	w.NoiseAware = w.apply(w.design(images.PowerCurve), images)
	return w, nil
}

// design returns the kernel of the noise-aware filter. Rings from the patches
// themselves would be blurred by the window just where the power is steepest.
func (w *Whitening) design(rings PowerCurve) []float32 {
	side := w.Patch
	response, weights := make([]complex128, side*side), make([]float32, side*side)
	w.Noise = rings.at(w.Cutoff) / 2
	for bin := 1; bin < len(response); bin++ {
		response[bin] = complex(spectral.WhiteningGain(rings.at(math.Hypot(binFrequency(bin, side))), w.Noise), 0)
	}
	spectral.NewFFT(side, side).Inverse(response)
	for i, v := range withZeroInMiddle(response, side) {
		weights[i] = float32(real(v))
	}
	return weights
}

// apply multiplies the images' spectrum by the squared response of a kernel.
func (w *Whitening) apply(weights []float32, images *Spectrum) WhiteningFilter {
	side, tile := w.Patch, images.Tile
	response, power := make([]complex128, tile*tile), make([]float64, tile*tile)
	for i, v := range weights {
		response[i/side%tile*tile+i%side%tile] += complex(float64(v), 0)
	}
	spectral.NewFFT(tile, tile).Forward(response)
	for bin, r := range response {
		power[bin] = images.Plane[bin] * real(r*cmplx.Conj(r))
	}
	filtered := ringMeans(power, tile)
	surrounds := valuesOf(countFromOne(side/2-1), func(radius float64) float64 {
		return aroundCentre(weights, side, int(radius)) / max(aroundCentre(weights, side, 0), leastPower)
	})
	return WhiteningFilter{
		Surround: floats.Min(surrounds), SurroundRadius: 1 + floats.MinIdx(surrounds),
		Flatness: flatnessOf(filtered, 1/float64(side), w.Cutoff),
		Kernel:   kernel.Rows(kernel.View(side, side, weights)), Filtered: filtered,
	}
}

func shiftSimilarity(matrix prior.Matrix, side int) (mean float64) {
	reach := side / 4
	around := func(x, y int) []float32 {
		return kernel.View(side, side, matrix.Row(y*side+x)).Slice(y-reach, y+reach+1, x-reach, x+reach+1).Clone().Data
	}
	centre, count := around(side/2, side/2), side-2*reach
	for i := range count * count {
		other := around(reach+i%count, reach+i/count)
		mean += floats.Dot(asFloat64s(centre), asFloat64s(other)) / max(kernel.Norm(centre)*kernel.Norm(other),
			leastPower)
	}
	return mean / float64(count*count)
}

// Facts implements [Result].
func (w *Whitening) Facts() []Fact {
	var f facts
	f.add("unfiltered", "%s", w.Before.inWords())
	f.add("symmetric", "surround %.2f of the centre, at radius %d; rows match shifted copies at %.3f",
		w.Symmetric.Surround, w.Symmetric.SurroundRadius, w.ShiftSimilarity)
	f.add("", "%s", w.Symmetric.inWords())
	f.add("noise-aware", "surround %.2f of the centre, at radius %d; cutoff %.3g cycles a pixel",
		w.NoiseAware.Surround, w.NoiseAware.SurroundRadius, w.Cutoff)
	f.add("", "%s", w.NoiseAware.inWords())
	return append(f, w.fact())
}

// Pictures implements [Result].
func (w *Whitening) Pictures() []Picture {
	side := w.Patch
	offsets := centreOffsets(side)
	profile := func(name string, f WhiteningFilter) figure.Series {
		row := asFloat64s(f.Kernel[side/2])
		floats.Scale(1/max(row[side/2], leastPower), row)
		return figure.Series{Name: name, Style: figure.Marked, X: offsets, Y: row}
	}
	filtered := powerPlot("After filtering", "pixel", w.Symmetric.Filtered.series("symmetric"),
		w.NoiseAware.Filtered.series("noise-aware"))
	filtered.YMin, filtered.YMax = 1e-3, 30
	return append(plotPictures("whitening", 3,
		figure.Plot{Title: "Kernels, central row", XLabel: "pixels from the centre", YLabel: "weight / centre's",
			Series: []figure.Series{profile("symmetric", w.Symmetric), profile("noise-aware", w.NoiseAware)}},
		powerPlot("Before filtering", "pixel", w.Unfiltered.series("")), filtered),
		sheetPicture("kernels", mosaic.Sheet{Width: side, Height: side, Columns: 2,
			Patches: [][]float32{slices.Concat(w.Symmetric.Kernel...), slices.Concat(w.NoiseAware.Kernel...)}}),
		sheetPicture("matrix-rows", mosaic.Sheet{
			Width: side, Height: side, Columns: side, Patches: kernel.Rows(w.Matrix),
		}))
}
