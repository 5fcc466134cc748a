package merge

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/parallel"
)

// spareEvents takes the change back around small spots that only the reference has, such as the
// blink of a molecule. Their energy is spread over too many coefficients to stand out in any, but a
// matched filter finds it. kept is set to the mean share of the change that is left in each cell.
func (m *Merger) spareEvents(kept kernel.Matrix) {
	// A spot counts from beyondNoise times the variance, which noise hardly ever reaches.
	const beyondNoise, firmness = 13, 2
	luma, c := inner(&m.sums[0]), &m.comparisons[0]
	c.differences = resized(c.differences, max(2, len(m.sums)))
	spot, spare := &c.differences[0], &c.differences[1]
	spot.Resize(luma.Rows, luma.Cols)
	spare.Resize(luma.Rows, luma.Cols)
	smooth(*spare, luma)
	smooth(*spot, *spare)

	var passed float32 // of the noise's variance
	response := func(k int) float64 { return math.Pow(math.Cos(math.Pi*float64(k)/(2*nn.PatchSide)), 8) }
	for k, v := range m.noise.Spectra[0][0] {
		passed += v * float32(response(k/nn.PatchSide)*response(k%nn.PatchSide)) / coefficients
	}
	m.eachBand(func(first, end int) {
		precisions := make([]float32, spot.Cols)
		for cy := first; cy < end; cy++ {
			for x := range kept.Row(cy) {
				kept.Row(cy)[x] = firmness / (passed * m.changeVariance(cy*m.cells.X+x))
			}
			spread(precisions, kept.Row(cy))
			for _, row := range kernel.Rows(spot.Slice(cy*cell, (cy+1)*cell, 0, spot.Cols)) {
				kernel.Product(row, row, row)
				kernel.Product(row, row, precisions)
				kernel.Affine(row, row, 1, -firmness*beyondNoise)
				kernel.Relu(row, row)
			}
		}
	})
	smooth(*spare, *spot)
	smooth(*spot, *spare)
	kernel.Fill(spare.Data, 1)
	kernel.Quotient(spot.Data, spare.Data, spot.Data, 1)
	parallel.For(len(m.sums), func(_, p int) {
		for y, share := range kernel.Rows(*spot) {
			kernel.Product(m.sums[p].Run(y, 0, len(share)), m.sums[p].Run(y, 0, len(share)), share)
		}
	})
	for cy, row := range kernel.Rows(kept) {
		cellMeans(row, spare.Row(0), *spot, cy)
	}
}
