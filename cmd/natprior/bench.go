package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/natprior/natprior/benchmarks"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/urfave/cli/v3"
)

// baseline is the model that every benchmark includes.
const baseline = "dct"

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:   "bench",
		Usage:  "measure the quality and speed of models at a job",
		Action: needSubcommand,
		Commands: []*cli.Command{{
			Name:      "denoise",
			Usage:     "add seeded noise to clean images, remove it, and report PSNR, SSIM and time",
			ArgsUsage: "INPUT...",
			Description: "If the inputs hold pairs named NAME_real and NAME_mean, or noisy and clean, no noise\n" +
				"is added: the first of each is denoised blind and measured against the second.",
			Flags: withCommonFlags(
				&cli.StringSliceFlag{Name: "model", Aliases: []string{"m"}, Usage: "measure `MODEL`, beside dct",
					DefaultText: "all built-in models"},
				&cli.StringSliceFlag{Name: "sigma",
					Usage: "add noise of each deviation in `LIST`, in 1/255 of full scale", DefaultText: "15,25,50"},
				&cli.BoolFlag{Name: "estimate", Usage: "make the models estimate the noise in place of being told it"},
				seedFlag(),
				outputFlag("also write denoise.txt and denoise.json to the folder `DIR`"),
				forceFlag(),
				axesFlag(), maxPixelsFlag(),
			),
			Action: runBenchDenoise,
		}, benchCompressCommand()},
	}
}

func runBenchDenoise(ctx context.Context, cmd *cli.Command) error {
	screen := newConsole(cmd)
	opts := benchmarks.DenoiseOptions{Estimate: cmd.Bool("estimate"), Seed: cmd.Uint64("seed"),
		Decode: decodeOptions(cmd)}
	var err error
	if opts.Sigmas, err = sigmaList(cmd); err != nil {
		return err
	}
	paths, err := findImages(screen, cmd.Args().Slice())
	if err != nil {
		return err
	}
	names := cmd.StringSlice("model")
	if len(names) == 0 {
		names = builtin.Names()
	}
	if opts.Models, err = loadModels(append(names, baseline)); err != nil {
		return err
	}
	type report = *benchmarks.DenoiseReport
	files := map[string]func(report, io.Writer) error{"denoise.txt": report.WriteText, "denoise.json": report.WriteJSON}
	return runBench(ctx, cmd, files, func() (report, error) { return benchDenoise(ctx, screen, paths, opts) })
}

// sigmaList returns the deviations that --sigma lists.
func sigmaList(cmd *cli.Command) (sigmas []float64, _ error) {
	for _, list := range cmd.StringSlice("sigma") {
		for text := range strings.SplitSeq(list, ",") {
			s, err := parseSigma(text)
			if err != nil || s.inCounts || s.value == 0 {
				return nil, usagef("--sigma must be a list of positive numbers, such as 15,25,50")
			}
			sigmas = append(sigmas, s.value)
		}
	}
	return sigmas, nil
}

// benchDenoise runs the benchmark with a progress display.
func benchDenoise(
	ctx context.Context, screen *console, paths []string, opts benchmarks.DenoiseOptions,
) (*benchmarks.DenoiseReport, error) {
	bar := screen.startProgress("measuring")
	defer bar.close()
	opts.Progress = bar.show
	opts.Failed = func(err error) { screen.warn("%s", screen.explain(err)) }
	return benchmarks.Denoise(ctx, paths, opts)
}

// A benchReport is the result of any benchmark.
type benchReport interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
	Complete() bool
}

// runBench prints the report that measure makes, and writes its files if there is a
// folder for them. It fails if any image did.
func runBench[R benchReport](
	ctx context.Context, cmd *cli.Command, writers map[string]func(R, io.Writer) error, measure func() (R, error),
) error {
	var report R
	var files []namedFile
	for name, write := range writers {
		files = append(files, namedFile{Name: name, Write: func(w io.Writer) error { return write(report, w) }})
	}
	folder, err := newFolderOutput(cmd)
	if err := cmp.Or(err, folder.check(files)); err != nil {
		return err
	}
	if report, err = measure(); err != nil {
		return err
	}
	write := report.WriteText
	if cmd.Bool("json") {
		write = report.WriteJSON
	}
	// The table goes first, so that a full disk does not lose the whole run.
	printErr := write(os.Stdout)
	_, err = folder.write(ctx, files)
	if err = cmp.Or(err, printErr); err == nil && !report.Complete() {
		return errReported
	}
	return err
}
