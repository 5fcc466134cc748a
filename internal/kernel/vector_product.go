package kernel

// MulVector sets dst = x m for a contiguous m. For one row it is quicker than Mul.
func MulVector(dst, x []float32, m Matrix) {
	if m.Stride != m.Cols {
		panic("kernel: the matrix must be contiguous")
	}
	mulVector(dst[:m.Cols], x[:m.Rows], m.Data[:m.Rows*m.Cols])
}

func mulVectorGo(dst, x, matrix []float32) {
	clear(dst)
	for i, v := range x {
		combineGo(dst, dst, matrix[i*len(dst):], 1, v)
	}
}
