package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
)

// Train learns a model of the patches of a set's images, and scores it on those
// that are held out. The model is in colour if at least half the images are.
func Train(ctx context.Context, set *Set, opts Options) (*prior.Model, error) {
	r, err := newRun(ctx, opts, nil)
	if err != nil {
		return nil, err
	}
	if r.kind.input == sequences {
		return nil, fmt.Errorf("the kind %s learns from video, not from single images", r.Kind)
	}
	window, scored := prior.Window{Side: r.Patch}, r.kind.likelihood
	if !scored {
		window.Planes = 1
	}
	if r.kind.crop != nil {
		window.Side = r.kind.crop(r.Patch)
	}
	draw := dataset.PatchOptions{Layout: prior.Layout{Patch: window.Side, Planes: window.Planes},
		Count: r.Samples, Seed: r.Seed, Grey: r.Grey, HoldOut: scored, Progress: r.Progress}
	if r.KeepMean {
		draw.Layout = window.Layout()
	}
	var measured []noise
	files := set.Files()
	if r.Noise != nil && scored && !r.KeepMean {
		draw.Inspect = func(file int, image dataset.Image) {
			if len(measured)*files > file*noiseImages {
				return
			}
			if n := measureNoise(image.Image, r.Noise); n.spectra != nil && n.variance() < math.MaxFloat64 {
				measured = append(measured, n)
			}
		}
	}
	patches, err := dataset.DrawPatches(ctx, set, draw)
	if err != nil {
		return nil, err
	}

	var typical noise
	if measured != nil {
		typical = typicalNoise(measured, patches.Layout.Planes)
	}
	corrected := typical.variance() > noisyShare*kernel.SumOfSquares(patches.Data)/float64(len(patches.Data))
	if corrected {
		r.noise = typical
	}
	m, err := r.fit(patches.Matrix, patches.Layout)
	if err != nil {
		return nil, err
	}
	m.Training.Images = patches.Hashes
	m.Training.Noise, m.Training.NoiseCorrected = math.Sqrt(typical.variance()), corrected
	// A model of the clean images cannot be judged by the noisy ones.
	if !corrected {
		m.Training.HeldOut = r.judge(m, patches)
	}
	return m, ctx.Err()
}

// baselineSamples is enough to fit one density to each cosine.
const baselineSamples = 5000

// judge returns the score of a model on the held-out patches, if it has one. Beside it
// stands that of the DCT or, where that is no other model, of a Gaussian.
func (r *run) judge(m *prior.Model, patches dataset.Patches) *prior.HeldOut {
	score, err := m.Score(patches.HeldOut)
	if err != nil || math.IsNaN(score-score) {
		return nil
	}
	held := &prior.HeldOut{Score: score, Unit: m.Layout().ScoreUnit(), Images: patches.HeldOutImages}
	kind, name, x := prior.KindDCT, "the DCT", linalg.RowRange(patches.Matrix, 0, min(patches.Rows, baselineSamples))
	if r.KeepMean || r.Kind == prior.KindDCT {
		kind, name, x = prior.KindPCA, "a Gaussian", patches.Matrix
	}
	if baseline, err := Fit(r.ctx, x, patches.Layout, Options{Kind: kind}); err == nil && r.Kind != kind {
		if score, _ := baseline.Score(patches.HeldOut); !math.IsNaN(score - score) {
			held.Baseline, held.Against = score, name
		}
	}
	return held
}

// Fit learns a model of the rows of x, which it does not change. They are
// patches as [dataset.DrawPatches] returns them, or, if layout.Columns is set, plain samples,
// of which the model records the mean. For the kinds that learn from change, plain
// samples are consecutive times, and a row with NaN or an infinity is a gap.
func Fit(ctx context.Context, x prior.Matrix, layout prior.Layout, opts Options) (*prior.Model, error) {
	r, err := newRun(ctx, opts, nil)
	if err := cmp.Or(err, layout.Check(), layout.CheckRows(x)); err != nil {
		return nil, err
	}
	for i := range x.Rows {
		if !dataset.Finite(x.Row(i)) && (r.kind.input != sequences || layout.Window.Frames > 0) {
			return nil, fmt.Errorf("sample %d holds NaN or an infinity", i)
		}
	}
	return r.fit(x, layout)
}

// observedSamples is enough for the histograms of a picture.
const observedSamples = 20_000

func (r *run) fit(x matrix, layout prior.Layout) (*prior.Model, error) {
	r.Samples = x.Rows
	if err := r.open(x); err != nil {
		return nil, err
	}
	var observed matrix // a copy, so that the memory of x can go once it is whitened
	if step := (x.Rows + observedSamples - 1) / observedSamples; r.kind.likelihood && step > 0 {
		observed = matrix{Rows: x.Rows / step, Cols: x.Cols, Stride: x.Stride * step, Data: x.Data}.Clone()
	}
	params, err := r.kind.learn(r, x, layout)
	if r.ctx.Err() != nil && !r.kind.descends {
		return nil, cmp.Or(r.save(), r.ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	m := &prior.Model{Info: prior.Info{Kind: r.Kind, Training: r.record()}, Params: params}
	if err := m.Check(); err != nil {
		return nil, err
	}
	m.Observe(observed)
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

// record says how the run went.
func (r *run) record() prior.Training {
	t := prior.Training{Settings: r.settings(), Seed: r.Seed, Converged: true, Ending: "converged"}
	if len(r.state.Phases) == 0 {
		t.Ending = "needed no iteration"
	}
	for _, p := range r.state.Phases {
		t.Steps += p.Step
		if p.Step > 0 {
			t.Stages = append(t.Stages, prior.Stage{Name: p.Name, Steps: cmp.Or(p.Iterations, p.Step)})
		}
		if p.Name == string(r.Kind) {
			t.Objective = p.Objective
		}
		if !p.Converged && t.Converged {
			t.Converged, t.Ending = false, fmt.Sprintf("%s reached the limit of %d steps", p.Name, r.Steps)
		}
	}
	return t
}

// checkMemory reports whether there is memory for so many more float32 values, and
// otherwise what to ask for fewer of.
func checkMemory(values int, fewer string) error {
	if err := ram.Check(4 * float64(values)); err != nil {
		return fmt.Errorf("%w: ask for fewer %s", err, fewer)
	}
	return nil
}
