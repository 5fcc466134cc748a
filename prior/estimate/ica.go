package estimate

import (
	"cmp"
	"errors"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

// A Method is a way to estimate ICA.
type Method string

// The methods.
const (
	LBFGS      Method = "lbfgs"     // preconditioned L-BFGS on the rotation group
	FastICA    Method = "fastica"   // the fixed-point iteration, on all components at once
	Deflation  Method = "deflation" // the fixed-point iteration, on one component after another
	Likelihood Method = "ml"        // maximum likelihood with logistic densities, or infomax; not held to orthogonality
)

// A Nonlinearity is the contrast function G whose mean ICA takes to an extremum.
type Nonlinearity string

// The nonlinearities.
const (
	LogCosh    Nonlinearity = "logcosh"     // log cosh y
	Gauss      Nonlinearity = "gauss"       // -exp(-y²/2)
	Skew       Nonlinearity = "skew"        // y³/3
	RobustSkew Nonlinearity = "robust-skew" // the integral of exp(-y²/2)
	Kurtosis   Nonlinearity = "kurtosis"    // y⁴/4
)

var icaSettings = []*Setting{
	{Name: "method", Usage: "`METHOD` lbfgs, fastica, deflation, or ml (infomax)", Default: "lbfgs",
		choices: texts(LBFGS, FastICA, Deflation, Likelihood)},
	{Name: "nonlinearity", Usage: "contrast `G` logcosh, gauss, skew, robust-skew or kurtosis",
		Default: "logcosh, or by kind", choices: texts(LogCosh, Gauss, Skew, RobustSkew, Kurtosis)},
}

func init() {
	register(prior.KindICA, linearKind(kind{
		takes: icaSettings, defaults: Options{Method: LBFGS, Nonlinearity: LogCosh}, check: checkICA,
		largeBlocks: true,
		unmix:       func(r *run, z matrix) (matrix, error) { return r.ica(z, hotAnnealing) },
	}))
}

func checkICA(o Options) error {
	if o.Method == Likelihood && cmp.Or(o.Nonlinearity, LogCosh) != LogCosh {
		return errors.New("maximum likelihood takes no nonlinearity but logcosh")
	}
	return nil
}

var contrasts = map[Nonlinearity]contrast{
	LogCosh: kernel.LogCosh, Gauss: kernel.Bell, RobustSkew: kernel.Ramp,
	Skew: func(score, slope, y []float32) float32 {
		kernel.Product(score, y, y)
		kernel.Scale(slope, y, 2)
		return kernel.Dot(score, y) / 3
	},
	Kurtosis: func(score, slope, y []float32) float32 {
		kernel.Product(slope, y, y)
		kernel.Product(score, slope, y)
		kernel.Scale(slope, slope, 3)
		return kernel.Dot(score, y) / 4
	},
}

// logistic is 2 log cosh y, the negative log of a logistic density but for a constant.
func logistic(score, slope, y []float32) float32 {
	sum := kernel.LogCosh(score, slope, y)
	kernel.Scale(score, score, 2)
	kernel.Scale(slope, slope, 2)
	return 2 * sum
}

// ica returns the filters that make white samples z as independent as they can be.
func (r *run) ica(z matrix, a annealing) (matrix, error) {
	o, start := newObjective(z, contrasts[cmp.Or(r.Nonlinearity, LogCosh)], nil), r.randomStart(z.Cols)
	switch r.Method {
	case FastICA:
		return r.symmetricFastICA(o, start)
	case Deflation:
		return r.deflationFastICA(o, start)
	case Likelihood:
		o.contrast, o.free = logistic, true
	}
	return r.minimize(string(r.Kind), a, o, r.Tolerance, start)
}

func (r *run) randomStart(n int) func() matrix {
	return func() matrix { return linalg.RandomRotation(n, r.random("rotation")) }
}
