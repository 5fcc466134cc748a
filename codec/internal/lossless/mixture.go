package lossless

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
)

// A sample's distribution is a mixture of two logistics, to base 2. A mixture has rows for their means, their
// inverse scales, and the weight of the first. The symbols from 0 to top each get what lies within half a unit
// of them, the two ends also what lies beyond, and every symbol one more of the total.
const (
	mixtureRows = 5
	totalBits   = 24
	total       = 1 << totalBits

	maxExponent float32 = 24
	expBend     float32 = 0.34375
)

// exp2 is within 0.4% of the power. Since each of its operations is monotonic, so is the whole, and no symbol's
// part can be empty.
func exp2(x float32) float32 {
	x = exact.Clamp(x, -maxExponent, maxExponent) + 2*maxExponent
	n := int32(x)
	f := x - float32(n)
	return math.Float32frombits(math.Float32bits(fma(f, fma(f, expBend, 1-expBend), 1)) +
		uint32(n-2*int32(maxExponent))<<23)
}

func sigmoid(z float32) float32 { return 1 / (1 + exp2(-z)) }

// massOf returns the part of the total that the mixture shares out. A little is left for its rounding.
func massOf(top float32) float32 { return total - 8 - top }

// toMixtureGo makes a mixture of the network's outputs, which are relative to a prediction and a scale.
func toMixtureGo(mixture, out, predicted, scale []float32) {
	for i := range front {
		for k := range 2 {
			mixture[k*front+i] = fma(out[k*front+i], scale[i], predicted[i])
			mixture[(2+k)*front+i] = exp2(out[(2+k)*front+i]) / scale[i]
		}
		mixture[4*front+i] = sigmoid(out[4*front+i])
	}
}

func standardized(mixture []float32, k int, x float32) float32 {
	return (x - mixture[k*front]) * mixture[(2+k)*front]
}

// startOf returns where the part of a symbol above zero starts.
func startOf(mixture []float32, symbol, mass float32) int32 {
	edge, w := symbol-0.5, mixture[4*front]
	below := fma(w, sigmoid(standardized(mixture, 0, edge)), (1-w)*sigmoid(standardized(mixture, 1, edge)))
	return int32(below*mass) + int32(symbol)
}

// boundGo sets the parts of the symbols.
func boundGo(starts, ends []int32, symbols, mixture []float32, top, mass float32) {
	for i := range starts {
		starts[i], ends[i] = 0, total
		if symbols[i] > 0 {
			starts[i] = startOf(mixture[i:], symbols[i], mass)
		}
		if symbols[i] < top {
			ends[i] = startOf(mixture[i:], symbols[i]+1, mass)
		}
	}
}

// bisectGo finds the 16 symbols whose parts hold the places. step is 2^(rounds-1), and more than half of top.
func bisectGo(symbols []float32, places []int32, mixture []float32, rounds int, step, top, mass float32) {
	for i := range streams {
		symbols[i] = 0
		for round, step := 0, step; round < rounds; round, step = round+1, step/2 {
			if next := min(symbols[i]+step, top); startOf(mixture[i:], next, mass) <= places[i] {
				symbols[i] = next
			}
		}
	}
}

const (
	farEdge, ln2 float32 = 0x1p40, 0.6931472
	// leastMass and steepest keep a rare sample from pulling too hard.
	leastMass, steepest float32 = 1e-6, 8
)

// slopesGo sets six rows of dst to the gradient of the active symbols' bits at the network's outputs.
func slopesGo(dst, symbols, mixture, scale, active []float32, top float32) {
	for i := range front {
		edges, m := [2]float32{-farEdge, farEdge}, mixture[i:]
		if symbols[i] > 0 {
			edges[0] = symbols[i] - 0.5
		}
		if symbols[i] < top {
			edges[1] = symbols[i] + 0.5
		}
		var slopes [4]float32
		var masses [2]float32
		for k := range 2 {
			var below, density, moment [2]float32
			for side, edge := range edges {
				z := exact.Clamp(standardized(m, k, edge), -maxExponent, maxExponent)
				below[side] = sigmoid(z)
				density[side] = float32(below[side] * (1 - below[side]))
				moment[side] = float32(z * density[side])
			}
			slopes[k], slopes[2+k] = (density[1]-density[0])*(m[(2+k)*front]*scale[i]), (moment[0]-moment[1])*ln2
			masses[k] = below[1] - below[0]
		}
		weights := [2]float32{m[4*front], 1 - m[4*front]}
		unit := active[i] / fma(weights[0], masses[0], fma(weights[1], masses[1], leastMass))
		for r, slope := range slopes {
			dst[r*front+i] = exact.Clamp(slope*(weights[r%2]*unit), -steepest, steepest)
		}
		dst[4*front+i], dst[5*front+i] = (masses[1]-masses[0])*(weights[0]*weights[1])*unit, 0
	}
}
