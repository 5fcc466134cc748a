package prior

import (
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// blockRows is the number of patches in one parallel job: enough to spread the
// cost of packing the filters, few enough to stay in the cache.
const blockRows = 384

// A responder is an architecture with a single set of learned units.
type responder interface {
	Units() int
	grid() *Grid
	unitResponses(x Matrix) Matrix
}

// Units returns the number of a model's learned units, and their grid if they lie
// on one. Only a [Linear] model and [Features] have units.
func (m *Model) Units() (int, *Grid) {
	if r, ok := m.Params.(responder); ok {
		return r.Units(), r.grid()
	}
	return 0, nil
}

// Responses returns, for each row of x, the responses of a model's learned units.
// The rows must have the model's layout.
func (m *Model) Responses(x Matrix) (Matrix, error) {
	r, ok := m.Params.(responder)
	if !ok {
		return Matrix{}, fmt.Errorf("%w: a %s model has no single set of features, as one of the kind ica has",
			ErrKind, m.Kind)
	}
	if err := m.Layout().CheckRows(x); err != nil {
		return Matrix{}, err
	}
	return r.unitResponses(x), nil
}

func respond(patches Matrix, mean []float32, filters Matrix) Matrix {
	responses := kernel.NewMatrix(patches.Rows, filters.Rows)
	filters = filters.Transpose()
	eachBlock(patches, mean, func(first int, block Matrix) {
		kernel.Mul(responses.Slice(first, first+block.Rows, 0, responses.Cols), block, filters)
	})
	return responses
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
