package main

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/natprior/natprior/benchmarks"
	"github.com/natprior/natprior/internal/atomicfile"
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
			Description: "If the inputs hold pairs named NAME_real and NAME_mean, no noise is added: each\n" +
				"NAME_real is denoised blind and measured against its NAME_mean.",
			Flags: withCommonFlags(
				&cli.StringSliceFlag{Name: "model", Aliases: []string{"m"}, Usage: "measure `MODEL`, beside dct", DefaultText: "all built-in models"},
				&cli.StringSliceFlag{Name: "sigma", Usage: "add noise of each deviation in `LIST`, in 1/255 of full scale", DefaultText: "15,25,50"},
				&cli.BoolFlag{Name: "estimate", Usage: "make the models estimate the noise in place of being told it"},
				seedFlag(),
				outputFlag("also write denoise.txt and denoise.json to the folder `DIR`"),
				forceFlag(),
				maxPixelsFlag(),
			),
			Action: runBenchDenoise,
		}, benchCompressCommand()},
	}
}

func runBenchDenoise(ctx context.Context, cmd *cli.Command) error {
	screen := newConsole(cmd)
	opts := benchmarks.DenoiseOptions{Estimate: cmd.Bool("estimate"), Seed: cmd.Uint64("seed"), Decode: decodeOptions(cmd)}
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
	folder, files := cmd.String("output"), atomicfile.Options{Replace: cmd.Bool("force")}
	textPath, jsonPath := filepath.Join(folder, "denoise.txt"), filepath.Join(folder, "denoise.json")
	if folder != "" {
		for _, path := range []string{textPath, jsonPath} {
			if err := atomicfile.Check(path, files); err != nil {
				return err
			}
		}
	}

	report, err := benchDenoise(ctx, screen, paths, opts)
	if err != nil {
		return err
	}
	if folder != "" {
		if err := atomicfile.Write(textPath, files, report.WriteText); err != nil {
			return err
		}
		if err := atomicfile.Write(jsonPath, files, report.WriteJSON); err != nil {
			return err
		}
	}
	return printReport(screen, report, len(report.Failures))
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
func benchDenoise(ctx context.Context, screen *console, paths []string, opts benchmarks.DenoiseOptions) (*benchmarks.DenoiseReport, error) {
	bar := screen.startProgress("measuring")
	defer bar.close()
	opts.Progress = bar.show
	opts.Failed = func(err error) { screen.warn("%v", err) }
	return benchmarks.Denoise(ctx, paths, opts)
}

// A benchReport is the result of any benchmark.
type benchReport interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
}

// printReport prints the table or its JSON, and fails if any image did.
func printReport(screen *console, report benchReport, failures int) error {
	write := report.WriteText
	if screen.json {
		write = report.WriteJSON
	}
	if err := write(screen.out); err != nil {
		return err
	}
	if failures > 0 {
		return errReported
	}
	return nil
}
