package denoise

import (
	"encoding/json"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// Noise describes the noise in an image: how strong it is in each luma/chroma
// plane, at each spatial frequency and at each brightness. WhiteNoise and
// EstimateNoise make one.
type Noise struct {
	// deviation is the root mean square over channels and pixels; 1 is full
	// scale. Everything else is in units of it.
	deviation float64
	// doubt is the share of the deviation that the cleanest parts of the image
	// do not show, and that may be texture.
	doubt float64
	// correlated says that neighbouring pixels share their noise.
	correlated bool
	// densities has each plane's power density. It and curve are nil for white
	// noise of the same strength everywhere.
	densities []kernel.Matrix
	curve     *curve
}

// WhiteNoise returns independent noise of the same deviation in every sample.
// sigma is in units of 1/255 of full scale.
func WhiteNoise(sigma float64) *Noise { return &Noise{deviation: sigma / 255} }

// Sigma returns the noise's standard deviation over all samples, in units of
// 1/255 of full scale.
func (n *Noise) Sigma() float64 { return 255 * n.deviation }

// White reports whether the noise is what WhiteNoise describes.
func (n *Noise) White() bool { return n.densities == nil }

func (n *Noise) spectra(planes int) (spectra stack.Spectra) {
	if n.densities == nil {
		return stack.WhiteSpectra(planes)
	}
	for level := range spectra {
		for _, density := range n.densities {
			spectra[level] = append(spectra[level], spectrumOf(density, level))
		}
	}
	return spectra
}

// Spectra returns the noise's spectrum, at its mean strength, in each
// luma/chroma plane of an image with so many channels; 1 is full scale.
func (n *Noise) Spectra(channels int) []prior.Spectrum {
	planes := n.spectra(channels)[0]
	for c := range planes {
		kernel.Scale(planes[c][:], planes[c][:], float32(n.deviation*n.deviation))
	}
	return planes
}

// noiseReport is the JSON form of Noise. Deviations are in 1/255 of full scale.
type noiseReport struct {
	Sigma float64 `json:"sigma"`
	White bool    `json:"white"`
	// Frequencies are in cycles per pixel, and Brightness in 1/255.
	Frequencies  []float64     `json:"frequencies,omitempty"`
	Brightness   []float64     `json:"brightness,omitempty"`
	ByBrightness []float64     `json:"by_brightness,omitempty"`
	Planes       []planeReport `json:"planes,omitempty"`
}

type planeReport struct {
	Plane string  `json:"plane"`
	Sigma float64 `json:"sigma"`
	// ByFrequency is the deviation of white noise with the same power there.
	ByFrequency []float64 `json:"by_frequency"`
}

// MarshalJSON gives the overall deviation and, unless the noise is white, that
// at each brightness and, by plane, at each frequency.
func (n *Noise) MarshalJSON() ([]byte, error) {
	report := noiseReport{Sigma: n.Sigma(), White: n.White()}
	if n.White() {
		return json.Marshal(report)
	}
	sigma := func(variance float32) float64 { return n.Sigma() * math.Sqrt(float64(variance)) }
	report.Frequencies = []float64{1. / 64, 1. / 32, 1. / 16, 1. / 8, 3. / 16, 1. / 4, 3. / 8, 1. / 2}
	for i, luma := range n.curve.luma {
		report.Brightness = append(report.Brightness, n.Sigma()*float64(luma/yuv.LumaOfWhite(len(n.densities))))
		report.ByBrightness = append(report.ByBrightness, sigma(n.curve.factors[i]))
	}
	for c, spectrum := range n.spectra(len(n.densities))[0] {
		plane := planeReport{Plane: "YUV"[c : c+1], Sigma: sigma(spectrum.Variance())}
		for _, f := range report.Frequencies {
			plane.ByFrequency = append(plane.ByFrequency, sigma(n.densities[c].Row(0)[min(int(2*fieldSide*f), fieldSide-1)]))
		}
		report.Planes = append(report.Planes, plane)
	}
	return json.Marshal(report)
}

// curve gives the factor on the noise's variance as a function of luma:
// straight between its knots, and constant outside them.
type curve struct {
	luma, factors []float32 // by knot; luma rises
}

func (c *curve) factor(luma float32) float32 {
	if luma <= c.luma[0] {
		return c.factors[0]
	}
	for i, knot := range c.luma[1:] {
		if luma < knot {
			return c.factors[i] + (c.factors[i+1]-c.factors[i])*(luma-c.luma[i])/(knot-c.luma[i])
		}
	}
	return c.factors[len(c.factors)-1]
}

// precision is for Pyramid.SetPrecision.
func (c *curve) precision(rows [][]float32) {
	for i, luma := range rows[0] {
		rows[0][i] = 1 / c.factor(luma)
	}
	for _, row := range rows[1:] {
		copy(row, rows[0])
	}
}

// AddNoise returns a float copy of img with white Gaussian noise added to its
// colour channels, not clipped. sigma is in units of 1/255 of full scale.
func AddNoise(img *raster.Image, sigma float64, seed uint64) *raster.Image {
	noisy, rng := img.Convert(raster.Float32), rand.New(rand.NewPCG(seed, 0x6e6f697365))
	for i := 0; i < len(noisy.F32); i += noisy.Samples() {
		for c := range noisy.Channels {
			noisy.F32[i+c] += float32(sigma / 255 * rng.NormFloat64())
		}
	}
	return noisy
}
