package kernel

import (
	"sync"
	"unsafe"
)

const (
	// panelCols is the width of the register tile: two vectors.
	panelCols = 16
	// blockDepth keeps one panel of b (16 KB) in the first-level cache.
	blockDepth = 256
	// blockRows keeps one block of a in the second-level cache.
	blockRows = 192
	// Rows of b this far apart evict one another from the first-level cache,
	// which makes copying them into panels worth its cost.
	packStride = 128
)

// Mul sets c = a b. In all products c must not overlap a or b.
func Mul(c, a, b Matrix) { multiply(c, Matrix{}, plain(a), plain(b)) }

// MulAdd sets c = c + a b.
func MulAdd(c, a, b Matrix) { multiply(c, c, plain(a), plain(b)) }

// MulPlus sets c = d + a b. A bias is d = Repeat(c.Rows, bias).
func MulPlus(c, d, a, b Matrix) { multiply(c, d, plain(a), plain(b)) }

// MulTA sets c = aᵀ b.
func MulTA(c, a, b Matrix) { multiply(c, Matrix{}, transposed(a), plain(b)) }

// MulTAAdd sets c = c + aᵀ b.
func MulTAAdd(c, a, b Matrix) { multiply(c, c, transposed(a), plain(b)) }

// MulTB sets c = a bᵀ. It copies b on every call; transpose a b that is used
// with many short matrices a once.
func MulTB(c, a, b Matrix) { multiply(c, Matrix{}, plain(a), transposed(b)) }

// operand is a matrix with a step for each index.
type operand struct {
	rows, cols, rowStep, colStep int
	data                         []float32
}

func plain(m Matrix) operand      { return operand{m.Rows, m.Cols, m.Stride, 1, m.Data} }
func transposed(m Matrix) operand { return operand{m.Cols, m.Rows, 1, m.Stride, m.Data} }

func (o operand) at(i, j int) *float32 { return &o.data[i*o.rowStep+j*o.colStep] }

// panels is scratch memory for one product.
type panels struct {
	b    Matrix                         // copied panels of b, one after another
	edge [blockRows * panelCols]float32 // a last, narrow panel of c
}

var panelPool = sync.Pool{New: func() any { return new(panels) }}

// multiply sets c = d + a b, where a d without data stands for zero.
func multiply(c, d Matrix, a, b operand) {
	if a.rows != c.Rows || b.cols != c.Cols || a.cols != b.rows || d.Data != nil && (d.Rows != c.Rows || d.Cols != c.Cols) {
		panic("kernel: shapes of a product do not match")
	}
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	if a.cols == 0 {
		if d.Data == nil {
			d = Repeat(c.Rows, make([]float32, c.Cols))
		}
		Copy(c, d)
		return
	}
	_, _, _ = a.at(a.rows-1, a.cols-1), b.at(b.rows-1, b.cols-1), c.first()
	if d.Data != nil {
		_ = d.first()
	}
	packed := b.colStep != 1 || b.cols%panelCols != 0 || b.rowStep >= packStride && b.rows > 64 && a.rows > 48
	var scratch *panels
	if packed {
		scratch = panelPool.Get().(*panels)
		defer panelPool.Put(scratch)
	}
	for k := 0; k < a.cols; k += blockDepth {
		depth := min(blockDepth, a.cols-k)
		if packed {
			scratch.pack(b, k, depth)
		}
		for i := 0; i < c.Rows; i += blockRows {
			rows := min(blockRows, c.Rows-i)
			for j := 0; j < c.Cols; j += panelCols {
				bp, bStep := b.at(k, j), b.rowStep
				if packed {
					bp, bStep = &scratch.b.Data[j*depth], panelCols
				}
				var dp *float32
				dStep := d.Stride
				if d.Data != nil {
					dp = &d.Data[i*d.Stride+j]
				}
				if c.Cols-j >= panelCols {
					panel(rows, depth, a.at(i, k), a.rowStep, a.colStep, bp, bStep, dp, dStep, &c.Data[i*c.Stride+j], c.Stride)
					continue
				}
				edge := View(rows, panelCols, scratch.edge[:]).Slice(0, rows, 0, c.Cols-j)
				if d.Data != nil {
					Copy(edge, d.Slice(i, i+rows, j, c.Cols))
					dp, dStep = &edge.Data[0], panelCols
				}
				panel(rows, depth, a.at(i, k), a.rowStep, a.colStep, bp, bStep, dp, dStep, &edge.Data[0], panelCols)
				Copy(c.Slice(i, i+rows, j, c.Cols), edge)
			}
		}
		d = c
	}
}

// pack copies rows [k, k+depth) of b into panels, the last padded with zeros.
func (p *panels) pack(b operand, k, depth int) {
	p.b.Resize((b.cols+panelCols-1)/panelCols*depth, panelCols)
	for j := 0; j < b.cols; j += panelCols {
		cols := min(panelCols, b.cols-j)
		dst := View(depth, panelCols, p.b.Data[j*depth:])
		src := b.data[k*b.rowStep+j*b.colStep:]
		if cols < panelCols {
			clear(dst.Data)
		}
		switch {
		case b.colStep != 1:
			TransposeTo(dst, Matrix{cols, depth, b.colStep, src})
		case cols < panelCols:
			Copy(dst, Matrix{depth, cols, b.rowStep, src})
		default:
			for i := range depth {
				row := [panelCols]float32(src[i*b.rowStep:])
				*(*[panelCols]float32)(dst.Data[i*panelCols:]) = row
			}
		}
	}
}

// panel sets c = d + a b for a of rows × depth and b of depth × panelCols.
// Steps count values, and a nil d stands for zero.
var panel = panelGo

var zeroRow [panelCols]float32

func panelGo(rows, depth int, a *float32, aRow, aCol int, b *float32, bRow int, d *float32, dRow int, c *float32, cRow int) {
	if d == nil {
		d, dRow = &zeroRow[0], 0
	}
	as := unsafe.Slice(a, (rows-1)*aRow+(depth-1)*aCol+1)
	bs := unsafe.Slice(b, (depth-1)*bRow+panelCols)
	ds := unsafe.Slice(d, (rows-1)*dRow+panelCols)
	cs := unsafe.Slice(c, (rows-1)*cRow+panelCols)
	for i := range rows {
		for j := 0; j < panelCols; j += 8 {
			s := (*[8]float32)(ds[i*dRow+j:])
			s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
			for k := range depth {
				x, w := as[i*aRow+k*aCol], (*[8]float32)(bs[k*bRow+j:])
				s0, s1, s2, s3 = s0+x*w[0], s1+x*w[1], s2+x*w[2], s3+x*w[3]
				s4, s5, s6, s7 = s4+x*w[4], s5+x*w[5], s6+x*w[6], s7+x*w[7]
			}
			*(*[8]float32)(cs[i*cRow+j:]) = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
		}
	}
}
