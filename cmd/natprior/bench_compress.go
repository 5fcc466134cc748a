package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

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
			"JPEG XL and AVIF where their programs are on PATH. Each is set for PSNR,\n" +
			"for looks, and to be lossless.",
		Flags: withCommonFlags(
			&cli.StringSliceFlag{Name: "model", Aliases: []string{"m"}, Usage: "measure `MODEL` too"},
			&cli.StringFlag{Name: "tune", Usage: "set the codecs only for `GOALS`: psnr, " +
				"looks or lossless, with commas between",
				DefaultText: "all three"},
			&cli.StringFlag{Name: "rates", Usage: "set each codec to these `RATES` in bits per pixel, " +
				"such as 0.3,0.7,1.5",
				DefaultText: "five settings of its own"},
			effortFlag(),
			&cli.IntFlag{Name: "peer-effort",
				Usage:       "give the other programs effort `N`, from 1 to 9; 7 is avifenc -s 6 and cjxl -e 7",
				DefaultText: fmt.Sprint(benchmarks.DefaultPeerEffort),
				Validator:   between(benchmarks.LeastPeerEffort, benchmarks.MostPeerEffort)},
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
	opts.Effort, opts.PeerEffort = cmd.Int("effort"), cmd.Int("peer-effort")
	words := func(flag string) []string { return strings.Fields(strings.ReplaceAll(cmd.String(flag), ",", " ")) }
	for _, word := range words("tune") {
		opts.Goals = append(opts.Goals, benchmarks.Goal(word))
		if !slices.Contains(benchmarks.Goals, benchmarks.Goal(word)) {
			return usagef("unknown goal %q: --tune takes psnr, looks and lossless", word)
		}
	}
	for _, word := range words("rates") {
		rate, err := strconv.ParseFloat(word, 64)
		opts.Rates = append(opts.Rates, rate)
		if err != nil || !(rate > 0 && rate < 100) || len(words("rates")) < 2 {
			return usagef("--rates takes two or more numbers of bits per pixel, such as 0.3,0.7,1.5")
		}
	}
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
