// Package lossless codes planes of symbols exactly.
//
// A tile of a photograph goes through a wavefront: two local regressions predict each sample, a small network
// that goes on learning turns those into a distribution, and counts of the colours seen so far reweigh it. A tile of
// text, graphics or a mask goes through a drawnCoder. docs/npi-format.md specifies both.
package lossless

import (
	"context"
	"image"
	"math"
	"slices"
	"sync"

	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/progress"
)

// Planes are some planes of symbols, or the same rectangle of each.
type Planes struct {
	Size    image.Point
	Stride  int
	Symbols [][]uint16
	// Tops has the highest symbol that each plane can hold. Encode and Decode set them.
	Tops []int
}

// NewPlanes returns n planes of zeros.
func NewPlanes(size image.Point, n int) Planes {
	p := Planes{Size: size, Stride: size.X, Symbols: make([][]uint16, n), Tops: make([]int, n)}
	for i := range p.Symbols {
		p.Symbols[i] = make([]uint16, size.X*size.Y)
	}
	return p
}

func (p Planes) crop(r image.Rectangle) Planes {
	part := Planes{Size: r.Size(), Stride: p.Stride, Tops: p.Tops}
	for _, symbols := range p.Symbols {
		part.Symbols = append(part.Symbols, symbols[r.Min.Y*p.Stride+r.Min.X:])
	}
	return part
}

// flatness returns about the share of the pixels that equal both that to their left and that above.
func (p Planes) flatness() float64 {
	const rowSpacing = 7
	flat, all := 0, 1
	for y := 1; y < p.Size.Y; y += rowSpacing {
		for at := y*p.Stride + 1; at < y*p.Stride+p.Size.X; at++ {
			var differences uint16
			for _, s := range p.Symbols {
				differences |= (s[at] ^ s[at-1]) | (s[at] ^ s[at-p.Stride])
			}
			flat, all = flat+rangecoder.Count(differences == 0), all+1
		}
	}
	return float64(flat) / float64(all)
}

// A tile's first byte names its coder.
const (
	drawnTile = iota
	photoTile
)

const (
	// Tiles are about photoSide pixels across, which keeps the cores busy. Those of a picture that is mostly flat
	// have drawnSide, so that its shapes are learned once.
	photoSide, drawnSide = 1024, 2048
	// The coder for drawings is tried from leastFlatness up, and that for photographs up to mostFlatness.
	leastFlatness, mostFlatness = 0.15, 0.75
)

// tilesOf cuts an image into equal tiles of at most a side.
func tilesOf(size image.Point, side int) (tiles []image.Rectangle) {
	across, down := (size.X+side-1)/side, (size.Y+side-1)/side
	for i := range across * down {
		x, y := i%across, i/across
		tiles = append(tiles, image.Rect(x*size.X/across, y*size.Y/down, (x+1)*size.X/across, (y+1)*size.Y/down))
	}
	return tiles
}

// Encode returns the data of the planes, whose symbols it changes. Without a model it takes them all for drawings.
func Encode(ctx context.Context, m *Model, p Planes, report progress.Func) ([]byte, error) {
	alphabets := rangecoder.NewEncoder()
	for i, symbols := range p.Symbols {
		a := alphabetOf(symbols)
		a.code(&alphabets)
		a.toRanks(symbols)
		p.Tops[i] = a.top
	}
	large := rangecoder.Count(p.flatness() > 0.5)
	tiles := tilesOf(p.Size, []int{photoSide, drawnSide}[large])
	sections, fronts := make([][]byte, len(tiles)), make([]wavefront, parallel.Workers(len(tiles)))
	var mu sync.Mutex
	done := 0
	err := parallel.Try(ctx, len(tiles), func(worker, i int) error {
		fronts[worker].model = m
		sections[i] = encodeTile(&fronts[worker], p.crop(tiles[i]))
		mu.Lock()
		defer mu.Unlock()
		done++
		report.Count("coding", done, len(tiles))
		return nil
	})
	data := wire.AppendSection(wire.AppendNumbers(nil, large), alphabets.Finish())
	for _, section := range sections {
		data = wire.AppendSection(data, section)
	}
	return data, err
}

// smallTile is the number of pixels under which the coder for drawings may win by its shorter start.
const smallTile = 128 * 128

func encodeTile(w *wavefront, p Planes) (data []byte) {
	flatness := p.flatness()
	if w.model != nil && min(p.Size.X, p.Size.Y) >= leastSide && flatness < mostFlatness {
		data = append([]byte{photoTile}, w.encode(p)...)
	}
	if data == nil || flatness > leastFlatness || p.Size.X*p.Size.Y < smallTile {
		coder := rangecoder.NewEncoder()
		codeDrawn(&coder, p)
		if drawn := append([]byte{drawnTile}, coder.Finish()...); data == nil || len(drawn) < len(data) {
			return drawn
		}
	}
	return data
}

// Decode fills in planes of zeros. m may be nil for what was coded without a model.
func Decode(ctx context.Context, m *Model, p Planes, data []byte) error {
	from := &wire.Parser{Data: data}
	tiles := tilesOf(p.Size, []int{photoSide, drawnSide}[from.Number(0, 1)])
	coder := rangecoder.NewDecoder(from.Section())
	sections := make([][]byte, len(tiles))
	for i := range sections {
		sections[i] = from.Section()
	}
	if err := from.Finish("its tiles"); err != nil {
		return err
	}
	alphabets := make([]alphabet, len(p.Symbols))
	for i := range alphabets {
		if !alphabets[i].code(&coder) || len(alphabets[i].values) > p.Size.X*p.Size.Y {
			return wire.Damaged("its samples have impossible values")
		}
		p.Tops[i] = alphabets[i].top
	}
	fronts := make([]wavefront, parallel.Workers(len(tiles)))
	err := parallel.Try(ctx, len(tiles), func(worker, i int) error {
		switch section := sections[i]; {
		case len(section) > 0 && section[0] == drawnTile:
			coder := rangecoder.NewDecoder(section[1:])
			codeDrawn(&coder, p.crop(tiles[i]))
			return nil
		case len(section) > 0 && section[0] == photoTile && m != nil:
			fronts[worker].model = m
			return fronts[worker].decode(p.crop(tiles[i]), section[1:])
		}
		return wire.Damaged("a tile names no coder that its model has")
	})
	for i := 0; i < len(alphabets) && err == nil; i++ {
		alphabets[i].fromRanks(p.Symbols[i])
	}
	return err
}

// An alphabet is the values that a plane uses: top + 1 of them from the lowest, in a row unless they are listed.
// What is coded is their ranks.
type alphabet struct {
	lowest, top int
	values      []uint16
}

// alphabetOf lists the values if they are few, and leave many gaps.
func alphabetOf(symbols []uint16) alphabet {
	const leastUses, mostFilled = 16, 0.9
	lowest, highest := slices.Min(symbols), slices.Max(symbols)
	a, used := alphabet{lowest: int(lowest), top: int(highest - lowest)}, make([]bool, int(highest)+1)
	for _, s := range symbols {
		used[s] = true
	}
	var values []uint16
	for v, is := range used {
		if is {
			values = append(values, uint16(v))
		}
	}
	if leastUses*len(values) <= len(symbols) && float64(len(values)) < mostFilled*float64(a.top+1) {
		a.values, a.top = values, len(values)-1
	}
	return a
}

// code reports whether the values fit 16 bits.
func (a *alphabet) code(c *rangecoder.Coder) bool {
	var ends, gaps rangecoder.Magnitudes
	a.lowest, a.top = c.Magnitude(&ends, a.lowest), c.Magnitude(&ends, a.top)
	if listed := c.Bits(1, rangecoder.Count(a.values != nil)) == 1; !listed || a.lowest+a.top > math.MaxUint16 {
		return a.lowest+a.top <= math.MaxUint16
	}
	if c.Decoding() {
		a.values = make([]uint16, a.top+1)
	}
	value := a.lowest - 1
	for i := 0; i <= a.top && value < math.MaxUint16+1; i++ {
		value += 1 + c.Magnitude(&gaps, max(int(a.values[i])-value-1, 0))
		a.values[i] = uint16(value)
	}
	return value <= math.MaxUint16
}

func (a *alphabet) toRanks(symbols []uint16) {
	if a.values == nil {
		add(symbols, -uint16(a.lowest))
		return
	}
	ranks := make([]uint16, int(a.values[a.top])+1)
	for rank, v := range a.values {
		ranks[v] = uint16(rank)
	}
	lookUp(symbols, ranks)
}

func (a *alphabet) fromRanks(symbols []uint16) {
	if a.values == nil {
		add(symbols, uint16(a.lowest))
	} else {
		lookUp(symbols, a.values)
	}
}

func add(symbols []uint16, n uint16) {
	for i := 0; i < len(symbols) && n != 0; i++ {
		symbols[i] += n
	}
}

func lookUp(symbols, table []uint16) {
	for i, s := range symbols {
		symbols[i] = table[s]
	}
}
