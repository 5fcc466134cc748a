package kernel

import "math"

// These kernels work on one filter's responses u to a run of patches.

// Wiener replaces u by the change that the gain g = snr / (snr + v) makes to
// it, (g-1) u, and adds to kept the variance g² v of the noise that is left.
func Wiener(u, kept, snr []float32, v float32) { wiener(u, kept[:len(u)], snr[:len(u)], v) }

// GaussianCost adds u²/t + log t to cost, for the variance t = signal level + v.
// The logarithm is linear between powers of two.
func GaussianCost(cost, u, level []float32, signal, v float32) {
	gaussianCost(cost, u[:len(cost)], level[:len(cost)], signal, v)
}

var (
	wiener       = wienerGo
	gaussianCost = gaussianCostGo
)

func wienerGo(u, kept, snr []float32, v float32) {
	for i := range u {
		cut := v / (snr[i] + v)
		u[i] *= -cut
		kept[i] += (1 - cut) * (1 - cut) * v
	}
}

func gaussianCostGo(cost, u, level []float32, signal, v float32) {
	for i := range cost {
		t := signal*level[i] + v
		cost[i] += u[i]*u[i]/t + float32(int32(math.Float32bits(t)-bitsOfOne))*(math.Ln2/mantissaUnit)
	}
}
