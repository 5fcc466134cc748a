package dataset

import (
	"cmp"
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"gonum.org/v1/gonum/floats"
)

const (
	// Each pair gets pairFixations, and a small set more, for allFixations in all.
	// More give more even disparities, and take longer.
	pairFixations, allFixations = 5, 60
	// gazeSide is the side of the area around a fixation that patches come from.
	// A larger one holds larger disparities, and gives more monocular features.
	gazeSide = 300
	// matchRadius is the reach of the window that is matched. A wider one is surer
	// of its match, and more likely to hold several depths.
	matchRadius = 12
	// A match is sought within these parts of the width and of the height.
	searchAcross, searchDown = 4, 40
	// candidates is how many points are tried for each fixation, so that those
	// which are flat or hidden from one eye can be dropped.
	candidates = 2
	// poorMatch is a median correlation that unrelated pictures hardly exceed.
	poorMatch = 0.75
)

// A gaze is a point of the left view, and the way from it to the same thing in
// the right view.
type gaze struct {
	point, shift image.Point
	match        float64 // the correlation of the windows around the two
}

// fixate returns count gazes at random points, and the median match of the points
// that were tried. All have the same vertical shift, which one window does not
// settle where it shows an upright edge.
func fixate(views [2]Image, count int, rng *rand.Rand) ([]gaze, float64) {
	size := views[0].Bounds().Max
	radius := min(matchRadius, min(size.X, size.Y)/4)
	gazes := make([]gaze, candidates*count)
	for i := range gazes {
		gazes[i].point = image.Pt(radius+rng.IntN(size.X-2*radius), radius+rng.IntN(size.Y-2*radius))
	}
	search := func(top, bottom int) {
		shifts := image.Rect(-size.X/searchAcross, top, size.X/searchAcross+1, bottom+1)
		parallel.For(len(gazes), func(_, i int) { gazes[i].align(views, radius, shifts) })
		slices.SortStableFunc(gazes, func(a, b gaze) int { return cmp.Compare(b.match, a.match) })
	}
	search(-size.Y/searchDown, size.Y/searchDown)
	slices.SortStableFunc(gazes[:count], func(a, b gaze) int { return a.shift.Y - b.shift.Y })
	search(gazes[count/2].shift.Y, gazes[count/2].shift.Y)
	return gazes[:count], gazes[len(gazes)/2].match
}

// align finds among shifts the one with the highest correlation.
func (g *gaze) align(views [2]Image, radius int, shifts image.Rectangle) {
	g.shift, g.match = image.Point{}, 0
	side, corner := 2*radius+1, g.point.Sub(image.Pt(radius, radius))
	area := image.Rectangle{shifts.Min, shifts.Max.Add(image.Pt(side-1, side-1))}.Add(corner).Intersect(
		views[1].Bounds())
	window, strip := kernel.NewMatrix(side, side), kernel.NewMatrix(area.Dy(), area.Dx())
	if min(strip.Rows, strip.Cols) < side || !views[0].Read(window.Data, corner.X, corner.Y, side, side) {
		return
	}
	views[1].Read(strip.Data, area.Min.X, area.Min.Y, strip.Cols, strip.Rows) // holes spoil only their own matches
	var mean float32
	for _, v := range window.Data {
		mean += v / float32(side*side)
	}
	kernel.Affine(window.Data, window.Data, 1, -mean)
	kernel.Affine(strip.Data, strip.Data, 1, -mean)
	energy := kernel.SumOfSquares(window.Data)
	// A window that varies by less than its steps matches anything.
	floor := float64(side*side) * math.Pow(float64(views[0].Step), 2)

	products, sums := make([]float32, strip.Cols-side+1), make([]float64, strip.Cols)
	squares := make([]float64, strip.Cols)
	for y := 0; y+side <= strip.Rows; y++ {
		clear(products)
		clear(sums)
		clear(squares)
		for j := range side {
			row := strip.Row(y + j)
			for i, weight := range window.Row(j) {
				kernel.Axpy(products, row[i:], weight)
			}
			for x, v := range row {
				sums[x] += float64(v)
				squares[x] += float64(v) * float64(v)
			}
		}
		for x, product := range products {
			sum := floats.Sum(sums[x : x+side])
			spread := floats.Sum(squares[x:x+side]) - sum*sum/float64(side*side)
			if match := float64(product) / math.Sqrt((energy+floor)*(spread+floor)); match > g.match {
				g.shift, g.match = area.Min.Add(image.Pt(x, y)).Sub(corner), match
			}
		}
	}
}
