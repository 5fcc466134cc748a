package prior

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Kind names the way in which a model was learned.
type Kind string

// The kinds.
const (
	KindPCA       Kind = "pca"       // principal components, Gaussian
	KindICA       Kind = "ica"       // independent components
	KindISA       Kind = "isa"       // independent subspaces
	KindTICA      Kind = "tica"      // topographic ICA
	KindMixture   Kind = "mixture"   // many bases with heavy-tailed scales
	KindDCT       Kind = "dct"       // a baseline: the fixed cosine basis
	KindSpherical Kind = "spherical" // a baseline: one spherical density after whitening
	KindStack     Kind = "stack"     // a shrinkage stack
	KindCoding    Kind = "coding"    // a mixture of bases and predictors, fitted for compression
	KindTexture   Kind = "texture"   // the patches of one texture, at several scales

	KindOvercomplete   Kind = "overcomplete"   // a dictionary with more features than dimensions
	KindEnergy         Kind = "energy"         // more filters than dimensions, by score matching
	KindTwoLayer       Kind = "twolayer"       // filters and the pooling of their energies
	KindMRF            Kind = "mrf"            // a Markov random field
	KindNMF            Kind = "nmf"            // non-negative matrix factorization
	KindComplex        Kind = "complex"        // ICA of the outputs of complex cells
	KindCoherence      Kind = "coherence"      // filters whose strength lasts from frame to frame
	KindAutoregressive Kind = "autoregressive" // filters whose strengths predict one another
	KindBubbles        Kind = "bubbles"        // topographic ICA with pooling over time
	KindSFA            Kind = "sfa"            // slow feature analysis
)

// A Model is the content of a .prior file.
type Model struct {
	Info
	Params Params
}

// Params are what a model computes with. Their type is its architecture: a pointer
// to a [Linear], [Mixture], [Features], [Stack], [Coding], [Coding2] or [Texture].
//
// Each architecture stands in one file, which calls register. Its type may also
// have the methods of the interfaces normalized and responder, and conventions.
type Params interface {
	// architecture returns the name and version, such as "linear/1".
	architecture() string
	check() error
	// write adds its part of model.json and its arrays, once check has passed.
	write(*contents)
	// read fills a zero value from a file, and takes no more memory than the file's
	// size justifies. check follows it.
	read(*source) error
}

// ErrKind marks a sound model that cannot do what is asked of it.
var ErrKind = errors.New("wrong kind of model")

// Info says what a model is and how it came about.
type Info struct {
	// Format and Architecture are set by Read. Write works them out itself.
	Format       int      `json:"format"`
	Architecture string   `json:"architecture"`
	Kind         Kind     `json:"kind"`
	Training     Training `json:"training,omitzero"`
}

// Training records a training run.
type Training struct {
	Settings Settings `json:"settings"`
	Seed     uint64   `json:"seed"`
	// Steps is the number of optimizer steps taken, in all Stages together.
	Steps  int     `json:"steps"`
	Stages []Stage `json:"stages,omitempty"`
	// Converged says whether every optimizer met its tolerance. Ending gives
	// the reason for stopping in words.
	Converged bool   `json:"converged"`
	Ending    string `json:"ending"`
	// Objective is the last value of what was minimized.
	Objective float64 `json:"objective"`
	// HeldOut is the result on images that were not learned from, if any.
	HeldOut *HeldOut `json:"held_out,omitempty"`
	// Noise is the standard deviation of the noise measured in the input, with
	// full scale 1.0. NoiseCorrected says whether training allowed for it.
	Noise          float64 `json:"noise,omitzero"`
	NoiseCorrected bool    `json:"noise_corrected,omitzero"`
	// Images holds a hash of the pixels of each image that was learned from.
	Images []string `json:"images,omitempty"`
}

// A Stage is one optimization of a run. A limit on steps holds for each.
type Stage struct {
	Name  string `json:"name"`
	Steps int    `json:"steps"`
}

// Effort says how many steps the run took, as "5 stages of up to 50 steps".
func (t Training) Effort() string {
	steps, stages := t.Steps, ""
	if len(t.Stages) > 0 {
		steps = slices.MaxFunc(t.Stages, func(a, b Stage) int { return a.Steps - b.Steps }).Steps
	}
	if len(t.Stages) > 1 {
		stages = fmt.Sprint(len(t.Stages), " stages of up to ")
	}
	if steps == 1 {
		return stages + "1 step"
	}
	return fmt.Sprint(stages, steps, " steps")
}

// Settings are the choices that a run was made with, defaults filled in.
// Those that do not apply to the kind are zero.
type Settings struct {
	Samples         int     `json:"samples,omitzero"`
	Dims            int     `json:"dims,omitzero"`
	Method          string  `json:"method,omitzero"`
	Nonlinearity    string  `json:"nonlinearity,omitzero"`
	Density         Family  `json:"density,omitzero"`
	Subspace        int     `json:"subspace,omitzero"`
	Radius          int     `json:"radius,omitzero"`
	Classes         int     `json:"classes,omitzero"`
	GainControl     bool    `json:"gain_control,omitzero"`
	Components      int     `json:"components,omitzero"`
	Pools           int     `json:"pools,omitzero"`
	Bands           int     `json:"bands,omitzero"`
	Penalty         float64 `json:"penalty,omitzero"`
	Sparseness      float64 `json:"sparseness,omitzero"`
	BasisSparseness float64 `json:"basis_sparseness,omitzero"`
	Frames          int     `json:"frames,omitzero"`
	Lag             int     `json:"lag,omitzero"`
	Unfiltered      bool    `json:"unfiltered,omitzero"`
	Shuffled        bool    `json:"shuffled,omitzero"`
	Quadratic       bool    `json:"quadratic,omitzero"`
	Sparse          bool    `json:"sparse,omitzero"`
	Tolerance       float64 `json:"tolerance,omitzero"`
	Steps           int     `json:"steps,omitzero"`          // the limit on steps
	For             string  `json:"for,omitzero"`            // the job trained for
	From            string  `json:"from,omitzero"`           // the model started from
	Size            string  `json:"size,omitzero"`           // the size of a stack
	Budget          float64 `json:"budget_seconds,omitzero"` // the time that Steps was picked to fill
}

// HeldOut is a model's result on held-out images. Higher is better.
type HeldOut struct {
	Score  float64 `json:"score"`
	Unit   string  `json:"unit"` // "bits/pixel" for log-likelihood, "dB" for PSNR
	Images int     `json:"images"`
	// Baseline is the score of the model that it was compared with, if any. Against
	// names that, unless it is the built-in model for the job.
	Baseline float64 `json:"baseline,omitzero"`
	Against  string  `json:"against,omitzero"`
}

// String gives the score, and its gain over the baseline.
func (h *HeldOut) String() string {
	text := fmt.Sprintf("%.3f %s", h.Score, h.Unit)
	if h.Baseline != 0 {
		text += fmt.Sprintf(", %+.2f against %s", h.Score-h.Baseline, cmp.Or(h.Against, "the built-in model"))
	}
	return text
}

// Layout returns what the model describes. It is zero for a model that was
// trained for one job.
func (m *Model) Layout() Layout {
	if p, ok := m.Params.(interface{ layout() Layout }); ok {
		return p.layout()
	}
	return Layout{}
}

// Check reports whether the parts of the model fit together. Read and Write
// both call it.
func (m *Model) Check() error {
	t := m.Training
	texts := []string{string(m.Kind), t.Ending, t.Settings.Method, t.Settings.Nonlinearity,
		string(t.Settings.Density), t.Settings.For, t.Settings.From, t.Settings.Size}
	if t.HeldOut != nil {
		texts = append(texts, t.HeldOut.Unit, t.HeldOut.Against)
	}
	if m.Kind == "" || strings.ContainsFunc(strings.Join(texts, ""), unicode.IsControl) {
		return fmt.Errorf("the description of this %.40q model is not plain text, or names no kind", m.Kind)
	}
	if m.Params == nil {
		return errors.New("the model has no parameters")
	}
	return m.Params.check()
}
