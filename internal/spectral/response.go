package spectral

// FilterPower returns the squared gain of a side × side filter at n × n
// frequencies, for n ≥ side, row by row with zero at (n/2, n/2).
func FilterPower(filter []float32, side, n int) []float32 {
	x, power := make([]complex128, n*n), make([]float32, n*n)
	for i, v := range filter {
		x[i/side*n+i%side] = complex(float64(v), 0)
	}
	NewFFT(n, n).Forward(x)
	for i, v := range x {
		power[(i/n+n/2)%n*n+(i+n/2)%n] = float32(real(v)*real(v) + imag(v)*imag(v))
	}
	return power
}
