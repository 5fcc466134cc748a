package lossy

import (
	"math"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/internal/kernel"
)

// A pyramid has the mean of some value over each node.
type pyramid [MaxLevels]kernel.Matrix

func (p *pyramid) at(n node) float32 { return p[n.level].Row(n.y >> n.level)[n.x>>n.level] }

// build fills in the levels above the first.
func (p *pyramid) build(levels int) {
	for level := 1; level < levels; level++ {
		fine, coarse := p[level-1], &p[level]
		coarse.Resize(fine.Rows/2, fine.Cols/2)
		for y := 0; y < coarse.Rows && coarse.Cols > 0; y++ {
			kernel.Halve(coarse.Row(y), fine.Row(2*y), fine.Row(2*y+1))
		}
	}
}

// textureBoost is the logarithm of how much more an error weighs for looks than its step implies. Fewer small
// coefficients are then dropped, which keeps texture at a small cost in every score.
const textureBoost = 0.5

// startPlane describes the present plane's nodes.
func (s *searcher) startPlane() {
	if s.plane > 0 || !s.tuning.Varies() {
		s.measureDetail(s.plane)
	}
	if s.tuning.Varies() {
		weights := &s.importance[0]
		weights.Resize(s.rows, s.cols)
		kernel.Affine(weights.Data, s.logWeights, s.tuning.following[s.plane], textureBoost)
		kernel.Exp2(weights.Data, weights.Data, 30)
		s.importance.build(s.levels)
	}
}

// measureDetail sets the detail to a plane's mean squared differences between neighbours in a cell.
func (s *searcher) measureDetail(plane int) {
	s.detail[0].Resize(s.rows, s.cols)
	sums, change := make([]float32, s.stride), make([]float32, s.stride)
	for y := range s.rows {
		clear(sums)
		for i := range s.Cell - 1 {
			rows := s.source[plane][(y*s.Cell+i)*s.stride:]
			kernel.Combine(change, rows, rows[s.stride:], 1, -1)
			kernel.AddProduct(sums, change, change)
			kernel.Combine(change, rows, rows[1:], 1, -1)
			change[s.stride-1] = 0
			kernel.AddProduct(sums, change, change)
		}
		s.sumCells(s.detail[0].Row(y), sums, 1/float32(2*s.Cell*(s.Cell-1)))
	}
	s.detail.build(s.levels)
}

// sumCells sets each of dst to a share of the sum of a cell's columns.
func (s *searcher) sumCells(dst, columns []float32, share float32) {
	for x := range dst {
		var sum float32
		for _, v := range columns[x*s.Cell:][:s.Cell] {
			sum += v
		}
		dst[x] = sum * share
	}
}

// An error's weight is 2^flatWeight (1 + variance/contrastKnee²)^-contrastPower (1 +
// gradient²/detailKnee²)^-detailPower.
// The variance is that of luma under a Gaussian of maskingRadius pixels. Higher powers move more bits from edges
// and texture to smooth areas.
const (
	flatWeight, maskingRadius   = 1.2, 6
	contrastKnee, contrastPower = 0.02, 0.45
	detailKnee, detailPower     = 0.03, 0.1
)

// setMasking sets the weights of errors, and the map of steps that suits them. An error counts
// less where luma has contrast around it. unit is a sample's share of the picture's range.
func (s *searcher) setMasking(unit float32) {
	s.measureDetail(0)
	means, squares := kernel.NewMatrix(s.rows, s.cols), kernel.NewMatrix(s.rows, s.cols)
	sums := make([]float32, s.stride)
	for y := range s.rows {
		clear(sums)
		kernel.AddRows(sums, s.source[0][y*s.Cell*s.stride:][:s.Cell*s.stride])
		s.sumCells(means.Row(y), sums, unit/float32(s.Cell*s.Cell))
	}
	kernel.Product(squares.Data, means.Data, means.Data)
	rounds := int(2*maskingRadius*maskingRadius/float32(s.Cell*s.Cell) + 0.5)
	blur(means, rounds)
	blur(squares, rounds)
	kernel.Product(means.Data, means.Data, means.Data)
	kernel.Axpy(squares.Data, means.Data, -1)
	kernel.Relu(squares.Data, squares.Data)
	kernel.Scale(squares.Data, squares.Data, 1/(contrastKnee*contrastKnee))
	kernel.Log2(squares.Data, squares.Data, 1)

	fine := means
	kernel.Scale(fine.Data, s.detail[0].Data, unit*unit/(detailKnee*detailKnee))
	kernel.Log2(fine.Data, fine.Data, 1)
	blur(fine, 1)
	kernel.Combine(squares.Data, squares.Data, fine.Data, -contrastPower, -detailPower)
	kernel.Affine(squares.Data, squares.Data, 1, flatWeight)
	s.logWeights = squares.Data
	s.chooseSteps(squares)
}

// emphasis is the share by which faint detail is raised. More keeps more texture, and lowers every score.
const emphasis = 0.3

// emphasize raises the detail in the source's luma that is faint beside the local step. The quantizer drops much of
// that, and so leaves skin and foliage smoother than they are. Edges stay nearly as they are: detail d, in steps,
// gains emphasis d / (1 + d²).
func (s *searcher) emphasize() {
	luma := kernel.View(s.rows*s.Cell, s.stride, s.source[0])
	smooth := kernel.View(luma.Rows, luma.Cols, s.samples[0]) // nothing has been decoded yet
	copy(smooth.Data, luma.Data)
	blur(smooth, 2)
	weights, gains := make([]float32, s.stride), make([]float32, s.stride)
	for y := range luma.Rows {
		for x := 0; x < s.cols && y%s.Cell == 0; x++ {
			kernel.Fill(weights[x*s.Cell:][:s.Cell], exact.Exp2(s.logWeights[y/s.Cell*s.cols+x]))
		}
		detail := smooth.Row(y)
		kernel.Combine(detail, luma.Row(y), detail, 1, -1)
		kernel.Product(gains, detail, detail)
		kernel.Product(gains, gains, weights)
		kernel.Quotient(gains, detail, gains, 1)
		kernel.Axpy(luma.Row(y), gains, emphasis)
	}
}

// blur filters m so many times with 1/4, 1/2, 1/4 in each direction. Its edges repeat.
func blur(m kernel.Matrix, rounds int) {
	line, above := make([]float32, m.Cols+2), make([]float32, m.Cols)
	for range rounds {
		copy(above, m.Row(0))
		for y := range m.Rows {
			row, inner := m.Row(y), line[1:][:m.Cols]
			kernel.Combine(inner, above, m.Row(min(y+1, m.Rows-1)), 0.25, 0.25)
			kernel.Axpy(inner, row, 0.5)
			copy(above, row)
			line[0], line[m.Cols+1] = inner[0], inner[m.Cols-1]
			kernel.Combine(row, line, line[2:], 0.25, 0.25)
			kernel.Axpy(row, inner, 0.5)
		}
	}
}

// stepRounding is under a half, which favours the steps that are cheapest to code.
const stepRounding = 0.3

// chooseSteps gives each square of the map the step that suits its cells, or the one that is cheapest to
// code if that is near. Cells count by how much they have to code.
func (s *searcher) chooseSteps(logWeights kernel.Matrix) {
	m := &s.steps
	sums, counts := make([]float32, len(m.thirds)), make([]float32, len(m.thirds))
	for y := range s.rows {
		first, details := y*s.Cell/stepSide*m.cols, s.detail[0].Row(y)
		for x, log := range logWeights.Row(y) {
			i, weight := first+x*s.Cell/stepSide, exact.Exp2(log)
			busy := 1 - 1/(1.01+details[x]*weight)
			sums[i], counts[i] = sums[i]+busy*weight, counts[i]+busy
		}
	}
	for i := range m.thirds {
		expected, _ := m.predict(i)
		if counts[i] > 0 {
			change := -1.5*math.Log2(float64(sums[i]/counts[i])) - float64(expected)
			expected += int(change + math.Copysign(stepRounding, change))
		}
		m.thirds[i] = int8(min(max(expected, -maxThirds), maxThirds))
	}
}
