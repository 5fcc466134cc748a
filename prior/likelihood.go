package prior

import (
	"errors"
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"gonum.org/v1/gonum/floats"
)

// blockRows is the number of patches in one parallel job: enough to spread the
// cost of packing the filters, few enough to stay in the cache.
const blockRows = 384

// LogLikelihood returns the log density, in nats, of each row of patches. The
// rows must have the model's layout, with the planes' means removed. Patches
// of stored images should be dequantized, as package estimate draws them.
func (m *Model) LogLikelihood(patches Matrix) ([]float64, error) {
	switch {
	case m.Linear == nil && m.Mixture == nil:
		return nil, fmt.Errorf("a %s model has no likelihood: the kinds ica, isa, tica, pca and mixture have one", m.Kind)
	case patches.Cols != m.Layout().Inputs():
		return nil, fmt.Errorf("the model describes %v, not vectors of %d values", m.Layout(), patches.Cols)
	case m.Linear != nil:
		return m.Linear.logLikelihood(patches), nil
	}
	return m.Mixture.logLikelihood(patches), nil
}

// Score returns the mean log-likelihood of patches as [Layout.BitsPerPixel].
func (m *Model) Score(patches Matrix) (float64, error) {
	if patches.Rows == 0 {
		return 0, errors.New("there are no patches to score")
	}
	nats, err := m.LogLikelihood(patches)
	if err != nil {
		return 0, err
	}
	return m.Layout().BitsPerPixel(floats.Sum(nats) / float64(len(nats))), nil
}

// eachBlock calls job, in parallel, on blocks of the patches less their mean.
func eachBlock(patches Matrix, mean []float32, job func(first int, block Matrix)) {
	parallel.For((patches.Rows+blockRows-1)/blockRows, func(_, b int) {
		first := b * blockRows
		block := kernel.NewMatrix(min(blockRows, patches.Rows-first), patches.Cols)
		for i := range block.Rows {
			kernel.Combine(block.Row(i), patches.Row(first+i), mean, 1, -1)
		}
		job(first, block)
	})
}
