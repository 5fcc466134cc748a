package main

import (
	"context"
	"slices"

	"github.com/natprior/natprior/benchmarks"
	"github.com/urfave/cli/v3"
)

func evalCommand() *cli.Command {
	return &cli.Command{
		Name:      "eval",
		Usage:     "rank models on images, by likelihood or at a job",
		ArgsUsage: "INPUT... -m MODEL [-m MODEL]...",
		Flags: withCommonFlags(
			&cli.StringSliceFlag{Name: "model", Aliases: []string{"m"},
				Usage: "rank `MODEL`, a file or a built-in model"},
			&cli.StringFlag{Name: "for", Usage: "rank against the built-in model at `JOB`: denoise or compress"},
			&cli.IntFlag{Name: "samples", Usage: "likelihood: score `N` patches", Value: benchmarks.DefaultSamples,
				Validator: between(1, 100_000_000)},
			&cli.StringSliceFlag{Name: "sigma", Usage: "denoise: add noise of each deviation in `LIST`, " +
				"in 1/255 of full scale", DefaultText: "15,25,50"},
			seedFlag(),
			axesFlag(), maxPixelsFlag(),
		),
		Action: runEval,
	}
}

// An evaluation is one run of eval.
type evaluation struct {
	cmd    *cli.Command
	screen *console
	failed bool // some input or model was left out
}

func runEval(ctx context.Context, cmd *cli.Command) error {
	e, job := &evaluation{cmd: cmd, screen: newConsole(cmd)}, cmd.String("for")
	rank := map[string]func(context.Context) (*benchmarks.Ranking, error){"": e.byLikelihood,
		"denoise": e.atDenoising, "compress": e.atCompressing}[job]
	switch {
	case rank == nil:
		return usagef("unknown job %q: --for takes denoise or compress", job)
	case !cmd.IsSet("model"):
		return usagef("name at least one model with -m, such as -m mine.prior -m isa")
	case cmd.IsSet("samples") && job != "":
		return usagef("--samples does not go with --for")
	case cmd.IsSet("sigma") && job != "denoise":
		return usagef("--sigma needs --for denoise")
	}
	ranking, err := rank(ctx)
	if err != nil {
		return err
	}
	for _, cause := range ranking.LeftOut {
		e.screen.warn("not comparable: %s", cause)
	}
	if e.screen.json {
		err = printJSON(e.screen, ranking)
	} else {
		err = ranking.WriteText(e.screen.out)
	}
	if err == nil && (e.failed || len(ranking.LeftOut) > 0) {
		return errReported
	}
	return err
}

func (e *evaluation) byLikelihood(ctx context.Context) (*benchmarks.Ranking, error) {
	models, err := loadModels(e.cmd.StringSlice("model"))
	if err != nil {
		return nil, err
	}
	opts := benchmarks.LikelihoodOptions{Models: models, Samples: e.cmd.Int("samples"), Seed: e.cmd.Uint64("seed")}
	inputs := e.cmd.Args().Slice()
	if !slices.ContainsFunc(inputs, matrixTest(e.cmd)) {
		set, err := imageSet(e.cmd, e.screen, e.cmd.Args().Slice())
		if err != nil {
			return nil, err
		}
		return benchmarks.Likelihood(ctx, set, opts)
	}
	if len(inputs) > 1 {
		return nil, usagef("give a .npy matrix alone")
	}
	samples, err := readSamples(e.screen, inputs[0], 2*opts.Samples)
	if err != nil {
		return nil, err
	}
	return benchmarks.SampleLikelihood(ctx, samples, opts)
}

func (e *evaluation) atDenoising(ctx context.Context) (*benchmarks.Ranking, error) {
	const reference = "default"
	opts := benchmarks.DenoiseOptions{Seed: e.cmd.Uint64("seed"), Decode: decodeOptions(e.cmd)}
	var err error
	if opts.Sigmas, err = sigmaList(e.cmd); err != nil {
		return nil, err
	}
	paths, err := findImages(e.screen, e.cmd.Args().Slice())
	if err != nil {
		return nil, err
	}
	if opts.Models, err = loadModels(append(e.cmd.StringSlice("model"), reference)); err != nil {
		return nil, err
	}
	report, err := benchDenoise(ctx, e.screen, paths, opts)
	if err != nil {
		return nil, err
	}
	e.failed = !report.Complete()
	return report.Rank(opts.Models, reference), nil
}

func (e *evaluation) atCompressing(ctx context.Context) (*benchmarks.Ranking, error) {
	report, err := benchCompress(ctx, e.cmd, e.screen, benchmarks.CompressOptions{ModelsOnly: true})
	if err != nil {
		return nil, err
	}
	e.failed = !report.Complete()
	return report.Rank(), nil
}
