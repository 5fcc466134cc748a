package denoise

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"weak"

	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// Noise describes the noise in an image. WhiteNoise and EstimateNoise make one.
//
// An estimate has the noise's variance for each place, luma/chroma plane and frequency of the
// image that it was made from. On any other image it stands for its mean spectrum.
type Noise struct {
	// deviation is the root mean square over all samples; 1 is full scale.
	deviation float64
	// An estimate has a field for each part of its image.
	image  weak.Pointer[raster.Image]
	split  split
	fields []*field
}

// WhiteNoise returns independent noise of the same deviation in every sample. sigma is in units
// of 1/255 of full scale.
func WhiteNoise(sigma float64) *Noise { return &Noise{deviation: sigma / 255} }

// EstimateNoise returns the noise that the default model finds in an image.
func EstimateNoise(ctx context.Context, img *raster.Image) (*Noise, error) {
	return EstimateNoiseWith(ctx, img, nil)
}

// EstimateNoiseWith returns the noise that [Image] finds in an image with the given model. Models
// without an estimator of their own, and nil, use that of the default model.
func EstimateNoiseWith(ctx context.Context, img *raster.Image, model *prior.Model) (*Noise, error) {
	if err := img.Validate(); err != nil {
		return nil, err
	}
	return estimateNoise(ctx, img, model, splitAlone(img), true)
}

// estimateNoise estimates that of each part. If it may, it takes channels apart that it finds unrelated.
func estimateNoise(ctx context.Context, img *raster.Image, model *prior.Model, split split, may bool) (*Noise, error) {
	blind, err := estimatorOf(model)
	if err != nil {
		return nil, err
	}
	n := &Noise{image: weak.Make(img), split: split}
	for i := 0; i < n.split.parts(img); i++ {
		f, unrelated, err := estimateField(ctx, newSource(n.split.part(img, i)), blind.Weights())
		if err != nil {
			return nil, err
		}
		if unrelated && may {
			n.split, i = byChannel, -1
			continue
		}
		n.fields = append(n.fields, f)
		n.deviation = math.Hypot(n.deviation, f.unit*math.Sqrt(f.variance()/float64(n.split.parts(img))))
	}
	return n, nil
}

var errOtherChannels = errors.New("the noise was estimated from an image with other channels")

// splitFor returns how img, whose own split is given, is to be split under this noise.
func (n *Noise) splitFor(img *raster.Image, own split) (split, error) {
	if n.fields == nil {
		return own, nil
	}
	if own != n.split && splitOf(img) != n.split && n.split != byChannel || len(n.fields) != n.split.parts(img) ||
		n.split == whole && n.fields[0].planes != img.Channels {
		return own, errOtherChannels
	}
	return n.split, nil
}

// fieldOf returns the noise in s, which is a part of img.
func (n *Noise) fieldOf(img *raster.Image, part int, s *source) *field {
	if n.fields == nil {
		// The range in use of an image with this much noise would be no less.
		const deviations = 6
		sigma := n.deviation * s.FullScale()
		if s.Depth() != raster.Uint8 && s.span.High-s.span.Low < deviations*sigma {
			s.span.High = s.span.Low + deviations*sigma
		}
		return whiteField(s, sigma/s.span.Span())
	}
	f := n.fields[part]
	if n.image.Value() != img || f.unit != s.span.Span()/s.FullScale() ||
		f.deviations.Rect != stack.CodeGrid.Under(s.Bounds()) {
		return f.meanOver(s)
	}
	return f
}

// Sigma returns the noise's standard deviation over all samples, in units of 1/255 of full scale.
func (n *Noise) Sigma() float64 { return 255 * n.deviation }

// White reports whether the noise is what WhiteNoise describes, as nearly as an estimate can tell.
func (n *Noise) White() bool {
	return len(n.fields) == 0 || len(n.fields) == 1 && n.fields[0].white
}

// Spectra returns the noise's mean spectrum in each luma/chroma plane of an image with one or
// three channels; 1 is full scale.
func (n *Noise) Spectra(channels int) []prior.Spectrum {
	if len(n.fields) == 1 && n.fields[0].planes == channels {
		return n.fields[0].spectra(n.fields[0].unit * n.fields[0].unit)[0]
	}
	spectra := stack.WhiteSpectra(channels)[0]
	for c := range spectra {
		for k := range spectra[c] {
			spectra[c][k] *= float32(n.deviation * n.deviation)
		}
	}
	return spectra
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

// reportedBands are the bands that hold the reported frequencies.
var (
	reportedFrequencies = []float64{1. / 64, 1. / 32, 1. / 16, 1. / 8, 3. / 16, 1. / 4, 3. / 8, 1. / 2}
	reportedBands       = []int{1, 2, 3, 4, 4, 5, 6, 7}
)

// MarshalJSON gives the overall deviation and, unless the noise is white, that at each brightness
// and, by plane, at each frequency. Channels that are denoised apart are planes of their own, and
// brightness is then that of the first.
func (n *Noise) MarshalJSON() ([]byte, error) {
	report := noiseReport{Sigma: n.Sigma(), White: n.White()}
	if report.White {
		return json.Marshal(report)
	}
	report.Frequencies = reportedFrequencies
	for _, k := range n.fields[0].brightness {
		report.Brightness = append(report.Brightness, 255*k.brightness)
		report.ByBrightness = append(report.ByBrightness, 255*k.deviation)
	}
	for part, f := range n.fields {
		sigma := func(variance float32) float64 { return 255 * f.unit * math.Sqrt(float64(variance)) }
		for c, spectrum := range f.spectra(1)[0] {
			plane := planeReport{Plane: n.split.planeName(part, c), Sigma: sigma(spectrum.Variance())}
			for _, band := range reportedBands {
				plane.ByFrequency = append(plane.ByFrequency, sigma(f.variances[c*stack.Bands+band]))
			}
			report.Planes = append(report.Planes, plane)
		}
	}
	return json.Marshal(report)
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
