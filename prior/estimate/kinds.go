package estimate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natprior/natprior/prior"
)

// A learner is a kind that gives [prior.Features].
type learner struct {
	patch, samples int  // the defaults of Train, unless zero
	grey           bool // it learns from luminance alone
	temporal       bool // it learns from video
	// crop, unless nil, gives the side of the patches that Train draws, from that
	// of the model.
	crop func(patch int) int
	// learn fills in the run's settings that were left open. It does not change x.
	learn func(r *run, x matrix, layout prior.Layout) (*prior.Features, error)
}

// learners is filled by init, because learning looks kinds up in it.
var learners = map[prior.Kind]learner{}

func init() {
	learners[prior.KindComplex] = learner{patch: 24, grey: true, learn: (*run).complex}
	for _, family := range []map[prior.Kind]learner{generativeLearners(), energyLearners(), temporalLearners()} {
		maps.Copy(learners, family)
	}
}

// normalized are the kinds that have a likelihood.
var normalized = []prior.Kind{prior.KindICA, prior.KindISA, prior.KindTICA, prior.KindPCA,
	prior.KindMixture, prior.KindDCT, prior.KindSpherical}

// learnedKinds returns the kinds that Train and Fit learn.
func learnedKinds() []prior.Kind {
	return slices.Concat(normalized, slices.Sorted(maps.Keys(learners)))
}

// Temporal reports whether the kind learns from change over time.
func (o Options) Temporal() bool { return learners[o.Kind].temporal }

// checkTaken reports a setting that means nothing to the kind.
func (o Options) checkTaken(kind prior.Kind) error {
	for _, setting := range []struct {
		set         bool
		name, kinds string
	}{
		{o.Method != "" || o.Nonlinearity != "", "a method or a nonlinearity", "ica complex"},
		{o.Subspace != 0, "a subspace size", "isa"},
		{o.Radius != 0, "a radius", "tica bubbles"},
		{o.Classes != 0, "a number of classes", "mixture"},
		{o.Density != "", "a density", "ica isa tica pca mixture dct spherical"},
		{o.GainControl, "gain control", "ica isa tica pca mixture dct spherical energy twolayer"},
		{o.KeepMean, "patches with their means", "ica isa tica pca mixture spherical overcomplete energy twolayer nmf"},
		{o.Components != 0, "a number of components", "overcomplete energy twolayer mrf nmf sfa"},
		{o.Pools != 0, "a number of pools", "twolayer"},
		{o.Bands != 0, "a number of bands", "complex"},
		{o.Penalty != 0, "a penalty", "overcomplete nmf"},
		{o.Sparseness != 0 || o.BasisSparseness != 0, "a sparseness", "nmf"},
		{o.Unfiltered || o.Shuffled, "unfiltered or shuffled frames", "coherence autoregressive bubbles sfa"},
		{o.Quadratic || o.Sparse, "a quadratic or a sparse form", "sfa"},
	} {
		switch kinds := strings.Fields(setting.kinds); {
		case !setting.set || slices.Contains(kinds, string(kind)):
		case len(kinds) == 1:
			return fmt.Errorf("only the kind %s takes %s", kinds[0], setting.name)
		default:
			return fmt.Errorf("only the kinds %s take %s", strings.Join(kinds, ", "), setting.name)
		}
	}
	return nil
}
