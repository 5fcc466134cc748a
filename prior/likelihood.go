package prior

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
)

// normalized is an architecture with a normalized density.
type normalized interface {
	logLikelihood(patches Matrix) []float64
	// learnedDensities are those that the histograms belong to.
	learnedDensities() ([]Density, *Observed)
	// observe counts the samples in histograms that are empty.
	observe(samples Matrix)
}

// HasLikelihood reports whether the model is [Linear] or a [Mixture].
func (m *Model) HasLikelihood() bool {
	_, ok := m.Params.(normalized)
	return ok
}

// LogLikelihood returns the log density, in nats, of each row of patches. The
// rows must have the model's layout, with the planes' means removed. Patches
// of stored images should be dequantized, as package dataset draws them.
func (m *Model) LogLikelihood(patches Matrix) ([]float64, error) {
	p, ok := m.Params.(normalized)
	if !ok {
		return nil, fmt.Errorf("%w: a %s model has no likelihood: the kinds ica, isa, tica, pca and mixture have one",
			ErrKind, m.Kind)
	}
	if err := m.Layout().CheckRows(patches); err != nil {
		return nil, err
	}
	return p.logLikelihood(patches), nil
}

// Score returns the mean log-likelihood of patches in bits per pixel, with intensities
// counted in steps of 1/255, or in bits per value for plain samples. Higher is better.
func (m *Model) Score(patches Matrix) (float64, error) {
	if patches.Rows == 0 {
		return 0, errors.New("there are no patches to score")
	}
	nats, err := m.LogLikelihood(patches)
	if err != nil {
		return 0, err
	}
	return m.Layout().bitsPerPixel(floats.Sum(nats) / float64(len(nats))), nil
}
