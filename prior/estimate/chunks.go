package estimate

import (
	"math"
	"slices"
	"sort"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"gonum.org/v1/gonum/floats"
)

const (
	// Each run of stratumSamples samples is sorted by energy.
	stratumSamples = 16 * chunkSamples
	// The gradient of a contrast grows with a sample's energy, here relative to the mean,
	// and levels off. A chunk's importance follows it, within these bounds.
	leastImportance, fullImportance = 0.05, 1.05
)

// A term is a chunk's part in a mean over samples.
type term struct {
	matrix
	weight float32 // of each sample
}

// newObjective takes samples z, one a row, in random order. Its chunks each hold samples
// of about the same energy, so that they can be drawn by importance: most patches are
// nearly flat, and say next to nothing about the filters.
func newObjective(z matrix, g contrast, p pooling) *objective {
	energies, order := make([]float64, z.Rows), make([]int, z.Rows)
	for i := range order {
		order[i], energies[i] = i, linalg.SquaredNorm(z.Row(i))
	}
	strata := slices.Collect(slices.Chunk(order, stratumSamples))
	parallel.For(len(strata), func(_, s int) {
		// An energy's bits sort as it does, and the lowest give way to its place in the stratum.
		keys := make([]uint64, len(strata[s]))
		for j, i := range strata[s] {
			keys[j] = math.Float64bits(energies[i])/stratumSamples*stratumSamples + uint64(j)
		}
		slices.Sort(keys)
		for j, key := range keys {
			strata[s][j] = s*stratumSamples + int(key%stratumSamples)
		}
	})
	o, mean := inChunks(z, order, 1), floats.Sum(energies)/float64(z.Rows)
	o.contrast, o.pooling = g, p
	for c := range o.chunks {
		var energy float64
		for _, i := range order[c*chunkSamples:][:o.chunks[c].Cols] {
			energy += energies[i] / max(mean, 1/maxValue) / chunkSamples
		}
		o.importance[c+1] = o.importance[c] + leastImportance + min(energy, fullImportance-leastImportance)
	}
	return o
}

// inChunks copies the rows of z, which have so many frames, in the given order. It makes
// all equally important, and leaves the contrast open.
func inChunks(z matrix, order []int, frames int) *objective {
	n, parts := z.Cols/frames, slices.Collect(slices.Chunk(order, chunkSamples))
	o := &objective{
		frames: frames, samples: z.Rows, chunks: make([]matrix, len(parts)), importance: make([]float64, len(parts)+1),
		scratch: make([]objectiveScratch, parallel.Workers(maxLanes)),
		lanes:   make([]moments, max(1, min(maxLanes, laneValues/(n*n)))),
	}
	all, picked := ram.Make[float32](len(order)*z.Cols), make([]matrix, parallel.Workers(len(parts)))
	parallel.For(len(parts), func(worker, c int) {
		picked[worker].Resize(len(parts[c]), z.Cols)
		for i, row := range parts[c] {
			copy(picked[worker].Row(i), z.Row(row))
		}
		o.chunks[c] = kernel.View(z.Cols, len(parts[c]), all[c*chunkSamples*z.Cols:][:len(parts[c])*z.Cols])
		kernel.TransposeTo(o.chunks[c], picked[worker])
		o.importance[c+1] = float64(c+1) * fullImportance
	})
	return o
}

// first returns the terms of the mean over the first n samples, or a few more.
func (o *objective) first(n int) []term {
	n = min(o.samples, (n+stratumSamples-1)/stratumSamples*stratumSamples)
	terms := make([]term, (n+chunkSamples-1)/chunkSamples)
	for c := range terms {
		terms[c] = term{o.chunks[c], 1 / float32(n)}
	}
	return terms
}

// draw returns count terms, from number first on, of an endless systematic sample of the
// chunks by their importance. Their mean is an unbiased estimate of that over all samples.
func (o *objective) draw(first, count int) []term {
	if count >= len(o.chunks) {
		return o.first(o.samples)
	}
	// The stride is too long to fall on a chunk twice, and falls on others in each pass.
	total, terms := o.importance[len(o.chunks)], make([]term, count)
	stride := math.Pi / 3 * fullImportance
	for i := range terms {
		c := max(1, sort.SearchFloat64s(o.importance, math.Mod(stride*float64(first+i), total))) - 1
		chance := (o.importance[c+1] - o.importance[c]) / total
		terms[i] = term{o.chunks[c], float32(1 / (chance * float64(count*o.samples)))}
	}
	return terms
}
