package denoise

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/natprior/natprior/denoise/internal/simulate"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/train"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// TrainOptions are the settings of Train. The zero value adapts the built-in
// default stack for DefaultBudget.
type TrainOptions struct {
	// Size is "default" or "best": the built-in stack to start from, or to take the shape of, and
	// to compare the result with. A smaller stack that training starts from is grown to "best".
	Size string
	// From, if not nil, is the blind stack to start from.
	From *prior.Model
	// Scratch starts from a windowed DCT, with nothing learned.
	Scratch bool
	// Steps is the length of the run. If it is zero, a short timing picks as
	// many as fit in Budget.
	Steps  int
	Budget time.Duration
	Seed   uint64
	// Checkpoint, unless empty, is the file that the run is saved to every minute and when its
	// context ends. Resume goes on from it, given the same images and settings.
	Checkpoint string
	Resume     bool
	Progress   prior.ProgressFunc
}

// DefaultBudget is the training time that applies when none is given.
const DefaultBudget = 5 * time.Minute

const (
	// batch examples make a step.
	batch = 16
	// Learning rates: from scratch, adapting, and adapting to noisy targets.
	scratchRate, adaptRate, noisyRate = 3e-3, 1.5e-3, 1e-3
	// decay is that of train.Problem.
	decay = 7
	// A set is noisy if denoising changes half of its first surveyedPieces by more than noisyChange
	// of their standard range, as a root mean square.
	surveyedPieces, noisyChange = 32, 2. / 255
	// A budget buys at most a step for so many pixels of noisy targets, about 250 passes over them.
	// After many more, a stack begins to learn that very noise.
	noisyPixelsPerStep = 800
	// At most heldOutBytes of pieces are kept to judge by.
	heldOutBytes = 20 << 20
)

// A piece is part of an image of the set, with the whole image's standard range.
type (
	piece = dataset.Piece[raster.Range]
	pool  = dataset.Pool[raster.Range]
)

// A lesson is a way to learn from a set.
type lesson struct {
	// method names it in the model's record.
	method    string
	newDrawer func() drawer
	// noisyTargets says that the examples' targets have noise of their own.
	noisyTargets bool
	// judge compares a model with a baseline on held-out pieces.
	judge func(ctx context.Context, heldOut *pool, models [2]*prior.Model) (*prior.HeldOut, error)
}

// Train learns a blind stack from a set of images. Clean images become scenes for simulated
// cameras, film, photon counters and JPEG encoders. A [dataset.PairedSet] is learned from as it is,
// whether the partners are clean or second shots. Noisy images alone are learned from without
// targets, for noise like their own. If the set has held-out images, the model's record compares
// it with the built-in stack on them.
func Train(ctx context.Context, set *dataset.Set, opts TrainOptions) (*prior.Model, error) {
	started := time.Now()
	opts.Size = cmp.Or(opts.Size, "default")
	if _, ok := shapes[opts.Size]; !ok {
		return nil, fmt.Errorf("the size of a stack is default or best, not %q", opts.Size)
	}
	baseline, err := builtin.Load(opts.Size)
	if err != nil {
		return nil, err
	}
	start, from, rate, err := startingStack(baseline, opts)
	if err != nil {
		return nil, err
	}
	learn, heldOut, err := dataset.FillPools(ctx, set, dataset.PoolOptions[raster.Range]{
		HeldOutBytes: heldOutBytes, Progress: opts.Progress, Measure: fillMissing,
	})
	if err != nil {
		return nil, err
	}
	noise, err := surveyNoise(ctx, learn)
	if err != nil {
		return nil, err
	}
	lesson, err := lessonFor(ctx, learn, noise, toldShares[opts.Size])
	if err != nil {
		return nil, err
	}

	inputs := sha256.New()
	fmt.Fprint(inputs, set.Hashes(false), set.Grey, start.Shape(), start.Arrays())
	run := train.Options{
		Seed: opts.Seed, Steps: opts.Steps, Budget: cmp.Or(opts.Budget, DefaultBudget), Started: started,
		Settings:   fmt.Sprintf("%s, %s size, from %s, %x", lesson.method, opts.Size, from, inputs.Sum(nil)),
		Checkpoint: opts.Checkpoint, Resume: opts.Resume, Progress: opts.Progress,
	}
	if lesson.noisyTargets {
		rate = min(rate, noisyRate)
	}
	if lesson.method != simulated {
		run.MaxSteps = 300 + learn.Area()/noisyPixelsPerStep
	}
	var trained *prior.BlindStack
	descent, result, err := train.Run(ctx, func() *train.Descent[example] {
		trained = start.Clone()
		return newDescent(trained.Weights(), rate, lesson.newDrawer)
	}, run)
	if err != nil {
		return nil, err
	}
	if err := descent.Err(); err != nil {
		return nil, err
	}

	// Half precision halves the file, and is finer than the bfloat16 that inference may round to.
	for _, a := range trained.Arrays() {
		for i, v := range a.Data {
			a.Data[i] = kernel.FromHalf(kernel.ToHalf(v))
		}
	}
	model := &prior.Model{Params: trained, Info: prior.Info{Kind: prior.KindStack, Training: prior.Training{
		Settings: prior.Settings{
			Steps: result.Steps, For: "denoise", From: from, Size: opts.Size, Method: lesson.method,
			Budget: result.Budget.Seconds(),
		},
		Seed: opts.Seed, Steps: result.Steps, Converged: true, Ending: "the learning rate reached zero",
		Objective: result.Objective, Images: set.Hashes(false), Noise: noise.deviation,
		NoiseCorrected: lesson.method != simulated,
	}}}
	if len(heldOut.Pieces) == 0 {
		return model, nil
	}
	held, err := lesson.judge(ctx, heldOut, [2]*prior.Model{model, baseline})
	if held != nil {
		held.Images, model.Training.HeldOut = len(set.Hashes(true)), held
	}
	return model, err
}

// startingStack returns the stack to start from, its origin in a word, and the
// learning rate that suits it.
func startingStack(baseline *prior.Model, opts TrainOptions) (_ *prior.BlindStack, from string, rate float64, _ error) {
	fresh, err := prior.NewBlindStack(shapes[opts.Size])
	if err != nil {
		return nil, "", 0, err
	}
	if opts.Scratch {
		fresh.Weights().Start(opts.Seed)
		return fresh, "scratch", scratchRate, nil
	}
	model, from := opts.From, "model"
	if model == nil {
		model, from = baseline, "built-in"
	} else if !isBlind(model) {
		return nil, "", 0, fmt.Errorf("%w: training for denoising starts from a stack that has its own estimator of "+
			"the noise, which this %s model lacks", prior.ErrKind, model.Kind)
	}
	start, err := estimatorOf(model)
	if err != nil {
		return nil, "", 0, err
	}
	if opts.Size == "default" || isLarge(start) {
		return start, from, adaptRate, nil
	}
	fresh.Weights().GrowFrom(start.Weights(), opts.Seed)
	return fresh, from, adaptRate, nil
}

// fillMissing readies an image for training, and returns its standard range.
func fillMissing(m *dataset.Image) (raster.Range, error) {
	s := newSource(m.Image)
	m.Image = s.Image
	if m.Partner != nil {
		m.Partner = m.Partner.Filled(m.Partner.Missing())
	}
	return s.span, nil
}

// A noiseSurvey sums up the noise in some pieces.
type noiseSurvey struct {
	// These are medians: the noise's deviation, with full scale 1, and that of what denoising takes
	// out of a piece's middle, in its standard range.
	deviation, change float64
	// Most of the pieces have such noise.
	white, clipped bool
}

func surveyNoise(ctx context.Context, learn *pool) (_ noiseSurvey, err error) {
	var deviations, changes []float64
	var white, clipped int
	for _, p := range learn.Pieces[:min(len(learn.Pieces), surveyedPieces)] {
		opts := Options{Region: middleOf(p.Image)}
		if opts.Noise, err = EstimateNoise(ctx, p.Image); err != nil {
			return noiseSurvey{}, err
		}
		result, err := Image(ctx, p.Image, opts)
		if err != nil {
			return noiseSurvey{}, err
		}
		psnr, err := raster.PSNR(p.Crop(opts.Region), result, p.Whole.Span())
		if err != nil {
			return noiseSurvey{}, err
		}
		deviations, changes = append(deviations, opts.Noise.deviation), append(changes, math.Pow(10, -psnr/20))
		if opts.Noise.fields[0].white {
			white++
		}
		if opts.Noise.fields[0].clipped {
			clipped++
		}
	}
	slices.Sort(deviations)
	slices.Sort(changes)
	half := len(changes) / 2
	return noiseSurvey{deviations[half], changes[half], white > half, clipped > half}, nil
}

// The methods, as a model's record names them.
const simulated, cleanPairs, noisyPairs, recorrupted = "simulated noise", "clean pairs", "noisy pairs", "recorrupted"

func lessonFor(ctx context.Context, learn *pool, noise noiseSurvey, told float64) (lesson, error) {
	switch {
	case learn.Pieces[0].Partner != nil:
		return pairLesson(ctx, learn, noise)
	case noise.change > noisyChange:
		return recorruptedLesson(ctx, learn)
	}
	grey := !slices.ContainsFunc(learn.Pieces, func(p *piece) bool { return p.RGB() })
	return lesson{method: simulated, judge: judgeClean, newDrawer: func() drawer {
		s := &simulate.Simulator{Grey: grey, Told: told, Photo: func(rng *rand.Rand) (*raster.Image, raster.Range) {
			p := learn.Pick(rng)
			return p.Image, p.Whole
		}}
		return s.Draw
	}}, nil
}
