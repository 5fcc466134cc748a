package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/internal/escape"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/synth"
	"github.com/urfave/cli/v3"
)

func synthCommand() *cli.Command {
	return &cli.Command{
		Name:      "synth",
		Usage:     "make a texture from an exemplar or a model, or fill a hole",
		ArgsUsage: "[EXEMPLAR] -o OUT",
		Description: "Name an EXEMPLAR, or a model with -m. `natprior train IMAGE... --for synth` makes a\n" +
			"texture model, and blends several images.",
		Flags: withCommonFlags(
			outputFlag("write to `OUT`: a file whose extension picks the format, or - for standard output"),
			modelFlag("draw from `MODEL`: a .prior file, or ica or isa"),
			&cli.StringFlag{Name: "size", Usage: "make `WxH` pixels",
				Value: fmt.Sprintf("%dx%[1]d", synth.DefaultSize)},
			&cli.BoolFlag{Name: "tile", Usage: "make the result wrap around without a seam"},
			&cli.StringFlag{Name: "mask", Usage: "fill the part of the exemplar that is white in the image `MASK`",
				OnlyOnce: true},
			&cli.BoolFlag{Name: "patches", Usage: "write a sheet of patches drawn from the model"},
			seedFlag(), formatFlag("by the name in -o, or as the input"), stripFlag(), forceFlag(),
			axesFlag(), maxPixelsFlag(),
		),
		Action: runSynth,
	}
}

// A synthReport is what --json prints.
type synthReport struct {
	report
	Width   int      `json:"width"`
	Height  int      `json:"height"`
	Seed    uint64   `json:"seed"`
	LeftOut []string `json:"left_out,omitempty"`
}

func runSynth(ctx context.Context, cmd *cli.Command) error {
	screen, start := newConsole(cmd), time.Now()
	opts, err := synthOptions(cmd)
	if err != nil {
		return err
	}
	j, files, err := planSynth(cmd)
	if err != nil {
		return err
	}
	bar := screen.startProgress("synthesizing")
	opts.Progress = bar.show
	result, err := synthesize(ctx, cmd, opts)
	bar.close()
	if err != nil {
		return err
	}

	image := result.Pages[0]
	r := synthReport{report: report{Input: j.input.Path(), Output: j.output, Status: done},
		Width: image.Width, Height: image.Height, Seed: opts.Seed}
	write := func(w io.Writer) (err error) {
		encode := encodeOptions(cmd)
		encode.Format = j.format
		r.LeftOut, err = raster.Encode(w, result, encode)
		return err
	}
	if err := writeOutput(ctx, j.output, files, write); err != nil {
		return err
	}
	r.Seconds, r.LeftOut = time.Since(start).Round(time.Millisecond).Seconds(), append(result.Omitted, r.LeftOut...)
	screen.note("%s -> %s: %dx%d in %.1f s", r.Input, r.Output, r.Width, r.Height, r.Seconds)
	screen.warnLeftOut(r.Input, r.LeftOut)
	if screen.json {
		return printJSON(screen, r)
	}
	return nil
}

// synthOptions checks the command line.
func synthOptions(cmd *cli.Command) (opts synth.Options, err error) {
	hasExemplar, shaped := cmd.Args().Present(), cmd.IsSet("size") || cmd.Bool("tile")
	switch {
	case cmd.Args().Len() > 1 || isFolder(cmd.Args().First()):
		return opts, usagef("name one image; to blend several, learn a model: " +
			"natprior train IMAGE... --for synth -o MODEL")
	case hasExtension(cmd.Args().First(), ".prior"):
		return opts, usagef("name a model with -m: natprior synth -m %s", escape.Shell(cmd.Args().First()))
	case hasExemplar == cmd.IsSet("model"):
		return opts, usagef("name either an exemplar, or a model with -m")
	case !cmd.IsSet("output"):
		return opts, usagef("name the result with -o, such as -o texture.png")
	case cmd.Bool("json") && cmd.String("output") == stdout:
		return opts, usagef("--json and the result cannot share standard output: give -o a file name")
	case cmd.IsSet("mask") && (!hasExemplar || shaped):
		return opts, usagef("--mask fills a hole in an image, which keeps its size: name the image, " +
			"without -m, --size or --tile")
	case cmd.Bool("patches") && (hasExemplar || shaped):
		return opts, usagef("--patches draws a sheet from a model: give -m, without an exemplar, --size or --tile")
	case cmd.String("mask") == walk.Stdin && cmd.Args().First() == walk.Stdin:
		return opts, usagef("the image and the mask cannot both come from standard input")
	}
	opts = synth.Options{Tile: cmd.Bool("tile"), Seed: cmd.Uint64("seed")}
	width, height, both := strings.Cut(strings.ToLower(cmd.String("size")), "x")
	if !both {
		height = width
	}
	// A number that is too long comes back as the largest, and fails the check.
	opts.Width, _ = strconv.Atoi(width)
	opts.Height, _ = strconv.Atoi(height)
	if min(opts.Width, opts.Height) < 1 {
		return opts, usagef("--size %s: must be a width and a height in pixels, such as 2048x1024", cmd.String("size"))
	}
	if err := opts.Check(); err != nil {
		return opts, usagef("--size %s: %w", cmd.String("size"), err)
	}
	return opts, nil
}

// planSynth finds what would stop the result from being written, before the work.
func planSynth(cmd *cli.Command) (job, atomicfile.Options, error) {
	format, err := outputFormat(cmd)
	dest := destination{path: cmd.String("output"), format: format}
	if err == nil && dest.path != stdout && (isFolder(dest.path) || os.IsPathSeparator(dest.path[len(dest.path)-1])) {
		err = usagef("-o %s is a folder: name the file, such as texture.png", dest.path)
	}
	// An input that cannot be read says so later.
	input := walk.File{Input: cmp.Or(cmd.Args().First(), cmd.String("model")), FolderPerm: 0o777}
	input.Info, _ = os.Stat(input.Input)
	p := plan{selection: selection{files: []walk.File{input}}}
	if err := cmp.Or(err, p.toFile(dest)); err != nil {
		return job{}, atomicfile.Options{}, err
	}
	files := p.jobs[0].fileOptions(cmd.Bool("force"))
	if dest.path != stdout {
		err = atomicfile.Check(dest.path, files)
	}
	return p.jobs[0], files, err
}

// synthesize returns a file of one page. Its errors name the input.
func synthesize(ctx context.Context, cmd *cli.Command, opts synth.Options) (*raster.File, error) {
	file, name := &raster.File{Format: raster.PNG, Lossless: true}, cmd.Args().First()
	var image *raster.Image
	var pages int
	var err error
	if cmd.IsSet("model") {
		name = cmd.String("model")
		model, loadErr := loadModel(name)
		if loadErr != nil {
			return nil, loadErr
		}
		if cmd.Bool("patches") {
			image, err = synth.Patches(ctx, model, opts.Seed)
		} else {
			image, err = synth.FromModel(ctx, model, opts)
		}
	} else if file, pages, err = readFirstPage(ctx, name, decodeOptions(cmd)); err != nil {
		return nil, err
	} else if cmd.IsSet("mask") {
		if image, err = fillMask(ctx, cmd, file, opts); err != nil {
			return nil, err
		}
	} else {
		image, err = synth.FromExemplar(ctx, file.Pages[0], opts)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if file.Pages != nil && image.Samples() < file.Pages[0].Samples() {
		file.Omitted = append(file.Omitted, "extra channels")
	}
	if pages > 1 {
		file.Omitted = append(file.Omitted, "all pages but the first")
	}
	if image.Depth() == raster.Float32 && cmd.IsSet("model") {
		file.Format = raster.TIFF // unless the output's name says otherwise
	}
	file.Pages = []*raster.Image{image}
	return file, nil
}
