package denoise

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/stack"
)

// normals is a table of standard normal values. A field of noise is a random
// stretch of it.
var normals = sync.OnceValue(func() []float32 {
	rng, table := rand.New(rand.NewPCG(1, 1)), make([]float32, 1<<21)
	for i := range table {
		table[i] = float32(rng.NormFloat64())
	}
	return table
})

var fieldCosines = sync.OnceValue(func() kernel.Matrix { return linalg.LineCosines(fieldSide) })

func whiteField(rng *rand.Rand) []float32 {
	const n = fieldSide * fieldSide
	return normals()[rng.IntN(len(normals())-n):][:n]
}

func uniform(rng *rand.Rand, low, high float64) float64 { return low + (high-low)*rng.Float64() }

func logUniform(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

// noiseMaker draws fields of noise for training.
type noiseMaker struct {
	density, half kernel.Matrix
}

// colour sets dst to Gaussian noise of the given power density.
func (m *noiseMaker) colour(dst, density kernel.Matrix, rng *rand.Rand) {
	for i, n := range whiteField(rng) {
		dst.Data[i] = n * float32(math.Sqrt(float64(density.Data[i])))
	}
	m.half.Resize(fieldSide, fieldSide)
	kernel.MulTA(m.half, fieldCosines(), dst)
	kernel.Mul(dst, m.half, fieldCosines())
}

// cameraLike fills planes with noise of a random spectrum, of the kinds that
// demosaicing, sharpening and a camera's own smoothing leave: a plateau or
// gentle slope, a knee, and a floor. Chroma has its knee lower than luma. It
// returns the spectra, for a luma deviation of 1.
func (m *noiseMaker) cameraLike(planes []kernel.Matrix, rng *rand.Rand) (spectra stack.Spectra) {
	m.density.Resize(fieldSide, fieldSide)
	aspect, knee := logUniform(rng, 0.85, 1/0.85), logUniform(rng, 0.12, 0.6)
	steepness, slope, floor := uniform(rng, 3, 8), uniform(rng, -0.4, 1.2), logUniform(rng, 1e-3, 5e-2)
	gain := 1.0
	for c, plane := range planes {
		if c == 1 {
			knee *= logUniform(rng, 0.15, 0.8)
			steepness, floor, gain = uniform(rng, 3, 5), floor*logUniform(rng, 0.05, 0.7), gain*logUniform(rng, 0.15, 3)
		}
		radialDensity(m.density, aspect, func(f float64) float64 {
			return math.Pow((f+0.02)/0.1, -slope)/(1+math.Pow(f/knee, steepness)) + floor
		})
		if c == 0 {
			s := spectrumOf(m.density, 0)
			gain = 1 / float64(s.Variance())
		}
		kernel.Scale(m.density.Data, m.density.Data, float32(gain))
		gain *= logUniform(rng, 0.6, 1.3)
		for level := range pyramid.Levels {
			spectra[level] = append(spectra[level], spectrumOf(m.density, level))
		}
		m.colour(plane, m.density, rng)
	}
	return spectra
}

// misjudge scales spectra by about as much as an estimate from a photograph is
// off, which is more at coarse levels, so that a stack learns not to trust
// them too far.
func misjudge(spectra *stack.Spectra, rng *rand.Rand) {
	const spread = 0.2 // deviation of the logarithm of each factor on the variance
	all := spread * rng.NormFloat64()
	for c := range spectra[0] {
		drift := all
		for level := range spectra {
			drift += spread * rng.NormFloat64()
			kernel.Scale(spectra[level][c][:], spectra[level][c][:], float32(math.Exp(drift)))
		}
	}
}
