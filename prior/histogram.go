package prior

import (
	"errors"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// A histogram counts energies: the mean square of a group's responses over the
// variance of their density. Its bins are the leading bits of a float32, two to
// a doubling from 2^-20 on. The first and the last also take all beyond them.
const (
	histogramBins, histogramShift, histogramStart = 64, 22, (127 - 20) << 1
)

// Observed holds the histograms of a model's responses to its training samples,
// to be drawn beside its densities. They have no effect on what the model does.
type Observed struct {
	// HasHistograms says whether Histograms is set.
	HasHistograms bool `json:"histograms,omitzero"`
	// Histograms has a row of counts for each of [Model.LearnedDensities].
	Histograms Matrix `json:"-"`
}

// HistogramEdge returns the least root mean square, in deviations of the
// density, that a bin of a histogram counts.
func HistogramEdge(bin int) float64 {
	if bin == 0 {
		return 0
	}
	return math.Sqrt(float64(math.Float32frombits(uint32(histogramStart+bin) << histogramShift)))
}

func (o *Observed) allocate(densities int) {
	if o.HasHistograms {
		o.Histograms = kernel.NewMatrix(densities, histogramBins)
	}
}

func (o *Observed) check(densities int) error {
	if o.HasHistograms && (o.Histograms.Rows != densities || o.Histograms.Cols != histogramBins ||
		!nonNegative(o.Histograms)) {
		return errors.New("the histograms do not suit the densities")
	}
	return nil
}

func (o *Observed) addTo(arrays []Array) []Array {
	if o.HasHistograms {
		return append(arrays, Array{Name: "histograms", Matrix: o.Histograms})
	}
	return arrays
}

func (o *Observed) count(density int, energy float64) {
	bin := int(math.Float32bits(float32(energy))>>histogramShift) - histogramStart
	o.Histograms.Data[density*histogramBins+min(max(bin, 0), histogramBins-1)]++
}

// LearnedDensities returns the density of each class of a mixture, or of each
// group of a linear model's learned components, with their histograms.
func (m *Model) LearnedDensities() ([]Density, Observed) {
	p, ok := m.Params.(normalized)
	if !ok {
		return nil, Observed{}
	}
	densities, observed := p.learnedDensities()
	return densities, *observed
}

// Observe gives a linear model or a mixture the histograms of its responses to
// the rows of samples. In a mixture a row counts for its likeliest class.
func (m *Model) Observe(samples Matrix) {
	p, ok := m.Params.(normalized)
	if !ok || samples.Rows == 0 {
		return
	}
	densities, observed := p.learnedDensities()
	observed.HasHistograms = true
	observed.allocate(len(densities))
	p.observe(samples)
}
