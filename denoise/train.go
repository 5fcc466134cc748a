package denoise

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/natprior/natprior/internal/shrinkage"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/prior/dataset"
)

// TrainOptions are the settings of Train. The zero value adapts the built-in
// default stack for DefaultBudget.
type TrainOptions struct {
	// Size is "default" or "best": the built-in stack to start from, or to take
	// the shape of, and to compare the result with.
	Size string
	// From, if not nil, is the stack to start from.
	From *prior.Model
	// Scratch starts from a windowed DCT, with nothing learned.
	Scratch bool
	// Steps is the length of the run. If it is zero, a short timing picks as
	// many as fit in Budget.
	Steps  int
	Budget time.Duration
	Seed   uint64
	// Checkpoint and Resume are as in [estimate.Options].
	Checkpoint string
	Resume     bool
	Progress   prior.ProgressFunc
}

// DefaultBudget is the training time that applies when none is given.
const DefaultBudget = 5 * time.Minute

const (
	// Learning rates: from scratch, adapting, and adapting to noisy targets.
	scratchRate, adaptRate, noisyRate = 4e-3, 3e-3, 1.5e-3
	// A set is noisy if half of it has more grain than noisyGrain, in 1/255 of
	// its range. Its images then serve as clean targets only under added noise
	// that is drowning times stronger than their own.
	noisyGrain, drowning = 1.3, 6
	// A budget buys at most a step for so many pixels of a noisy set, about 250
	// passes over it. After many more, a stack begins to learn that very noise.
	noisyPixelsPerStep = 256
)

// Train learns a shrinkage stack from a set of images. It measures their noise
// first. Clean images get random noise added; a noisy set is learned from
// without clean targets, for noise like its own. If the set has held-out
// images, the model's record compares it with the built-in stack on them.
func Train(ctx context.Context, set *dataset.Set, opts TrainOptions) (*prior.Model, error) {
	started := time.Now()
	opts.Size = cmp.Or(opts.Size, "default")
	shape, ok := shapes[opts.Size]
	if !ok {
		return nil, fmt.Errorf("the size of a stack is default or best, not %q", opts.Size)
	}
	if opts.Steps < 0 || opts.Budget < 0 {
		return nil, errors.New("steps and budget cannot be negative")
	}
	baseline, err := builtin.Load(opts.Size)
	if err != nil {
		return nil, err
	}
	stack, from, rate, err := startingStack(shape, baseline, opts)
	if err != nil {
		return nil, err
	}
	learn, heldOut, err := fillPools(ctx, set, opts.Progress)
	if err != nil {
		return nil, err
	}
	noisy := grainAt(learn, 0.5) > noisyGrain
	maxSteps := 0
	if noisy {
		rate, maxSteps = min(rate, noisyRate), 500+learn.Area()/noisyPixelsPerStep
		if err := cmp.Or(unclip(ctx, learn, baseline), unclip(ctx, heldOut, baseline)); err != nil {
			return nil, err
		}
	}
	budget := cmp.Or(opts.Budget, DefaultBudget)
	record, err := shrinkage.Train(ctx, stack, func() shrinkage.Draw { return newDraw(learn, noisy) }, shrinkage.TrainOptions{
		Seed: opts.Seed, Steps: opts.Steps, MaxSteps: maxSteps, Budget: max(budget-time.Since(started), budget/2), Rate: rate,
		Checkpoint: opts.Checkpoint, Resume: opts.Resume, Progress: opts.Progress,
		Inputs: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, set.Hashes(false), set.Grey))),
	})
	if err != nil {
		return nil, err
	}
	record.Settings.For, record.Settings.From, record.Settings.Size = "denoise", from, opts.Size
	if opts.Steps == 0 {
		record.Settings.Budget = budget.Seconds()
	}
	record.Images, record.Noise, record.NoiseCorrected = set.Hashes(false), grainAt(learn, 0.5)/255, noisy
	model := &prior.Model{Info: prior.Info{Kind: prior.KindStack, Training: record}, Params: stack}
	if len(heldOut.Pieces) == 0 {
		return model, nil
	}
	judge, unit := judge, "dB"
	if noisy {
		judge, unit = judgeNoisy, "dB, estimated"
	}
	psnr, err := judge(ctx, heldOut, [2]*prior.Model{model, baseline})
	if err != nil {
		return nil, err
	}
	model.Training.HeldOut = &prior.HeldOut{Score: psnr[0], Baseline: psnr[1], Unit: unit, Images: len(set.Hashes(true))}
	return model, nil
}

// startingStack returns the stack to train, its origin in a word, and the
// learning rate that suits it.
func startingStack(shape prior.StackShape, baseline *prior.Model, opts TrainOptions) (stack *prior.Stack, from string, rate float64, err error) {
	switch {
	case opts.Scratch:
		if stack, err = prior.NewStack(shape); err == nil {
			shrinkage.Start(stack, opts.Seed)
		}
		return stack, "scratch", scratchRate, err
	case opts.From == nil:
		return baseline.Params.(*prior.Stack).Clone(), "built-in", adaptRate, nil
	}
	stack, ok := opts.From.Params.(*prior.Stack)
	if !ok {
		return nil, "", 0, fmt.Errorf("training for denoising starts from a stack, not from a %s model", opts.From.Kind)
	}
	return stack.Clone(), "model", adaptRate, nil
}

// newDraw returns a source of pairs for one worker.
func newDraw(p *pool, noisy bool) shrinkage.Draw {
	var e example
	return func(rng *rand.Rand) *shrinkage.Pair {
		piece := p.Pick(rng)
		switch least := drowning * piece.Whole.noise.Sigma() / piece.Whole.span; {
		case !noisy || least < faintestNoise:
			e.draw(piece.Image, piece.Whole.span, 0, rng)
		case least < strongestNoise && rng.IntN(2) == 0:
			e.draw(piece.Image, piece.Whole.span, least, rng)
		default:
			e.drawNoisy(piece, rng)
		}
		return &e.Pair
	}
}
