package kernel

// Rotate sets x, y = c x - s y, s x + c y.
func Rotate(x, y []float32, c, s float32) { rotate(x, y[:len(x)], c, s) }

func rotateGo(x, y []float32, c, s float32) {
	for i := range x {
		x[i], y[i] = c*x[i]-s*y[i], s*x[i]+c*y[i]
	}
}
