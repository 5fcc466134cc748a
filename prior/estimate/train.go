package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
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
	window := prior.Window{Side: r.Patch}
	if kind.grey {
		window.Planes = 1
	}
	if kind.crop != nil {
		window.Side = kind.crop(r.Patch)
	}
	draw := dataset.PatchOptions{Layout: prior.Layout{Patch: window.Side, Planes: window.Planes},
		Count: r.Samples, Seed: r.Seed, Grey: r.Grey, HoldOut: scored, Progress: r.Progress}
	if r.KeepMean {
		draw.Layout = window.Layout()
	}
	var measured [][]prior.Spectrum
	files := set.Files()
	if r.Noise != nil && scored && !r.KeepMean {
		draw.Inspect = func(file int, image dataset.Image) {
			if len(measured)*files > file*noiseImages {
				return
			}
			if spectra := r.Noise(image.Image); spectra != nil {
				measured = append(measured, spectra)
			}
		}
	}
	patches, err := dataset.DrawPatches(ctx, set, draw)
	if err != nil {
		return nil, err
	}

	var noise float64
	if measured != nil {
		spectra := typicalNoise(measured, patches.Layout.Planes)
		for _, spectrum := range spectra {
			noise += float64(spectrum.Variance()) / float64(len(spectra))
		}
		if noise > noisyShare*kernel.SumOfSquares(patches.Data)/float64(len(patches.Data)) {
			r.noise = spectra
		}
	}
	m, err := r.fit(patches.Matrix, patches.Layout)
	if err != nil {
		return nil, err
	}
	m.Training.Images, m.Training.Noise, m.Training.NoiseCorrected = patches.Hashes, math.Sqrt(noise), r.noise != nil
	// A model of the clean images cannot be judged by the noisy ones.
	if score, err := m.Score(patches.HeldOut); err == nil && r.noise == nil && !math.IsNaN(score-score) {
		m.Training.HeldOut = &prior.HeldOut{Score: score, Unit: m.Layout().ScoreUnit(), Images: patches.HeldOutImages}
	}
	return m, nil
}

// Fit learns a model of the rows of x, which it does not change. They are
// patches as [dataset.DrawPatches] returns them, or, if layout.Columns is set, plain samples,
// of which the model records the mean.
func Fit(ctx context.Context, x prior.Matrix, layout prior.Layout, opts Options) (*prior.Model, error) {
	if err := cmp.Or(opts.Check(), layout.Check(), layout.CheckRows(x)); err != nil {
		return nil, err
	}
	for i := range x.Rows {
		if !dataset.Finite(x.Row(i)) {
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
	params, err := r.learn(x, layout)
	if r.ctx.Err() != nil && r.Checkpoint != "" {
		return nil, cmp.Or(r.save(), r.ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	m := &prior.Model{Info: prior.Info{Kind: r.Kind, Training: r.record()}, Params: params}
	if err := m.Check(); err != nil {
		return nil, err
	}
	m.Observe(x)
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
		return fmt.Errorf("%v have only %d dimensions: ask for fewer dimensions", layout, layout.Dims())
	case samples <= r.Dims:
		return fmt.Errorf("%d samples are too few for %d dimensions: give more data or samples, "+
			"or ask for a smaller patch or fewer dimensions", samples, r.Dims)
	}
	return nil
}

func (r *run) learn(data matrix, layout prior.Layout) (prior.Params, error) {
	if learn := learners[r.Kind].learn; learn != nil {
		return learn(r, data, layout)
	}
	if err := r.chooseDims(data.Rows, layout, layout.Dims()); err != nil {
		return nil, err
	}
	x := r.centre(data, layout)
	if r.Kind == prior.KindDCT {
		return r.dct(x, layout)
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
		if err := r.chooseClasses(layout); err != nil {
			return nil, err
		}
		return r.mixture(x, learn, p, layout)
	}
	l, err := r.linear(x, learn, p, layout)
	if err == nil {
		l.GainControl = epsilon
	}
	return l, err
}

// record says how the run went.
func (r *run) record() prior.Training {
	t := prior.Training{Settings: r.settings(), Seed: r.Seed, Converged: true, Ending: "converged"}
	if len(r.state.Phases) == 0 {
		t.Ending = "needed no iteration"
	}
	for _, p := range r.state.Phases {
		t.Steps += p.Step
		if p.Name == string(r.Kind) {
			t.Objective = p.Objective
		}
		if !p.Converged && t.Converged {
			t.Converged, t.Ending = false, fmt.Sprintf("%s reached the limit of %d steps", p.Name, r.Steps)
		}
	}
	return t
}
