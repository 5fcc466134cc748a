package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

// The flags of train that apply to only one of its two forms.
var (
	kindOnlyFlags = strings.Fields(
		`kind patch dims samples keep-mean gain-control method nonlinearity subspace radius classes density tolerance
		components pools bands penalty sparseness basis-sparseness stereo
		video frames lag unfiltered shuffled quadratic sparse`)
	jobOnlyFlags = strings.Fields("budget from size basis symmetric")
)

// jobFlags has the jobs that --for takes, each with the flags that are its own.
var jobFlags = map[string][]string{"denoise": {"from", "size"}, "compress": {"basis", "symmetric"}, "synth": {}}

func trainCommand() *cli.Command {
	const kinds, motion, jobs = "Models of patches", "Stereo and video", "Models for one job"
	number := func(name, usage, fallback string) cli.Flag {
		return &cli.IntFlag{Name: name, Usage: usage, DefaultText: fallback, Category: kinds, Validator: atLeastOne}
	}
	choice := func(category, name, usage, fallback string) cli.Flag {
		return &cli.StringFlag{Name: name, Usage: usage, DefaultText: fallback, Category: category}
	}
	fraction := func(name, usage, fallback string) cli.Flag {
		return &cli.FloatFlag{Name: name, Usage: usage, DefaultText: fallback, Category: kinds}
	}
	return &cli.Command{
		Name:      "train",
		Usage:     "learn a model from images, video or a .npy matrix",
		ArgsUsage: "INPUT... -o MODEL",
		Action:    runTrain,
		Flags: withCommonFlags(
			outputFlag("write the model to `MODEL`"), forceFlag(), seedFlag(), maxPixelsFlag(),
			&cli.BoolFlag{Name: "grey", Aliases: []string{"gray"}, Usage: "learn from luminance"},
			&cli.BoolFlag{Name: "resume", Usage: "go on from MODEL.checkpoint, which Ctrl-C saves"},
			&cli.IntFlag{Name: "steps", Usage: "take at most `N` steps; with --for, exactly N",
				HideDefault: true, Validator: atLeastOne},

			choice(kinds, "kind", "`KIND` of model: ica, isa, tica, pca, mixture, overcomplete, energy, twolayer, "+
				"mrf, nmf or complex; from video also coherence, autoregressive, bubbles or sfa", "ica"),
			number("patch", "patches of `N` x N pixels", fmt.Sprint(estimate.DefaultPatch, ", or by kind")),
			number("dims", "learn from the `N` leading principal components", "all, or by kind"),
			number("samples", "learn from `N` patches or rows", "50000 patches, or by kind; all rows"),
			&cli.BoolFlag{Name: "keep-mean", Usage: "leave each patch its mean", Category: kinds},
			&cli.BoolFlag{Name: "gain-control", Usage: "learn from patches divided by their contrast", Category: kinds},
			choice(kinds, "method", "ica, complex: `METHOD` lbfgs, fastica, deflation, or ml (infomax)", "lbfgs"),
			choice(kinds, "nonlinearity", "ica, complex: contrast `G` logcosh, gauss, skew, robust-skew or kurtosis",
				"logcosh"),
			number("subspace", "isa: `N` components in each subspace", fmt.Sprint(estimate.DefaultSubspace)),
			number("radius", "tica, bubbles: neighbourhoods reach `N` cells", "1; 2 from 144 components"),
			number("classes", "mixture: `N` bases", fmt.Sprint(estimate.DefaultClasses)),
			number("components", "overcomplete, energy, twolayer, mrf, nmf, sfa: `N` features", "by kind"),
			number("pools", "twolayer: `N` units in the second layer", "by size"),
			number("bands", "complex: `N` frequency bands, 1 or 3", "3"),
			fraction("penalty", "overcomplete, nmf: weight `L` of the responses' magnitudes", "by kind"),
			fraction("sparseness", "nmf: sparseness `S` of each unit's responses, below 1", "free"),
			fraction("basis-sparseness", "nmf: sparseness `S` of each feature, below 1", "free"),
			choice(kinds, "density", "`FAMILY` gaussian, laplace, logistic, generalized-gaussian, power-law or student",
				"the best fit"),
			&cli.FloatFlag{Name: "tolerance", Usage: "stop when a step gains less than `T`",
				Value: estimate.DefaultTolerance, Category: kinds},

			&cli.BoolFlag{Name: "stereo", Usage: "the images are pairs of a left and a right view", Category: motion},
			&cli.BoolFlag{Name: "video", Usage: "each folder holds the frames of a clip", Category: motion},
			&cli.IntFlag{Name: "frames", Usage: "blocks of `N` frames", DefaultText: "by kind", Category: motion,
				Validator: between(2, prior.MaxInputs)},
			&cli.IntFlag{Name: "lag", Usage: "use frames that lie `N` apart", DefaultText: "1",
				Category: motion, Validator: atLeastOne},
			&cli.BoolFlag{Name: "unfiltered", Usage: "leave out temporal whitening", Category: motion},
			&cli.BoolFlag{Name: "shuffled", Usage: "as a control, pair frames at random", Category: motion},
			&cli.BoolFlag{Name: "quadratic", Usage: "sfa: learn quadratic functions", Category: motion},
			&cli.BoolFlag{Name: "sparse", Usage: "sfa: make changes sparse, not small", Category: motion},

			choice(jobs, "for", "train the model that is best at `JOB`: denoise, compress or synth", ""),
			&cli.DurationFlag{Name: "budget", Usage: "train for about `TIME`, such as 90s or 10m",
				Value: 5 * time.Minute, Category: jobs},
			choice(jobs, "from", "denoise: start from `MODEL`, or from scratch", "the built-in model"),
			choice(jobs, "size", "denoise: `SIZE` of the stack, default or best", "default"),
			choice(jobs, "basis", "compress: `BASIS` learned, or dct for a matched baseline", "learned"),
			&cli.BoolFlag{Name: "symmetric", Usage: "compress: learn from turned and mirrored copies too, " +
				"which suits photographs", Category: jobs},
		),
	}
}

func atLeastOne(n int) error {
	if n < 1 {
		return errors.New("must be at least 1")
	}
	return nil
}

func (t *training) options() estimate.Options {
	cmd, method := t.cmd, estimate.Method(t.cmd.String("method"))
	if method == "infomax" {
		method = estimate.Likelihood
	}
	return estimate.Options{
		Kind: prior.Kind(cmd.String("kind")), Patch: cmd.Int("patch"), Samples: cmd.Int("samples"),
		Dims:        cmd.Int("dims"),
		GainControl: cmd.Bool("gain-control"), Density: prior.Family(cmd.String("density")),
		Method: method, Nonlinearity: estimate.Nonlinearity(cmd.String("nonlinearity")),
		Subspace: cmd.Int("subspace"), Radius: cmd.Int("radius"), Classes: cmd.Int("classes"),
		KeepMean: cmd.Bool("keep-mean"), Components: cmd.Int("components"), Pools: cmd.Int("pools"),
		Bands:   cmd.Int("bands"),
		Penalty: cmd.Float("penalty"), Sparseness: cmd.Float("sparseness"),
		BasisSparseness: cmd.Float("basis-sparseness"),
		Frames:          cmd.Int("frames"), Lag: cmd.Int("lag"), Quadratic: cmd.Bool("quadratic"),
		Sparse:     cmd.Bool("sparse"),
		Unfiltered: cmd.Bool("unfiltered"), Shuffled: cmd.Bool("shuffled"), Tolerance: cmd.Float("tolerance"),
		Steps: cmd.Int("steps"), Seed: cmd.Uint64("seed"),
		Progress: t.show, Checkpoint: t.checkpoint, Resume: t.resume,
	}
}
