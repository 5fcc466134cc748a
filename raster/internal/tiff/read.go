package tiff

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/ifd"
)

// maxTileOverhang is how much larger than its image a tile may be.
const maxTileOverhang = 1 << 13

// A grid is the way a page is cut into strips or tiles.
type grid struct {
	*Page
	compression, predictor     int
	chunkWidth, chunkHeight    int
	across, down               int // chunks in a plane
	planes, samplesInEachPlane int
	offsets, sizes             []int64
}

// Read fills out, which is memory for the page's interleaved samples. JPEG's
// luma and chroma become RGB. A sparse file leaves some strips or tiles
// unwritten, and out then keeps what it held there.
func (p *Page) Read(out []byte) error {
	g, err := newGrid(p)
	if err != nil {
		return err
	}
	workers := make([]chunkReader, parallel.Workers(len(g.offsets)))
	return parallel.Try(context.Background(), len(g.offsets), func(worker, i int) error {
		if g.offsets[i] == 0 {
			return nil
		}
		return g.readChunk(out, i, &workers[worker])
	})
}

// Check makes sure that the file can hold the page, before memory is taken. It
// reports whether the page is sparse.
func (p *Page) Check() (sparse bool, err error) {
	g, err := newGrid(p)
	return err == nil && slices.Contains(g.offsets, 0), err
}

func newGrid(p *Page) (*grid, error) {
	d := p.Dir
	g := &grid{
		Page: p, compression: d.Int(ifd.Compression, uncompressed),
		predictor: noPredictor, planes: 1, samplesInEachPlane: p.Samples,
		chunkWidth: p.Width, chunkHeight: min(d.Int(ifd.RowsPerStrip, p.Height), p.Height),
		offsets: d.Ints(ifd.StripOffsets), sizes: d.Ints(ifd.StripByteCounts),
	}
	if d.Has(ifd.TileWidth) {
		g.chunkWidth, g.chunkHeight = d.Int(ifd.TileWidth, 0), d.Int(ifd.TileHeight, 0)
	}
	if d.Has(ifd.TileOffsets) {
		g.offsets, g.sizes = d.Ints(ifd.TileOffsets), d.Ints(ifd.TileByteCounts)
	}
	if p.Planar {
		g.planes, g.samplesInEachPlane = p.Samples, 1
	}
	if compressions[g.compression].predicts {
		g.predictor = d.Int(ifd.Predictor, noPredictor)
	}
	switch bits := p.Encoding.Bits; {
	case min(g.chunkWidth, g.chunkHeight) == 0 || max(g.chunkWidth-p.Width, g.chunkHeight-p.Height) > maxTileOverhang:
		return nil, fault.Broken("the size of its strips or tiles is invalid")
	case g.predictor > floatPredictor || (g.predictor > noPredictor && (bits%8 != 0 || bits == 24)):
		return nil, fault.Unsupported("it uses predictor %d with %d-bit samples", g.predictor, bits)
	case p.Lossy && bits != 8, compressions[g.compression].bilevel && bits*p.Samples != 1:
		return nil, fault.Unsupported("it uses %s compression with %d-bit samples",
			compressions[g.compression].name, bits)
	}
	g.across, g.down = (p.Width-1)/g.chunkWidth+1, (p.Height-1)/g.chunkHeight+1
	return g, g.checkChunks()
}

func (g *grid) checkChunks() error {
	n := int(min(float64(g.across)*float64(g.down)*float64(g.planes), math.MaxInt32))
	if n == 1 && len(g.offsets) == 1 && len(g.sizes) == 0 && !g.Dir.Incomplete {
		g.sizes = []int64{max(0, g.file.Size()-g.offsets[0])} // as libtiff takes it
	}
	if len(g.offsets) < n || (g.Compressed && len(g.sizes) < n) {
		if g.Dir.Incomplete {
			return fault.ErrTruncated
		}
		return fault.Broken("some of its strips or tiles are missing")
	}
	g.offsets = g.offsets[:n]
	stated := g.sizes
	if !g.Compressed {
		g.sizes = make([]int64, n) // often wrong or absent, and not needed
	}
	for i := range g.offsets {
		if g.offsets[i] == 0 && i < len(stated) && stated[i] == 0 {
			continue
		}
		needed := int64(min(float64(g.rowSize())*float64(g.rows(i)), math.MaxInt64/2))
		if !g.Compressed {
			g.sizes[i] = needed
		}
		if g.offsets[i] == 0 {
			return fault.Broken("some of its strips or tiles have no place in the file")
		}
		g.offsets[i] += g.shift
		if g.sizes[i] > g.file.Size()-g.offsets[i] || needed/compressions[g.compression].bestRatio > g.sizes[i] {
			return fault.ErrTruncated
		}
		if err := g.source.Use(g.sizes[i] + int64(len(g.Dir.Fields[ifd.JPEGTables].Data))); err != nil {
			return err
		}
	}
	return nil
}

func (g *grid) rowSize() int { return g.Encoding.Size(g.chunkWidth * g.samplesInEachPlane) }

func (g *grid) top(i int) int { return i / g.across % g.down * g.chunkHeight }

// rows returns how many rows of chunk i lie inside the image.
func (g *grid) rows(i int) int { return min(g.chunkHeight, g.Height-g.top(i)) }

// storedRows is rows with the padding that a tile has, and a strip has not.
func (g *grid) storedRows(i int) int {
	if g.Dir.Has(ifd.TileWidth) {
		return g.chunkHeight
	}
	return g.rows(i)
}

func (g *grid) readChunk(out []byte, i int, c *chunkReader) error {
	r, err := c.open(g, i)
	if err != nil {
		return err
	}
	if c.row == nil {
		c.row, c.spare = make([]byte, g.rowSize()), make([]byte, g.rowSize())
	}
	left, plane := i%g.across*g.chunkWidth, i/g.across/g.down
	count := min(g.chunkWidth, g.Width-left) * g.samplesInEachPlane
	for y := range g.rows(i) {
		if _, err := io.ReadFull(r, c.row); err != nil {
			return chunkError(err)
		}
		row, encoding := unpredict(c.row, c.spare, g.predictor, g.Encoding, g.samplesInEachPlane)
		encoding.Unpack(out, ((g.top(i)+y)*g.Width+left)*g.Samples+plane, g.planes, count, row)
	}
	return c.verify(r)
}

func chunkError(err error) error {
	if errors.Is(err, ram.ErrShort) {
		return err
	}
	return fault.Broken("a strip or tile is corrupt (%v)", err)
}
