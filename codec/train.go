package codec

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/natprior/natprior/codec/internal/learn"
	"github.com/natprior/natprior/codec/internal/lossless"
	"github.com/natprior/natprior/internal/train"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// DefaultBudget is how long training takes if neither steps nor a budget is given.
const DefaultBudget = 5 * time.Minute

// TrainOptions are the settings of Train.
type TrainOptions struct {
	// Steps is the length of the run. If it is zero, a short timing picks as many
	// as fit in Budget, or in DefaultBudget.
	Steps  int
	Budget time.Duration
	Seed   uint64
	// DCT fixes every basis to the cosines, and learns all the rest. This makes
	// the baseline that shows what a model's bases gain.
	DCT bool
	// Symmetric also learns from mirrored and turned copies of the images. It
	// suits photographs, and harms text.
	Symmetric bool
	// Varied also learns from enlarged and noisy copies, which are like a camera's own pixels, and from text and
	// graphics that it draws. It suits a model for pictures of every kind.
	Varied bool
	// Checkpoint, unless empty, is the file that the run is saved to every minute and when its context ends.
	// Resume goes on from it, and refuses one that was made with other images or settings.
	Checkpoint string
	Resume     bool
	Progress   prior.ProgressFunc
}

// trainedShape is that of every model that Train makes.
var trainedShape = learn.Shape{
	Coding2Shape: prior.Coding2Shape{Cell: 4, Summary: 16, Confidence: 150, Blocks: [2][]prior.BlockShape{{
		block(4, 16, 12, 16, 1, 32, 32), block(8, 64, 16, 38, 2, 64, 64), block(16, 96, 32, 15, 1, 64, 64),
		block(8, 64, 16, 11, 1, 48, 48), block(8, 64, 16, 3, 1, 32, 32),
	}, {
		block(4, 16, 12, 2, 1, 16, 32), block(8, 48, 16, 5, 1, 32, 48), block(8, 64, 16, 5, 1, 32, 48),
		block(8, 64, 16, 5, 1, 32, 48), block(8, 64, 16, 3, 1, 32, 32),
	}}},
	Filters: []prior.StackShape{
		{Hidden: 16, Stages: []prior.StageShape{stage(2, 2, 48, 16)}},
		{Hidden: 32, Stages: []prior.StageShape{stage(2, 2, 48, 16, 2), stage(4, 4, 48, 16, 2)}},
	},
}

func block(core, functions, arm, classes, copies, energies, hidden int) prior.BlockShape {
	return prior.BlockShape{
		Core: core, Functions: functions, Lines: 2, Arm: arm, Classes: classes, Copies: copies,
		Energies: energies, Hidden: hidden,
	}
}

func stage(x, y, luma, chroma int, dilations ...int) prior.StageShape {
	return prior.StageShape{Offset: [2]int{x, y}, Guided: true, Luma: luma, Chroma: chroma,
		Dilations: append([]int{}, dilations...)}
}

// Train learns a coding model: its classes, networks and post-filters by fitting them again and again to the choices
// of the encoder that uses them, and its networks for lossless coding. The same images, seed and steps give the same
// model on one machine, whatever the number of threads and whether or not the run was interrupted.
func Train(ctx context.Context, set *dataset.Set, opts TrainOptions) (*prior.Model, error) {
	coding, result, err := learn.Train(ctx, set, trainedShape, learn.Options{
		Options: train.Options{
			Seed: opts.Seed, Steps: opts.Steps, Budget: cmp.Or(opts.Budget, DefaultBudget), Started: time.Now(),
			Checkpoint: opts.Checkpoint, Resume: opts.Resume, Progress: opts.Progress,
		},
		DCT: opts.DCT, Symmetric: opts.Symmetric, Varied: opts.Varied,
		Levels: func(m *raster.Image) raster.Range { return levelsOf(m, true).Range },
		Planes: func(m *raster.Image) lossless.Planes {
			planes, _ := split(m, exactLattices(m)[:m.Channels])
			return planes
		},
	})
	if err != nil {
		return nil, err
	}
	settings := prior.Settings{For: "compress", Steps: result.Steps, Budget: result.Budget.Seconds(),
		Method: opts.method()}
	for _, b := range slices.Concat(coding.Blocks[:]...) {
		settings.Classes += b.Classes + b.Copies
	}
	training := prior.Training{
		Settings: settings, Seed: result.Seed, Steps: result.Steps, Objective: result.Objective,
		Images:    set.Hashes(false),
		Converged: true, Ending: "the learning rate reached zero",
	}
	return &prior.Model{Info: prior.Info{Kind: prior.KindCoding, Training: training}, Params: coding}, nil
}

func (o TrainOptions) method() string {
	method := "learned bases"
	if o.DCT {
		method = "fixed DCT"
	}
	if o.Symmetric {
		method += ", symmetric"
	}
	if o.Varied {
		method += ", varied"
	}
	return method
}
