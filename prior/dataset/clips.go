package dataset

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/video"
	"github.com/natprior/natprior/raster/y4m"
)

// ErrUnrelated is the error that [Clips.AllowUnrelated] turns off.
var ErrUnrelated = errors.New("unrelated pictures, not the frames of a clip: if they belong together, give them as Y4M")

// Clips are video, of which only luminance is used. A clip is a Y4M file or
// stream, an image file with several pages, or the images of one folder whose
// names differ only in their numbers, in the order of those. A compressed video
// is one too if it is named itself; that needs ffmpeg, and Decode.Convert.
//
// The clips are read once, when the first blocks are drawn. If they take more
// than 256 MB, pieces from all over them are kept, each of at least 64x64 pixels
// by 128 frames; files are then read again if later blocks need larger pieces.
//
// Set the fields before the first use. Clips are not safe for concurrent use.
type Clips struct {
	// Decode says how image files are read. Its pixel limit applies to a frame of video too.
	Decode raster.DecodeOptions
	// Note, if not nil, is told of what is left out or changed, such as black bars.
	Note func(string)
	// Progress, if not nil, is called after each frame that is read.
	Progress prior.ProgressFunc

	// AllowUnrelated takes image files as a clip even if each has nothing in common
	// with the one before, as in a folder of photographs.
	AllowUnrelated bool

	sources   []*source
	budget    int // bytes of frames to hold
	footage   *footage
	described bool // Note has been told what became of the clips
}

// NewClips returns the clips at paths and in the folders at paths. "-" is
// standard input.
func NewClips(paths ...string) *Clips { return NewSet(paths...).Clips() }

// Clips returns the files of the set, which must not have been read, as video.
func (s *Set) Clips() *Clips {
	return &Clips{Decode: s.Decode, sources: slices.Clone(s.sources), budget: footageBytes}
}

// ClipsOf returns clips whose frames are already in memory.
func ClipsOf(clips ...[]*raster.Image) *Clips {
	c := NewClips()
	c.AllowUnrelated = true
	for i, frames := range clips {
		c.sources = append(c.sources, inMemory(fmt.Sprint("clip ", i+1), frames...))
	}
	return c
}

// Rate returns the frames a second of the clips that blocks were drawn from: the
// mean over the frames of those that state one, or zero if none does.
func (c *Clips) Rate() float64 {
	var rate, frames float64
	for _, clip := range c.clips() {
		if n := float64(len(clip.changes)); clip.rate > 0 && n > 0 {
			frames += n
			rate += (clip.rate - rate) * (n / frames)
		}
	}
	return rate
}

// Hashes identifies each clip, once blocks have been drawn.
func (c *Clips) Hashes() (hashes []string) {
	for _, clip := range c.clips() {
		if len(clip.changes) > 1 {
			hashes = append(hashes, fmt.Sprintf("%x", clip.hash.Sum(nil)[:8]))
		}
	}
	return hashes
}

func (c *Clips) clips() []*clip {
	if c.footage == nil {
		return nil
	}
	return c.footage.clips
}

func (c *Clips) note(format string, args ...any) {
	if c.Note != nil && c.footage == nil {
		c.Note(fmt.Sprintf(format, args...))
	}
}

// read returns the footage, for blocks of the given side that span so many frames.
func (c *Clips) read(ctx context.Context, side, span int) (*footage, error) {
	if f := c.footage; f != nil && (!f.thinned || side <= f.side && span <= f.span) {
		return f, nil
	}
	f := newFootage(side, span, c.budget, c.Progress)
	var stills []*source
	for _, file := range c.sources {
		if !file.isVideo() {
			stills = append(stills, file)
		} else if err := c.readVideo(ctx, f, file); err != nil {
			return nil, fmt.Errorf("%s: %w", file.name(), err)
		}
	}
	streams := len(f.clips)
	if err := c.readStills(ctx, f, stills); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(f.clips[streams:], (*clip).unrelated); i >= 0 && !c.AllowUnrelated {
		return nil, fmt.Errorf("%s and the images after it are %w", f.clips[streams+i].name, ErrUnrelated)
	}
	for _, clip := range f.clips {
		clip.findShots()
	}
	c.footage = f
	return f, nil
}

func (c *Clips) readVideo(ctx context.Context, f *footage, file *source) error {
	return file.stream(func(stream *bufio.Reader) (err error) {
		var r *video.Reader
		opts := video.Options{MaxPixels: c.Decode.MaxPixels, Convert: c.Decode.Convert}
		if file.regular() {
			r, err = video.Open(ctx, file.Path(), opts)
		} else {
			r, err = video.NewReader(ctx, stream, opts)
		}
		if err != nil {
			return err
		}
		defer r.Close()
		return c.readFrames(ctx, f, newClip(file.name()), r)
	})
}

func (c *Clips) readFrames(ctx context.Context, f *footage, clip *clip, r *video.Reader) error {
	scale, levels := float32(int(1)<<((r.Bits+7)/8*8)-1), float32(r.White-r.Black)
	clip.rate, clip.gain, clip.offset = r.Rate, scale/levels, -float32(r.Black)/levels
	if r.Interlaced {
		c.note("%s is interlaced: using one field of each frame, at half the size", clip.name)
	}
	for ctx.Err() == nil {
		frame, err := r.NextLuma()
		switch {
		case errors.Is(err, y4m.ErrCutShort) && len(clip.changes) > 0:
			c.note("%s: %v: using the %d before it", clip.name, err, len(clip.changes))
			return nil
		case err == io.EOF:
			return nil
		case err != nil:
			return cmp.Or(ctx.Err(), err)
		case r.Interlaced:
			frame = field(frame)
		}
		f.add(clip, Image{Image: frame, Step: 1 / scale})
	}
	return ctx.Err()
}

// field returns every other pixel of every other row of a grey frame: a picture
// of one moment, with pixels of the same shape.
func field(frame *raster.Image) *raster.Image {
	half := raster.New((frame.Width+1)/2, (frame.Height+1)/2, 1, false, frame.Depth())
	row := make([]float32, frame.Width)
	for y := range half.Height {
		frame.ReadRow([][]float32{row}, 0, 2*y)
		for x := range half.Width {
			row[x] = row[2*x]
		}
		half.WriteRow([][]float32{row[:half.Width]}, 0, y)
	}
	return half
}

// readStills reads the clips that image files make up.
func (c *Clips) readStills(ctx context.Context, f *footage, files []*source) error {
	slices.SortStableFunc(files, func(a, b *source) int {
		return cmp.Or(strings.Compare(series(a.Path()), series(b.Path())), walk.CompareNumbered(a.Path(), b.Path()))
	})
	var current *clip
	var currentSeries string
	for batch := range slices.Chunk(files, parallel.Workers(maxReaders)) {
		frames, faults := make([][]Image, len(batch)), make([]error, len(batch))
		parallel.For(len(batch), func(_, i int) { frames[i], faults[i] = c.frames(ctx, batch[i]) })
		for i, file := range batch {
			if err := cmp.Or(ctx.Err(), faults[i]); err != nil {
				return err
			}
			switch name := series(file.Path()); {
			case len(frames[i]) > 1 || file.Info == nil:
				current, currentSeries = newClip(file.name()), ""
			case name != currentSeries:
				current, currentSeries = newClip(file.name()), name
			}
			for _, frame := range frames[i] {
				if size := current.size; len(current.changes) > 0 && frame.Bounds().Max != size {
					return fmt.Errorf("%s has a frame of %dx%d pixels, but the clip that starts with %s has %dx%d: "+
						"keep each clip in a folder of its own",
						file.name(), frame.Width, frame.Height, current.name, size.X, size.Y)
				}
				f.add(current, frame)
			}
		}
	}
	return nil
}

// frames returns the luminance of the pages of an image file.
func (c *Clips) frames(ctx context.Context, file *source) ([]Image, error) {
	pages, err := file.decode(ctx, c.Decode)
	if !file.Named() && errors.Is(err, raster.ErrNotImage) {
		return nil, nil
	}
	frames := make([]Image, len(pages))
	for i, page := range pages {
		frames[i], _ = examine(luminance(page)) // a constant frame has its place in a clip
	}
	return frames, err
}

// series returns what the frames of one clip have in common: the folder and, if
// the name has digits, the rest of the name without the extension.
func series(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	words := strings.FieldsFunc(name, func(r rune) bool { return r >= '0' && r <= '9' })
	if rest := strings.Join(words, ""); rest != name {
		return filepath.Dir(path) + "\x00#" + rest
	}
	return filepath.Dir(path) + "\x00"
}
