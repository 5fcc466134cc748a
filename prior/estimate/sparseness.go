package estimate

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
)

// toSparseness returns the projection of the first n values of a row on the vectors
// that have no negative value, unit norm and Hoyer's sparseness
//
//	(√n - Σv / |v|) / (√n - 1).
//
// The result is max(v - θ, 0), scaled. If θ left a given set of values above zero,
// it would follow from their mean and variance. Values below that θ are dropped
// from the set until none is left to drop.
func toSparseness(n int, sparseness float64) projection {
	sum, room := math.Sqrt(float64(n))-sparseness*(math.Sqrt(float64(n))-1), make([]float32, n)
	return func(dst, v []float32) {
		dst, v = dst[:n], v[:n]
		linalg.ToUnitNorm(v, v)
		threshold, ok := sparseThreshold(room, v, sum)
		for tilt := 1e-6; !ok && tilt < 10; tilt *= 10 {
			// Among equal values there is no nearest vector: the first ones win.
			for i := range v {
				v[i] -= float32(tilt * float64(i) / float64(n))
			}
			threshold, ok = sparseThreshold(room, v, sum)
		}
		kernel.Shrink(v, v, -math.MaxFloat32, threshold)
		linalg.ToUnitNorm(dst, v)
	}
}

// sparseThreshold returns the θ at which the sum of max(v - θ, 0) is sum times its
// norm. There is none if too many of the largest values are equal.
func sparseThreshold(room, v []float32, sum float64) (threshold float32, ok bool) {
	for set := v; ; {
		var total, squares float64
		for _, value := range set {
			d := float64(value - set[0])
			total, squares = total+d, squares+d*d
		}
		count := float64(len(set))
		mean := total / count
		variance := squares/count - mean*mean
		mean += float64(set[0])
		if count <= sum*sum {
			return threshold, count < float64(len(v))
		} else if variance <= 1e-10*mean*mean {
			return threshold, false
		}
		threshold = float32(mean - sum*math.Sqrt(variance/(count-sum*sum)))
		kept := 0
		for _, value := range set {
			room[kept] = value
			kept += int(math.Float32bits(threshold-value) >> 31)
		}
		if kept == len(set) || kept == 0 {
			return threshold, kept > 0
		}
		set = room[:kept]
	}
}

// keepingLength turns a projection on unit vectors into that on their positive multiples.
func keepingLength(toUnit projection) projection {
	var before []float32
	return func(dst, v []float32) {
		before = append(before[:0], v...)
		toUnit(dst, v)
		kernel.Scale(dst, dst, max(kernel.Dot(dst, before), 0))
	}
}
