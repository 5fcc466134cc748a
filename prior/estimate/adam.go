package estimate

import (
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/train"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

const (
	// adamJobs is the number of parts in a batch, and so the most cores in use.
	adamJobs = 8
	// coolShare is the last part of the schedule, over which steps shrink to zero.
	coolShare = 0.6
	// The shares that the running means of the gradient and of its square keep.
	adamMomentum, adamMemory = 0.8, 0.98
)

// A parameter is a contiguous matrix that adam learns.
type parameter struct {
	start matrix
	rate  float64 // about how far a value moves in an early step
	unit  bool    // each row is held to unit length
}

// A partGradient returns the mean of an objective over part number n of an
// endless stream of samples, and sets its gradient for each parameter.
type partGradient func(gradients, values []matrix, n int) float64

// adam minimizes an objective by Adam, with a new batch each time and steps that shrink
// to zero. usual is their number at the default tolerance. Each worker calls newWorker once.
func (r *run) adam(usual int, parameters []parameter, newWorker func() partGradient) ([]matrix, error) {
	size := 0
	for _, q := range parameters {
		size += len(q.start.Data)
	}
	if err := checkMemory((adamJobs+3)*size, "components"); err != nil {
		return nil, err
	}
	steps := r.scheduleSteps(usual)
	job, result, err := train.Run(r.ctx, func() *adamJob {
		return newAdamJob(r.Kind, parameters, newWorker)
	}, train.Options{
		Seed: r.Seed, Steps: min(steps, r.Steps), Checkpoint: r.Checkpoint, Resume: r.Resume, Progress: r.Progress,
		Settings: fmt.Sprint(r.Kind, r.state.Settings, r.state.Samples),
	})
	if err != nil {
		return nil, err
	}
	p := &phase{Name: string(r.Kind), Step: result.Step, Objective: result.Objective, Converged: steps <= r.Steps}
	r.state.Phases = append(r.state.Phases, p)
	return job.values, r.pause(p)
}

// An adamJob is the [train.Job] of some parameters.
type adamJob struct {
	name       prior.Kind
	parameters []parameter
	values     []matrix
	optimizers []*train.Optimizer
	workers    []partGradient
	gradients  [adamJobs][]matrix
	objective  matrix // its running mean
}

func newAdamJob(name prior.Kind, parameters []parameter, newWorker func() partGradient) *adamJob {
	j := &adamJob{name: name, parameters: parameters, objective: kernel.NewMatrix(1, 1)}
	for i, q := range parameters {
		q.project(q.start)
		j.values = append(j.values, q.start)
		j.optimizers = append(j.optimizers, train.NewAdam(prior.Array{Name: fmt.Sprint(i), Matrix: q.start},
			adamMomentum, adamMemory))
		for part := range j.gradients {
			j.gradients[part] = append(j.gradients[part], kernel.NewMatrix(q.start.Rows, q.start.Cols))
		}
	}
	for range parallel.Workers(adamJobs) {
		j.workers = append(j.workers, newWorker())
	}
	return j
}

func (j *adamJob) State() []prior.Array {
	state := []prior.Array{{Name: "objective", Matrix: j.objective}}
	for _, o := range j.optimizers {
		state = append(state, o.State()...)
	}
	return state
}

func (j *adamJob) Step(c train.Clock) (stage string, objective float64) {
	var objectives [adamJobs]float64
	parallel.For(adamJobs, func(worker, part int) {
		objectives[part] = j.workers[worker](j.gradients[part], j.values, c.Step*adamJobs+part)
	})
	parallel.For(len(j.values), func(_, i int) {
		q, value, sum := j.parameters[i], j.values[i], j.gradients[0][i]
		for _, other := range j.gradients[1:] {
			kernel.Axpy(sum.Data, other[i].Data, 1)
		}
		// Of the gradient of a unit row, only the part along the sphere counts.
		for k := 0; k < value.Rows && q.unit; k++ {
			kernel.Axpy(sum.Row(k), value.Row(k), -kernel.Dot(sum.Row(k), value.Row(k)))
		}
		j.optimizers[i].Step(sum, c.Step, float32(q.rate*min(1, c.Left()/coolShare)))
		q.project(value)
	})
	mean := &j.objective.Data[0]
	*mean += (float32(floats.Sum(objectives[:])/adamJobs) - *mean) / float32(min(c.Step+1, objectiveMemory))
	return string(j.name), float64(*mean)
}

func (q parameter) project(m matrix) {
	if q.unit {
		linalg.NormalizeRows(m)
	}
}
