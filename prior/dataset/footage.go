package dataset

import (
	"cmp"
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/prior"
)

const (
	// footageBytes trades memory against the variety that is kept of a long film.
	footageBytes = 256 << 20
	// volumeSide and volumeFrames are the least size of the pieces of a long film.
	// Smaller ones would give more variety, and hold fewer kinds of block.
	volumeSide, volumeFrames = 64, 128
	// frameOverhead is about what a frame takes besides its pixels, in bytes.
	frameOverhead = 512
)

// footage is what is held of some clips: all of them while they fit the budget,
// and from then on the pieces with the lowest random keys. Each piece is thus as
// likely to be kept as any other, although the length is not known beforehand.
type footage struct {
	clips  []*clip
	pieces []*piece
	open   []*piece // those that the next frame of the last clip belongs to

	thinned      bool
	side, span   int // of a piece
	held, budget int // bytes
	limit        uint64
	keys         *rand.PCG

	frames   int
	progress prior.ProgressFunc
}

// A piece is an area of consecutive frames of a clip.
type piece struct {
	clip   *clip
	area   image.Rectangle
	first  int
	frames []Image
	bytes  int
	key    uint64
}

// newFootage takes the size of the blocks that the pieces must hold.
func newFootage(side, span, budget int, progress prior.ProgressFunc) *footage {
	return &footage{side: max(volumeSide, side+side/2), span: max(volumeFrames, 2*span),
		budget: budget, limit: math.MaxUint64, keys: rand.NewPCG(0, 0), progress: progress}
}

// add takes the next frame of a clip.
func (f *footage) add(c *clip, frame Image) {
	t := len(c.changes)
	if t == 0 {
		f.clips = append(f.clips, c)
	}
	c.watch(frame)
	f.frames++
	f.progress.Count("reading", f.frames, 0)
	if f.thinned {
		f.addParts(c, t, frame)
		return
	}
	if t == 0 {
		f.pieces = append(f.pieces, &piece{clip: c, area: frame.Bounds()})
	}
	f.extend(f.pieces[len(f.pieces)-1], frame)
	if f.held <= f.budget {
		return
	}
	whole := f.pieces
	f.thinned, f.pieces, f.held = true, nil, 0
	for _, p := range whole {
		for t, frame := range p.frames {
			f.addParts(p.clip, t, frame)
			p.frames[t] = Image{}
		}
	}
}

func (f *footage) extend(p *piece, frame Image) {
	bytes := frameOverhead + pixelBytes(frame.Image)
	p.frames, p.bytes, f.held = append(p.frames, frame), p.bytes+bytes, f.held+bytes
}

// addParts gives each piece that is kept its part of frame t.
func (f *footage) addParts(c *clip, t int, frame Image) {
	if t%f.span == 0 {
		f.open = nil
		width, height := frame.Width, frame.Height
		across, down := max(1, width/f.side), max(1, height/f.side)
		for i := range across * down {
			if x, y, key := i%across, i/across, f.keys.Uint64(); key < f.limit {
				area := image.Rect(x*width/across, y*height/down, (x+1)*width/across, (y+1)*height/down)
				f.open = append(f.open, &piece{clip: c, area: area, first: t, key: key})
			}
		}
		f.pieces = append(f.pieces, f.open...)
	}
	for _, p := range f.open {
		part := frame
		part.Image = frame.Crop(p.area)
		f.extend(p, part)
	}
	for f.held > f.budget {
		last := slices.MaxFunc(f.pieces, func(a, b *piece) int { return cmp.Compare(a.key, b.key) })
		is := func(p *piece) bool { return p == last }
		f.pieces, f.open = slices.DeleteFunc(f.pieces, is), slices.DeleteFunc(f.open, is)
		f.limit, f.held = last.key, f.held-last.bytes
	}
}
