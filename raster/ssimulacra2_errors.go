package raster

import (
	"math"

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

func compareScale(rows [2]linearRows, width, height int) (errors scaleErrors) {
	sums := make([]scaleErrors, (width+stripColumns-1)/stripColumns)
	parallel.For(len(sums), func(_, i int) {
		s := newStrip(i*stripColumns, min((i+1)*stripColumns, width), width)
		for y := range height + gaussianReach {
			for c := range 3 {
				clear(s.moments[y%keptRows][c].Data)
			}
			if y < height {
				s.read(rows, y)
			}
			for c := range 3 {
				s.resonate(c, y)
				if y >= gaussianReach {
					s.addErrors(&sums[i][c], c, y-gaussianReach)
				}
			}
		}
	})
	for c := range errors {
		for i := range errors[c] {
			for _, sum := range sums {
				errors[c][i] += sum[c][i] / float64(width) / float64(height)
			}
			errors[c][i] = math.Pow(errors[c][i], []float64{1, 0.25}[i/3])
		}
	}
	return errors
}

// A strip holds the latest rows of some columns of two images, each at its number modulo keptRows.
type strip struct {
	// The rows of xyb start at column first, which is margin before the strip.
	first, margin int
	xyb           [keptRows][2]kernel.Matrix
	// moments has a, b, a², b² and ab for each plane, filtered along the row, and outputs has
	// the last two outputs of each resonator for them.
	moments      [keptRows][3]kernel.Matrix
	outputs      [3][len(resonators)][2]kernel.Matrix
	spare, means kernel.Matrix
	padded, sum  []float32
}

func newStrip(x0, x1, width int) *strip {
	s := &strip{first: max(x0-gaussianReach, 0), means: kernel.NewMatrix(5, x1-x0)}
	s.margin, s.spare = x0-s.first, kernel.NewMatrix(3, min(x1+gaussianReach, width)-s.first)
	s.padded, s.sum = make([]float32, x1-x0+2*gaussianReach), make([]float32, len(s.means.Data))
	for i := range keptRows {
		s.xyb[i] = [2]kernel.Matrix{s.spare.Clone(), s.spare.Clone()}
		s.moments[i] = [3]kernel.Matrix{s.means.Clone(), s.means.Clone(), s.means.Clone()}
	}
	for c := range s.outputs {
		for k := range resonators {
			s.outputs[c][k] = [2]kernel.Matrix{s.means.Clone(), s.means.Clone()}
		}
	}
	return s
}

func (s *strip) read(rows [2]linearRows, y int) {
	xyb := &s.xyb[y%keptRows]
	for i, read := range rows {
		read(xyb[i], s.spare, s.first, y)
		toXYB(xyb[i], s.spare)
	}
	line, taps := s.padded[gaussianReach-s.margin:][:s.spare.Cols], kernel.View(1, len(gaussian), gaussian)
	shifted := kernel.Matrix{Rows: len(gaussian), Cols: s.means.Cols, Stride: 1, Data: s.padded}
	for c, moments := range s.moments[y%keptRows] {
		a, b := xyb[0].Row(c), xyb[1].Row(c)
		for i, factors := range [...][2][]float32{{a}, {b}, {a, a}, {b, b}, {a, b}} {
			if factors[1] == nil {
				copy(line, factors[0])
			} else {
				kernel.Product(line, factors[0], factors[1])
			}
			kernel.Mul(moments.Slice(i, i+1, 0, moments.Cols), taps, shifted)
		}
	}
}

// resonate takes in row y of plane c, and sets the means around the row gaussianReach above.
func (s *strip) resonate(c, y int) {
	kernel.Combine(s.sum, s.moments[y%keptRows][c].Data, s.moments[(y+1)%keptRows][c].Data, 1, 1)
	clear(s.means.Data)
	for k, r := range resonators {
		out, last := s.outputs[c][k][y%2].Data, s.outputs[c][k][1-y%2].Data
		kernel.Scale(out, out, -1)
		kernel.Axpy(out, last, r.feedback)
		kernel.Axpy(out, s.sum, r.gain)
		kernel.Axpy(s.means.Data, out, 1)
	}
}

// addErrors adds the errors of row y of plane c, and their fourth powers.
func (s *strip) addErrors(sums *planeErrors, c, y int) {
	const stabilizer = 0.0009
	meanA, meanB, aa, bb, ab := s.means.Row(0), s.means.Row(1), s.means.Row(2), s.means.Row(3), s.means.Row(4)
	n := len(meanA)
	shift, t, ones := s.sum[:n], s.sum[n:][:n], s.sum[2*n:][:n]
	kernel.Fill(ones, 1)
	add := func(i int, errors []float32) {
		kernel.Relu(errors, errors)
		sums[i] += float64(kernel.Dot(errors, ones))
		kernel.Product(errors, errors, errors)
		sums[3+i] += float64(kernel.Dot(errors, errors))
	}

	// With d = (ā - b̄)² and r = var(a - b) / (var a + var b + stabilizer), SSIM is (1 - d)(1 - r).
	for _, moment := range [...][3][]float32{{aa, meanA, meanA}, {bb, meanB, meanB}, {ab, meanA, meanB}} {
		kernel.Product(t, moment[1], moment[2])
		kernel.Axpy(moment[0], t, -1)
	}
	kernel.Axpy(aa, bb, 1)
	kernel.Combine(ab, aa, ab, 1, -2)
	kernel.Quotient(ab, ab, aa, stabilizer)
	kernel.Combine(shift, meanA, meanB, 1, -1)
	kernel.Product(shift, shift, shift)
	kernel.Affine(t, shift, -1, 1)
	kernel.AddProduct(shift, ab, t)
	add(0, shift)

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
