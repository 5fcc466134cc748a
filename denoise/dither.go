package denoise

import (
	"math/rand/v2"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
)

// Plain rounding would turn a smooth sky into bands, and a background of 2.4 counts into 2. Adding
// random fractions first keeps the local mean. Each row takes its own stretch of one table, so no
// pattern shows, and all channels take the same, so no colour does.
const ditherPeriod = 1 << 13

var fractions = sync.OnceValue(func() []float32 {
	rng, table := rand.New(rand.NewPCG(0, 0)), make([]float32, ditherPeriod)
	for i := range table {
		// They stay clear of a half, so that a whole value keeps.
		table[i] = 0.98 * (rng.Float32() - 0.5)
	}
	return table
})

// Dithered rounding has an error of its own, with a deviation of 0.41 steps, so that removing less
// noise than that gains nothing. The change fades in from leastRemovable steps to fullyRemovable.
const leastRemovable, fullyRemovable = 0.4, 0.7

// dither readies the change of integer samples from (x, y) on for rounding.
func (r *reader) dither(change [][]float32, x, y int) {
	step, n := r.step(), len(change[0])
	if step == 0 {
		return
	}
	const slope = 1 / (fullyRemovable - leastRemovable)
	shares := r.scratch.get(1, n)[0]
	kernel.Affine(shares, r.deviationRow(x, y, n), slope/step, -slope*leastRemovable)
	kernel.Clamp(shares, shares, 0, 1)
	start := uint64(y+1) * 0x9e3779b97f4a7c15
	start = (start ^ start>>31) * 0xbf58476d1ce4e5b9 >> 40
	for _, row := range change {
		kernel.Product(row, row, shares)
		for rest := row; len(rest) > 0; {
			table := fractions()[(int(start)+x+n-len(rest))%ditherPeriod:]
			part := rest[:min(len(rest), len(table))]
			kernel.Axpy(part, table, step)
			rest = rest[len(part):]
		}
	}
}
