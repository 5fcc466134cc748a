package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

// The numbers of samples that are measured. More steady the tails of histograms.
const responseSamples, entropySamples, subspaceSamples = 50_000, 20_000, 100_000

// subspacePatch is the side of the patches on which sizes of subspaces are compared.
const subspacePatch = 24

func featureTopics() []topic {
	return []topic{
		patternTopic("tuning", "tuning to gratings, and Gabor fits", prior.KindICA, analysis.MeasureTuning),
		responseTopic("sparseness", "kurtosis and its kin, beside pixels and PCA", responseSamples,
			analysis.MeasureSparseness),
		responseTopic("entropy", "bits for pixels, the DCT, PCA and a model", entropySamples, analysis.MeasureEntropy),
		responseTopic("nonlinearity", "the optimal measure of sparseness of each unit",
			responseSamples, analysis.MeasureNonlinearity),
		responseTopic("energy-correlations", "dependence of units, without and with gain control",
			responseSamples, analysis.MeasureEnergyCorrelations),
		patternTopic("phase-invariance", "tuning of subspaces or neighbourhoods", prior.KindISA,
			analysis.MeasurePhaseInvariance),
		patternTopic("topography", "maps of orientation, frequency, phase and position",
			prior.KindTICA, analysis.MeasureTopography),
		{
			name: "subspace-size", usage: "likelihood against the size of subspaces", args: "IMAGES... | MATRIX.npy",
			example: "photos --sizes 1,4,16",
			flags: []cli.Flag{
				&cli.IntFlag{Name: "patch", Usage: "grey patches of `N` x N pixels", Value: subspacePatch,
					Validator: between(2, 64)},
				&cli.IntFlag{Name: "dims", Usage: "learn from the `N` leading principal components",
					DefaultText: fmt.Sprint(analysis.DefaultSubspaceDims), Validator: atLeastOne},
				&cli.StringFlag{Name: "sizes", Usage: "try each size in `LIST`", DefaultText: "1,2,4,... up to --dims"},
				&cli.StringFlag{Name: "norm", Usage: "divide each patch by its `NORM`: pixels, white or none",
					DefaultText: "pixels; none for a matrix"},
				samplesFlag("patches or rows, and learn from half of them", subspaceSamples),
			},
			run: runSubspaceSize,
		},
		{
			name: "colour", aliases: []string{"color"}, usage: "achromatic, blue-yellow and red-green features",
			args: "MODEL | IMAGES...", example: "photos", ofModel: true,
			flags: sizeFlags(usualColour),
			run: func(ctx context.Context, s *study) (analysis.Result, error) {
				m, err := s.modelAlone(ctx, usualColour)
				if err != nil {
					return nil, err
				}
				return analysis.MeasureColour(ctx, m)
			},
		},
	}
}

// usualFeatures are the settings of the model that is learned from images if none is
// named: large enough for Gabor functions and a map, and quick.
func usualFeatures(kind prior.Kind) estimate.Options {
	return estimate.Options{Kind: kind, Patch: 16, Dims: 144, GainControl: kind != prior.KindICA}
}

var usualColour = estimate.Options{Kind: prior.KindICA, Patch: 12, Dims: 160, KeepMean: true}

func sizeFlags(usual estimate.Options, more ...cli.Flag) []cli.Flag {
	return append(more,
		&cli.IntFlag{Name: "patch", Usage: "without a model: learn from patches of `N` x N pixels",
			Value: usual.Patch, Validator: between(2, 64)},
		&cli.IntFlag{Name: "dims", Usage: "without a model: learn `N` features",
			DefaultText: fmt.Sprint(usual.Dims, ", or fewer in smaller patches"), Validator: atLeastOne})
}

// sizedModel is [study.model] under the sizeFlags. It learns in grey unless patches
// keep their mean colour.
func (s *study) sizedModel(ctx context.Context, usual estimate.Options) (*prior.Model, error) {
	if s.modelName != "" && (s.cmd.IsSet("patch") || s.cmd.IsSet("dims")) {
		return nil, usagef("--patch and --dims are for learning a model: %s has its own", s.modelName)
	}
	patch := s.cmd.Int("patch")
	usual.Dims = cmp.Or(s.cmd.Int("dims"), min(usual.Dims, usual.Dims*patch*patch/(usual.Patch*usual.Patch)))
	usual.Patch = patch
	return s.model(ctx, usual, !usual.KeepMean)
}

// modelAlone is sizedModel for an analysis that needs no data besides.
func (s *study) modelAlone(ctx context.Context, usual estimate.Options) (*prior.Model, error) {
	if s.modelName != "" && len(s.inputs) > 0 {
		return nil, usagef("analyze %s takes a model or images to learn one from, not both", s.cmd.Name)
	}
	return s.sizedModel(ctx, usual)
}

// patternTopic is an analysis of the spatial patterns of a model's units.
func patternTopic[R analysis.Result](
	name, usage string, kind prior.Kind, measure func(context.Context, *prior.Model, analysis.TuningOptions) (R, error),
) topic {
	return topic{
		name: name, usage: usage, args: "MODEL | IMAGES...", example: string(kind) + ".prior", ofModel: true,
		flags: sizeFlags(usualFeatures(kind),
			&cli.BoolFlag{Name: "basis", Usage: "measure the basis, not the filters"}),
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			m, err := s.modelAlone(ctx, usualFeatures(kind))
			if err != nil {
				return nil, err
			}
			return measure(ctx, m, analysis.TuningOptions{Basis: s.cmd.Bool("basis"), Seed: s.cmd.Uint64("seed")})
		},
	}
}

// responseTopic is an analysis of a model's responses to samples of the input.
func responseTopic[R analysis.Result](
	name, usage string, samples int,
	measure func(context.Context, *prior.Model, prior.Matrix, analysis.ResponseOptions) (R, error),
) topic {
	return topic{
		name: name, usage: usage, args: "[MODEL] INPUT...", example: "ica photos", ofModel: true,
		flags: sizeFlags(usualFeatures(prior.KindICA), samplesFlag("patches or rows", samples)),
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			m, x, err := s.modelAndSamples(ctx, cmp.Or(s.cmd.Int("samples"), samples))
			if err != nil {
				return nil, err
			}
			return measure(ctx, m, x, analysis.ResponseOptions{Seed: s.cmd.Uint64("seed")})
		},
	}
}

// modelAndSamples returns the model that was named, or else ICA of the input, and up
// to count samples in its layout.
func (s *study) modelAndSamples(ctx context.Context, count int) (m *prior.Model, x prior.Matrix, err error) {
	plain := slices.ContainsFunc(s.inputs, matrixTest(s.cmd))
	if plain {
		if x, err = s.matrixRows(count); err != nil {
			return nil, x, err
		}
	}
	if plain && s.modelName == "" {
		m, err = estimate.Fit(ctx, x, prior.Layout{Columns: x.Cols},
			s.learning(estimate.Options{Kind: prior.KindICA, Dims: s.cmd.Int("dims")}))
	} else if m, err = s.sizedModel(ctx, usualFeatures(prior.KindICA)); err == nil && !plain {
		x, err = s.samplesFor(ctx, m, count)
	}
	return m, x, err
}

func (s *study) matrixRows(count int) (prior.Matrix, error) {
	if len(s.inputs) > 1 || s.cmd.IsSet("patch") {
		return prior.Matrix{}, usagef("a .npy matrix is used as it is: give it as the only input, without --patch")
	}
	return readSamples(s.screen, s.inputs[0], count)
}

// samplesFor draws patches, stereo patches or blocks of video, as a model needs them.
func (s *study) samplesFor(ctx context.Context, m *prior.Model, count int) (x prior.Matrix, err error) {
	// Under the seed of training they would be the samples that the model learned from.
	w, seed := m.Layout().Geometry(), ^s.cmd.Uint64("seed")
	switch units, _ := m.Units(); {
	case units == 0:
		return m.Responses(x) // which says why there are none
	case len(s.inputs) == 0:
		return x, usagef("name the data on which to measure the responses of %s, which describes %v",
			s.modelName, m.Layout())
	case w.Side == 0:
		return x, fmt.Errorf("%s describes %v: give a .npy matrix of them", s.modelName, m.Layout())
	case w.Views > 0:
		pairs, err := stereoPairs(s.cmd, s.screen, s.inputs)
		if err != nil {
			return x, err
		}
		return dataset.DrawPairs(ctx, pairs, w.Side, count, seed)
	case w.Frames > 0 || w.Planes == 1 && slices.ContainsFunc(s.inputs, namesVideo):
		clips, err := videoClips(s.cmd, s.screen, s.inputs)
		if err != nil {
			return x, err
		}
		w.Frames = w.Tiles()
		x, err = dataset.DrawBlocks(ctx, clips, w, max(1, m.Training.Settings.Lag), count, seed)
		for i := range x.Rows {
			m.Layout().RemoveDC(x.Row(i))
		}
		return x, err
	}
	set, err := s.images()
	if err != nil {
		return x, err
	}
	patches, err := dataset.DrawPatches(ctx, set, dataset.PatchOptions{Layout: m.Layout(), Count: count, Seed: seed})
	return patches.Matrix, err
}

func runSubspaceSize(ctx context.Context, s *study) (_ analysis.Result, err error) {
	var x prior.Matrix
	var set *dataset.Set
	count, layout := cmp.Or(s.cmd.Int("samples"), subspaceSamples), prior.Layout{Patch: s.cmd.Int("patch"), Planes: 1}
	opts := analysis.SubspaceSizeOptions{Dims: s.cmd.Int("dims"),
		Normalization: analysis.Normalization(s.cmd.String("norm")), Seed: s.cmd.Uint64("seed"), Progress: s.show}
	for _, text := range strings.Fields(strings.ReplaceAll(s.cmd.String("sizes"), ",", " ")) {
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 {
			return nil, usagef("--sizes must be a list of positive whole numbers, such as 1,4,16")
		}
		opts.Sizes = append(opts.Sizes, size)
	}
	if len(s.inputs) == 0 {
		return nil, usagef("name images, or a .npy matrix")
	} else if slices.ContainsFunc(s.inputs, matrixTest(s.cmd)) {
		x, err = s.matrixRows(count)
		layout = prior.Layout{Columns: x.Cols}
	} else if set, err = s.images(); err == nil {
		var p dataset.Patches
		p, err = dataset.DrawPatches(ctx, set, dataset.PatchOptions{Layout: layout, Count: count, Seed: opts.Seed})
		x, layout = p.Matrix, p.Layout
	}
	if err != nil {
		return nil, err
	}
	return analysis.MeasureSubspaceSize(ctx, x, layout, opts)
}
