package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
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

// Defaults of [Options].
const (
	DefaultPatch     = 8
	DefaultSamples   = 50_000 // twice as many for a mixture
	DefaultSubspace  = 4
	DefaultClasses   = 16
	DefaultSteps     = 1000
	DefaultTolerance = 1e-5
)

// maxValue bounds the numbers that can be computed with.
const maxValue = 1e30

// Options are the settings of [Train] and [Fit]. The zero value learns ICA of
// 8x8 patches.
type Options struct {
	// Kind is any kind but those for one job. The default is ICA.
	Kind prior.Kind
	// Patch is the side of the patches, and Samples their number. Fit uses
	// neither, except that Patch is the side of a random field's filters.
	Patch, Samples int
	// Grey learns from luminance, in Train, as video and stereo always do.
	Grey bool
	// KeepMean leaves each patch its mean, in Train.
	KeepMean bool
	// Dims is the number of principal components to learn from. Zero means all,
	// or, for the kinds that give [prior.Features], their usual number.
	Dims int
	// GainControl learns from samples that are divided by their contrast.
	GainControl bool
	// Method and Nonlinearity apply to ICA, also of complex cells.
	Method       Method
	Nonlinearity Nonlinearity
	// Subspace is the number of components in each subspace of ISA.
	Subspace int
	// Radius is the reach of a neighbourhood in topographic ICA. The default is
	// 1, or 2 from 144 components on.
	Radius int
	// Classes is the number of classes in a mixture.
	Classes int
	// Components is the number of [prior.Features], where the kind leaves it open.
	Components int
	// Pools is the number of units in the second of two layers.
	Pools int
	// Bands is the number of frequency bands of complex cells, 1 or 3.
	Bands int
	// Penalty weighs the sum of the responses' magnitudes against half the squared
	// error, in an overcomplete basis and in NMF.
	Penalty float64
	// Sparseness and BasisSparseness, between 0 and 1, fix Hoyer's sparseness of
	// each unit's responses and of each feature in NMF.
	Sparseness, BasisSparseness float64
	// Frames is the length of a block of video, and Lag the number of frames from
	// one that is used to the next.
	Frames, Lag int
	// Unfiltered leaves out the temporal whitening of video. Shuffled, as a
	// control, puts frames together that have nothing to do with each other.
	Unfiltered, Shuffled bool
	// Quadratic and Sparse choose among the forms of slow feature analysis.
	Quadratic, Sparse bool
	// Density is the family fitted to a linear model's responses. By default
	// each group gets the likelier of generalized Gaussian and power law.
	Density prior.Family
	// An optimizer has converged when its objective, per component, falls by
	// less than Tolerance a step. It gives up after Steps steps.
	Tolerance float64
	Steps     int
	Seed      uint64

	// Noise, if not nil, measures the noise in each luma/chroma plane of an
	// image, or returns nil. Train then corrects the densities of a noisy set.
	Noise func(*raster.Image) []prior.Spectrum
	// Progress, if not nil, is called after each file and each step.
	Progress prior.ProgressFunc
	// Checkpoint, if not empty, is the file in which the run's state is saved
	// every minute and when the context ends. Resume starts from that state,
	// which must come from the same samples and options.
	Checkpoint string
	Resume     bool
}

// Check reports whether the options make sense, whatever the data.
func (o Options) Check() error {
	kind := cmp.Or(o.Kind, prior.KindICA)
	err := cmp.Or(
		oneOf("kind", kind, learnedKinds()...),
		o.checkTaken(kind),
		oneOf("method", o.Method, LBFGS, FastICA, Deflation, Likelihood),
		oneOf("nonlinearity", o.Nonlinearity, LogCosh, Gauss, Skew, RobustSkew, Kurtosis),
		oneOf("density", o.Density, prior.Gaussian, prior.Laplace, prior.Logistic, prior.GeneralizedGaussian,
			prior.PowerLaw, prior.Student))
	if err != nil {
		return err
	}
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{min(o.Samples, o.Dims, o.Subspace, o.Radius, o.Classes, o.Steps, o.Components, o.Pools, o.Frames, o.Lag) < 0,
			"counts cannot be negative"},
		{max(o.Components, o.Pools) > prior.MaxUnits,
			fmt.Sprint("there can be at most ", prior.MaxUnits, " components or pools")},
		{o.Bands != 0 && o.Bands != 1 && o.Bands != 3, "the number of bands must be 1 or 3"},
		{!(o.Penalty >= 0 && o.Penalty < maxValue), "the penalty must be a finite number, zero or more"},
		{!(min(o.Sparseness, o.BasisSparseness) >= 0 && max(o.Sparseness, o.BasisSparseness) < 1),
			"a sparseness must be from 0 to below 1"},
		{!(o.Tolerance >= 0 && o.Tolerance < 1), "the tolerance must be between 0 and 1"},
		{o.Patch != 0 && prior.Layout{Patch: o.Patch, Planes: 1}.Check() != nil, "the patch size must be from 2 to 64"},
		{o.Radius > prior.MaxRadius, fmt.Sprint("the radius can be at most ", prior.MaxRadius)},
		{o.Classes > prior.MaxClasses, fmt.Sprint("the number of classes can be at most ", prior.MaxClasses)},
		{o.Method == Likelihood && cmp.Or(o.Nonlinearity, LogCosh) != LogCosh,
			"maximum likelihood takes no nonlinearity but logcosh"},
		{kind == prior.KindMixture && o.Density != "", "a mixture takes no density: its classes are Student densities"},
		{kind == prior.KindDCT && (o.Dims != 0 || o.GainControl),
			"the DCT is fixed: it takes neither dimension reduction nor gain control"},
		{o.Density == prior.Logistic && (kind == prior.KindSpherical || kind == prior.KindISA && o.Subspace != 1),
			"the logistic density is for single components, not for subspaces"},
		{o.Resume && o.Checkpoint == "", "resuming needs a checkpoint file"},
	} {
		if rule.broken {
			return errors.New(rule.text)
		}
	}
	return nil
}

func oneOf[T ~string](name string, value T, allowed ...T) error {
	if value != "" && !slices.Contains(allowed, value) {
		return fmt.Errorf("unknown %s %q: choose from %v", name, value, allowed)
	}
	return nil
}

// withDefaults fills in what does not depend on the data.
func (o Options) withDefaults() Options {
	o.Kind = cmp.Or(o.Kind, prior.KindICA)
	o.Patch = cmp.Or(o.Patch, learners[o.Kind].patch, DefaultPatch)
	o.Samples = cmp.Or(o.Samples, learners[o.Kind].samples)
	switch o.Kind {
	case prior.KindICA:
		o.Method, o.Nonlinearity = cmp.Or(o.Method, LBFGS), cmp.Or(o.Nonlinearity, LogCosh)
	case prior.KindISA:
		o.Subspace = cmp.Or(o.Subspace, DefaultSubspace)
	case prior.KindPCA:
		o.Density = cmp.Or(o.Density, prior.Gaussian)
	case prior.KindMixture:
		o.Samples = cmp.Or(o.Samples, 2*DefaultSamples)
	}
	o.Samples, o.Steps = cmp.Or(o.Samples, DefaultSamples), cmp.Or(o.Steps, DefaultSteps)
	o.Tolerance = cmp.Or(o.Tolerance, DefaultTolerance)
	return o
}

func (o Options) settings() prior.Settings {
	return prior.Settings{
		Samples: o.Samples, Dims: o.Dims, Method: string(o.Method), Nonlinearity: string(o.Nonlinearity),
		Density: o.Density, Subspace: o.Subspace, Radius: o.Radius, Classes: o.Classes,
		GainControl: o.GainControl, Tolerance: o.Tolerance, Steps: o.Steps,
		Components: o.Components, Pools: o.Pools, Bands: o.Bands, Penalty: o.Penalty, Sparseness: o.Sparseness,
		BasisSparseness: o.BasisSparseness, Frames: o.Frames, Lag: o.Lag, Quadratic: o.Quadratic, Sparse: o.Sparse,
		Unfiltered: o.Unfiltered, Shuffled: o.Shuffled,
	}
}
