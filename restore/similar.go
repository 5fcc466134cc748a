package restore

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/raster"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// The prior knows what pictures are like, but not what this one repeats. So each square that was
// mended is predicted again from the squares nearby that are most like it: they are taken as
// samples of a Gaussian, whose mean is conditioned on the pixels that are known.

const (
	// Squares of squareSide pixels start every squareStep, which trades time against 0.05 dB.
	squareSide, squareStep = 8, 4
	// Each is predicted from similarSquares others, at most searchRadius pixels away. Half as many are
	// quicker, and lose 0.15 dB.
	similarSquares, searchRadius = 128, 28
	// ridge, as a share of a sample's energy, keeps their weights from fitting noise.
	ridge = 0.04
	// predictedShare is the prediction's weight against the prior's result. Their errors differ.
	predictedShare = 0.9
)

// refineThin improves the pixels of m that thin marks, each from so many squares. All that mask marks have
// been filled.
func refineThin(ctx context.Context, m *raster.Image, mask, thin *image.Alpha, squares int) error {
	const margin = searchRadius + squareSide
	if min(m.Width, m.Height) < 2*squareSide {
		return nil // too few squares
	}
	for _, p := range cover(thin, func(p patch) int { return area(p.Inset(-margin)) }) {
		own := thin.SubImage(p.Rectangle).(*image.Alpha)
		s := readSurroundings(m, mask, p.Inset(-margin).Intersect(m.Bounds()))
		if err := s.predictAll(ctx, s.cornersAround(own), squares); err != nil {
			return err
		}
		pixel := kernel.Rows(kernel.NewMatrix(m.Channels, 1))
		for at := range marked(own) {
			for c := range pixel {
				i := s.index(at, c)
				pixel[c][0] = s.values.Data[i]
				if weight := s.weights.Data[i]; weight > 0 {
					pixel[c][0] += predictedShare * s.changes.Data[i] / weight
				}
			}
			writePixel(m, at, s.span, pixel)
		}
	}
	return nil
}

// surroundings are a part of an image. Their matrices have a row for each channel of each line, so
// that a square is one slice.
type surroundings struct {
	bounds   image.Rectangle
	channels int
	span     raster.Range
	// known is 1 or 0. changes sums what the squares predict less the values, times weights.
	values, known, changes, weights kernel.Matrix
}

func readSurroundings(m *raster.Image, mask *image.Alpha, r image.Rectangle) *surroundings {
	crop := m.Crop(r)
	missing := crop.Missing()
	crop = crop.Filled(missing)
	matrix := func() kernel.Matrix { return kernel.NewMatrix(r.Dy()*m.Channels, r.Dx()) }
	s := &surroundings{r, m.Channels, crop.Range(), matrix(), matrix(), matrix(), matrix()}
	rows := kernel.Rows(s.values)
	for y := range r.Dy() {
		crop.ReadRowIn(s.span, rows[y*m.Channels:][:m.Channels], 0, y)
		known, absences := s.known.Row(y*m.Channels), missing.Row(0, y)
		for x := range known {
			if !isMarked(mask, r.Min.X+x, r.Min.Y+y) && (absences == nil || absences[x] == raster.Present) {
				known[x] = 1
			}
		}
		for c := 1; c < m.Channels; c++ {
			copy(s.known.Row(y*m.Channels+c), known)
		}
	}
	return s
}

func (s *surroundings) index(p image.Point, channel int) int {
	p = p.Sub(s.bounds.Min)
	return (p.Y*s.channels+channel)*s.values.Cols + p.X
}

func (s *surroundings) square(m kernel.Matrix, corner image.Point) kernel.Matrix {
	return kernel.Matrix{Rows: squareSide * s.channels, Cols: squareSide, Stride: m.Stride,
		Data: m.Data[s.index(corner, 0):]}
}

// corners returns the places at which a square can start.
func (s *surroundings) corners() image.Rectangle {
	return image.Rectangle{s.bounds.Min, s.bounds.Max.Sub(image.Pt(squareSide-1, squareSide-1))}
}

// cornersAround returns those of the squares that have a mark off their rim.
func (s *surroundings) cornersAround(marks *image.Alpha) (corners []image.Point) {
	last, around := s.corners().Max.Sub(image.Pt(1, 1)), marks.Rect.Inset(-squareSide).Intersect(s.bounds)
	for y := around.Min.Y; y < min(marks.Rect.Max.Y, last.Y+squareStep); y += squareStep {
		for x := around.Min.X; x < min(marks.Rect.Max.X, last.X+squareStep); x += squareStep {
			corner := image.Pt(min(x, last.X), min(y, last.Y))
			middle := image.Rect(1, 1, squareSide-1, squareSide-1).Add(corner)
			for range marked(marks.SubImage(middle).(*image.Alpha)) {
				corners = append(corners, corner)
				break
			}
		}
	}
	return corners
}

// bell weighs a square's predictions by their nearness to its middle, along one axis.
var bell = [squareSide]float32{0.38, 0.61, 0.84, 0.98, 0.98, 0.84, 0.61, 0.38}

// predictAll adds up what the squares at the corners predict.
func (s *surroundings) predictAll(ctx context.Context, corners []image.Point, squares int) error {
	changes := kernel.NewMatrix(len(corners), squareSide*squareSide*s.channels)
	regressions := make([]regression, parallel.Workers(len(corners)))
	err := parallel.Try(ctx, len(corners), func(worker, i int) error {
		s.predict(changes.Row(i), corners[i], squares, &regressions[worker])
		return nil
	})
	for i, corner := range corners {
		sums, weights := s.square(s.changes, corner), s.square(s.weights, corner)
		for row := range sums.Rows {
			kernel.Axpy(weights.Row(row), bell[:], bell[row/s.channels])
			for x, change := range changes.Row(i)[row*squareSide:][:squareSide] {
				sums.Row(row)[x] += bell[row/s.channels] * bell[x] * change
			}
		}
	}
	return err
}

// A regression is the memory that predict works in.
type regression struct {
	samples, seen, products kernel.Matrix
	gram                    []float64
}

// predict sets change to the prediction of a square less its values. It leaves it at zero if the
// numbers overflow.
func (s *surroundings) predict(change []float32, corner image.Point, squares int, r *regression) {
	own, known := s.square(s.values, corner).Clone().Data, s.square(s.known, corner).Clone().Data
	similar := s.search(own, corner, squares)
	n := len(similar)
	r.samples.Resize(n, len(own))
	r.seen.Resize(n, len(own))
	r.products.Resize(n, n)
	r.gram = slices.Grow(r.gram[:0], n*n)[:n*n]
	samples, seen := r.samples, r.seen
	offset := make([]float32, len(own)) // of the samples' mean from the square
	for i, at := range similar {
		kernel.Copy(kernel.View(squareSide*s.channels, squareSide, samples.Row(i)), s.square(s.values, at))
		kernel.Axpy(samples.Row(i), own, -1)
		kernel.Axpy(offset, samples.Row(i), 1/float32(n))
	}
	var energy float64
	weights := make([]float64, n)
	for i := range n {
		kernel.Axpy(samples.Row(i), offset, -1)
		kernel.Product(seen.Row(i), samples.Row(i), known)
		weights[i] = -float64(kernel.Dot(seen.Row(i), offset))
		energy += float64(kernel.Dot(seen.Row(i), seen.Row(i)))
	}
	kernel.MulTB(r.products, seen, seen)
	for i, v := range r.products.Data[:n*n] {
		r.gram[i] = float64(v)
	}
	for i := range n {
		r.gram[i*n+i] += ridge*energy/float64(n) + 1e-9
	}
	factor, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: r.gram})
	if !ok || !(energy < math.MaxFloat32) {
		return
	}
	for _, transpose := range [...]blas.Transpose{blas.Trans, blas.NoTrans} {
		blas64.Trsv(transpose, factor, blas64.Vector{N: n, Inc: 1, Data: weights})
	}
	for i := range n {
		kernel.Axpy(offset, samples.Row(i), float32(weights[i]))
	}
	if kernel.Dot(offset, offset) < math.MaxFloat32 {
		copy(change, offset)
	}
}

// search returns the corners of so many other squares, those that are nearest to own in value.
func (s *surroundings) search(own []float32, corner image.Point, count int) []image.Point {
	best, distances := make([]image.Point, 0, count+1), make([]float32, 0, count+1)
	area := pixelAt(corner).Inset(-searchRadius).Intersect(s.corners())
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			at := image.Pt(x, y)
			d := kernel.Distance(own, s.square(s.values, at))
			if at == corner || len(best) == count && !(d < distances[count-1]) {
				continue
			}
			i, _ := slices.BinarySearch(distances, d)
			n := min(len(best)+1, count)
			best, distances = slices.Insert(best, i, at)[:n], slices.Insert(distances, i, d)[:n]
		}
	}
	return best
}
