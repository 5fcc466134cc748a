package denoise

import (
	"cmp"
	"context"
	"errors"
	"image"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
)

const (
	// Images are cut into pieces of at most pieceSide, of which a random choice
	// of at most poolBytes is kept to learn from, and heldOutBytes to judge by.
	pieceSide    = 640
	poolBytes    = 256 << 20
	heldOutBytes = 20 << 20
)

// piece is a part of a training image.
type piece struct {
	*raster.Image
	// span is the range of the image's values, which stands in for white where
	// the data fill only a part of full scale.
	span  float64
	noise *Noise  // of the whole image
	key   float64 // random; the pieces with the lowest are kept
}

func (p *piece) bytes() int { return len(p.U8) + 2*len(p.U16) + 4*len(p.F32) }

// grain is the noise that the piece surely has, in units of 1/255 of its span.
func (p *piece) grain() float64 { return p.noise.Sigma() * (1 - p.noise.doubt) / p.span }

// pool is a random sample of pieces that fits a memory limit.
type pool struct {
	pieces       []*piece
	bytes, limit int
	areas        []int // running total of the pieces' pixels
}

func (p *pool) add(next *piece) {
	at, _ := slices.BinarySearchFunc(p.pieces, next, func(a, b *piece) int { return cmp.Compare(a.key, b.key) })
	p.pieces, p.bytes = slices.Insert(p.pieces, at, next), p.bytes+next.bytes()
	for p.bytes > p.limit {
		last := len(p.pieces) - 1
		p.bytes -= p.pieces[last].bytes()
		p.pieces = slices.Delete(p.pieces, last, last+1)
	}
}

// close readies the pool for pick.
func (p *pool) close() {
	total := 0
	for _, piece := range p.pieces {
		total += piece.Width * piece.Height
		p.areas = append(p.areas, total)
	}
}

// pick returns a piece with a chance in proportion to its area.
func (p *pool) pick(rng *rand.Rand) *piece {
	return p.pieces[sort.SearchInts(p.areas, 1+rng.IntN(p.areas[len(p.areas)-1]))]
}

// grain returns a quantile, by area, of the pieces' grain.
func (p *pool) grain(quantile float64) float64 {
	sorted := slices.SortedStableFunc(slices.Values(p.pieces), func(a, b *piece) int { return cmp.Compare(a.grain(), b.grain()) })
	left := quantile * float64(p.areas[len(p.areas)-1])
	for _, piece := range sorted {
		if left -= float64(piece.Width * piece.Height); left <= 0 {
			return piece.grain()
		}
	}
	return 0
}

// fillPools reads the set once and measures the noise in each image.
func fillPools(ctx context.Context, set *estimate.Set, progress func(estimate.Progress)) (learn, heldOut *pool, err error) {
	learn, heldOut = &pool{limit: poolBytes}, &pool{limit: heldOutBytes}
	rng, images := rand.New(rand.NewPCG(0, 0)), 0
	err = set.Each(ctx, func(img estimate.Image) error {
		source := newSource(img.Image)
		noise, err := source.estimate(ctx)
		if err != nil {
			return err
		}
		into, span := learn, source.span()
		if img.HeldOut {
			into = heldOut
		}
		across, down := (img.Width+pieceSide-1)/pieceSide, (img.Height+pieceSide-1)/pieceSide
		for i := range down {
			for j := range across {
				r := image.Rect(j*img.Width/across, i*img.Height/down, (j+1)*img.Width/across, (i+1)*img.Height/down)
				if span > 0 && source.hiddenShare(r) < 0.75 {
					into.add(&piece{Image: source.Crop(r), span: span, noise: noise, key: rng.Float64()})
				}
			}
		}
		if images++; progress != nil {
			progress(estimate.Progress{Stage: "reading", Step: images, Total: max(images, set.Files())})
		}
		return nil
	})
	if err == nil && len(learn.pieces) == 0 {
		err = errors.New("the images are almost wholly transparent or not finite: crop them to their content")
	}
	learn.close()
	heldOut.close()
	return learn, heldOut, err
}

// span returns 1 for an 8-bit image. For others it is the range of the values,
// less the rarest extremes if that leaves any.
func (s *source) span() float64 {
	if s.Depth() == raster.Uint8 {
		return 1
	}
	var values []float32
	row := rowPlanes(s.Channels, s.Width)
	for y := 0; y < s.Height; y += 1 + s.Width*s.Height>>16 {
		s.ReadRow(row, 0, y)
		values = append(values, slices.Concat(row...)...)
	}
	slices.Sort(values)
	last, rare := len(values)-1, len(values)/1000
	return float64(cmp.Or(values[last-rare]-values[rare], values[last]-values[0]))
}

func (s *source) hiddenShare(r image.Rectangle) float64 {
	hidden := 0
	for y := r.Min.Y; y < r.Max.Y && s.hidden != nil; y++ {
		for _, h := range s.hidden[y*s.Width:][r.Min.X:r.Max.X] {
			if h {
				hidden++
			}
		}
	}
	return float64(hidden) / float64(r.Dx()*r.Dy())
}
