package shrinkage

import (
	"context"
	"errors"
	"image"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/natprior/natprior/internal/checkpoint"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/prior"
)

// A Pair is one training example for a stack, in units in which its noise has
// a deviation near 1.
type Pair struct {
	// Noisy and Target are one or three luma/chroma planes of one size.
	Noisy, Target []prior.Matrix
	Spectra       stack.Spectra
	// Precision turns rows of the planes' local means, in place, into one over
	// the factor on the noise variance there. Nil means the same everywhere.
	Precision func(rows [][]float32)
	// Weight multiplies the pair's mean squared error.
	Weight float32
}

// Denoise returns the stack's estimate of the target, as views of tile.
func (p *Pair) Denoise(pass *Pass, tile *pyramid.Pyramid) []prior.Matrix {
	size := image.Pt(p.Noisy[0].Cols, p.Noisy[0].Rows)
	tile.Plan(size, len(p.Noisy), image.Rectangle{Max: size}, pass.Reach())
	tile.Fill(func(planes [][]float32, x, y int) {
		for c, row := range planes {
			copy(row, p.Noisy[c].Row(y)[x:])
		}
	})
	tile.SetPrecision(p.Precision)
	pass.Run(tile, &p.Spectra)
	var planes []kernel.Matrix
	for _, plane := range tile.Level[0].Estimate {
		planes = append(planes, plane.Slice(pyramid.Margin, pyramid.Margin+size.Y, pyramid.Margin, pyramid.Margin+size.X))
	}
	return planes
}

// Draw makes a pair that depends on the random numbers alone. The pair need
// last only until the next call.
type Draw func(*rand.Rand) *Pair

// TrainOptions are the settings of Train.
type TrainOptions struct {
	Seed uint64
	// Steps is the length of the run. If it is zero, a short timing picks as
	// many as fit in Budget, but no more than MaxSteps if that is set.
	Steps, MaxSteps int
	Budget          time.Duration
	// Rate is the highest learning rate; 5e-3 suits a stack fresh from Start.
	Rate float64
	// Checkpoint, unless empty, is the file that the run is saved to every
	// minute, when its context ends and when it is done. Resume goes on from it,
	// with the seed, steps and rate that it has.
	Checkpoint string
	Resume     bool
	// Inputs identifies what pairs are drawn from. Resume refuses a checkpoint
	// of other inputs.
	Inputs   string
	Progress prior.ProgressFunc
}

// Train changes the stack's weights to minimize the squared error on
// pairs, and returns the record of the run. Each worker draws through its own
// result of newDraw. The same seed and steps give the same weights whatever the
// number of threads, and whether or not the run was interrupted.
func Train(ctx context.Context, stack *prior.Stack, newDraw func() Draw, opts TrainOptions) (prior.Training, error) {
	state := runState{Shape: stack.Shape(), Inputs: opts.Inputs, Seed: opts.Seed, Steps: opts.Steps, Rate: opts.Rate}
	if state.Steps <= 0 && !opts.Resume {
		state.Steps = stepsWithin(ctx, opts.Budget, newTrainer(stack.Clone(), newDraw, state))
		if opts.MaxSteps > 0 {
			state.Steps = min(state.Steps, opts.MaxSteps)
		}
	}
	t := newTrainer(stack, newDraw, state)
	if opts.Resume {
		if err := checkpoint.Load(opts.Checkpoint, t.restore); err != nil {
			return prior.Training{}, err
		}
		t.refresh()
	}
	for saved := time.Now(); t.Step < t.Steps; {
		stopped := ctx.Err()
		if opts.Checkpoint != "" && (stopped != nil || time.Since(saved) > checkpoint.Interval) {
			if err := checkpoint.Save(opts.Checkpoint, t.runState, t.state()); err != nil {
				return prior.Training{}, err
			}
			saved = time.Now()
		}
		if stopped != nil {
			return prior.Training{}, stopped
		}
		t.step()
		opts.Progress.Send(prior.Progress{Stage: "training", Step: t.Step, Total: t.Steps, Objective: t.Loss})
	}
	if t.Norm == 0 {
		return prior.Training{}, errors.New("no step had a finite gradient: check the range of the input's values")
	}
	// The caller may yet be stopped while it judges or writes the model.
	if opts.Checkpoint != "" {
		if err := checkpoint.Save(opts.Checkpoint, t.runState, t.state()); err != nil {
			return prior.Training{}, err
		}
	}
	return prior.Training{
		Settings: prior.Settings{Steps: t.Steps}, Seed: t.Seed, Steps: t.Steps,
		Converged: true, Ending: "the learning rate reached zero", Objective: t.Loss,
	}, nil
}

// stepsWithin returns how many steps fit in budget after it has timed some on
// trial, a trainer that is then thrown away.
func stepsWithin(ctx context.Context, budget time.Duration, trial *trainer) int {
	start := time.Now()
	// The first steps take memory and turn the optimizers' bases each time.
	trial.Step, trial.Steps = 20+1, 1<<30
	trial.step()
	timed, steps := time.Now(), 0
	for ; steps == 0 || time.Since(start) < min(budget/20, 4*time.Second) && ctx.Err() == nil; steps++ {
		trial.step()
	}
	return max(1, int(float64(budget-time.Since(start))/float64(time.Since(timed))*float64(steps)))
}

func (t *trainer) state() (arrays []prior.Array) {
	for _, o := range t.optimizers {
		arrays = append(arrays, o.State()...)
	}
	return arrays
}

func (t *trainer) restore(state runState) ([]prior.Array, error) {
	if state.Inputs != t.Inputs || !reflect.DeepEqual(state.Shape, t.Shape) {
		return nil, checkpoint.ErrOtherRun
	}
	if state.Step < 0 || state.Step > state.Steps || !(state.Rate > 0 && state.Rate < 1) {
		return nil, checkpoint.ErrDamaged
	}
	t.runState = state
	return t.state(), nil
}
