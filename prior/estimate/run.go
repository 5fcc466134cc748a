package estimate

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/natprior/natprior/internal/checkpoint"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

const (
	// maxPhases is above the number that any kind goes through.
	maxPhases = 16
	// runVersion changes whenever the phases or their state do.
	runVersion = 3
	// trailSteps is the number of steps over which the objective's fall is
	// averaged: more make a chance pause less likely to pass for convergence.
	trailSteps = 5
)

// A run is one call of Fit: a sequence of optimizations, called phases.
type run struct {
	Options
	kind *kind
	// usualTolerance is the one that holds unless another is given.
	usualTolerance float64
	ctx            context.Context
	noise          noise // without spectra if the samples are clean
	state          runState
	next           int    // the phase that begin returns next
	stagePrefix    string // goes before the names of phases
	saved          time.Time
}

// newRun checks the options, and fills in what does not depend on the data. For stereo
// and video, ofInput gives the defaults that go before those of the kind.
func newRun(ctx context.Context, opts Options, ofInput func(*kind) Options) (*run, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	opts.Kind = cmp.Or(opts.Kind, prior.KindICA)
	k := kinds[opts.Kind]
	var usual Options
	if ofInput != nil {
		usual = ofInput(k)
	}
	usual = usual.withDefaults(k.defaults, Options{
		Patch: DefaultPatch, Samples: DefaultSamples, Steps: DefaultSteps, Tolerance: DefaultTolerance,
	})
	return &run{Options: opts.withDefaults(usual), kind: k, usualTolerance: usual.Tolerance, ctx: ctx}, nil
}

// runState is what a checkpoint holds. Everything else is computed again.
type runState struct {
	Version  int
	Settings prior.Settings
	Kind     prior.Kind
	Seed     uint64
	Samples  uint32 // checksum
	Phases   []*phase
}

// A phase is the state of one optimization between two steps.
type phase struct {
	Name            string
	Step            int
	Iterations      int       // the most that a step took, if a step is a whole search
	Samples         int       // how many are in use
	Trail           []float64 // the objective at the last steps on these samples
	FirstFall       float64   // the largest fall a step on these samples
	Share           float64   // of the work that is done, as last estimated
	Done, Converged bool
	Objective       float64
	Values          []float64 // the optimizer's own numbers
	Shapes          [][2]int  // of the matrices, for the checkpoint

	matrices []matrix
}

// square reports whether there are matrices, and all have the given side.
func (p *phase) square(side int) bool {
	return len(p.matrices) > 0 && !slices.ContainsFunc(p.matrices, func(m matrix) bool {
		return m.Rows != side || m.Cols != side
	})
}

// random returns the numbers for one purpose, which do not depend on what other
// purposes have used.
func (r *run) random(purpose string) *rand.Rand {
	return rand.New(rand.NewPCG(r.Seed, uint64(crc32.ChecksumIEEE([]byte(purpose)))))
}

// open identifies the run, and loads its checkpoint if asked to.
func (r *run) open(x matrix) error {
	r.state, r.saved = runState{Version: runVersion, Settings: r.settings(), Kind: r.Kind, Seed: r.Seed}, time.Now()
	if r.Checkpoint == "" {
		return nil
	}
	sum := crc32.NewIEEE()
	for i := 0; i < x.Rows; i += 1 + x.Rows/sumRows {
		_ = binary.Write(sum, binary.LittleEndian, x.Row(i))
	}
	r.state.Samples = sum.Sum32()
	if !r.Resume || r.kind.descends {
		return nil
	}
	file, err := os.Stat(r.Checkpoint)
	if err != nil {
		return err
	}
	room := file.Size() / 4 // values
	return checkpoint.Load(r.Checkpoint, func(saved runState) ([]prior.Array, error) {
		if saved.Version != runVersion || saved.Settings != r.state.Settings || saved.Kind != r.Kind ||
			saved.Seed != r.Seed ||
			saved.Samples != r.state.Samples {
			return nil, checkpoint.ErrOtherRun
		}
		for i, p := range saved.Phases {
			if i == maxPhases || p == nil || p.Step < 0 {
				return nil, checkpoint.ErrDamaged
			}
			for _, shape := range p.Shapes {
				rows, cols := int64(shape[0]), int64(shape[1])
				if rows < 1 || cols < 1 || rows > room/cols {
					return nil, checkpoint.ErrDamaged
				}
				room -= rows * cols
				p.matrices = append(p.matrices, kernel.NewMatrix(shape[0], shape[1]))
			}
		}
		r.state = saved
		return r.arrays(), nil
	})
}

func (r *run) arrays() (arrays []prior.Array) {
	for i, p := range r.state.Phases {
		p.Shapes = nil
		for j, m := range p.matrices {
			p.Shapes = append(p.Shapes, [2]int{m.Rows, m.Cols})
			arrays = append(arrays, prior.Array{Name: fmt.Sprint(i, "_", j), Matrix: m})
		}
	}
	return arrays
}

// begin returns the next phase: as start makes it, or from the checkpoint if
// sound accepts that one.
func (r *run) begin(name string, start func(*phase), sound func(*phase) bool) (*phase, error) {
	name = r.stagePrefix + name
	r.next++
	if r.next > len(r.state.Phases) {
		p := &phase{Name: name}
		start(p)
		r.state.Phases = append(r.state.Phases, p)
		return p, nil
	}
	p := r.state.Phases[r.next-1]
	if p.Name != name || !sound(p) {
		return nil, fmt.Errorf("%s: %w", r.Checkpoint, checkpoint.ErrDamaged)
	}
	return p, nil
}

// beginWith is begin for a phase whose matrices start as given and keep their
// shapes.
func (r *run) beginWith(name string, matrices ...matrix) (*phase, error) {
	return r.begin(name, func(p *phase) { p.matrices = matrices }, func(p *phase) bool {
		return slices.EqualFunc(p.matrices, matrices, func(a, b matrix) bool {
			return a.Rows == b.Rows && a.Cols == b.Cols
		})
	})
}

// pause is called between steps. It reports progress, saves the state when
// that is due, and returns an error if the run is to stop.
func (r *run) pause(p *phase) error {
	if p.Step > 0 {
		r.Progress.Send(prior.Progress{Stage: p.Name, Step: p.Step,
			Total: int(float64(p.Step) / min(1, max(p.Share, 1e-3))), Objective: p.Objective})
	}
	if math.IsNaN(p.Objective) || math.IsInf(p.Objective, 0) {
		return errors.New("the optimizer broke down on these samples: try fewer dimensions, " +
			"or the default method and nonlinearity")
	}
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	if time.Since(r.saved) < checkpoint.Interval {
		return nil
	}
	return r.save()
}

func (r *run) save() error {
	if r.Checkpoint == "" || r.kind.descends {
		return nil
	}
	arrays := r.arrays()
	r.saved = time.Now()
	return checkpoint.Save(r.Checkpoint, r.state, arrays)
}

// fall notes the objective at a new point, and returns its mean fall over the last
// steps. Until there have been enough of them it is overstated, at first infinitely.
func (p *phase) fall(objective float64) float64 {
	p.Objective = objective
	p.Trail = append(p.Trail, objective)
	steps := min(trailSteps, len(p.Trail)-1)
	if steps < 2 {
		return math.Inf(1)
	}
	p.Trail = p.Trail[len(p.Trail)-steps-1:]
	return (p.Trail[0] - slices.Min(p.Trail)) * trailSteps / float64(steps*steps)
}

// A schedule lets an optimizer start on few of the samples, and use more each
// time it has little left to gain from those.
type schedule struct {
	first, all int
	tolerance  float64
}

// growth is the factor between one number of samples and the next.
const growth = 2

// start returns the smallest all/growth^k that is at least s.first.
func (s schedule) start() int {
	n := s.all
	for n/growth >= s.first {
		n /= growth
	}
	return n
}

// holds reports whether the phase uses samples that there are.
func (s schedule) holds(p *phase) bool { return p.Samples >= 1 && p.Samples <= s.all }

// toleranceAt returns the tolerance on the phase's present samples.
func (s schedule) toleranceAt(p *phase) float64 {
	return s.tolerance * (float64(s.all) / float64(p.Samples))
}

// advance takes the objective's fall after a step, and ends the phase or gives
// it more samples if that is due. It reports whether the samples have changed.
func (s schedule) advance(p *phase, fall float64, limit int) bool {
	p.Step++
	ratio := float64(s.all) / float64(p.Samples)
	tolerance := s.toleranceAt(p)
	// The work on each size is taken to be as large as that on all smaller ones,
	// and the fall to shrink by a constant factor a step.
	if !math.IsInf(fall, 1) && fall > tolerance {
		p.FirstFall = max(p.FirstFall, fall)
		within := math.Log(p.FirstFall/fall) / math.Log(p.FirstFall/tolerance)
		p.Share = max(p.Share, (1+within)/2/ratio)
	}
	p.Share = max(p.Share, float64(p.Step)/float64(limit), float64(min(p.Step, trailSteps))/trailSteps/2/ratio)
	switch {
	case p.Step >= limit || fall <= tolerance && p.Samples == s.all:
		p.Done, p.Converged = true, fall <= tolerance && p.Samples == s.all
	case fall <= tolerance:
		if p.Samples *= growth; p.Samples*growth > s.all {
			p.Samples = s.all
		}
		p.Trail, p.FirstFall = nil, 0
		return true
	}
	return false
}

// scheduleSteps returns the length of a schedule that is usual steps long at the
// usual tolerance. A tenth of the tolerance doubles it.
func (r *run) scheduleSteps(usual int) int {
	return int(min(float64(usual)*math.Pow(2, math.Log10(r.usualTolerance/r.Tolerance)), 1<<30) + 0.5)
}
