package shrinkage

import (
	"math"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/prior"
)

// A stack's biases are linear in a vector of conditions: the constant 1, a
// flag for grey, the power at this level against that at level 0, and the
// power in each ring of frequencies of luma and of chroma against that of all
// luma. All but the first two are zero for white noise.
const (
	rings      = 5
	conditions = 3 + 2*rings
)

// ringLimits are the squared frequencies at which the rings end.
var ringLimits = [rings]int{2, 9, 25, 49, 98}

func conditionsAt(s *stack.Spectra, level int) kernel.Matrix {
	planes := s[level]
	luma := float64(planes[0].Variance())
	ratio := func(v, reference float64) float32 { return float32(min(max(math.Log(v/reference)/3, -2), 2)) }
	t := kernel.NewMatrix(1, conditions)
	t.Data[0] = 1
	if len(planes) == 1 {
		t.Data[1] = 1
	}
	t.Data[2] = ratio(luma*float64(int(1)<<(2*level)), float64(s[0][0].Variance()))
	var sum, count [2 * rings]float64
	for p, spectrum := range planes {
		for k, v := range spectrum {
			ring := 0
			for radius2(k) > ringLimits[ring] {
				ring++
			}
			sum[min(p, 1)*rings+ring] += float64(v)
			count[min(p, 1)*rings+ring]++
		}
	}
	for i, n := range count {
		if n > 0 {
			t.Data[3+i] = ratio(sum[i]/n, luma)
		}
	}
	return t
}

// energyScale puts the knee of the energies at half the noise's deviation.
const energyScale = 4

// minVariance keeps the energies of a filter that has died finite.
const minVariance = 1e-12

var cosines8 = sync.OnceValue(func() kernel.Matrix { return linalg.Cosines(8) })

// bandNoise is what one band's weights come to under a given noise.
type bandNoise struct {
	perFilter, gateBias, mixBias kernel.Matrix // 1 × filters
}

func (n *bandNoise) resize(filters int) {
	for _, m := range []*kernel.Matrix{&n.perFilter, &n.gateBias, &n.mixBias} {
		m.Resize(1, filters)
		clear(m.Data)
	}
}

func (n *bandNoise) set(b *preparedBand, spectrum *prior.Spectrum, t kernel.Matrix) {
	n.resize(b.residual.Cols)
	kernel.Mul(n.perFilter, kernel.View(1, patchPixels, spectrum[:]), b.power)
	for f, v := range n.perFilter.Data {
		n.perFilter.Data[f] = energyScale / (v + minVariance)
	}
	kernel.Mul(n.gateBias, t, b.gateBias)
	if b.guide.Rows > 0 {
		kernel.Mul(n.mixBias, t, b.mixBias)
	}
}

// back takes the gradient d of n's values back through set and adds to grad.
// It uses up d.
func (n *bandNoise) back(grad *band, d *bandNoise, b *preparedBand, spectrum *prior.Spectrum, t kernel.Matrix, scratch *kernel.Matrix) {
	kernel.MulTAAdd(grad.gateBias, t, d.gateBias)
	if b.guide.Rows > 0 {
		kernel.MulTAAdd(grad.mixBias, t, d.mixBias)
	}
	for f, scale := range n.perFilter.Data {
		d.perFilter.Data[f] *= -2 * scale * scale / energyScale
	}
	scratch.Resize(patchPixels, b.residual.Cols)
	kernel.MulTA(*scratch, kernel.View(1, patchPixels, spectrum[:]), d.perFilter)
	kernel.Product(scratch.Data, scratch.Data, b.response.Data)
	kernel.MulTAAdd(grad.residual, cosines8(), *scratch)
}
