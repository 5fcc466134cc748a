// Package video reads a video frame by frame, and writes it again with other pixels.
//
// Y4M goes in and out directly. Other containers go through ffmpeg, which keeps their sound,
// subtitles, timing and colour tags, and turns the frames upright.
package video

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/natprior/natprior/internal/external"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/y4m"
)

// compressedExtensions mark the containers that ffmpeg must decode.
var compressedExtensions = strings.Fields(
	".mp4 .m4v .mov .mkv .avi .webm .mpg .mpeg .mts .m2ts .wmv .flv .ogv .3gp .mxf")

// NamesCompressed reports whether a path has the extension of compressed video, in either case.
func NamesCompressed(path string) bool {
	return slices.Contains(compressedExtensions, strings.ToLower(filepath.Ext(path)))
}

// Options are the settings of a Reader and its Writer.
type Options struct {
	// MaxPixels limits a frame. Zero means raster.DefaultMaxPixels.
	MaxPixels int64
	// Convert permits running ffprobe and ffmpeg. If one is missing, the error is a
	// *raster.MissingProgramError.
	Convert bool
	// Strip leaves out descriptive metadata, such as the date and the place.
	Strip bool
}

// A Reader gives the frames of a video. It keeps each as it was stored until its Writer has
// replaced it. Next and that Writer may be used from two goroutines.
type Reader struct {
	y4m.Header
	// Frames is about their number, or zero if that is unknown.
	Frames int

	opts    Options
	ctx     context.Context
	stop    context.CancelFunc
	file    io.Closer
	stream  *y4m.Reader
	folder  *external.Folder
	decoder *decoder // nil for Y4M
	encoder *encoder
	count   int

	mu      sync.Mutex // guards pending
	pending []frame
}

// A frame has its time in the units of the stream's time base.
type frame struct {
	*y4m.Frame
	time int64
}

// Open opens a file. The programs that it runs end with ctx.
func Open(ctx context.Context, path string, opts Options) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	link := ""
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		link, _ = filepath.Abs(path)
	}
	return open(ctx, &Reader{opts: opts, file: file}, file, link)
}

// NewReader is Open for a stream. One that is not Y4M is first copied to a temporary file.
func NewReader(ctx context.Context, in io.Reader, opts Options) (*Reader, error) {
	return open(ctx, &Reader{opts: opts}, in, "")
}

// open lets ffmpeg find the video through a link to its path or, where there can be none, in a copy.
func open(ctx context.Context, r *Reader, in io.Reader, path string) (_ *Reader, err error) {
	r.ctx, r.stop = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	buffered := bufio.NewReaderSize(in, 1<<16)
	if head, _ := buffered.Peek(len(y4m.Signature)); string(head) != y4m.Signature {
		if err := r.needFolder(); err != nil {
			return nil, err
		}
		if path == "" || os.Symlink(path, r.folder.Path(inputName)) != nil {
			if err := r.folder.Put(inputName, buffered); err != nil {
				return nil, err
			}
		}
		if r.decoder, err = startDecoder(r.ctx, r.folder, r.maxPixels()); err != nil {
			return nil, err
		}
		buffered, r.Frames = r.decoder.frames, r.decoder.about.frames()
	}
	if r.stream, err = y4m.NewReader(buffered, r.maxPixels()); err != nil {
		return nil, cmp.Or(r.decoder.failure(err), err)
	}
	r.Header = r.stream.Header
	return r, nil
}

func (r *Reader) maxPixels() int64 { return cmp.Or(r.opts.MaxPixels, raster.DefaultMaxPixels) }

func (r *Reader) needFolder() (err error) {
	if !r.opts.Convert {
		return errors.New("video other than Y4M needs ffmpeg, and running converters was not permitted")
	}
	if r.folder == nil {
		r.folder, err = external.NewFolder()
	}
	return err
}

// Next returns the next frame as RGB or grey in floats, with black at 0 and white at 1, or [io.EOF]
// after the last. Any other error names the frame.
func (r *Reader) Next() (*raster.Image, error) {
	stored, err := r.stream.NextFrame()
	f := frame{stored, int64(r.count)}
	if err == nil && r.decoder != nil {
		f.time, err = r.decoder.nextTime()
	} else if err != nil {
		err = cmp.Or(r.decoder.failure(err), err)
	}
	switch {
	case err == io.EOF && r.count == 0:
		return nil, errors.New("the video has no frames")
	case err == io.EOF:
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("frame %d: %w", r.count+1, err)
	}
	picture := f.Picture()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count, r.pending = r.count+1, append(r.pending, f)
	return picture, nil
}

// NextLuma is [y4m.Reader.Next], for a video that is only to be read. It keeps no frame, and is
// not to be mixed with Next.
func (r *Reader) NextLuma() (*raster.Image, error) {
	luma, err := r.stream.Next()
	if err != nil {
		return nil, cmp.Or(r.decoder.failure(err), err)
	}
	return luma, nil
}

// Close ends the programs, and removes their files.
func (r *Reader) Close() (err error) {
	r.stop()
	if r.decoder != nil {
		r.decoder.wait()
	}
	if r.encoder != nil {
		_ = r.encoder.wait() // it was stopped
	}
	if r.file != nil {
		err = r.file.Close()
	}
	if r.folder != nil {
		err = cmp.Or(r.folder.Close(), err)
	}
	return err
}
