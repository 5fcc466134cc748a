package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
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
		ArgsUsage: "[EXEMPLAR] [--map IMAGE]... -o OUT",
		Description: "Name an EXEMPLAR, or a model with -m. `natprior train IMAGE... --for synth` makes a\n" +
			"texture model, and blends several images.",
		Flags: withCommonFlags(
			outputFlag("write to `OUT`: a file whose extension picks the format, a folder, or - for standard output"),
			modelFlag("draw from `MODEL`: a .prior file, or ica or isa"),
			&cli.StringFlag{Name: "size", Usage: "make `WxH` pixels",
				Value: fmt.Sprintf("%dx%[1]d", synth.DefaultSize)},
			&cli.BoolFlag{Name: "tile", Usage: "make the result wrap around without a seam"},
			&cli.BoolFlag{Name: "wrap", Usage: "keep the exemplar, and remake only its edges so that it tiles"},
			&cli.StringSliceFlag{Name: "map", Usage: "make another map of the material from `IMAGE`, aligned"},
			&cli.BoolFlag{Name: "keep-light", Usage: "do not even out the exemplar's light"},
			&cli.StringFlag{Name: "mask", Usage: "fill the part of the exemplar that is white in the image `MASK`",
				OnlyOnce: true},
			&cli.BoolFlag{Name: "patches", Usage: "write a sheet of patches drawn from the model"},
			seedFlag(), formatFlag("by the name in -o, or as the input"), stripFlag(), forceFlag(),
			axesFlag(), maxPixelsFlag(),
		),
		Action: runSynth,
	}
}

// A synthReport is what --json prints for each result.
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
	jobs, err := planSynth(cmd)
	if err != nil {
		return err
	}
	bar := screen.startProgress("synthesizing")
	opts.Progress = bar.show
	results, err := synthesize(ctx, cmd, opts)
	bar.close()
	if err != nil {
		return err
	}
	for i, j := range jobs {
		result := results[i]
		r := synthReport{report: report{Input: j.input.Path(), Output: j.output, Status: done},
			Width: result.Pages[0].Width, Height: result.Pages[0].Height, Seed: opts.Seed}
		write := func(w io.Writer) (err error) {
			encode := encodeOptions(cmd)
			encode.Format = j.format
			r.LeftOut, err = raster.Encode(w, result, encode)
			return err
		}
		if err := writeOutput(ctx, j.output, j.fileOptions(cmd.Bool("force")), write); err != nil {
			return err
		}
		r.Seconds, r.LeftOut = time.Since(start).Round(time.Millisecond).Seconds(), append(result.Omitted, r.LeftOut...)
		screen.note("%s -> %s: %dx%d in %.1f s", r.Input, r.Output, r.Width, r.Height, r.Seconds)
		screen.warnLeftOut(r.Input, r.LeftOut)
		if screen.json {
			if err := printJSON(screen, r); err != nil {
				return err
			}
		}
	}
	return nil
}

// synthImages returns the names of the exemplar and its further maps.
func synthImages(cmd *cli.Command) []string {
	return slices.Concat(cmd.Args().Slice(), cmd.StringSlice("map"))
}

// synthOptions checks the command line.
func synthOptions(cmd *cli.Command) (opts synth.Options, err error) {
	hasExemplar, shaped := cmd.Args().Present(), cmd.IsSet("size") || cmd.Bool("tile")
	switch {
	case cmd.Args().Len() > 1 || slices.ContainsFunc(synthImages(cmd), isFolder):
		return opts, usagef("name one image, and each further map with --map; to blend several, learn a model: " +
			"natprior train IMAGE... --for synth -o MODEL")
	case hasExtension(cmd.Args().First(), ".prior"):
		return opts, usagef("name a model with -m: natprior synth -m %s", escape.Shell(cmd.Args().First()))
	case hasExemplar == cmd.IsSet("model"):
		return opts, usagef("name either an exemplar, or a model with -m")
	case cmd.String("output") == "":
		return opts, usagef("name the result with -o, such as -o texture.png")
	case cmd.Bool("json") && cmd.String("output") == stdout:
		return opts, usagef("--json and the result cannot share standard output: give -o a file name")
	case cmd.IsSet("mask") && (!hasExemplar || shaped):
		return opts, usagef("--mask fills a hole in an image, which keeps its size: name the image, " +
			"without -m, --size or --tile")
	case (cmd.IsSet("map") || cmd.Bool("wrap") || cmd.Bool("keep-light")) && (!hasExemplar || cmd.IsSet("mask")):
		return opts, usagef("--map, --wrap and --keep-light need an exemplar, without -m or --mask")
	case cmd.Bool("wrap") && cmd.IsSet("size"):
		return opts, usagef("--wrap keeps the image and its size; --tile makes a new one of any size")
	case cmd.Bool("patches") && (hasExemplar || shaped):
		return opts, usagef("--patches draws a sheet from a model: give -m, without an exemplar, --size or --tile")
	case cmd.String("mask") == walk.Stdin && cmd.Args().First() == walk.Stdin:
		return opts, usagef("the image and the mask cannot both come from standard input")
	}
	opts = synth.Options{Tile: cmd.Bool("tile"), KeepLight: cmd.Bool("keep-light"), Seed: cmd.Uint64("seed")}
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

// planSynth returns a job for each result, and finds before the work what would stop one from being written.
func planSynth(cmd *cli.Command) ([]job, error) {
	format, err := outputFormat(cmd)
	if err != nil {
		return nil, err
	}
	dest, names, p := destination{path: cmd.String("output"), format: format}, synthImages(cmd), plan{}
	if len(names) == 0 {
		names = []string{cmd.String("model")}
	}
	for _, name := range names {
		input := walk.File{Input: name, FolderPerm: 0o777}
		input.Info, input.Err = os.Stat(name)
		p.files = append(p.files, input)
	}
	toFolder := dest.path != stdout && (isFolder(dest.path) || os.IsPathSeparator(dest.path[len(dest.path)-1]))
	switch {
	case len(names) == 1 && !toFolder:
		err = p.toFile(dest) // an input that cannot be read says so later
	case cmd.IsSet("model"):
		err = usagef("-o %s is a folder: name the file, such as texture.png", dest.path)
	case slices.Contains(names, walk.Stdin):
		err = usagef("standard input has no name to keep in a folder: name each image's file")
	case !toFolder && (dest.path == stdout || hasImageExtension(dest.path)):
		err = usagef("with --map, -o must be a folder, not %s", dest.path)
	default:
		p.toFolders(names, dest, newFileSet(p.files))
	}
	for _, j := range p.jobs {
		if err = cmp.Or(err, j.err); err == nil && j.occupant != "" {
			err = usagef("the output would replace the input %s", j.occupant)
		}
		if err == nil && j.output != stdout {
			err = atomicfile.Check(j.output, j.fileOptions(cmd.Bool("force")))
		}
	}
	return p.jobs, err
}

// synthesize returns a file of one page for each job. Its errors name the input.
func synthesize(ctx context.Context, cmd *cli.Command, opts synth.Options) (files []*raster.File, err error) {
	if cmd.IsSet("model") {
		return drawFromModel(ctx, cmd, opts)
	}
	names := synthImages(cmd)
	var images []*raster.Image
	for _, name := range names {
		file, pages, err := readFirstPage(ctx, name, decodeOptions(cmd))
		if err != nil {
			return nil, err
		}
		if pages > 1 {
			file.Omitted = append(file.Omitted, "all pages but the first")
		}
		if cmd.Bool("wrap") && !cmd.Bool("strip") {
			_, dropped := file.Pages[0].Meta.Retouched()
			file.Omitted = append(file.Omitted, dropped...)
		}
		files, images = append(files, file), append(images, file.Pages[0])
	}
	switch {
	case cmd.IsSet("mask"):
		files[0].Pages[0], err = fillMask(ctx, cmd, files[0], opts)
		return files, err
	case cmd.Bool("wrap"):
		images, err = synth.Wrap(ctx, images, opts)
	default:
		images, err = synth.FromMaps(ctx, images, opts)
	}
	if err != nil {
		culprit := &synth.MapError{}
		errors.As(err, &culprit)
		return nil, fmt.Errorf("%s: %w", names[culprit.Index], err)
	}
	for i, file := range files {
		file.Pages[0] = images[i]
	}
	return files, nil
}

func drawFromModel(ctx context.Context, cmd *cli.Command, opts synth.Options) ([]*raster.File, error) {
	model, err := loadModel(cmd.String("model"))
	if err != nil {
		return nil, err
	}
	var image *raster.Image
	if cmd.Bool("patches") {
		image, err = synth.Patches(ctx, model, opts.Seed)
	} else {
		image, err = synth.FromModel(ctx, model, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd.String("model"), err)
	}
	file := &raster.File{Pages: []*raster.Image{image}, Format: raster.PNG, Lossless: true}
	if image.Depth() == raster.Float32 {
		file.Format = raster.TIFF // unless the output's name says otherwise
	}
	return []*raster.File{file}, nil
}
