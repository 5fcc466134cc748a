package main

import (
	"context"
	"io"
	"os"

	"github.com/natprior/natprior/benchmarks"
	"github.com/urfave/cli/v3"
)

// pageCrops is the number of images that the HTML page shows crops of.
const pageCrops = 4

func benchCompressCommand() *cli.Command {
	return &cli.Command{
		Name:      "compress",
		Usage:     "sweep the quality of models and other codecs, and report BD-rates and time",
		ArgsUsage: "INPUT...",
		Description: "Measures the built-in model, dct and dct-matched, and JPEG, WebP, JPEG 2000,\n" +
			"JPEG XL and AVIF where their programs are on PATH.",
		Flags: withCommonFlags(
			&cli.StringSliceFlag{Name: "model", Aliases: []string{"m"}, Usage: "measure `MODEL` too"},
			&cli.BoolFlag{Name: "grey", Aliases: []string{"gray"}, Usage: "measure luminance alone"},
			outputFlag("also write compress.txt, .csv, .json, .svg, .png and .html to the folder `DIR`"),
			forceFlag(),
			axesFlag(), maxPixelsFlag(),
		),
		Action: runBenchCompress,
	}
}

func runBenchCompress(ctx context.Context, cmd *cli.Command) error {
	type report = *benchmarks.CompressReport
	screen, opts := newConsole(cmd), benchmarks.CompressOptions{Grey: cmd.Bool("grey")}
	if cmd.IsSet("output") {
		opts.Crops = pageCrops
	}
	files := map[string]func(report, io.Writer) error{
		"compress.txt": report.WriteText, "compress.csv": report.WriteCSV, "compress.json": report.WriteJSON,
		"compress.svg": report.WriteSVG, "compress.png": report.WritePNG, "compress.html": report.WriteHTML,
	}
	return runBench(ctx, cmd, files, func() (report, error) { return benchCompress(ctx, cmd, screen, opts) })
}

// benchCompress runs the benchmark on a command's inputs and models, with a progress display.
func benchCompress(
	ctx context.Context, cmd *cli.Command, screen *console, opts benchmarks.CompressOptions,
) (*benchmarks.CompressReport, error) {
	paths, err := findImages(screen, cmd.Args().Slice())
	if err != nil {
		return nil, err
	}
	if opts.Program, err = os.Executable(); err != nil {
		return nil, err
	}
	bar := screen.startProgress("measuring")
	defer bar.close()
	opts.Models, opts.Decode = cmd.StringSlice("model"), decodeOptions(cmd)
	opts.Progress = bar.show
	opts.Failed = func(err error) { screen.warn("%s", screen.explain(err)) }
	return benchmarks.Compress(ctx, paths, opts)
}
