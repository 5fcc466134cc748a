package denoise

import (
	"context"
	"fmt"
	"io"
	"maps"

	"gonum.org/v1/gonum/stat"

	"github.com/natprior/natprior/raster"
)

// DefaultNeighbours is the number of frames on each side that suits video, and MaxNeighbours the
// most that a Sequence takes.
const DefaultNeighbours, MaxNeighbours = 4, 32

// A Sequence denoises the frames of a video, a time lapse or a z-stack, each with the help of its
// neighbours. It holds only the frames around the last one that was asked for, and is not safe for
// concurrent use.
type Sequence struct {
	frames
	read       func(i int) (*raster.Image, error)
	neighbours int
	held       map[int]*frame
	end        int // is the number of frames, once that is known
}

// NewSequence returns the sequence of the frames that read gives, counting from zero, until it returns
// [io.EOF]. If frames are asked for in order, so is read, once for each. The Noise of opts applies to
// every frame; nil has it estimated in each. Region does not apply.
func NewSequence(read func(i int) (*raster.Image, error), neighbours int, opts Options) *Sequence {
	return &Sequence{frames: frames{Options: opts}, read: read, neighbours: neighbours, held: map[int]*frame{}, end: -1}
}

// Frame returns frame i with its noise removed, and the noise that it had, or [io.EOF] past the last.
func (s *Sequence) Frame(ctx context.Context, i int) (*raster.Image, *Noise, error) {
	if s.neighbours < 0 || s.neighbours > MaxNeighbours {
		return nil, nil, fmt.Errorf("a frame can have 0 to %d neighbours on each side, not %d", MaxNeighbours,
			s.neighbours)
	}
	maps.DeleteFunc(s.held, func(k int, f *frame) bool {
		far := k < i-s.neighbours || k > i+s.neighbours
		if far {
			s.release(f)
		}
		return far
	})
	byDistance := make([][]*frame, s.neighbours+1)
	for k := max(0, i-s.neighbours); k <= i+s.neighbours && (s.end < 0 || k < s.end); k++ {
		if s.held[k] == nil {
			f, err := s.load(ctx, s.read, k)
			if err == io.EOF {
				s.end = k
				break
			} else if err != nil {
				return nil, nil, err
			}
			s.held[k] = f
		}
		distance := max(k-i, i-k)
		byDistance[distance] = append(byDistance[distance], s.held[k])
	}
	reference := s.held[i]
	if reference == nil {
		return nil, nil, io.EOF
	}
	s.start(reference, false)
	if _, err := s.add(ctx, byDistance[1:]...); err != nil {
		return nil, nil, err
	}
	result, err := s.finish(ctx, reference)
	return result, reference.noise, err
}

// Alike reports whether two images look like frames of one scene that has hardly moved.
func Alike(a, b *raster.Image) bool {
	const side, leastCorrelation = 12, 0.7
	if a.Bounds() != b.Bounds() || a.Channels != b.Channels || min(a.Width, a.Height) < side {
		return false
	}
	var thumbnails [2][]float64
	var buffer rowBuffer
	for i, img := range []*raster.Image{a, b} {
		s, rows := source{Image: img, span: standardRange(img)}, buffer.get(img.Channels, img.Width)
		thumbnails[i] = make([]float64, side*side)
		// Every square gets as many pixels.
		across, down := img.Width/side, img.Height/side
		for y := range down * side {
			s.readChannels(rows, 0, y)
			for x, v := range rows[0][:across*side] {
				thumbnails[i][y/down*side+x/across] += float64(v)
			}
		}
	}
	return stat.Correlation(thumbnails[0], thumbnails[1], nil) > leastCorrelation
}
