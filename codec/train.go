package codec

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natprior/natprior/internal/checkpoint"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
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
	// Checkpoint, unless empty, is the file that the run is saved to every minute
	// and when its context ends. Resume goes on from it, with its seed and steps.
	Checkpoint string
	Resume     bool
	Progress   prior.ProgressFunc
}

// trainedShape is that of every model that Train makes.
var trainedShape = prior.CodingShape{
	Block: 8, Classes: [kinds][]int{{64, 32, 12}, {8, 8, 8}}, Hidden: 64, Summary: 16, Trellis: eightStates, Confidence: 150,
}

// Train learns a coding model: first its classes and networks, by fitting them
// again and again to the choices of the encoder that uses them, then its
// post-filter. The same images, seed and steps give the same model on one
// machine, whatever the number of threads and whether or not the run was
// interrupted.
func Train(ctx context.Context, set *dataset.Set, opts TrainOptions) (*prior.Model, error) {
	if opts.Steps < 0 || opts.Budget < 0 {
		return nil, errors.New("the steps and the budget cannot be negative")
	}
	start := time.Now()
	crops, err := newCropper(ctx, set, opts.Symmetric)
	if err != nil {
		return nil, err
	}
	state := trainerState{Seed: opts.Seed, Steps: opts.Steps, DCT: opts.DCT, Symmetric: opts.Symmetric, Images: set.Hashes(false)}
	if state.Steps == 0 && !opts.Resume {
		budget := cmp.Or(opts.Budget, DefaultBudget)
		state.Budget, state.Steps = budget.Seconds(), stepsWithin(ctx, start.Add(budget), crops, state)
	}
	t := newTrainer(crops, state)
	if opts.Resume {
		if err := checkpoint.Load(opts.Checkpoint, t.restore); err != nil {
			return nil, err
		}
		t.publish(true)
	}
	if err := t.run(ctx, opts); err != nil {
		return nil, err
	}
	coding := t.model.coding
	if coding.Filter, err = t.trainFilter(ctx, t.Steps, opts.Progress); err != nil {
		return nil, err
	}
	training := prior.Training{
		Settings: prior.Settings{For: "compress", Steps: t.Steps, Budget: t.Budget, Classes: t.classes[luma] + t.classes[chroma], Method: t.method()},
		Seed:     t.Seed, Steps: t.Steps, Converged: true, Ending: "the learning rate reached zero", Objective: t.Cost, Images: t.Images,
	}
	return &prior.Model{Info: prior.Info{Kind: prior.KindCoding, Training: training}, Params: coding}, nil
}

func (s *trainerState) method() string {
	method := "learned bases"
	if s.DCT {
		method = "fixed DCT"
	}
	if s.Symmetric {
		method += ", symmetric"
	}
	return method
}

// run takes the steps that are left. The last checkpoint is of their end.
func (t *trainer) run(ctx context.Context, opts TrainOptions) error {
	for saved := time.Now(); ; t.step() {
		stopped := ctx.Err()
		if opts.Checkpoint != "" && (stopped != nil || t.Step == t.Steps || time.Since(saved) > checkpoint.Interval) {
			if err := checkpoint.Save(opts.Checkpoint, t.trainerState, t.arrays()); err != nil {
				return err
			}
			saved = time.Now()
		}
		opts.Progress.Send(prior.Progress{Stage: "classes", Step: t.Step, Total: t.Steps, Objective: t.Cost})
		if stopped != nil || t.Step == t.Steps {
			return stopped
		}
	}
}

func (t *trainer) restore(saved trainerState) ([]prior.Array, error) {
	if saved.DCT != t.DCT || saved.Symmetric != t.Symmetric || !slices.Equal(saved.Images, t.Images) {
		return nil, checkpoint.ErrOtherRun
	}
	if saved.Step < 0 || saved.Step > saved.Steps || saved.Steps < 1 {
		return nil, checkpoint.ErrDamaged
	}
	t.trainerState = saved
	return t.arrays(), nil
}

// filterShare is about how long the post-filter takes for each second of steps.
const filterShare = 0.18

// stepsWithin returns how many steps end by the deadline, from the pace of a
// trial run that is thrown away.
func stepsWithin(ctx context.Context, deadline time.Time, crops *cropper, state trainerState) int {
	state.Steps = 200
	trial, stop := newTrainer(crops, state), time.Now().Add(min(time.Until(deadline)/25, 10*time.Second))
	trial.step()
	trial.Step = trial.openSteps()
	start, first := time.Now(), trial.Step
	for trial.Step == first || trial.Step < trial.Steps && time.Now().Before(stop) && ctx.Err() == nil {
		trial.step()
	}
	pace := float64(time.Since(start)) / float64(trial.Step-first)
	return max(1, int(float64(time.Until(deadline))/(pace*(1+filterShare))))
}
