package kernel

import (
	"sync"
	"unsafe"

	"github.com/natprior/natprior/internal/kernel/isa"
)

const (
	// blockDepth keeps a panel of b in or near the first-level cache. Each block
	// is summed by itself, so all products must be cut at the same depths.
	blockDepth = 256
	// blockRows and blockCols keep a block of a and one of b in the second-level cache.
	blockRows, blockCols = 192, 256
	// Rows of b this far apart evict one another from the first-level cache,
	// which makes copying them into panels worth its cost.
	packStride = 128
	// The same holds for the columns of a transposed a that are this far apart.
	farStride = 512
)

// Mul sets c = a b. In all products c must not overlap a or b.
func Mul(c, a, b Matrix) { multiply(&c, &Matrix{}, &a, &b, false, false) }

// MulAdd sets c = c + a b.
func MulAdd(c, a, b Matrix) { multiply(&c, &c, &a, &b, false, false) }

// MulPlus sets c = d + a b. A bias is d = Repeat(c.Rows, bias).
func MulPlus(c, d, a, b Matrix) { multiply(&c, &d, &a, &b, false, false) }

// MulTA sets c = aᵀ b.
func MulTA(c, a, b Matrix) { multiply(&c, &Matrix{}, &a, &b, true, false) }

// MulTAAdd sets c = c + aᵀ b.
func MulTAAdd(c, a, b Matrix) { multiply(&c, &c, &a, &b, true, false) }

// MulTB sets c = a bᵀ. It copies b on every call; transpose a b that is used
// with many short matrices a once.
func MulTB(c, a, b Matrix) { multiply(&c, &Matrix{}, &a, &b, false, true) }

// A job is the product c = d + a b, for a of rows × depth and b of depth × cols.
// Steps count values, and a nil d stands for zero.
type job struct {
	rows, depth, cols            int
	a, b, c, d                   *float32
	aRow, aCol, bRow, cRow, dRow int
	form                         form
	// Among integers, unit is that of b, and units has that of each row of a.
	unit  float32
	units *float32
}

// describe checks the shapes and fills in all but b, which is depth × cols. It
// reports whether there is anything to compute.
func (p *job) describe(c, d, a *Matrix, transposeA bool, depth, cols int) bool {
	aRows, aCols := a.Rows, a.Cols
	p.aRow, p.aCol = a.Stride, 1
	if transposeA {
		aRows, aCols, p.aRow, p.aCol = aCols, aRows, p.aCol, p.aRow
	}
	if aRows != c.Rows || aCols != depth || cols != c.Cols || d.Data != nil && (d.Rows != c.Rows || d.Cols != cols) {
		panic("kernel: shapes of a product do not match")
	}
	if c.Rows == 0 || cols == 0 {
		return false
	}
	p.rows, p.depth, p.cols, p.c, p.cRow = c.Rows, depth, cols, c.first(), c.Stride
	if depth > 0 {
		p.a = a.first()
	} else {
		p.aRow = 0 // so that no block's address lies past nil
	}
	if d.Data != nil {
		p.d, p.dRow = d.first(), d.Stride
	}
	return true
}

// part returns the job of adding a block of terms, from k on, to the block of c at
// (i, j) that has at most the given size. The terms before k must be there by then.
func (p *job) part(i, k, j, rows, cols int) job {
	q := *p
	q.rows, q.depth, q.cols = min(rows, p.rows-i), min(blockDepth, p.depth-k), min(cols, p.cols-j)
	q.a, q.c = offset(p.a, i*p.aRow+k*p.aCol), offset(p.c, i*p.cRow+j)
	if k > 0 {
		q.d, q.dRow = q.c, q.cRow
	} else if p.d != nil {
		q.d = offset(p.d, i*p.dRow+j)
	}
	return q
}

func offset(p *float32, n int) *float32 { return (*float32)(unsafe.Add(unsafe.Pointer(p), 4*n)) }

func multiply(c, d, a, b *Matrix, transposeA, transposeB bool) {
	var p job
	depth, cols := b.Rows, b.Cols
	if transposeB {
		depth, cols = cols, depth
	}
	if !p.describe(c, d, a, transposeA, depth, cols) {
		return
	}
	if depth > 0 {
		p.b, p.bRow = b.first(), b.Stride
	}
	if depth > 0 && (transposeB || b.Stride >= packStride && depth > 64 && p.rows > 64) {
		p.runPacked(b, transposeB)
	} else {
		p.run(blockRows)
	}
}

// run cuts the job into blocks of so many rows.
func (p *job) run(rows int) {
	switch {
	case p.rows > rows || p.depth > blockDepth:
		for k := 0; k < max(p.depth, 1); k += blockDepth {
			row := k
			if p.form == bfloat16s {
				row /= 2
			}
			for i := 0; i < p.rows; i += rows {
				q := p.part(i, k, 0, rows, p.cols)
				q.b = offset(p.b, row*p.bRow)
				q.run(rows)
			}
		}
	case p.form == bfloat16s:
		pairTiles(p)
	default:
		tiles(p)
	}
}

var panelPool = sync.Pool{New: func() any { return new(panels) }}

// panelCols returns the width of the widest register tile.
func panelCols() int {
	if isa.Active >= isa.AVX512 {
		return 64
	}
	return 16
}

// runPacked copies each block of b, or of its transpose, into contiguous panels.
func (p *job) runPacked(b *Matrix, transposed bool) {
	panels := panelPool.Get().(*panels)
	for j := 0; j < p.cols; j += blockCols {
		for k := 0; k < p.depth; k += blockDepth {
			for i := 0; i < p.rows; i += blockRows {
				block := p.part(i, k, j, blockRows, blockCols)
				if i == 0 {
					panels.pack(b, transposed, k, j, block.depth, block.cols)
				}
				if p.aCol >= farStride {
					panels.packTransposedA(&block)
				}
				panels.multiply(&block)
			}
		}
	}
	panelPool.Put(panels)
}

// panels holds copies of the blocks of a product.
type panels struct {
	b [blockDepth * blockCols]float32 // runs of columns that follow one another
	a [blockDepth * packedRow]float32
}

// packedRow is an odd number of cache lines, which spreads rows over the cache.
const packedRow = blockRows | 16

// packTransposedA lets a job read a copy of its a, whose columns are contiguous.
func (s *panels) packTransposedA(p *job) {
	copyRows(s.a[:], packedRow, unsafe.Slice(p.a, (p.depth-1)*p.aCol+p.rows), p.aCol, p.depth, p.rows)
	p.a, p.aCol = &s.a[0], packedRow
}

// pack takes the block of the given size at (k, j).
func (s *panels) pack(b *Matrix, transposed bool, k, j, depth, cols int) {
	for x, width := 0, panelCols(); x < cols; x += width {
		n := min(width, cols-x)
		if transposed {
			src := Matrix{n, depth, b.Stride, b.Data[(j+x)*b.Stride+k:]}
			TransposeTo(Matrix{depth, n, wholeLines(n), s.b[x*depth:]}, src)
		} else {
			copyRows(s.b[x*depth:], wholeLines(n), b.Data[k*b.Stride+j+x:], b.Stride, depth, n)
		}
	}
}

// multiply runs a job whose b is the packed block, and uses the job up.
func (s *panels) multiply(p *job) {
	c, d, cols := p.c, p.d, p.cols
	for x, width := 0, panelCols(); x < cols; x += width {
		p.cols = min(width, cols-x)
		p.b, p.bRow, p.c = &s.b[x*p.depth], wholeLines(p.cols), offset(c, x)
		if d != nil {
			p.d = offset(d, x)
		}
		tiles(p)
	}
}

// wholeLines rounds a number of values up to fill cache lines.
func wholeLines(n int) int { return (n + 15) &^ 15 }

func tilesGo(p *job) {
	var as, bs []float32
	if p.depth > 0 {
		as = unsafe.Slice(p.a, (p.rows-1)*p.aRow+(p.depth-1)*p.aCol+1)
		bs = unsafe.Slice(p.b, (p.depth-1)*p.bRow+p.cols)
	}
	p.eachRow(func(i int, c []float32) {
		j := 0
		for ; j+8 <= len(c); j += 8 {
			s := (*[8]float32)(c[j:])
			s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
			for k := range p.depth {
				x, w := as[i*p.aRow+k*p.aCol], (*[8]float32)(bs[k*p.bRow+j:])
				s0, s1, s2, s3 = s0+x*w[0], s1+x*w[1], s2+x*w[2], s3+x*w[3]
				s4, s5, s6, s7 = s4+x*w[4], s5+x*w[5], s6+x*w[6], s7+x*w[7]
			}
			*s = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
		}
		for ; j < len(c); j++ {
			for k := range p.depth {
				c[j] += as[i*p.aRow+k*p.aCol] * bs[k*p.bRow+j]
			}
		}
	})
}

// eachRow does all of a job but for the terms, which add puts in row i of c.
func (p *job) eachRow(add func(i int, c []float32)) {
	for i := range p.rows {
		c := unsafe.Slice(offset(p.c, i*p.cRow), p.cols)
		if p.d == nil {
			clear(c)
		} else {
			copy(c, unsafe.Slice(offset(p.d, i*p.dRow), p.cols))
		}
		add(i, c)
	}
}

func copyRowsGo(dst []float32, dstStride int, src []float32, srcStride, rows, cols int) {
	Copy(Matrix{rows, cols, dstStride, dst}, Matrix{rows, cols, srcStride, src})
}

// peakGo stands for assembly that does so many multiply-adds and nothing else.
func peakGo(terms int) {}
