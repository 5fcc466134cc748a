package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// DefaultSubspaceDims is the default of [SubspaceSizeOptions.Dims].
const DefaultSubspaceDims = 128

// A Normalization says which norm a sample is divided by.
type Normalization string

// The normalizations.
const (
	PixelNorm Normalization = "pixels" // that of the sample, as in gain control
	WhiteNorm Normalization = "white"  // that of its whitened principal components
	NoNorm    Normalization = "none"
)

// SubspaceSizeOptions are the settings of [MeasureSubspaceSize].
type SubspaceSizeOptions struct {
	// Dims is the number of principal components. The default is 128, or as many as
	// the samples vary in. A size that does not divide it leaves a smaller last subspace.
	Dims int
	// Sizes are those to try. The default is each power of two below Dims, and Dims.
	Sizes []int
	// Normalization is by default [PixelNorm] for pictures, and [NoNorm] for other samples.
	Normalization Normalization
	Seed          uint64
	// Progress, if not nil, is called after each step of learning.
	Progress prior.ProgressFunc
}

// A SizeScore is the likelihood of held-out samples under subspaces of one size.
type SizeScore struct {
	Size int `json:"size"`
	// Bits is the mean log-likelihood for each dimension, less that of a Gaussian.
	Bits float64 `json:"bits"`
	// Error is the standard error of its difference from that of the best size.
	Error float64 `json:"error"`
	// Exponent is the median α of the subspaces' densities exp(-(|s|/b)^α).
	Exponent  float64 `json:"exponent"`
	Converged bool    `json:"converged"`
}

// SubspaceSize is the result of [MeasureSubspaceSize].
type SubspaceSize struct {
	Dims          int           `json:"dims"`
	HeldOut       int           `json:"held_out"`
	Normalization Normalization `json:"normalization"`
	BestSize      int           `json:"best_size"`
	Sizes         []SizeScore   `json:"sizes"`
}

// MeasureSubspaceSize learns independent subspaces of each size from the even rows
// of x, and scores them on the odd rows.
func MeasureSubspaceSize(
	ctx context.Context, x prior.Matrix, layout prior.Layout, opts SubspaceSizeOptions,
) (*SubspaceSize, error) {
	s := &SubspaceSize{Normalization: cmp.Or(opts.Normalization, PixelNorm)}
	if opts.Normalization == "" && layout.Geometry().Side == 0 {
		s.Normalization = NoNorm
	}
	switch {
	case !slices.Contains([]Normalization{PixelNorm, WhiteNorm, NoNorm}, s.Normalization):
		return nil, fmt.Errorf("unknown normalization %q: choose from pixels, white and none", s.Normalization)
	case x.Cols != layout.Inputs():
		return nil, fmt.Errorf("rows of %d values are not %v", x.Cols, layout)
	case opts.Dims < 0 || opts.Dims > layout.Dims():
		return nil, fmt.Errorf("%v have from 1 to %d dimensions: ask for a number within that", layout, layout.Dims())
	case x.Rows < 2*max(leastResponses, x.Cols+1):
		return nil, fmt.Errorf("%d samples are too few to learn from half of them: give more data or samples, "+
			"or a smaller patch", x.Rows)
	}
	z, err := s.whiten(ctx, x, layout, opts.Dims)
	if err != nil {
		return nil, err
	}
	sizes := slices.Compact(slices.Sorted(slices.Values(opts.Sizes)))
	for size := 1; len(opts.Sizes) == 0 && size < 2*s.Dims; size *= 2 {
		sizes = append(sizes, min(size, s.Dims))
	}
	if sizes[0] < 1 || slices.Max(sizes) > s.Dims {
		return nil, fmt.Errorf("the sizes must be from 1 to the %d dimensions: change one or the other", s.Dims)
	}
	gains := make([][]float64, len(sizes))
	for k, size := range sizes {
		m, err := estimate.Fit(ctx, linalg.EverySecondRow(z, 0), prior.Layout{Columns: z.Cols},
			opts.learning(size, s.Dims))
		if err != nil {
			return nil, err
		}
		score := SizeScore{Size: size, Converged: m.Training.Converged}
		gains[k], score.Exponent = heldOutGains(m.Params.(*prior.Linear).Responses(z), size)
		score.Bits = stat.Mean(gains[k], nil)
		s.Sizes = append(s.Sizes, score)
	}
	best := floats.MaxIdx(valuesOf(s.Sizes, func(s SizeScore) float64 { return s.Bits }))
	s.BestSize, s.HeldOut = sizes[best], len(gains[best])
	for k := range s.Sizes {
		s.Sizes[k].Error = stat.StdErr(stat.StdDev(floats.SubTo(make([]float64, s.HeldOut), gains[k], gains[best]),
			nil), float64(s.HeldOut))
	}
	return s, nil
}

func (o SubspaceSizeOptions) learning(size, dims int) estimate.Options {
	learn := estimate.Options{Kind: prior.KindISA, Subspace: size, Density: prior.Gaussian, Seed: o.Seed}
	if size == dims {
		learn.Kind, learn.Subspace = prior.KindPCA, 0 // no rotation changes a single subspace
	}
	if o.Progress != nil {
		learn.Progress = func(p prior.Progress) {
			p.Stage = fmt.Sprintf("size %d: %s", size, p.Stage)
			o.Progress(p)
		}
	}
	return learn
}

// whiten returns the normalized samples in the principal components of the even rows,
// and sets s.Dims.
func (s *SubspaceSize) whiten(
	ctx context.Context, x prior.Matrix, layout prior.Layout, dims int,
) (prior.Matrix, error) {
	if s.Normalization == PixelNorm {
		x = estimate.ControlGain(x, layout)
	}
	pca, err := principalModel(ctx, linalg.EverySecondRow(x, 0), cmp.Or(dims, min(DefaultSubspaceDims, layout.Dims())))
	if err != nil {
		return x, err
	}
	s.Dims = pca.Components
	z, err := (&prior.Model{Params: pca}).Responses(x)
	if s.Normalization == WhiteNorm {
		z = estimate.ControlGain(z, prior.Layout{Columns: z.Cols})
	}
	return z, err
}

// heldOutGains fits a density to each subspace of the even rows of white responses.
// For each odd row it returns the log-likelihood less that under a Gaussian, in bits
// for each dimension. It also returns the median exponent.
func heldOutGains(s prior.Matrix, size int) (gains []float64, exponent float64) {
	densities := make([]normDensity, (s.Cols+size-1)/size)
	subspace := func(k, odd int) prior.Matrix {
		return linalg.EverySecondRow(s, odd).Slice(0, s.Rows/2, k*size, min(s.Cols, (k+1)*size))
	}
	parallel.For(len(densities), func(_, k int) { densities[k] = fitNorms(subspace(k, 0)) })
	gains = make([]float64, s.Rows/2)
	parallel.For(len(gains), func(_, t int) {
		nats := (kernel.SumOfSquares(linalg.EverySecondRow(s, 1).Row(t)) + float64(s.Cols)*math.Log(2*math.Pi)) / 2
		for k, d := range densities {
			nats += d.log(logNorm(subspace(k, 1).Row(t)))
		}
		gains[t] = nats / math.Ln2 / float64(s.Cols)
	})
	return gains, medianOf(densities, func(d normDensity) float64 { return d.exponent })
}

// Facts implements [Result].
func (s *SubspaceSize) Facts() []Fact {
	var f facts
	f.add("held out", "%d samples in %d dimensions; normalization %s", s.HeldOut, s.Dims, s.Normalization)
	for _, score := range s.Sizes {
		f.add(fmt.Sprint("size ", score.Size), "%.4f ± %.4f bits/dimension above a Gaussian; exponent %.2g%s",
			score.Bits, score.Error, score.Exponent, map[bool]string{false: "; not converged"}[score.Converged])
	}
	f.add("best size", "%d", s.BestSize)
	return f
}

// Pictures returns the likelihood against the size.
func (s *SubspaceSize) Pictures() []Picture {
	return plotPictures("subspace-size", 1, figure.Plot{XLabel: "subspace size",
		YLabel: "log-likelihood above a Gaussian, bits / dimension", LogX: true,
		Series: []figure.Series{{Style: figure.Marked,
			X: valuesOf(s.Sizes, func(s SizeScore) float64 {
				return float64(s.Size)
			}), Y: valuesOf(s.Sizes, func(s SizeScore) float64 { return s.Bits })}}})
}
