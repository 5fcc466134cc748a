package testimage

import (
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/raster"
)

// Flicker returns square grey frames of white noise, in which each pixel has the
// given correlation with itself a frame earlier.
func Flicker(side, frames int, correlation float64) (clip []*raster.Image) {
	rng, values := rand.New(rand.NewPCG(1, 1)), make([]float64, side*side)
	for t := range frames {
		frame, kept := raster.New(side, side, 1, false, raster.Float32), correlation*float64(min(t, 1))
		for i := range values {
			values[i] = kept*values[i] + math.Sqrt(1-kept*kept)*rng.NormFloat64()
			frame.F32[i] = float32(0.5 + 0.1*values[i])
		}
		clip = append(clip, frame)
	}
	return clip
}
