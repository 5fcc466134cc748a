package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

func mergeCommand() *cli.Command {
	return &cli.Command{
		Name:      "merge",
		Usage:     "make one clean picture from a burst or from sky frames",
		ArgsUsage: "FRAME... -o OUT",
		Description: "A FRAME is an image, a stack or a folder. The result has the geometry and the\n" +
			"metadata of the first. Frames that show something else are named and left out.",
		Flags: withCommonFlags(slices.Concat([]cli.Flag{
			outputFlag("write to `OUT`: a file whose extension picks the format, or - for standard output"),
			forceFlag(),
			&cli.StringFlag{Name: "reference", Usage: "align to `FRAME`", DefaultText: "the first"},
		}, denoiserFlags(), []cli.Flag{
			formatFlag("by the name in -o, or as the input"), jpegQualityFlag(),
			stripFlag(), axesFlag(), bayerFlag(), maxPixelsFlag(),
		})...),
		Action: runMerge,
	}
}

// A mergeReport is what --json prints. Its input is the reference.
type mergeReport struct {
	report
	pageReport
	Frames    int      `json:"frames"` // that were merged
	Strangers []string `json:"frames_left_out,omitempty"`
	LeftOut   []string `json:"left_out,omitempty"`
}

func runMerge(ctx context.Context, cmd *cli.Command) error {
	screen, start := newConsole(cmd), time.Now()
	d, err := newDenoiser(cmd)
	if err != nil {
		return err
	}
	paths, j, err := planMerge(cmd, screen)
	if err != nil {
		return err
	}
	files := atomicfile.Options{Replace: cmd.Bool("force")}
	if j.output != stdout {
		if err := atomicfile.Check(j.output, files); err != nil {
			return err
		}
	}
	if d.options.Model, err = loadModel(d.model); err != nil {
		return err
	}
	bar := screen.startProgress("merging")
	frames := burst{paths: paths, decode: decodeOptions(cmd), progress: func(done float64) { bar.update(done, "") }}
	merged, err := frames.merge(ctx, d)
	bar.close()
	if err != nil {
		return err
	}
	r := mergeReport{report: report{Input: paths[0], Output: j.output, Status: done},
		pageReport: d.reportOf(merged.Image, merged.Noise), Frames: merged.Frames - len(merged.LeftOut)}
	for _, i := range merged.LeftOut {
		r.Strangers = append(r.Strangers, frames.names[i])
		screen.warn("%s: left out, since it does not show the scene of %s", frames.names[i], frames.names[0])
	}
	if r.Frames < 2 {
		return fmt.Errorf("%s: there is no other frame of this scene; natprior denoise takes a single one",
			frames.names[0])
	}
	encode := encodeOptions(cmd)
	encode.Format = cmp.Or(j.format, frames.format)
	err = writeOutput(ctx, j.output, files, func(w io.Writer) (err error) {
		r.LeftOut, err = raster.Encode(w, &raster.File{Pages: []*raster.Image{merged.Image}}, encode)
		return err
	})
	if err != nil {
		return err
	}
	r.Seconds, r.LeftOut = time.Since(start).Round(time.Millisecond).Seconds(), append(frames.omitted, r.LeftOut...)
	screen.note("%s -> %s: %s", count(r.Frames, "frame"), r.Output, describeNoise([]pageReport{r.pageReport}))
	screen.warnLeftOut(r.Input, r.LeftOut)
	if !screen.json {
		return nil
	}
	if r.Noise, err = json.Marshal(merged.Noise); err != nil {
		return err
	}
	return printJSON(screen, r)
}

// planMerge returns the files with the reference first, and where the result goes. Each file counts once.
func planMerge(cmd *cli.Command, screen *console) (paths []string, _ job, _ error) {
	output := cmd.String("output")
	if output == "" || isFolder(output) || os.IsPathSeparator(output[len(output)-1]) {
		return nil, job{}, usagef("name the result with -o, such as -o one.jpg")
	}
	if screen.json && output == stdout {
		return nil, job{}, usagef("--json and the result cannot share standard output: give -o a file name")
	}
	found, err := findImages(screen, cmd.Args().Slice())
	if err != nil {
		return nil, job{}, err
	}
	if cmd.IsSet("reference") {
		found = slices.Insert(found, 0, cmd.String("reference"))
	}
	result, _ := os.Stat(output)
	var seen []os.FileInfo
	for _, path := range found {
		info, _ := os.Stat(path) // reading meets the same error
		switch {
		case os.SameFile(info, result) &&
			(path == cmd.String("reference") || slices.Contains(cmd.Args().Slice(), path)):
			return nil, job{}, usagef("the output would replace the input %s", path)
		case os.SameFile(info, result):
			return nil, job{}, usagef("%s lies among the frames: write the result to another folder", output)
		case !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
			paths, seen = append(paths, path), append(seen, info)
		}
	}
	dest := destination{path: output}
	if dest.format, err = outputFormat(cmd); err != nil {
		return nil, job{}, err
	}
	p, err := planOutputs(paths[:1], dest)
	if err != nil {
		return nil, job{}, err
	}
	return paths, p.jobs[0], p.jobs[0].err
}

// A burst reads the pages of files one after another.
type burst struct {
	paths    []string
	decode   raster.DecodeOptions
	progress func(done float64)

	// names are those of the frames that have been read. format and omitted are the first file's.
	names   []string
	format  raster.Format
	omitted []string
}

func (b *burst) merge(ctx context.Context, d denoiser) (denoise.Merged, error) {
	next, stop := iter.Pull2(b.frames(ctx))
	defer stop()
	first, err, _ := next()
	if err != nil {
		return denoise.Merged{}, err
	}
	merged, err := denoise.Merge(ctx, func(i int) (*raster.Image, error) {
		if i == 0 {
			return first, nil
		}
		if frame, err, more := next(); more {
			return frame, err
		}
		return nil, io.EOF
	}, d.optionsFor(first.FullScale()))
	if e, ok := errors.AsType[*denoise.FrameError](err); ok {
		err = fmt.Errorf("%s: %w", b.names[e.Frame], e.Err)
	}
	return merged, err
}

func (b *burst) frames(ctx context.Context) iter.Seq2[*raster.Image, error] {
	return func(yield func(*raster.Image, error) bool) {
		for i, path := range b.paths {
			r, err := openImage(ctx, path, b.decode)
			if err != nil {
				yield(nil, err)
				return
			}
			more := b.pagesOf(ctx, i, r, yield)
			if i == 0 {
				b.format, b.omitted = r.Info.OutputFormat(), r.Omitted()
			}
			r.Close()
			if !more {
				return
			}
		}
	}
}

// pagesOf yields those of file i, and returns whether more are wanted.
func (b *burst) pagesOf(ctx context.Context, i int, r *raster.Reader, yield func(*raster.Image, error) bool) bool {
	pages := r.Stack.Pages
	if pages > 1 && len(seriesOf(r.Stack)) != 1 {
		return yield(nil, fmt.Errorf("%s: its pages are not frames of one scene, but channels or positions",
			b.paths[i]))
	}
	for page := range pages {
		b.progress((float64(i) + float64(page)/float64(pages)) / float64(len(b.paths)+1))
		b.names = append(b.names, b.paths[i])
		if pages > 1 {
			b.names[len(b.names)-1] += fmt.Sprint(", page ", page+1)
		}
		if !yield(loadPage(ctx, r, page)) {
			return false
		}
	}
	return true
}
