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

// dither adds to the change of integer samples from (x, y) on. It fades with the noise, so that a
// clean picture stays clean.
func (r *reader) dither(change [][]float32, x, y int) {
	step, n := r.step(), len(change[0])
	if step == 0 {
		return
	}
	offsets := r.scratch.get(1, n)[0]
	kernel.Affine(offsets, r.deviationRow(x, y, n), 2, -step/2)
	kernel.Clamp(offsets, offsets, 0, step)
	start := uint64(y+1) * 0x9e3779b97f4a7c15
	start = (start ^ start>>31) * 0xbf58476d1ce4e5b9 >> 40
	for rest := offsets; len(rest) > 0; {
		table := fractions()[(int(start)+x+n-len(rest))%ditherPeriod:]
		part := rest[:min(len(rest), len(table))]
		kernel.Product(part, part, table)
		rest = rest[len(part):]
	}
	for _, row := range change {
		kernel.Axpy(row, offsets, 1)
	}
}
