package kernel

import "github.com/natprior/natprior/internal/ram"

// Matrix is a row-major view of float32 values: element (i, j) is
// Data[i*Stride+j].
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float32
}

// NewMatrix returns a zero matrix whose rows are contiguous.
func NewMatrix(rows, cols int) Matrix {
	return View(rows, cols, ram.Make[float32](rows*cols))
}

// View returns the first rows*cols values of data as a matrix.
func View(rows, cols int, data []float32) Matrix {
	return Matrix{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// Repeat returns a read-only matrix in which every row is v.
func Repeat(rows int, v []float32) Matrix {
	return Matrix{Rows: rows, Cols: len(v), Data: v}
}

// Resize gives m a new contiguous shape, reusing its memory where that is
// large enough. The contents are unspecified.
func (m *Matrix) Resize(rows, cols int) {
	if cap(m.Data) < rows*cols {
		m.Data = ram.Make[float32](rows * cols)
	}
	*m = View(rows, cols, m.Data)
}

// Row returns row i.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Stride:][:m.Cols] }

// Rows returns every row of m.
func Rows(m Matrix) [][]float32 {
	rows := make([][]float32, m.Rows)
	for i := range rows {
		rows[i] = m.Row(i)
	}
	return rows
}

// Slice returns the view of rows [i0, i1) and columns [j0, j1).
func (m Matrix) Slice(i0, i1, j0, j1 int) Matrix {
	if i0 < 0 || i1 < i0 || i1 > m.Rows || j0 < 0 || j1 < j0 || j1 > m.Cols {
		panic("kernel: slice out of range")
	}
	s := Matrix{Rows: i1 - i0, Cols: j1 - j0, Stride: m.Stride}
	if s.Rows > 0 {
		s.Data = m.Data[i0*m.Stride+j0:][:s.span()]
	}
	return s
}

// span is the number of values from the first element to the last.
func (m *Matrix) span() int { return (m.Rows-1)*m.Stride + m.Cols }

// first returns the address of element (0, 0) of a matrix that is not empty,
// having checked that Data reaches the last element.
func (m *Matrix) first() *float32 {
	_ = m.Data[m.span()-1]
	return &m.Data[0]
}

// Clone returns a contiguous copy.
func (m Matrix) Clone() Matrix {
	c := NewMatrix(m.Rows, m.Cols)
	Copy(c, m)
	return c
}

// Copy copies src into dst, which has the same shape.
func Copy(dst, src Matrix) {
	for i := range src.Rows {
		copy(dst.Row(i), src.Row(i))
	}
}

// Transpose returns a contiguous transposed copy.
func (m Matrix) Transpose() Matrix {
	t := NewMatrix(m.Cols, m.Rows)
	TransposeTo(t, m)
	return t
}

// TransposeTo sets dst to the transpose of src.
func TransposeTo(dst, src Matrix) {
	rows, cols := src.Rows&^15, src.Cols&^15
	if rows == 0 || cols == 0 {
		transposeEdge(dst, src)
		return
	}
	transpose(dst.Data[:(cols-1)*dst.Stride+rows], dst.Stride, src.Data[:src.span()], src.Stride, rows, cols)
	if cols < src.Cols {
		transposeEdge(dst.Slice(cols, src.Cols, 0, rows), src.Slice(0, rows, cols, src.Cols))
	}
	if rows < src.Rows {
		transposeEdge(dst.Slice(0, src.Cols, rows, src.Rows), src.Slice(rows, src.Rows, 0, src.Cols))
	}
}

// transposeGo takes rows and columns that are multiples of 16.
func transposeGo(dst []float32, dstStride int, src []float32, srcStride, rows, cols int) {
	transposeEdge(Matrix{cols, rows, dstStride, dst}, Matrix{rows, cols, srcStride, src})
}

func transposeEdge(dst, src Matrix) {
	i := 0
	for ; i+4 <= src.Rows; i += 4 {
		a, b, c, d := src.Row(i), src.Row(i+1), src.Row(i+2), src.Row(i+3)
		for j := range a {
			*(*[4]float32)(dst.Data[j*dst.Stride+i:]) = [4]float32{a[j], b[j], c[j], d[j]}
		}
	}
	for ; i < src.Rows; i++ {
		for j, v := range src.Row(i) {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}

// Separable returns the square patches that are products of two rows of line.
func Separable(line Matrix) Matrix {
	n := line.Rows
	m := NewMatrix(n*n, n*n)
	for k := range m.Rows {
		for i, v := range line.Row(k / n) {
			Scale(m.Row(k)[i*n:][:n], line.Row(k%n), v)
		}
	}
	return m
}
