package benchmarks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
)

// DefaultSamples is the number of patches on which [Likelihood] scores models.
const DefaultSamples = 30_000

// LikelihoodOptions are the settings of [Likelihood] and [SampleLikelihood].
type LikelihoodOptions struct {
	Models []Model
	// Samples is the most patches to score. Zero means DefaultSamples.
	Samples int
	Seed    uint64
}

// Likelihood ranks models by their log-likelihood on patches of a set's images.
// All models of one layout get the same dequantized patches, and stand beside
// Gaussian, DCT and spherical baselines that are fitted to as many other patches.
func Likelihood(ctx context.Context, set *dataset.Set, opts LikelihoodOptions) (*Ranking, error) {
	ranking, err := rankByLikelihood(ctx, opts, func(layout prior.Layout) (prior.Matrix, error) {
		if layout.Geometry().Side == 0 {
			return prior.Matrix{}, fmt.Errorf("it describes %v, so it needs a .npy matrix", layout)
		}
		count := 2 * cmp.Or(opts.Samples, DefaultSamples)
		patches, err := dataset.DrawPatches(ctx, set,
			dataset.PatchOptions{Layout: layout, Count: count, Seed: opts.Seed})
		return patches.Matrix, err
	})
	if err != nil {
		return nil, err
	}
	hashes := map[string]bool{}
	for _, hash := range slices.Concat(set.Hashes(false), set.Hashes(true)) {
		hashes[hash] = true
	}
	ranking.Images = len(hashes)
	for _, table := range ranking.Tables {
		for i, row := range table.Rows {
			for _, hash := range row.learnedFrom {
				if hashes[hash] {
					table.Rows[i].Overlap++
				}
			}
		}
	}
	return ranking, nil
}

// SampleLikelihood is [Likelihood] for models of plain samples. It scores every
// second row, and fits the baselines to the others.
func SampleLikelihood(ctx context.Context, samples prior.Matrix, opts LikelihoodOptions) (*Ranking, error) {
	return rankByLikelihood(ctx, opts, func(layout prior.Layout) (prior.Matrix, error) {
		if layout.Columns != samples.Cols {
			return prior.Matrix{}, fmt.Errorf("it describes %v, not samples of %d values", layout, samples.Cols)
		}
		return samples, nil
	})
}

// rankByLikelihood makes a table for each layout. It is an error if no model can
// be ranked.
func rankByLikelihood(
	ctx context.Context, opts LikelihoodOptions, draw func(prior.Layout) (prior.Matrix, error),
) (*Ranking, error) {
	ranking, cause := new(Ranking), errors.New("there are no models to rank")
	leaveOut := func(m Model, err error) {
		cause = fmt.Errorf("%s: %w", m.Name, err)
		ranking.LeftOut = append(ranking.LeftOut, cause.Error())
	}
	var layouts []prior.Layout
	models := map[prior.Layout][]Model{}
	for _, m := range opts.Models {
		layout := m.Model.Layout()
		if _, ok := m.Model.Params.(*prior.Features); ok {
			leaveOut(m, fmt.Errorf("a model of the kind %s has no normalized density, and so no likelihood",
				m.Model.Kind))
		} else if !m.Model.HasLikelihood() {
			leaveOut(m, fmt.Errorf("a %s model has no likelihood: rank it at its job", m.Model.Kind))
		} else if models[layout] = append(models[layout], m); len(models[layout]) == 1 {
			layouts = append(layouts, layout)
		}
	}
	for _, layout := range layouts {
		samples, err := draw(layout)
		if errors.Is(err, dataset.ErrNoImages) {
			return nil, err
		}
		var table Table
		if err == nil {
			table, err = likelihoodTable(ctx, samples, layout, models[layout])
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err == nil {
			ranking.Tables = append(ranking.Tables, table)
			continue
		}
		for _, m := range models[layout] {
			leaveOut(m, err)
		}
	}
	if len(ranking.Tables) == 0 {
		return nil, cause
	}
	if len(ranking.Tables) > 1 {
		ranking.Notes = append(ranking.Notes,
			"Models in different tables are not comparable: they describe different patches. "+
				"Train them on patches of one size and colour, or rank them at a job.")
	}
	return ranking, nil
}

// gaussian names the baseline that gains are measured from.
const gaussian = "(gaussian)"

var baselines = []struct {
	name string
	kind prior.Kind
}{{gaussian, prior.KindPCA}, {"(dct)", prior.KindDCT}, {"(spherical)", prior.KindSpherical}}

func likelihoodTable(ctx context.Context, samples prior.Matrix, layout prior.Layout, models []Model) (Table, error) {
	scored, fitted := linalg.EverySecondRow(samples, 0), linalg.EverySecondRow(samples, 1).Clone()
	table := Table{Title: fmt.Sprintf("log-likelihood of %d %v", scored.Rows, layout),
		Unit: layout.ScoreUnit(), Reference: gaussian}
	add := func(m Model) error {
		score, err := m.Model.Score(scored)
		if math.IsNaN(score - score) {
			table.Notes = append(table.Notes,
				m.Name+" gives these samples no finite likelihood: they are far from its scale.")
		} else if err == nil {
			table.Rows = append(table.Rows, Row{
				Model: m.Name, Kind: m.Model.Kind, Score: score, learnedFrom: m.Model.Training.Images,
			})
		}
		if m.Model.Training.NoiseCorrected {
			table.Notes = append(table.Notes,
				m.Name+" describes its images without their noise, so noisy images score low under it.")
		}
		return cmp.Or(err, ctx.Err())
	}
	for _, m := range models {
		if err := add(m); err != nil {
			return table, err
		}
	}
	if fitted.Rows < baselineSamples*layout.Dims() {
		table.Notes = append(table.Notes, fmt.Sprintf("There are no baselines: they need %d samples.",
			baselineSamples*layout.Dims()))
	}
	for _, b := range baselines {
		if fitted.Rows < baselineSamples*layout.Dims() || b.kind == prior.KindDCT && layout.Planes == 0 {
			continue
		}
		model, err := estimate.Fit(ctx, fitted, layout, estimate.Options{Kind: b.kind})
		if err == nil {
			err = add(Model{b.name, model})
		}
		if err != nil {
			return table, fmt.Errorf("baseline %s: %w", b.name, err)
		}
	}
	table.rank()
	return table, nil
}

// baselineSamples is the least number of samples for each dimension to which a
// baseline is fitted. With fewer, its covariance would be mostly chance.
const baselineSamples = 4
