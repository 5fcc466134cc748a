// Package train holds the one training loop, and gradient descent with SOAP and Adam.
//
// The same job, seed and steps give the same result on any number of cores, and whether
// or not the run was interrupted and resumed.
package train

import (
	"context"
	"errors"
	"time"

	"github.com/natprior/natprior/internal/checkpoint"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/progress"
)

// A Clock is where a run stands.
type Clock struct {
	Seed uint64
	// Step counts from zero up to Steps.
	Step, Steps int
}

// Left returns the share of the run that is still to come, this step included.
func (c Clock) Left() float64 { return float64(c.Steps-c.Step) / float64(c.Steps) }

// A Job is what a run trains.
type Job interface {
	// Step takes one step, and returns the name of the stage and a running mean of its objective.
	Step(Clock) (stage string, objective float64)
	// State returns everything that Step changes, for a checkpoint to save or to fill before
	// the first step.
	State() []npy.Array
}

// Options are the settings of Run.
type Options struct {
	Seed uint64
	// Steps is the length of the run. If it is zero, a short timing picks as many as fit in
	// Budget, less the time since Started, but no more than MaxSteps if that is set.
	Steps, MaxSteps int
	Budget          time.Duration
	Started         time.Time
	// Settings spells out all else that the result depends on, the inputs included.
	Settings string
	// Checkpoint, unless empty, is the file that the run is saved to every minute, when its
	// context ends and when it is done. Resume goes on from it, and refuses one that was made
	// with another seed or other settings, steps or budget.
	Checkpoint string
	Resume     bool
	Progress   progress.Func
}

// A Result is the record of a run.
type Result struct {
	Clock
	// Budget is what Steps was picked to fill, or zero.
	Budget    time.Duration
	Objective float64
}

// state is what a checkpoint holds beside the arrays.
type state struct {
	Result
	Settings string
}

// Run trains the job that newJob returns. It calls that a second time for a trial run, if it
// has to pick the number of steps.
func Run[J Job](ctx context.Context, newJob func() J, opts Options) (job J, _ Result, _ error) {
	if opts.Steps < 0 || opts.Budget < 0 {
		return job, Result{}, errors.New("the steps and the budget cannot be negative")
	}
	now := state{Result: Result{Clock: Clock{Seed: opts.Seed, Steps: opts.Steps}}, Settings: opts.Settings}
	if opts.Steps == 0 {
		now.Budget = opts.Budget
	}
	if opts.Steps == 0 && !opts.Resume {
		now.Steps = stepsWithin(ctx, newJob(), opts)
	}
	job = newJob()
	if opts.Resume {
		err := checkpoint.Load(opts.Checkpoint, func(saved state) ([]npy.Array, error) {
			return job.State(), now.resume(saved)
		})
		if err != nil {
			return job, Result{}, err
		}
	}
	for saved := time.Now(); ; {
		// The last state is saved too, as the caller may yet be stopped before it writes the model.
		stopped, done := ctx.Err(), now.Step == now.Steps
		if opts.Checkpoint != "" && (stopped != nil || done || time.Since(saved) > checkpoint.Interval) {
			if err := checkpoint.Save(opts.Checkpoint, now, job.State()); err != nil {
				return job, Result{}, err
			}
			saved = time.Now()
		}
		if stopped != nil || done {
			return job, now.Result, stopped
		}
		var stage string
		stage, now.Objective = job.Step(now.Clock)
		now.Step++
		opts.Progress.Send(progress.Report{Stage: stage, Step: now.Step, Total: now.Steps, Objective: now.Objective})
	}
}

func (s *state) resume(saved state) error {
	if saved.Settings != s.Settings || saved.Seed != s.Seed || s.Steps > 0 && saved.Steps != s.Steps ||
		s.Steps == 0 && saved.Budget != s.Budget {
		return checkpoint.ErrOtherRun
	}
	if saved.Steps < 1 || saved.Step < 0 || saved.Step > saved.Steps {
		return checkpoint.ErrDamaged
	}
	*s = saved
	return nil
}

// A Rehearser is a job whose steps are not all alike, or cannot be taken out of order.
type Rehearser interface {
	// Rehearse does about the mean work of a step of a long run, for the nth time.
	Rehearse(n int)
}

// stepsWithin returns how many steps fit in the budget, after it has timed some on trial.
func stepsWithin(ctx context.Context, trial Job, opts Options) int {
	// Steps from the middle of a run are typical ones.
	step := func(n int) { trial.Step(Clock{Step: 1<<20 + n, Steps: 1 << 21}) }
	if r, ok := trial.(Rehearser); ok {
		step = r.Rehearse
	}
	step(0) // takes the memory
	start, steps := time.Now(), 0
	for steps == 0 || time.Since(start) < min(opts.Budget/20, 4*time.Second) && ctx.Err() == nil {
		steps++
		step(steps)
	}
	left := max(opts.Budget-time.Since(opts.Started), opts.Budget/2)
	steps = max(1, int(float64(left)/float64(time.Since(start))*float64(steps)))
	if opts.MaxSteps > 0 {
		return min(steps, opts.MaxSteps)
	}
	return steps
}
