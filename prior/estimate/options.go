package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// Defaults of [Options], for the kinds that have no others.
const (
	DefaultPatch     = 8
	DefaultSamples   = 50_000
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
	// Components is the number of [prior.Features], where the kind leaves it open. In ICA,
	// ISA and topographic ICA it is the number of leading dimensions that give the units.
	// The others, up to Dims, are learned apart as finer detail. Unless Dims is given, 72
	// lead in 8x8 colour patches, and all that fill a grid in grey ones.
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
	o.Kind = cmp.Or(o.Kind, prior.KindICA)
	k := kinds[o.Kind]
	if k == nil {
		return fmt.Errorf("unknown kind %q: choose from %s", o.Kind, list(Kinds()))
	}
	for _, s := range Settings() {
		if err := s.check(o); err != nil {
			return err
		}
	}
	if o.Resume && o.Checkpoint == "" {
		return errors.New("resuming needs a checkpoint file")
	}
	if k.check == nil {
		return nil
	}
	return k.check(o)
}

// withDefaults gives the settings that are not given their values in each of defaults.
func (o Options) withDefaults(defaults ...Options) Options {
	for _, d := range defaults {
		for _, s := range Settings() {
			if s.field(&o).IsZero() {
				s.field(&o).Set(s.field(&d))
			}
		}
	}
	return o
}

// settings returns the fields that a model records, which have the same names there.
func (o Options) settings() (recorded prior.Settings) {
	for name, field := range reflect.ValueOf(&recorded).Elem().Fields() {
		if value := reflect.ValueOf(o).FieldByName(name.Name); value.IsValid() {
			field.Set(value.Convert(name.Type))
		}
	}
	return recorded
}
