package codec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// DefaultQuality applies when no quality, PSNR or rate is given.
const DefaultQuality = 70

// Options are the settings of Encode. At most one of Quality, PSNR and
// BitsPerPixel may be set.
type Options struct {
	// Model is the prior to code with. Nil means the built-in coding model.
	Model *Model
	// Quality runs from 1, very small, to 100, visually lossless. Zero means
	// DefaultQuality.
	Quality float64
	// PSNR asks for at least so many decibels, and at most 0.1 more.
	PSNR float64
	// BitsPerPixel asks for a file of at most this rate, and at most 2% less.
	BitsPerPixel float64
	// Progress, unless nil, is told of each tile of each pass over the image.
	Progress prior.ProgressFunc
}

// Check reports whether Encode takes the options.
func (o Options) Check() error {
	positive := func(v float64) bool { return v >= 0 && !math.IsInf(v, 0) }
	switch {
	case flag(o.Quality != 0)+flag(o.PSNR != 0)+flag(o.BitsPerPixel != 0) > 1:
		return errors.New("give only one of a quality, a PSNR and a number of bits per pixel")
	case o.Quality != 0 && !(o.Quality >= 1 && o.Quality <= 100):
		return fmt.Errorf("the quality must be from 1 to 100, not %g", o.Quality)
	case !positive(o.PSNR) || !positive(o.BitsPerPixel):
		return errors.New("a PSNR or a number of bits per pixel must be a finite number above zero")
	}
	return nil
}

// A Result describes a file that Encode wrote.
type Result struct {
	Bytes        int
	BitsPerPixel float64
	// PSNR is that of the decoded colour channels, in decibels. It is infinite
	// if they are exact.
	PSNR float64
}

// Encode writes m, which has 8 or 16 bits, as an .npi file. Alpha and metadata
// are kept exactly. Nothing is written unless the whole file is ready.
func Encode(ctx context.Context, w io.Writer, m *raster.Image, opts Options) (Result, error) {
	err := errors.Join(opts.Check(), m.Validate())
	if err == nil && m.Depth() == raster.Float32 {
		err = errors.New("float samples cannot be compressed: convert the image to 16 bits first")
	}
	if err == nil && opts.Model == nil {
		opts.Model, err = Builtin(DefaultModel)
	}
	if err != nil {
		return Result{}, err
	}
	e := newEncoder(opts.Model, m)
	e.progress = opts.Progress
	if err := e.packLossless(ctx); err != nil {
		return Result{}, err
	}
	var best *attempt
	switch {
	case opts.PSNR > 0:
		best, err = e.reachPSNR(ctx, opts.PSNR)
	case opts.BitsPerPixel > 0:
		best, err = e.reachRate(ctx, opts.BitsPerPixel)
	default:
		best, err = e.try(ctx, stepFor(cmp.Or(opts.Quality, DefaultQuality)), always)
	}
	if err != nil {
		return Result{}, err
	}
	_, err = w.Write(best.data)
	return best.Result, err
}

// An encoder codes one image, at one step after another.
type encoder struct {
	file
	model      *Model
	effort     effort
	source     *raster.Image
	rough      rough
	rectangles []image.Rectangle
	searchers  []*searcher
	progress   prior.ProgressFunc
	// spread is the range of 16-bit samples that quality is measured against.
	spread float64
}

// tileSide is the most that the encoder makes a tile's side. Smaller tiles keep
// more cores busy, but each starts with nothing to predict from.
const tileSide = 768

func newEncoder(model *Model, m *raster.Image) *encoder {
	e := &encoder{model: model, effort: brisk, source: m}
	side := func(n int) int {
		tiles := (n + tileSide - 1) / tileSide
		return (n + tiles*tileUnit - 1) / (tiles * tileUnit) * tileUnit
	}
	e.size, e.tileSize, e.white = m.Bounds().Size(), image.Pt(side(m.Width), side(m.Height)), m.MaxValue
	e.set(colourFlag, m.Channels == 3)
	e.set(deepFlag, m.Depth() == raster.Uint16)
	e.set(alphaFlag, m.Alpha)
	e.set(whiteFlag, m.MaxValue > 0)
	e.origin, e.spread = byteOrigin, float64(e.fullScale())
	if e.has(deepFlag) {
		e.origin, e.spread = sampleRange(m)
	}
	e.rectangles = slices.Collect(e.tiles)
	e.rough = rough{&e.header, make([]roughTile, len(e.rectangles))}
	e.colour, e.searchers = make([][]byte, len(e.rectangles)), make([]*searcher, parallel.Workers(len(e.rectangles)))
	return e
}

// sampleRange returns the middle and the width of the range of a 16-bit image's
// colours. Instruments often use a small part of the scale.
func sampleRange(m *raster.Image) (middle int, spread float64) {
	low, high := uint16(math.MaxUint16), uint16(0)
	for pixel := range slices.Chunk(m.U16, m.Samples()) {
		for _, v := range pixel[:m.Channels] {
			low, high = min(low, v), max(high, v)
		}
	}
	return (int(low) + int(high)) / 2, float64(max(high-low, 1))
}

func (e *encoder) packLossless(ctx context.Context) (err error) {
	if e.metadata, err = packMetadata(e.source.Meta); err != nil {
		return err
	}
	if e.set(metadataFlag, e.metadata != nil); !e.has(alphaFlag) {
		return nil
	}
	e.alpha = make([][]byte, len(e.rectangles))
	return parallel.Try(ctx, len(e.rectangles), func(_, i int) error {
		e.alpha[i] = packAlpha(e.source, e.rectangles[i])
		return nil
	})
}

// Steps, as shares of the spread.
const (
	// finestStep keeps the sums of the reconstruction within 32 bits.
	finestStep   = 1.0 / 2048
	coarsestStep = 4
	// The steps at qualities 1 and 100.
	worstStep = 128.0 / 255
	bestStep  = 1.5 / 255
)

func stepFor(quality float64) float64 {
	return worstStep * math.Pow(bestStep/worstStep, (quality-1)/99)
}

func (e *encoder) setStep(step float64) {
	e.step = uint32(math.Ceil(step * e.spread * (1 << stepBits)))
}

// An attempt is the file at one step.
type attempt struct {
	Result
	data []byte
}

func always(Result) bool { return true }

// try codes the image. It measures the PSNR only if the size makes that wanted.
func (e *encoder) try(ctx context.Context, step float64, wanted func(Result) bool) (*attempt, error) {
	e.setStep(step)
	e.file.model = e.model.Hash()
	if err := e.codeTiles(ctx); err != nil {
		return nil, err
	}
	a := &attempt{Result: Result{Bytes: len(e.bytes())}}
	if a.BitsPerPixel = 8 * float64(a.Bytes) / float64(e.size.X) / float64(e.size.Y); !wanted(a.Result) {
		return a, nil
	}
	// The filter is used only where it helps.
	plain, err := e.measure(ctx, nil)
	filtered := math.Inf(-1)
	if filter := e.model.coding.Filter; filter != nil && err == nil {
		filtered, err = e.measure(ctx, filter)
	}
	e.set(filterFlag, filtered > plain)
	a.PSNR, a.data = max(plain, filtered), e.bytes()
	return a, err
}

func (e *encoder) codeTiles(ctx context.Context) error {
	var mu sync.Mutex
	done := 0
	return parallel.Try(ctx, len(e.rectangles), func(worker, i int) error {
		if e.searchers[worker] == nil {
			e.searchers[worker] = newSearcher(e.model)
		}
		s, r := e.searchers[worker], e.rectangles[i]
		s.effort, s.samples = e.effort, e.rough.tiles[i].samples
		s.setSource(&e.header, e.source, r)
		data := s.encode()
		e.colour[i] = append(data, make([]byte, max(0, leastData(r)-len(data)))...)
		e.rough.tiles[i] = roughTile{s.samples, s.stride}
		mu.Lock()
		defer mu.Unlock()
		done++
		e.progress.Count("coding", done, len(e.rectangles))
		return nil
	})
}

// measure returns the PSNR of the image that a decoder would make, without
// holding that image.
func (e *encoder) measure(ctx context.Context, filter *prior.Stack) (float64, error) {
	var squares atomic.Uint64
	m := e.source
	err := e.rough.render(ctx, filter, func() sink {
		var row *raster.Image
		return func(rgb [][]float32, x, y int) {
			if row == nil || row.Width != len(rgb[0]) {
				row = raster.New(len(rgb[0]), 1, m.Channels, m.Alpha, m.Depth())
				row.MaxValue = m.MaxValue
			}
			// The row keeps the source's alpha, which then adds nothing.
			if at := (y*m.Width + x) * m.Samples(); m.U8 != nil {
				copy(row.U8, m.U8[at:])
				row.WriteRow(rgb, 0, 0)
				squares.Add(squaredDistance(row.U8, m.U8[at:]))
			} else {
				copy(row.U16, m.U16[at:])
				row.WriteRow(rgb, 0, 0)
				squares.Add(squaredDistance(row.U16, m.U16[at:]))
			}
		}
	})
	mean := float64(squares.Load()) / (float64(m.Width) * float64(m.Height) * float64(m.Channels))
	return 10 * math.Log10(m.FullScale()*m.FullScale()/mean), err
}

func squaredDistance[T uint8 | uint16](a, b []T) (sum uint64) {
	for i, v := range b[:len(a)] {
		d := int64(a[i]) - int64(v)
		sum += uint64(d * d)
	}
	return sum
}
