package analysis

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
)

// ResponseOptions are the settings of the analyses of a model's responses.
type ResponseOptions struct {
	// Seed chooses the random controls.
	Seed uint64
}

// leastResponses is the number of samples below which no histogram means much.
const leastResponses = 100

// A code holds the values of components, a row for each and a column for each
// sample. Each row has mean 0 and variance 1, or is zero if it was constant.
type code struct {
	prior.Matrix
	deviations []float64 // of each row before it was scaled
}

// codeOf standardizes values that have a row for each sample.
func codeOf(values prior.Matrix) code {
	c := code{values.Transpose(), make([]float64, values.Cols)}
	parallel.For(c.Rows, func(_, i int) { c.deviations[i] = standardizeRow(c.Row(i)) })
	return c
}

// standardizeRow gives values mean 0 and variance 1, and returns their deviation.
func standardizeRow(values []float32) float64 {
	var sum float64
	for _, v := range values {
		sum += float64(v)
	}
	kernel.Affine(values, values, 1, float32(-sum/float64(len(values))))
	deviation := kernel.Norm(values) / math.Sqrt(float64(len(values)))
	if deviation < 1e-37 {
		clear(values)
		return 0
	}
	kernel.Scale(values, values, float32(1/deviation))
	return deviation
}

// varying returns the rows that are not constant.
func (c code) varying() (rows [][]float32) {
	for i, deviation := range c.deviations {
		if deviation > 0 {
			rows = append(rows, c.Row(i))
		}
	}
	return rows
}

// modelCode returns the responses of a model's learned units to the rows of x.
func modelCode(m *prior.Model, x prior.Matrix) (code, error) {
	if x.Rows < leastResponses {
		return code{}, fmt.Errorf("%d samples are too few: give more data or samples, for at least %d",
			x.Rows, leastResponses)
	}
	// The widest code is held up to three times over.
	units, _ := m.Units()
	if err := ram.Check(3 * 4 * float64(x.Rows) * float64(max(x.Cols, units))); err != nil {
		return code{}, fmt.Errorf("%w: use fewer samples", err)
	}
	responses, err := m.Responses(x)
	if err != nil {
		return code{}, err
	}
	c := codeOf(responses)
	switch {
	case slices.ContainsFunc(c.deviations, func(d float64) bool { return !(d < math.MaxFloat32) }):
		return c, errors.New("the responses are not finite: give samples on the scale that the model learned from")
	case c.varying() == nil:
		return c, errors.New("no unit's response varies: give samples like those that the model learned from")
	}
	return c, nil
}

// principalModel returns all principal components of the rows of x. Its Components
// are the leading dims, or as many as vary.
func principalModel(ctx context.Context, x prior.Matrix, dims int) (*prior.Linear, error) {
	if x.Rows <= x.Cols {
		return nil, fmt.Errorf("%d samples are too few for the principal components of %d values: "+
			"give more data or samples", x.Rows, x.Cols)
	}
	m, err := estimate.Fit(ctx, x, prior.Layout{Columns: x.Cols},
		estimate.Options{Kind: prior.KindPCA, Dims: min(dims, x.Cols)})
	if err != nil {
		return nil, err
	}
	return m.Params.(*prior.Linear), nil
}

// rotateRows multiplies m from the left by a random rotation, which it builds from
// rounds of turns of random pairs. Each round evens out a quarter of what is left
// of the rows' fourth moments.
func rotateRows(m prior.Matrix, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 1))
	for range 5 * bits.Len(uint(m.Rows)) {
		order := rng.Perm(m.Rows)
		for i := 1; i < m.Rows; i += 2 {
			sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
			kernel.Rotate(m.Row(order[i-1]), m.Row(order[i]), float32(cos), float32(sin))
		}
	}
}

// meanMagnitude returns the mean of |s|.
func meanMagnitude(s []float32) (mean float64) {
	for _, v := range s {
		mean += math.Abs(float64(v))
	}
	return mean / float64(len(s))
}

// kurtosisOf returns the excess kurtosis of standardized values.
func kurtosisOf(s []float32) (sum float64) {
	for _, v := range s {
		u := float64(v) * float64(v)
		sum += u * u
	}
	return sum/float64(len(s)) - 3
}
