package estimate

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

type matrix = kernel.Matrix

const (
	// sumRows is how many products are added in float32 before the sum moves to
	// float64: fewer are more exact, more are faster.
	sumRows = 1024
	// stripRows is the height of the part of a covariance that is one job.
	stripRows = 48
	// roundingLevel, times the square root of the samples' length, bounds the
	// error of a variance relative to that of the inputs along its direction.
	roundingLevel = 1e-6
	// gainQuantile is the share of samples whose norm is below gain control's ε.
	gainQuantile = 0.1
)

// samples is a view of vectors, one a row, as they are to be learned from.
type samples struct {
	matrix
	order   []int     // row of each sample
	mean    []float32 // is subtracted
	gains   []float32 // then multiply each sample, unless nil
	epsilon float64   // of the gain control that they stand for
	weights []float32 // then multiply each column, unless nil
}

// load sets dst to the samples from first on, times scale.
func (s samples) load(dst matrix, first int, scale float32) {
	for i := range dst.Rows {
		gain := scale
		if s.gains != nil {
			gain *= s.gains[first+i]
		}
		kernel.Combine(dst.Row(i), s.Row(s.order[first+i]), s.mean, 1, -1)
		if s.weights != nil {
			kernel.Product(dst.Row(i), dst.Row(i), s.weights)
		}
		if gain != 1 {
			kernel.Scale(dst.Row(i), dst.Row(i), gain)
		}
	}
}

// columns returns the view of n of the values of each sample.
func (s samples) columns(first, n int) samples {
	s.matrix, s.mean = s.Slice(0, s.Rows, first, first+n), s.mean[first:first+n]
	return s
}

// norms returns the length of each of the first n samples.
func (s samples) norms(n int) []float64 {
	norms, row := make([]float64, min(n, s.Rows)), kernel.NewMatrix(1, s.Cols)
	for i := range norms {
		s.load(row, i, 1)
		norms[i] = kernel.Norm(row.Data)
	}
	return norms
}

// gainControlled returns the view x/(|x|+ε).
func (s samples) gainControlled() samples {
	norms := s.norms(s.Rows)
	sorted := slices.Sorted(slices.Values(norms))
	s.epsilon = max(sorted[int(gainQuantile*float64(s.Rows))], 1e-6*sorted[s.Rows-1], 1/maxValue)
	s.gains = make([]float32, s.Rows)
	for i, norm := range norms {
		s.gains[i] = float32(1 / (norm + s.epsilon))
	}
	return s
}

// project returns the responses of filters, one a row, to each sample.
func (s samples) project(filters matrix) matrix {
	responses, columns := kernel.NewMatrix(s.Rows, filters.Rows), filters.Transpose()
	jobs := (s.Rows + sumRows - 1) / sumRows
	blocks := make([]matrix, parallel.Workers(jobs))
	parallel.For(jobs, func(worker, job int) {
		first, block := job*sumRows, &blocks[worker]
		block.Resize(min(sumRows, s.Rows-first), s.Cols)
		s.load(*block, first, 1)
		kernel.Mul(responses.Slice(first, first+block.Rows, 0, filters.Rows), *block, columns)
	})
	return responses
}

// covariance returns the mean of x xᵀ, row by row.
func (s samples) covariance(ctx context.Context) ([]float64, error) {
	// Squares are taken near 1, whatever the unit of the data.
	unit := math.Exp2(math.Round(math.Log2(max(slices.Max(s.norms(sumRows)), 1/maxValue))))
	if unit < 2/maxValue {
		unit = 1
	}
	n := s.Cols
	sum := make([]float64, n*n)
	// The padding keeps the rows of a block from sharing cache sets.
	buffer, products := kernel.NewMatrix(sumRows, n+16), kernel.NewMatrix(n, n)
	for first := 0; first < s.Rows; first += sumRows {
		block := buffer.Slice(0, min(sumRows, s.Rows-first), 0, n)
		s.load(block, first, float32(1/unit))
		err := parallel.Try(ctx, (n+stripRows-1)/stripRows, func(_, strip int) error {
			top, bottom := strip*stripRows, min(n, (strip+1)*stripRows)
			part := products.Slice(0, bottom, top, bottom)
			kernel.MulTA(part, block.Slice(0, block.Rows, 0, bottom), block.Slice(0, block.Rows, top, bottom))
			for i := range bottom {
				for j, v := range part.Row(i) {
					sum[i*n+top+j] += float64(v)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for i := range n {
		for j := range i {
			sum[i*n+j] = sum[j*n+i]
		}
	}
	floats.Scale(unit*unit/float64(s.Rows), sum)
	return sum, nil
}

// pca holds the principal components of samples, by falling variance.
type pca struct {
	axes       matrix    // Dims orthonormal rows
	deviations []float64 // along each axis; positive
	// rank counts the leading axes whose variance is more than rounding error.
	// The others are given the variance of that error.
	rank int
	// graded says that they come from [gradedComponents].
	graded bool
}

func principalComponents(ctx context.Context, s samples, layout prior.Layout) (pca, error) {
	c, err := s.covariance(ctx)
	if err != nil {
		return pca{}, err
	}
	n, pixels := s.Cols, layout.Pixels()
	variances := make([]float64, n)
	for i := range n {
		variances[i] = c[i*n+i]
	}
	total := floats.Sum(variances)
	switch {
	case total == 0 && slices.Max(s.norms(s.Rows)) == 0:
		return pca{}, errors.New("the samples are all the same, as float32: there is nothing to learn from them")
	case !(total > 1e-50 && total < 1e55):
		return pca{}, errors.New("the values are too large or too small for float32 arithmetic: rescale them")
	}
	// Each plane's constant gets a negative eigenvalue, and so comes last.
	for i := range layout.Planes * pixels {
		floats.AddConst(-total/float64(n), c[i*n+i/pixels*pixels:][:pixels])
	}
	values, vectors, err := linalg.Eigen(ctx, c, n)
	if err != nil {
		return pca{}, err
	}
	p := pca{axes: vectors.Slice(0, layout.Dims(), 0, n), deviations: make([]float64, layout.Dims())}
	for k := range p.deviations {
		var along float64
		for i, v := range p.axes.Row(k) {
			along += float64(v) * float64(v) * variances[i]
		}
		rounding := max(roundingLevel*math.Sqrt(float64(n))*along, 1e-13*total)
		if values[k] > rounding && p.rank == k {
			p.rank++
		}
		p.deviations[k] = math.Sqrt(max(values[k], rounding))
	}
	return p, nil
}

// A whitening is the leading principal components of samples, at unit variance.
type whitening struct {
	z                 matrix // the samples, in random order
	order             []int  // the row of x that each row of z is
	mean              []float32
	filters, features matrix // one a row: z = filters (x - mean), and x - mean ≈ featuresᵀ z
}

// whiten returns the white samples of [run.prepare].
func (r *run) whiten(x matrix, layout prior.Layout, usual int) (whitening, error) {
	_, s, p, err := r.prepare(x, layout, usual)
	if err != nil {
		return whitening{}, err
	}
	w := whitening{order: s.order, mean: s.mean, filters: linalg.RowRange(p.scaled(-1), 0, r.Dims),
		features: linalg.RowRange(p.scaled(1), 0, r.Dims)}
	w.z = s.project(w.filters)
	return w, nil
}

// prepare returns the centred samples, the view of them to learn from, which has
// gain control if that was asked for, and its principal components. It sets r.Dims, to
// usual if none were asked for, and lowers it if the samples do not vary in so many.
func (r *run) prepare(data matrix, layout prior.Layout, usual int) (x, learn samples, p pca, err error) {
	if err = r.chooseDims(data.Rows, layout, usual); err == nil {
		err = checkMemory(6*data.Cols*data.Cols+data.Rows*r.Dims, "samples, or smaller ones")
	}
	if err != nil {
		return x, learn, p, err
	}
	x = r.centre(data, layout)
	learn = x
	if r.GainControl {
		learn = x.gainControlled()
	}
	r.Progress.Count("whitening", 0, 1)
	p, err = principalComponents(r.ctx, learn, layout)
	// Pixels share one unit, but the columns of a matrix may each have their own.
	if err == nil && layout.Geometry().Side == 0 && p.deviations[r.Dims-1] < resolution*p.deviations[0] {
		p, err = gradedComponents(r.ctx, learn, layout, p)
	}
	r.Dims = max(1, min(r.Dims, p.rank))
	return x, learn, p, err
}

// scaled returns the axes, each times its deviation to the given power: -1
// gives the whitening filters, and 1 the features that undo them.
func (p pca) scaled(power float64) matrix {
	m := p.axes.Clone()
	for k, d := range p.deviations {
		kernel.Scale(m.Row(k), m.Row(k), float32(math.Pow(d, power)))
	}
	return m
}

// logDet returns the log determinant of the whitening filters.
func (p pca) logDet() (sum float64) {
	for _, d := range p.deviations {
		sum -= math.Log(d)
	}
	return sum
}
