package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// Train learns a model of the patches of a set's images, and scores it on those
// that are held out. The model is in colour if at least half the images are.
func Train(ctx context.Context, set *Set, opts Options) (*prior.Model, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	if opts.Temporal() {
		return nil, fmt.Errorf("the kind %s learns from video, not from single images", opts.Kind)
	}
	r := &run{Options: opts.withDefaults(), ctx: ctx}
	// Only what has a likelihood is scored, and only what denoises by its densities allows for noise.
	kind, scored := learners[r.Kind], learners[r.Kind].learn == nil
	s := sampler{set: set, layout: prior.Layout{Patch: r.Patch}, keepMean: r.KeepMean, count: r.Samples, seed: r.Seed, holdOut: scored, progress: r.Progress}
	if kind.grey {
		s.layout.Planes = 1
	}
	if kind.crop != nil {
		s.layout.Patch = kind.crop(r.Patch)
	}
	var measured [][]prior.Spectrum
	if files := set.Files(); r.Noise != nil && scored && !r.KeepMean {
		s.inspect = func(file int, image Image) {
			if len(measured)*files > file*noiseImages {
				return
			}
			if spectra := r.Noise(image.Image); spectra != nil {
				measured = append(measured, spectra)
			}
		}
	}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	patches, heldOut := s.assemble(s.training), s.assemble(s.heldOut)

	var noise float64
	if measured != nil {
		spectra := typicalNoise(measured, s.layout.Planes)
		for _, spectrum := range spectra {
			noise += float64(spectrum.Variance()) / float64(len(spectra))
		}
		if noise > noisyShare*kernel.SumOfSquares(patches.Data)/float64(len(patches.Data)) {
			r.noise = spectra
		}
	}
	m, err := r.fit(patches, s.result())
	if err != nil {
		return nil, err
	}
	m.Training.Images, m.Training.Noise, m.Training.NoiseCorrected = s.hashes, math.Sqrt(noise), r.noise != nil
	// A model of the clean images cannot be judged by the noisy ones.
	if score, err := m.Score(heldOut); err == nil && r.noise == nil && !math.IsNaN(score-score) {
		m.Training.HeldOut = &prior.HeldOut{Score: score, Unit: m.Layout().ScoreUnit(), Images: s.heldOutImages}
	}
	return m, nil
}

// Fit learns a model of the rows of x, which it does not change. They are
// patches as [DrawPatches] returns them, or, if layout.Columns is set, plain samples,
// of which the model records the mean.
func Fit(ctx context.Context, x prior.Matrix, layout prior.Layout, opts Options) (*prior.Model, error) {
	if err := cmp.Or(opts.Check(), layout.Check()); err != nil {
		return nil, err
	}
	if x.Cols != layout.Inputs() {
		return nil, fmt.Errorf("rows of %d values are not %v", x.Cols, layout)
	}
	for i := range x.Rows {
		if !finite(x.Row(i)) {
			return nil, fmt.Errorf("sample %d holds NaN or an infinity", i)
		}
	}
	return (&run{Options: opts.withDefaults(), ctx: ctx}).fit(x, layout)
}

func (r *run) fit(x matrix, layout prior.Layout) (*prior.Model, error) {
	r.Samples = x.Rows
	if err := r.open(x); err != nil {
		return nil, err
	}
	m, err := r.learn(x, layout)
	if r.ctx.Err() != nil && r.Checkpoint != "" {
		return nil, cmp.Or(r.save(), r.ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	m.Info = prior.Info{Kind: r.Kind, Training: r.record()}
	if err := m.Check(); err != nil {
		return nil, err
	}
	if m.Features == nil {
		m.Observe(x)
	}
	return m, nil
}

// centre returns the view of x in random order and, for plain samples, less
// their mean. That of image patches is zero by symmetry.
func (r *run) centre(x matrix, layout prior.Layout) samples {
	s := samples{matrix: x, order: r.random("order").Perm(x.Rows), mean: make([]float32, x.Cols)}
	if layout.Columns > 0 {
		sums := make([]float64, x.Cols)
		for i := range x.Rows {
			for j, v := range x.Row(i) {
				sums[j] += float64(v)
			}
		}
		for j, sum := range sums {
			s.mean[j] = float32(sum / float64(x.Rows))
		}
	}
	return s
}

// chooseDims sets the number of dimensions, to usual if none was asked for, and
// reports whether the samples have enough for it.
func (r *run) chooseDims(samples int, layout prior.Layout, usual int) error {
	switch r.Dims = cmp.Or(r.Dims, min(usual, layout.Dims())); {
	case r.Dims > layout.Dims():
		return fmt.Errorf("%v have only %d dimensions: ask for fewer --dims", layout, layout.Dims())
	case samples <= r.Dims:
		return fmt.Errorf("%d samples are too few for %d dimensions: give more data or --samples, or ask for a smaller --patch or fewer --dims", samples, r.Dims)
	}
	return nil
}

func (r *run) learn(data matrix, layout prior.Layout) (m *prior.Model, err error) {
	m = new(prior.Model)
	if learn := learners[r.Kind].learn; learn != nil {
		m.Features, err = learn(r, data, layout)
		return m, err
	}
	if err := r.chooseDims(data.Rows, layout, layout.Dims()); err != nil {
		return nil, err
	}
	x := r.centre(data, layout)
	if r.Kind == prior.KindDCT {
		m.Linear, err = r.dct(x, layout)
		return m, err
	}
	learn, epsilon := x, 0.0
	if r.GainControl {
		learn, epsilon = x.gainControlled()
	}
	p, err := r.principal(learn, layout)
	if err != nil {
		return nil, err
	}
	if r.Kind == prior.KindMixture {
		if err = r.chooseClasses(layout); err == nil {
			m.Mixture, err = r.mixture(x, learn, p, layout)
		}
	} else if m.Linear, err = r.linear(x, learn, p, layout); err == nil {
		m.Linear.GainControl = epsilon
	}
	return m, err
}

// record says how the run went.
func (r *run) record() prior.Training {
	t := prior.Training{Settings: r.settings(), Seed: r.Seed, Converged: true, Ending: "converged"}
	if len(r.state.Phases) == 0 {
		t.Ending = "needed no iteration"
	}
	for _, p := range r.state.Phases {
		if t.Steps += p.Step; p.Name == string(r.Kind) {
			t.Objective = p.Objective
		}
		if !p.Converged && t.Converged {
			t.Converged, t.Ending = false, fmt.Sprintf("%s reached the limit of %d steps", p.Name, r.Steps)
		}
	}
	return t
}
