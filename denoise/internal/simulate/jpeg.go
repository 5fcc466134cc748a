package simulate

import (
	"image"
	"math"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/tiling"
)

// exampleTables are the steps for luma and chroma in annex K of the JPEG standard, which
// most encoders scale.
var exampleTables = [2][64]float64{{
	16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55,
	14, 13, 16, 24, 40, 57, 69, 56, 14, 17, 22, 29, 51, 87, 80, 62,
	18, 22, 37, 56, 68, 109, 103, 77, 24, 35, 55, 64, 81, 104, 113, 92,
	49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99,
}, {
	17, 18, 24, 47, 99, 99, 99, 99, 18, 21, 26, 66, 99, 99, 99, 99,
	24, 26, 56, 99, 99, 99, 99, 99, 47, 66, 99, 99, 99, 99, 99, 99,
	99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99,
	99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99,
}}

// twoBlocks has the DCT of eight points twice on its diagonal, a frequency in each column.
var twoBlocks = sync.OnceValue(func() kernel.Matrix {
	m, line := kernel.NewMatrix(16, 16), linalg.LineCosines(8)
	kernel.TransposeTo(m.Slice(0, 8, 0, 8), line)
	kernel.TransposeTo(m.Slice(8, 16, 8, 16), line)
	return m
})

// saveAsJPEG does to planes what saving and opening does. aligned is the chance that the
// picture has not been cropped since.
func (b *bench) saveAsJPEG(planes []plane, quality, aligned float64) {
	defer b.release(b.used)
	var corner image.Point
	if !b.chance(aligned) {
		corner = image.Pt(b.rng.IntN(16), b.rng.IntN(16))
	}
	percent, exponent, turned := 200-2*quality, 1.0, b.chance(0.25)
	if quality < 50 {
		percent = 5000 / quality
	}
	if b.chance(0.25) { // other encoders' tables are flatter
		exponent = b.uniform(0.5, 1)
	}
	subsampling := []image.Point{{2, 2}, {2, 1}, {1, 1}}[b.pick(0.7, 0.15, 0.15)]
	toBytes(planes)
	b.mix(planes, toYCbCr)
	for c, p := range planes {
		var steps [64]float32
		for k := range steps {
			step := exampleTables[min(c, 1)][k]
			if turned {
				step = exampleTables[min(c, 1)][k%8*8+k/8]
			}
			steps[k] = float32(min(max(math.Round(24*math.Pow(step/24, exponent)*percent/100), 1), 255) / 255)
		}
		size := tiling.Grow(tiling.Shrink(image.Rectangle{Max: sizeOf(p).Add(corner)}, 32), 32).Max
		padded := b.plane(size)
		for y := range padded.Rows {
			row, from := padded.Row(y), p.Row(tiling.Mirror(y-corner.Y, p.Rows))
			kernel.Fill(row, from[len(from)-1])
			kernel.Fill(row[:corner.X], from[0])
			copy(row[corner.X:], from)
		}
		if c == 0 {
			scale(padded, 1, -128./255)
			b.quantizeBlocks(padded, &steps)
			scale(padded, 1, 128./255)
		} else {
			b.subsampled(padded, subsampling, func(small plane) { b.quantizeBlocks(small, &steps) })
		}
		kernel.Copy(p, padded.Slice(corner.Y, corner.Y+p.Rows, corner.X, corner.X+p.Cols))
	}
	b.mix(planes, fromYCbCr)
	toBytes(planes)
}

// quantizeBlocks rounds the DCT of the blocks of p, whose sides are multiples of 16.
func (b *bench) quantizeBlocks(p plane, steps *[64]float32) {
	defer b.release(b.used)
	size := image.Pt(p.Cols, 16)
	tiled, half := b.plane(size), b.plane(size)
	for y := range tiled.Rows {
		for x := 0; x < tiled.Cols; x += 8 {
			copy(tiled.Row(y)[x:], steps[y%8*8:][:8])
		}
	}
	forward := twoBlocks()
	inverse := forward.Transpose()
	for y := 0; y < p.Rows; y += 16 {
		strip := kernel.View(16, p.Cols, p.Data[y*p.Cols:])
		pieces := func(m plane) plane { return kernel.View(p.Cols, 16, m.Data) }
		kernel.Mul(half, inverse, strip)
		kernel.Mul(pieces(strip), pieces(half), forward)
		kernel.Quotient(strip.Data, strip.Data, tiled.Data, 0)
		quantize(strip, 1)
		multiply(strip, tiled)
		kernel.Mul(half, forward, strip)
		kernel.Mul(pieces(strip), pieces(half), inverse)
	}
}

// subsampled takes p, whose sides are even, to a lower resolution, lets change work on it
// there, and interpolates it back as libjpeg does.
func (b *bench) subsampled(p plane, factor image.Point, change func(plane)) {
	if factor.X == 1 {
		change(p)
		return
	}
	defer b.release(b.used)
	small, rows := b.plane(image.Pt(p.Cols/2, p.Rows/factor.Y)), b.plane(image.Pt(p.Cols+2, 2))
	for y := range small.Rows {
		kernel.Halve(small.Row(y), p.Row(factor.Y*y), p.Row(factor.Y*y+factor.Y-1))
	}
	change(small)
	narrow, wide := rows.Row(0)[:small.Cols+2], rows.Row(1)
	for y := range p.Rows {
		near := y / factor.Y
		far := tiling.Mirror(near+(2*(y&1)-1)*(factor.Y-1), small.Rows)
		kernel.Combine(narrow[1:][:small.Cols], small.Row(near), small.Row(far), 0.75, 0.25)
		narrow[0], narrow[small.Cols+1] = narrow[1], narrow[small.Cols]
		kernel.Stretch(wide, narrow)
		copy(p.Row(y), wide[1:])
	}
}
