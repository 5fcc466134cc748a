package posterior

import (
	"errors"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/mat"
)

// principalAxes turns orthonormal filters whose responses have the covariance
// rootᵀ root so that they are uncorrelated, and returns their deviations too.
func principalAxes(root, filters kernel.Matrix) (turned kernel.Matrix, scales []float32, _ error) {
	square := kernel.NewMatrix(root.Cols, root.Cols)
	kernel.MulTA(square, root, root)
	covariance := make([]float64, len(square.Data))
	for i, v := range square.Data {
		covariance[i] = float64(v)
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(square.Rows, covariance), true) {
		return turned, nil, errors.New("the model is damaged: its filters have no principal axes")
	}
	axes := eigen.RawQ()
	for i, variance := range eigen.RawValues() {
		scales = append(scales, float32(math.Sqrt(max(variance, 1e-20))))
		for j := range square.Cols {
			square.Row(i)[j] = float32(axes.At(j, i))
		}
	}
	turned = kernel.NewMatrix(filters.Rows, filters.Cols)
	kernel.Mul(turned, square, filters)
	return turned, scales, nil
}

// tieBreaker makes vertical frequencies count a little more than horizontal
// ones. In a subspace that holds both, rounding would otherwise pick the axes,
// and the result would differ between processors.
const tieBreaker = 1.01

// byFrequency returns t's filters and their deviations, with each subspace turned
// to its principal axes under a power spectrum of 1/f², and its variance shared
// out as under that spectrum. The subspace stays the same, while neither signal
// nor noise is left with much correlation inside it.
func byFrequency(t prior.Transform, patch int) (filters kernel.Matrix, scales []float32, _ error) {
	filters = t.Filters.Clone()
	root := kernel.NewMatrix(filters.Cols, filters.Rows)
	if len(t.Densities) < filters.Rows {
		kernel.MulTB(root, linalg.Cosines(patch), filters)
	}
	for k := 1; k < root.Rows; k++ {
		kernel.Scale(root.Row(k), root.Row(k), float32(1/math.Hypot(tieBreaker*float64(k/patch), float64(k%patch))))
	}
	for _, d := range t.Densities {
		first, spread := len(scales), []float32{1}
		if d.Dims > 1 {
			group := filters.Slice(first, first+d.Dims, 0, filters.Cols)
			turned, deviations, err := principalAxes(root.Slice(1, root.Rows, first, first+d.Dims), group)
			if err != nil {
				return filters, nil, err
			}
			kernel.Copy(group, turned)
			spread = deviations
		}
		unit := d.Scale * math.Sqrt(float64(d.Dims)) / kernel.Norm(spread)
		for _, s := range spread {
			scales = append(scales, float32(unit*float64(s)))
		}
	}
	return filters, scales, nil
}
