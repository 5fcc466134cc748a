package shrinkage

import "github.com/natprior/natprior/internal/kernel"

// rowStore holds a feature vector for each patch of some rows of patches. In
// use it is a ring of the few latest rows, which stay in the cache; in
// training it has them all.
type rowStore struct {
	data                  kernel.Matrix // a row for each row kept, then one of zeros
	rows, patches, values int
	pad                   int // zero vectors before and after each row
}

// reset shapes the store for a grid of rows × patches, of which it keeps the
// last keep rows.
func (s *rowStore) reset(rows, patches, values, keep, pad int) {
	s.rows, s.patches, s.values, s.pad = rows, patches, values, pad
	s.data.Resize(min(rows, keep)+1, (patches+2*pad)*values)
	if pad == 0 {
		return
	}
	for i := range s.data.Rows {
		clear(s.data.Row(i)[:pad*values])
		clear(s.data.Row(i)[(pad+patches)*values:])
	}
	clear(s.data.Row(s.data.Rows - 1))
}

// row returns row i of the grid as patches × values.
func (s *rowStore) row(i int) kernel.Matrix {
	return kernel.View(s.patches, s.values, s.data.Row(i % (s.data.Rows - 1))[s.pad*s.values:])
}

// window returns the padded rows i-pad, i and i+pad, zero outside the grid,
// and the distance between the taps of a 3×3 filter dilated by pad.
func (s *rowStore) window(i int) (rows [3][]float32, step int) {
	for r := range rows {
		at, zeros := i+(r-1)*s.pad, s.data.Rows-1
		if at < 0 || at >= s.rows {
			rows[r] = s.data.Row(zeros)
		} else {
			rows[r] = s.data.Row(at % zeros)
		}
	}
	return rows, s.pad * s.values
}
