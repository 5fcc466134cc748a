package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// Defaults of [PoolOptions].
const (
	DefaultPieceSide = 640
	DefaultPoolBytes = 256 << 20
)

// maxHoles is the share of a piece that may be transparent or missing.
const maxHoles = 0.75

// PoolOptions are the settings of [FillPools]. T is what is measured on each image.
type PoolOptions[T any] struct {
	// Side is the longest side of a piece. An image is cut into equal pieces.
	Side int
	// Bytes limits the pixels that are kept to learn from, and HeldOutBytes those
	// kept to judge by. With no HeldOutBytes, held-out images are passed over.
	Bytes, HeldOutBytes int
	Seed                uint64
	// Measure, if not nil, sees each whole image, and its result goes with each piece.
	// It may replace m.Image and m.Partner by images of the same size, or leave the
	// image out by setting m.Image to nil.
	Measure  func(m *Image) (T, error)
	Progress prior.ProgressFunc
}

// A Piece is a rectangle of an image of a set.
type Piece[T any] struct {
	*raster.Image
	// Partner is the same rectangle of the image's partner, in a [PairedSet].
	Partner *raster.Image
	// Whole is what was measured on the whole image.
	Whole T

	key float64 // random; the pieces with the lowest are kept
}

// Area returns the number of pixels.
func (p *Piece[T]) Area() int { return p.Width * p.Height }

func (p *Piece[T]) bytes() int { return pixelBytes(p.Image) + pixelBytes(p.Partner) }

func pixelBytes(m *raster.Image) int {
	if m == nil {
		return 0
	}
	return len(m.U8) + 2*len(m.U16) + 4*len(m.F32)
}

// A Pool is a random sample of the pieces of a set's images, in which each piece
// is as likely to be as any other. Pick is safe for concurrent use.
type Pool[T any] struct {
	// Pieces are in random order. Change them only through Update.
	Pieces []*Piece[T]

	bytes, limit int
	ceiling      float64 // the lowest key that was dropped
	areas        []int   // running total of the pieces' pixels
}

// FillPools reads a set once, and returns pieces of the images to learn from and of
// those that are held out. The second pool may be empty.
func FillPools[T any](ctx context.Context, set *Set, opts PoolOptions[T]) (learn, heldOut *Pool[T], _ error) {
	if min(opts.Side, opts.Bytes, opts.HeldOutBytes) < 0 {
		return nil, nil, errors.New("the side of the pieces and the size of a pool cannot be negative")
	}
	learn = &Pool[T]{limit: cmp.Or(opts.Bytes, DefaultPoolBytes), ceiling: 1}
	heldOut = &Pool[T]{limit: opts.HeldOutBytes, ceiling: 1}
	rng, files := rand.New(rand.NewPCG(opts.Seed, 0)), set.Files()
	err := set.eachFile(ctx, func(file int, images []Image) error {
		for _, m := range images {
			into := learn
			if m.HeldOut {
				into = heldOut
			}
			if err := into.cut(m, opts, rng); err != nil {
				return fmt.Errorf("%s: %w", m.Name, err)
			}
		}
		opts.Progress.Count("reading", file+1, files)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	if len(learn.Pieces) == 0 {
		return nil, nil, errors.New("the images are almost wholly transparent or not finite: " +
			"crop them to their content")
	}
	learn.sumAreas()
	heldOut.sumAreas()
	return learn, heldOut, nil
}

// cut offers the pool each piece of m.
func (p *Pool[T]) cut(m Image, opts PoolOptions[T], rng *rand.Rand) (err error) {
	if p.limit == 0 {
		return nil
	}
	original, side := m, cmp.Or(opts.Side, DefaultPieceSide)
	var whole T
	if opts.Measure != nil {
		if whole, err = opts.Measure(&m); err != nil || m.Image == nil {
			return err
		}
	}
	if err := ram.Check(float64(min(p.limit, pixelBytes(m.Image)+pixelBytes(m.Partner)))); err != nil {
		return err
	}
	across, down := (m.Width+side-1)/side, (m.Height+side-1)/side
	for i := range across * down {
		x, y := i%across, i/across
		r := image.Rect(x*m.Width/across, y*m.Height/down, (x+1)*m.Width/across, (y+1)*m.Height/down)
		if original.holeShare(r) >= maxHoles {
			continue
		}
		piece := &Piece[T]{Whole: whole, key: rng.Float64()}
		if piece.key >= p.ceiling {
			continue
		}
		piece.Image = m.Crop(r)
		if m.Partner != nil {
			piece.Partner = m.Partner.Crop(r)
		}
		p.add(piece)
	}
	return nil
}

// add keeps the pieces with the lowest keys that fit, and at least one.
func (p *Pool[T]) add(next *Piece[T]) {
	at := sort.Search(len(p.Pieces), func(i int) bool { return p.Pieces[i].key >= next.key })
	p.Pieces, p.bytes = slices.Insert(p.Pieces, at, next), p.bytes+next.bytes()
	for last := len(p.Pieces) - 1; p.bytes > p.limit && last > 0; last-- {
		p.bytes, p.ceiling = p.bytes-p.Pieces[last].bytes(), p.Pieces[last].key
		p.Pieces = slices.Delete(p.Pieces, last, last+1)
	}
}

func (p *Pool[T]) sumAreas() {
	p.areas = []int{0}
	for i, piece := range p.Pieces {
		p.areas = append(p.areas, p.areas[i]+piece.Area())
	}
}

// Area returns the number of pixels in all pieces.
func (p *Pool[T]) Area() int { return p.areas[len(p.Pieces)] }

// Pick returns a piece of a pool that is not empty, with a chance in proportion to
// its area.
func (p *Pool[T]) Pick(rng *rand.Rand) *Piece[T] {
	return p.Pieces[sort.SearchInts(p.areas, 1+rng.IntN(p.Area()))-1]
}

// Update lets change replace the images of each piece in turn. If they grow, the
// pieces that no longer fit the pool's limit are dropped.
func (p *Pool[T]) Update(change func(*Piece[T])) {
	p.bytes = 0
	for i, piece := range p.Pieces {
		change(piece)
		if i > 0 && p.bytes+piece.bytes() > p.limit {
			p.Pieces = slices.Delete(p.Pieces, i, len(p.Pieces))
			break
		}
		p.bytes += piece.bytes()
	}
	p.sumAreas()
}
