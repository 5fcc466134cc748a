package dataset

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
)

const (
	// maxBlock limits the values in one block, and maxSpan the frames that it spans.
	maxBlock, maxSpan = 1 << 26, 1 << 20
	// maxBlocks limits the blocks in one draw.
	maxBlocks = 10_000_000
	// blockJob is the number of values that a worker cuts at a time.
	blockJob = 1 << 16
)

// DrawBlocks returns count blocks from random places of the clips, or all that
// there are, one in each row and in random order. A block has window.Frames
// frames that lie lag apart, each window.Side pixels square and listed row by row.
// Its values are luminance with full scale 1, dequantized as in [DrawPatches],
// and keep their mean. No block crosses a cut, or touches a black bar or a hole.
func DrawBlocks(
	ctx context.Context, clips *Clips, window prior.Window, lag, count int, seed uint64,
) (prior.Matrix, error) {
	b, err := evenBlocks(ctx, clips, window, lag, count, seed)
	if err != nil {
		return prior.Matrix{}, err
	}
	return b.matrix(ctx, b.size, func(row, block []float32) { copy(row, block) })
}

// EachBlock passes visit the blocks of [DrawBlocks] in their order, without
// holding them all. visit may change the block, but not keep it. EachBlock stops
// at visit's first error.
func EachBlock(
	ctx context.Context, clips *Clips, window prior.Window, lag, count int, seed uint64,
	visit func(block []float32) error,
) error {
	b, err := evenBlocks(ctx, clips, window, lag, count, seed)
	if err != nil {
		return err
	}
	block := make([]float32, b.size)
	for i := range b.places {
		b.cut(block, i)
		if err := visit(block); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	return nil
}

// blocks are a choice of places in footage.
type blocks struct {
	side, span, size int
	offsets          []int // of the frames from the first
	seed             uint64
	stretches        []stretch
	starts           []int // the number of the first place in each stretch, and of all
	places           []int
}

// A stretch is the part of a piece that lies in one shot.
type stretch struct {
	*clip
	frames  []Image
	corners image.Rectangle // where the top left of a block can be
}

func evenBlocks(ctx context.Context, clips *Clips, window prior.Window, lag, count int, seed uint64) (*blocks, error) {
	side, frames, lag := window.Side, max(1, window.Frames), max(1, lag)
	switch {
	case side < 1 || count < 1 || window.Planes > 1 || window.Views != 0:
		return nil, errors.New("blocks of video have one plane and one view, and their side and number are at least 1")
	case frames > maxBlock/side/side || frames > maxSpan/lag:
		return nil, fmt.Errorf("a block can have at most %d values, and span at most %d frames", maxBlock, maxSpan)
	}
	offsets := make([]int, frames)
	for i := range offsets {
		offsets[i] = i * lag
	}
	return newBlocks(ctx, clips, side, offsets, count, seed)
}

// newBlocks chooses up to count blocks of the frames at offsets, which rise from 0.
func newBlocks(ctx context.Context, clips *Clips, side int, offsets []int, count int, seed uint64) (*blocks, error) {
	b := &blocks{side: side, offsets: offsets, span: offsets[len(offsets)-1] + 1, size: len(offsets) * side * side,
		seed: seed, starts: []int{0}}
	f, err := clips.read(ctx, side, b.span)
	if err != nil {
		return nil, err
	}
	for _, p := range f.pieces {
		b.addStretches(p)
	}
	if len(b.stretches) == 0 {
		return nil, b.explainNone(f.clips)
	}
	if !clips.described && clips.Note != nil {
		clips.described = true
		b.describe(f, clips.Note)
	}
	all := b.starts[len(b.stretches)]
	if count = min(count, all); count > maxBlocks {
		return nil, fmt.Errorf("at most %d blocks can be drawn: use fewer samples", maxBlocks)
	}
	b.choose(count, all)
	if len(b.places) == 0 {
		return nil, errors.New("every block of the video has transparent or missing pixels")
	}
	return b, nil
}

func (b *blocks) addStretches(p *piece) {
	for _, s := range p.clip.shots {
		first, end := max(s.first, p.first)-p.first, min(s.end-p.first, len(p.frames))
		corners := s.picture.Intersect(p.area).Sub(p.area.Min)
		corners.Max = corners.Max.Sub(image.Pt(b.side-1, b.side-1))
		if end-first >= b.span && !corners.Empty() {
			b.stretches = append(b.stretches, stretch{p.clip, p.frames[first:end], corners})
			b.starts = append(b.starts, b.starts[len(b.starts)-1]+(end-first-b.span+1)*corners.Dx()*corners.Dy())
		}
	}
}

// choose draws count of all places, none twice, by the first steps of a shuffle.
func (b *blocks) choose(count, all int) {
	rng, moved := rand.New(rand.NewPCG(b.seed, 0)), make(map[int]int, count)
	holes := slices.ContainsFunc(b.stretches, func(s stretch) bool {
		return slices.ContainsFunc(s.frames, func(frame Image) bool { return frame.Holes })
	})
	block := make([]float32, b.size)
	for i := 0; i < min(all, maxTries*count) && len(b.places) < count; i++ {
		j := i + rng.IntN(all-i)
		place := j + moved[j]
		moved[j] = i + moved[i] - j
		if !holes || b.read(block, place, nil) {
			b.places = append(b.places, place)
		}
	}
}

// matrix returns a row of cols values for each block, which fill makes of it.
// Calls of fill run at the same time, and may change the block.
func (b *blocks) matrix(ctx context.Context, cols int, fill func(row, block []float32)) (prior.Matrix, error) {
	if len(b.places) > maxValues/cols {
		return prior.Matrix{}, errors.New("the blocks take more than 8 GB: use fewer samples")
	}
	if err := ram.Check(4 * float64(len(b.places)*cols)); err != nil {
		return prior.Matrix{}, fmt.Errorf("%w: use fewer samples, or smaller ones", err)
	}
	x, rows := kernel.NewMatrix(len(b.places), cols), 1+blockJob/b.size
	jobs := (x.Rows + rows - 1) / rows
	scratch := kernel.NewMatrix(parallel.Workers(jobs), b.size)
	return x, parallel.Try(ctx, jobs, func(worker, job int) error {
		for i := job * rows; i < min(x.Rows, (job+1)*rows); i++ {
			b.cut(scratch.Row(worker), i)
			fill(x.Row(i), scratch.Row(worker))
		}
		return nil
	})
}

// cut fills block with the i-th that was chosen.
func (b *blocks) cut(block []float32, i int) {
	b.read(block, b.places[i], rand.NewPCG(b.seed, uint64(i)+1))
}

// read fills block from a place, and reports whether that is free of holes. With
// a source of noise, it gives dequantized luminance.
func (b *blocks) read(block []float32, place int, noise *rand.PCG) bool {
	i := sort.SearchInts(b.starts, place+1) - 1
	s, place := b.stretches[i], place-b.starts[i]
	across, down := s.corners.Dx(), s.corners.Dy()
	x, y, t := s.corners.Min.X+place%across, s.corners.Min.Y+place/across%down, place/across/down
	for j, offset := range b.offsets {
		frame, values := s.frames[t+offset], block[j*b.side*b.side:][:b.side*b.side]
		if !frame.Read(values, x, y, b.side, b.side) {
			return false
		}
		if noise != nil {
			dequantize(values, s.gain, s.offset, frame.Step, noise)
		}
	}
	return true
}

// dequantize adds uniform noise of one step to each value, then applies gain and offset.
func dequantize(values []float32, gain, offset, step float32, noise *rand.PCG) {
	var bits uint64
	for i, v := range values {
		if i%4 == 0 {
			bits = noise.Uint64()
		}
		values[i] = (v+(float32(int16(bits))+0.5)*(step/(1<<16)))*gain + offset
		bits >>= 16
	}
}
