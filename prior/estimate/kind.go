package estimate

import (
	"maps"
	"slices"

	"github.com/natprior/natprior/prior"
)

// A kind is all that is known of one way to learn a model. Each stands in its own
// file, which registers it.
type kind struct {
	// learn fills in the run's settings that were left open. It does not change x.
	learn func(r *run, x matrix, layout prior.Layout) (prior.Params, error)
	// takes lists its settings besides those of all kinds.
	takes []*Setting
	// defaults has the values that its settings take when they are not given.
	defaults Options
	// check, unless nil, reports settings that do not go together.
	check func(Options) error

	// A kind with a likelihood is scored on held-out images, and allows for their noise.
	// The others learn from luminance.
	likelihood bool
	// input says what it can learn from.
	input input
	// crop, unless nil, gives the side of the patches that Train draws, from that
	// of the model.
	crop func(patch int) int
	// largeBlocks says that it is fast enough for the large blocks of video, and allDims
	// that it keeps all dimensions of blocks and stereo patches.
	largeBlocks, allDims bool
	// descends says that it ends in [run.adam], which keeps the checkpoint.
	descends bool

	// unmix, unless nil, turns white samples z into components. It returns the filters.
	unmix func(r *run, z matrix) (matrix, error)
	// detail has the Kind and settings for the dimensions beyond Components, where they
	// differ from its own.
	detail Options
	// pooling, unless nil, groups n components.
	pooling func(r *run, n int) pooling
}

type input int

const (
	anySamples   input = iota // patches, stereo patches, blocks of video and plain samples
	singleImages              // and samples in their layout
	sequences                 // frames in order of time
)

var kinds = map[prior.Kind]*kind{}

func register(name prior.Kind, k kind) { kinds[name] = &k }

// Kinds returns the kinds that this package learns, in alphabetical order.
func Kinds() []prior.Kind { return slices.Sorted(maps.Keys(kinds)) }

// Temporal reports whether the kind learns from change over time.
func (o Options) Temporal() bool { return kinds[o.Kind] != nil && kinds[o.Kind].input == sequences }
