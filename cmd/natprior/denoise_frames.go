package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/raster"
)

// keptSequences is the most series whose frames stay in memory while pages of others come between
// them, as those of a few channels do. With more, a page's neighbours are read again.
const keptSequences = 4

// A place is where a page or a file lies in a series of frames.
type place struct{ series, frame int }

// sequences denoise the frames of several series, which may come in any order.
type sequences struct {
	// newSequence starts that of a series.
	newSequence func(series int) *denoise.Sequence
	kept        map[int]*denoise.Sequence
}

func (s *sequences) frame(ctx context.Context, at place) (*raster.Image, *denoise.Noise, error) {
	if s.kept[at.series] == nil {
		if s.kept == nil || len(s.kept) == keptSequences {
			s.kept = map[int]*denoise.Sequence{}
		}
		s.kept[at.series] = s.newSequence(at.series)
	}
	return s.kept[at.series].Frame(ctx, at.frame)
}

// seriesOf returns the pages of a stack that follow each other in time or else in depth, if any do.
func seriesOf(stack raster.Stack) [][]int {
	for _, axis := range []raster.AxisKind{raster.TimeAxis, raster.DepthAxis, raster.IndexAxis} {
		if lines := stack.Lines(axis); len(lines) < stack.Pages {
			return lines
		}
	}
	return nil
}

// streamFrames writes each page of a stack, denoised with its neighbours.
func (d *denoising) streamFrames(ctx context.Context, out *raster.Writer, progress func(float64)) error {
	lines, places := seriesOf(d.reader.Stack), make([]place, len(d.pages))
	if lines == nil {
		return inputError{fmt.Errorf("%s: its pages do not follow each other in time or depth: leave out --frames, "+
			"or name its --axes", d.input.Path())}
	}
	for series, line := range lines {
		for frame, page := range line {
			places[page] = place{series, frame}
		}
	}
	first, err := d.reader.Page(0)
	if err != nil {
		return inputError{err}
	}
	opts := d.optionsFor(first.FullScale())
	all := sequences{newSequence: func(series int) *denoise.Sequence {
		return denoise.NewSequence(func(i int) (*raster.Image, error) {
			if i >= len(lines[series]) {
				return nil, io.EOF
			}
			return d.reader.Page(lines[series][i])
		}, *d.neighbours, opts)
	}}
	for page, at := range places {
		progress(float64(page) / float64(len(places)))
		result, noise, err := all.frame(ctx, at)
		if e, ok := errors.AsType[*denoise.FrameError](err); ok {
			err = fmt.Errorf("%s: page %d: %w", d.input.Path(), lines[at.series][e.Frame]+1, e.Err)
		}
		if err == nil {
			err = d.record(page, result, noise, opts)
		}
		if err != nil {
			return inputError{err}
		}
		if err := out.WritePage(result); err != nil {
			return err
		}
	}
	return nil
}

// hasLikePages reports whether a stack starts with frames of one scene.
func hasLikePages(r *raster.Reader) bool {
	lines := seriesOf(r.Stack)
	if lines == nil || len(lines[0]) < 3 {
		return false
	}
	middle := lines[0][len(lines[0])/2:]
	a, errA := r.Page(middle[0])
	b, errB := r.Page(middle[1])
	return errA == nil && errB == nil && denoise.Alike(a, b)
}

// numberedFiles are the series of frames among the files of a batch.
type numberedFiles struct {
	sequences
	series [][]string
	places map[string]place
	opts   denoise.Options
}

// newNumberedFiles finds the series, and puts the jobs in their order.
func newNumberedFiles(ctx context.Context, jobs []job, neighbours int, decode raster.DecodeOptions) *numberedFiles {
	var paths []string
	for _, j := range jobs {
		if j.err == nil {
			paths = append(paths, j.input.Path())
		}
	}
	n := &numberedFiles{series: numberedSeries(paths), places: map[string]place{}}
	for series, paths := range n.series {
		for frame, path := range paths {
			n.places[path] = place{series, frame}
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int {
		p, q := n.places[a.input.Path()], n.places[b.input.Path()]
		return slices.Compare([]int{p.series, p.frame}, []int{q.series, q.frame})
	})
	n.newSequence = func(series int) *denoise.Sequence {
		clear(n.kept) // the series before is done
		return denoise.NewSequence(readFrames(ctx, n.series[series], decode), neighbours, n.opts)
	}
	return n
}

// readFrames returns the function that reads the first page of each file.
func readFrames(ctx context.Context, paths []string, decode raster.DecodeOptions) func(int) (*raster.Image, error) {
	return func(i int) (*raster.Image, error) {
		if i >= len(paths) {
			return nil, io.EOF
		}
		file, _, err := readFirstPage(ctx, paths[i], decode)
		if err != nil {
			return nil, err
		}
		return file.Pages[0], nil
	}
}

// frameOfFiles returns the result of a file that is one of a series.
func (d *denoising) frameOfFiles(ctx context.Context, at place, page *raster.Image) (*raster.Image, error) {
	if at.frame == 0 || d.files.kept[at.series] == nil {
		d.files.opts = d.optionsFor(page.FullScale())
	}
	result, noise, err := d.files.frame(ctx, at)
	if e, ok := errors.AsType[*denoise.FrameError](err); ok {
		err = fmt.Errorf("its neighbour %s: %w", d.files.series[at.series][e.Frame], e.Err)
	}
	if err != nil {
		return nil, err
	}
	return result, d.record(0, result, noise, d.files.opts)
}
