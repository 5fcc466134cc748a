package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/video"
	"github.com/natprior/natprior/raster/y4m"
)

// isVideo goes by a file's name or its first bytes. Those of a pipe must stay in it.
func isVideo(file walk.File) bool {
	if isMovie(file) || isY4M(file) {
		return true
	}
	if file.Info == nil || !file.Info.Mode().IsRegular() || hasImageExtension(file.Path()) {
		return false
	}
	_, err := raster.ReadInfo(file.Path())
	return errors.Is(err, raster.ErrVideo)
}

// pipedY4M reports whether the only input is standard input, and that brings Y4M.
func pipedY4M(ctx context.Context, inputs []string) bool {
	if len(inputs) != 1 || inputs[0] != walk.Stdin {
		return false
	}
	// Reading the input meets the same error.
	piped, _ := readInput(ctx, walk.Stdin, func(io.Reader) (bool, error) {
		head, err := walk.StdinBuffer.Peek(len(y4m.Signature))
		return string(head) == y4m.Signature, err
	})
	return piped
}

// A videoDenoising is the work on one video.
type videoDenoising struct {
	denoiser
	job
	settings video.Options
	reader   *video.Reader
	result   videoResult
}

// A videoResult is what --json prints. Deviations are in 1/255 of the way from black to white.
type videoResult struct {
	report
	Width      int      `json:"width"`
	Height     int      `json:"height"`
	Frames     int      `json:"frames"`
	Neighbours int      `json:"neighbours"`
	Model      string   `json:"model"`
	Sigma      float64  `json:"sigma"` // the mean over the frames
	Estimated  bool     `json:"estimated"`
	LeftOut    []string `json:"left_out,omitempty"`
}

func (d *videoDenoising) read(ctx context.Context) (err error) {
	path := d.input.Path()
	if d.preview || d.format != 0 {
		return fmt.Errorf("%s: the result of a video is a video, such as .mp4, .mkv or .y4m", path)
	}
	if hasImageExtension(path) {
		return fmt.Errorf("%s: is an image, and its result cannot be the video %s", path, d.output)
	}
	if path == walk.Stdin {
		d.reader, err = video.NewReader(ctx, walk.StdinBuffer, d.settings)
	} else {
		d.reader, err = video.Open(ctx, path, d.settings)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (d *videoDenoising) Close() error {
	if d.reader == nil {
		return nil
	}
	return d.reader.Close()
}

// A video is always streamed.
func (*videoDenoising) compute(context.Context, func(float64)) error { return errors.ErrUnsupported }
func (*videoDenoising) write(io.Writer) error                        { return errors.ErrUnsupported }

func (d *videoDenoising) stream(ctx context.Context, w io.Writer, progress func(float64)) error {
	out, err := d.reader.NewWriter(w, cmp.Or(filepath.Ext(d.output), video.Y4M))
	if err != nil {
		return err
	}
	r := &d.result
	*r = videoResult{Width: d.reader.Width, Height: d.reader.Height, Neighbours: denoise.DefaultNeighbours,
		Model: d.model, Estimated: d.sigma == nil, LeftOut: out.LeftOut}
	if d.neighbours != nil {
		r.Neighbours = *d.neighbours
	}
	opts := d.optionsFor(float64(d.reader.White - d.reader.Black))
	frames := denoise.NewSequence(func(int) (*raster.Image, error) { return d.reader.Next() }, r.Neighbours, opts)
	for ; ; r.Frames++ {
		if d.reader.Frames > 0 {
			progress(math.Min(float64(r.Frames)/float64(d.reader.Frames), 1))
		}
		result, noise, err := frames.Frame(ctx, r.Frames)
		if err == io.EOF {
			return out.Close()
		} else if err != nil {
			return inputError{fmt.Errorf("%s: %w", d.input.Path(), err)}
		}
		r.Sigma += (noise.Sigma() - r.Sigma) / float64(r.Frames+1)
		if err := out.Write(result); err != nil {
			return err
		}
	}
}

func (d *videoDenoising) report(screen *console, r report) error {
	d.result.report = r
	noise := describeNoise([]pageReport{{Sigma: d.result.Sigma, Estimated: d.result.Estimated, fullScale: 255}})
	screen.note("%s -> %s: %s, %s", r.Input, r.Output, count(d.result.Frames, "frame"), noise)
	screen.warnLeftOut(r.Input, d.result.LeftOut)
	if !screen.json {
		return nil
	}
	return printJSON(screen, d.result)
}
