package raster

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// planeErrors are the means of three maps, then their 4-norms: the dissimilarity 1 - SSIM,
// detail that was added, and detail that was lost.
type planeErrors [6]float64

type scaleErrors [3]planeErrors

// gaussian is the sum of three cosines by which Charalampidis (2016) stands in for a window of
// deviation 1.5. Past an image's edge it sees zeros.
var gaussian = []float32{
	0.009414368, 0.036011115, 0.109335373, 0.212928592, 0.264621105, 0.212928592, 0.109335373, 0.036011115, 0.009414368,
}

// Down the columns each cosine is a resonator, as in the reference program:
//
//	out[y] = gain (in[y-6] + in[y+4]) + feedback out[y-1] - out[y-2]
//
// Its rounding in float32 is part of the published scores, of which it takes up to 0.3.
var resonators = [3]struct{ gain, feedback float32 }{
	{0.05529523573, 1.902113033}, {-0.05883668703, 1.175570505}, {0.01295581911, 0},
}

const (
	gaussianReach = 4
	// keptRows reach from in[y-6] to in[y+4].
	keptRows = 2*gaussianReach + 3
	// stripColumns trades the columns that are read twice against cache.
	stripColumns = 248
)

// alongRow filters productColumns values at once.
var alongRow = sliding(gaussian, productColumns).Transpose()

// compareScale returns the errors of two images, and both at half their size. It leaves out
// the dissimilarity of a plane in which that has no weight.
func compareScale(rows [2]linearRows, width, height int, weights scaleErrors) (scaleErrors, [2]linearRows) {
	var halves [2]kernel.Matrix // with the three planes of each row in turn
	var halved [2]linearRows
	for i := range halves {
		halves[i] = kernel.NewMatrix(3*((height+1)/2), (width+1)/2)
		halved[i] = func(rgb, _ kernel.Matrix, x, y int) {
			kernel.Copy(rgb, halves[i].Slice(3*y, 3*y+3, x, x+rgb.Cols))
		}
	}
	sums := make([]scaleErrors, (width+stripColumns-1)/stripColumns)
	parallel.For(len(sums), func(_, i int) {
		s := newStrip(i*stripColumns, min((i+1)*stripColumns, width), width, weights)
		for y := range height + gaussianReach {
			for k := 0; k < len(rows) && y < height; k++ {
				rgb := s.xyb[y%keptRows][k]
				rows[k](rgb, s.spare, s.start-s.margin, y)
				if y%2 == 0 {
					kernel.Copy(s.upper[k], rgb)
				}
				if y%2 == 1 || y == height-1 {
					s.halve(halves[k].Slice(y/2*3, y/2*3+3, 0, halves[k].Cols), s.upper[k], rgb)
				}
				toXYB(rgb, s.spare)
			}
			for c := range s.planes {
				if y < height {
					s.filterRow(c, y)
				} else {
					clear(s.planes[c].moments[y%keptRows])
				}
				s.resonate(c, y)
				if y >= gaussianReach {
					s.addErrors(&sums[i][c], c, y-gaussianReach)
				}
			}
		}
	})
	var errors scaleErrors
	for c := range errors {
		for i := range errors[c] {
			for _, sum := range sums {
				errors[c][i] += sum[c][i] / float64(width) / float64(height)
			}
			errors[c][i] = math.Pow(errors[c][i], []float64{1, 0.25}[i/3])
		}
	}
	return errors, halved
}

// A strip holds the latest rows of some columns of two images, each at its number modulo keptRows.
type strip struct {
	// The rows of xyb, and the last even ones in linear light, begin margin before column start.
	start, margin int
	xyb           [keptRows][2]kernel.Matrix
	upper         [2]kernel.Matrix
	planes        [3]stripPlane
	// padded has the moments of a row before they are filtered, and means after both filters.
	padded, means, spare kernel.Matrix
	sum, ones            []float32
}

// A stripPlane has a and b and, for the dissimilarity, a², b² and ab, laid out as a strip's means.
type stripPlane struct {
	count int
	// moments are filtered along the row, and outputs are the last two of each resonator.
	moments [keptRows][]float32
	outputs [len(resonators)][2][]float32
}

func newStrip(x0, x1, width int, weights scaleErrors) *strip {
	s := &strip{start: x0, margin: min(x0, gaussianReach), ones: slices.Repeat([]float32{1}, x1-x0)}
	s.spare = kernel.NewMatrix(3, min(x1+gaussianReach, width)-x0+s.margin)
	s.upper = [2]kernel.Matrix{s.spare.Clone(), s.spare.Clone()}
	for i := range s.xyb {
		s.xyb[i] = [2]kernel.Matrix{s.spare.Clone(), s.spare.Clone()}
	}
	stride := (x1 - x0 + 2*gaussianReach + productColumns - 1) / productColumns * productColumns
	s.padded, s.sum = kernel.NewMatrix(6, stride), make([]float32, 5*stride) // the filter reads past the fifth row
	s.means = kernel.Matrix{Rows: 5, Cols: x1 - x0, Stride: stride, Data: make([]float32, 5*stride)}
	for c := range s.planes {
		p := &s.planes[c]
		p.count = 2
		if weights[c][0]+weights[c][3] > 0 {
			p.count = 5
		}
		for i := range p.moments {
			p.moments[i] = make([]float32, p.count*stride)
		}
		for k := range p.outputs {
			p.outputs[k] = [2][]float32{make([]float32, p.count*stride), make([]float32, p.count*stride)}
		}
	}
	return s
}

// halve sets the strip's part of half to the means of 2×2 pixels. An odd last column counts twice.
func (s *strip) halve(half, upper, lower kernel.Matrix) {
	n := s.means.Cols
	for c := range 3 {
		dst, a, b := half.Row(c)[s.start/2:], upper.Row(c)[s.margin:], lower.Row(c)[s.margin:]
		dst[(n-1)/2] = (a[n-1] + b[n-1]) / 2
		kernel.Halve(dst[:n/2], a, b)
	}
}

// filterRow sets the moments of row y of plane c, all by one product.
func (s *strip) filterRow(c, y int) {
	a, b, p := s.xyb[y%keptRows][0].Row(c), s.xyb[y%keptRows][1].Row(c), &s.planes[c]
	line := func(i int) []float32 { return s.padded.Row(i)[gaussianReach-s.margin:][:len(a)] }
	copy(line(0), a)
	copy(line(1), b)
	if p.count > 2 {
		kernel.Product(line(2), a, a)
		kernel.Product(line(3), b, b)
		kernel.Product(line(4), a, b)
	}
	runs := p.count * s.padded.Stride / productColumns
	kernel.Mul(kernel.View(runs, productColumns, p.moments[y%keptRows]),
		kernel.Matrix{Rows: runs, Cols: alongRow.Rows, Stride: productColumns, Data: s.padded.Data}, alongRow)
}

// resonate takes in row y of plane c, and sets the means around the row gaussianReach above.
func (s *strip) resonate(c, y int) {
	p := &s.planes[c]
	sum, means := s.sum[:len(p.moments[0])], s.means.Data[:len(p.moments[0])]
	kernel.Combine(sum, p.moments[y%keptRows], p.moments[(y+1)%keptRows], 1, 1)
	for k, r := range resonators {
		out := p.outputs[k][y%2]
		kernel.Combine(out, out, p.outputs[k][1-y%2], -1, r.feedback)
		kernel.Axpy(out, sum, r.gain)
	}
	kernel.Combine(means, p.outputs[0][y%2], p.outputs[1][y%2], 1, 1)
	kernel.Axpy(means, p.outputs[2][y%2], 1)
}

// dissimilarity returns 1 - SSIM, and uses up the second moments. With d = (ā - b̄)² and
// r = var(a - b) / (var a + var b + stabilizer), SSIM is (1 - d)(1 - r).
func (s *strip) dissimilarity() []float32 {
	const stabilizer = 0.0009
	meanA, meanB, aa, bb, ab := s.means.Row(0), s.means.Row(1), s.means.Row(2), s.means.Row(3), s.means.Row(4)
	t := s.sum[:len(meanA)]
	for _, moment := range [...][3][]float32{{aa, meanA, meanA}, {bb, meanB, meanB}, {ab, meanA, meanB}} {
		kernel.Product(t, moment[1], moment[2])
		kernel.Axpy(moment[0], t, -1)
	}
	kernel.Axpy(aa, bb, 1)
	kernel.Combine(ab, aa, ab, 1, -2)
	kernel.Quotient(ab, ab, aa, stabilizer)
	shift := aa
	kernel.Combine(shift, meanA, meanB, 1, -1)
	kernel.Product(shift, shift, shift)
	kernel.Affine(t, shift, -1, 1)
	kernel.AddProduct(shift, ab, t)
	return shift
}

// addErrors adds the errors of row y of plane c, and their fourth powers.
func (s *strip) addErrors(sums *planeErrors, c, y int) {
	add := func(i int, errors []float32) {
		kernel.Relu(errors, errors)
		sums[i] += float64(kernel.Dot(errors, s.ones))
		kernel.Product(errors, errors, errors)
		sums[3+i] += float64(kernel.Dot(errors, errors))
	}
	if s.planes[c].count > 2 {
		add(0, s.dissimilarity())
	}
	meanA, meanB, t := s.means.Row(0), s.means.Row(1), s.sum[:s.means.Cols]
	// Detail is a sample's distance from its mean.
	for i, mean := range [...][]float32{meanA, meanB} {
		kernel.Axpy(mean, s.xyb[y%keptRows][i].Row(c)[s.margin:], -1)
		kernel.Relu(t, mean)
		kernel.Combine(mean, t, mean, 2, -1)
	}
	kernel.Axpy(meanB, meanA, -1)
	kernel.Quotient(meanB, meanB, meanA, 1)
	kernel.Scale(meanA, meanB, -1)
	add(1, meanB)
	add(2, meanA)
}
