package kernel

import "math"

// These kernels work on one filter's responses to a run of patches.

// Wiener replaces u by the change (g-1) u that the gain g = signal / (signal + v)
// makes to it, and adds to kept the variance g² v of the noise that is left.
func Wiener(u, kept, signal []float32, v float32) { wiener(u, kept[:len(u)], signal[:len(u)], v) }

// GaussianCost adds u²/t + log t to cost, for the variance t = share level + v.
// The logarithm is linear between powers of two.
func GaussianCost(cost, u, level []float32, share, v float32) {
	gaussianCost(cost, u[:len(cost)], level[:len(cost)], share, v)
}

// A GainTable is a function of an energy, in its columns, and a variance, in
// its rows. Both are indexed by the leading bits of a float32, and values
// outside the table take its edge.
type GainTable [varianceSteps * energySteps]float32

const (
	// Eight steps to a doubling, from 2^-1.
	energyShift, energySteps, energyFirst = 20, 128, (127 - 1) << 3
	// One step to a doubling, from 2^-8.
	varianceShift, varianceSteps, varianceFirst = 23, 24, 127 - 8
)

// Fill calls fill on each row, with the variance in the middle of the row and
// the energies in the middle of the columns.
func (t *GainTable) Fill(fill func(row []float32, variance float64, energies []float64)) {
	middle := func(step, shift int) float64 { return float64(math.Float32frombits(uint32(2*step+1) << (shift - 1))) }
	energies := make([]float64, energySteps)
	for j := range energies {
		energies[j] = middle(energyFirst+j, energyShift)
	}
	for i := range varianceSteps {
		fill(t[i*energySteps:][:energySteps], middle(varianceFirst+i, varianceShift), energies)
	}
}

// Cuts looks up the gain g at (a energy, b level). It replaces energy by g-1,
// and adds g² v to kept.
func (t *GainTable) Cuts(energy, kept, level []float32, a, b, v float32) {
	cuts(energy, kept[:len(energy)], level[:len(energy)], t[:], a, b, v)
}

func wienerGo(u, kept, signal []float32, v float32) {
	for i := range u {
		cut := v / (signal[i] + v)
		u[i] *= -cut
		kept[i] += (1 - cut) * (1 - cut) * v
	}
}

func gaussianCostGo(cost, u, level []float32, share, v float32) {
	for i := range cost {
		t := share*level[i] + v
		cost[i] += u[i]*u[i]/t + float32(int32(math.Float32bits(t)-bitsOfOne))*(math.Ln2/mantissaUnit)
	}
}

func cutsGo(energy, kept, level, table []float32, a, b, v float32) {
	for i := range energy {
		column := min(max(int(int32(math.Float32bits(a*energy[i]))>>energyShift)-energyFirst, 0), energySteps-1)
		row := min(max(int(int32(math.Float32bits(b*level[i]))>>varianceShift)-varianceFirst, 0), varianceSteps-1)
		gain := table[row*energySteps+column]
		energy[i] = gain - 1
		kept[i] += gain * gain * v
	}
}
