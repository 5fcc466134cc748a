package prior

import (
	"errors"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"gonum.org/v1/gonum/floats"
)

// A histogram counts energies: the mean square of a group's responses over the
// variance of their density. Its bins are the leading bits of a float32, two to
// a doubling from 2^-20 on. The first and the last also take all beyond them.
const (
	histogramBins, histogramShift, histogramStart = 64, 22, (127 - 20) << 1
	// histogramSamples is enough for a picture.
	histogramSamples = 20_000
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
	if o.HasHistograms && (o.Histograms.Rows != densities || o.Histograms.Cols != histogramBins) {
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

// learned returns the densities of the leading Components.
func (t *Transform) learned() []Density {
	n := 0
	for covered := 0; n < len(t.Densities) && covered < t.Components; n++ {
		covered += t.Densities[n].Dims
	}
	return t.Densities[:n]
}

// LearnedDensities returns the density of each class of a mixture, or of each
// group of a linear model's learned components, with their histograms.
func (m *Model) LearnedDensities() (densities []Density, observed Observed) {
	switch {
	case m.Linear != nil:
		return m.Linear.learned(), m.Linear.Observed
	case m.Mixture != nil:
		for _, c := range m.Mixture.Classes {
			densities = append(densities, c.Density())
		}
		observed = m.Mixture.Observed
	}
	return densities, observed
}

// Observe gives a linear model or a mixture the histograms of its responses to
// evenly spaced rows of samples. In a mixture a row counts for its likeliest class.
func (m *Model) Observe(samples Matrix) {
	step := (samples.Rows + histogramSamples - 1) / histogramSamples
	samples.Rows, samples.Stride = samples.Rows/step, samples.Stride*step
	densities, _ := m.LearnedDensities()
	o := Observed{HasHistograms: true}
	o.allocate(len(densities))
	if m.Mixture != nil {
		m.Mixture.observe(&o, samples)
		m.Mixture.Observed = o
		return
	}
	l, covered := m.Linear, 0
	for _, d := range densities {
		covered += d.Dims
	}
	responses := respond(samples, l.Mean, l.Filters.Slice(0, covered, 0, l.Inputs()))
	for i := range responses.Rows {
		row := responses.Row(i)
		for k, d := range densities {
			o.count(k, kernel.SumOfSquares(row[:d.Dims])/(float64(d.Dims)*d.Scale*d.Scale))
			row = row[d.Dims:]
		}
	}
	l.Observed = o
}

func (m *Mixture) observe(o *Observed, samples Matrix) {
	joint, members := m.logJoint(samples), make([][]float32, len(m.Classes))
	for i := range samples.Rows {
		k := floats.MaxIdx(joint[i*len(m.Classes):][:len(m.Classes)])
		members[k] = append(members[k], samples.Row(i)...)
	}
	for k, c := range m.Classes {
		responses := respond(kernel.View(len(members[k])/samples.Cols, samples.Cols, members[k]), m.Mean, c.Filters)
		for i := range responses.Rows {
			var energy float64
			for j, v := range responses.Row(i) {
				energy += float64(v/c.Scales[j]) * float64(v/c.Scales[j])
			}
			o.count(k, energy/float64(responses.Cols))
		}
	}
}
