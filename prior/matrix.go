package prior

import (
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
)

// A Matrix holds float32 values row by row. It is
//
//	struct {
//		Rows, Cols, Stride int
//		Data               []float32 // element (i, j) is Data[i*Stride+j]
//	}
//
// Its methods Row(i) and Slice(i0, i1, j0, j1) return views of the values. Clone()
// and Transpose() return copies, whose Data lists the rows without gaps.
type Matrix = kernel.Matrix

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix { return kernel.NewMatrix(max(0, rows), max(0, cols)) }

// MatrixOf returns a copy of rows, which must all have the same length.
func MatrixOf[T float32 | float64](rows [][]T) (Matrix, error) {
	if len(rows) == 0 {
		return Matrix{}, nil
	}
	m := NewMatrix(len(rows), len(rows[0]))
	for i, row := range rows {
		if len(row) != m.Cols {
			return Matrix{}, fmt.Errorf("row %d has %d values, but row 0 has %d", i, len(row), m.Cols)
		}
		for j, v := range row {
			m.Row(i)[j] = float32(v)
		}
	}
	return m, nil
}

// CheckRows reports whether x is a well-formed matrix whose rows have this layout.
func (l Layout) CheckRows(x Matrix) error {
	switch {
	case x.Cols != l.Inputs():
		return fmt.Errorf("rows of %d values are not %v", x.Cols, l)
	case x.Rows < 0 || x.Rows > 0 && (x.Stride < x.Cols || len(x.Data) < (x.Rows-1)*x.Stride+x.Cols):
		return fmt.Errorf("%d values with a stride of %d are no %d x %d matrix", len(x.Data), x.Stride, x.Rows, x.Cols)
	}
	return nil
}
