package synth

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

type matrix = kernel.Matrix

// side is the side of a texture's patches.
const side = prior.TexturePatch

// leastKnown is the share of a coarse pixel that must lie outside holes for it
// to be known. Lower lets thin holes close at finer levels.
const leastKnown = 0.7

// hole marks a value that is unknown. It spoils every distance that it enters,
// which keeps patches with holes from being chosen.
var hole = float32(math.NaN())

func isHole(v float32) bool { return v != v }

// A picture holds the planes of each pixel side by side, so that a row of a
// patch is contiguous.
type picture struct {
	width, height, planes int
	// A picture that tiles has a margin on the right and below. It repeats the
	// opposite side, so that patches can run over the edge.
	margin int
	values matrix
}

func newPicture(width, height, planes, margin int) picture {
	return picture{width, height, planes, margin, kernel.NewMatrix(height+margin, (width+margin)*planes)}
}

func asPicture(plane matrix) picture { return picture{plane.Cols, plane.Rows, 1, 0, plane} }

// interleave returns the picture that has these planes.
func interleave(planes []matrix) picture {
	p := newPicture(planes[0].Cols, planes[0].Rows, len(planes), 0)
	for c, plane := range planes {
		p.setPlane(c, plane)
	}
	return p
}

// plane returns a copy of one plane.
func (p picture) plane(c int) matrix {
	plane := kernel.NewMatrix(p.height, p.width)
	for y, to := range kernel.Rows(plane) {
		row := p.row(y)
		for x := range to {
			to[x] = row[x*p.planes+c]
		}
	}
	return plane
}

func (p picture) setPlane(c int, plane matrix) {
	for y, from := range kernel.Rows(plane) {
		row := p.row(y)
		for x, v := range from {
			row[x*p.planes+c] = v
		}
	}
}

func (p picture) tiles() bool { return p.margin > 0 }

// row returns row y without its margin.
func (p picture) row(y int) []float32 { return p.values.Row(y)[:p.width*p.planes] }

func (p picture) pixel(x, y int) []float32 {
	return p.values.Data[y*p.values.Stride+x*p.planes:][:p.planes]
}

// window returns the view of the n x n pixels from (x, y) on.
func (p picture) window(x, y, n int) matrix {
	stride := p.values.Stride
	return matrix{Rows: n, Cols: n * p.planes, Stride: stride, Data: p.values.Data[y*stride+x*p.planes:]}
}

// cut copies that window into patch.
func (p picture) cut(patch []float32, x, y, n int) {
	cols, from := n*p.planes, p.values.Data[y*p.values.Stride+x*p.planes:]
	for j := range n {
		copy(patch[j*cols:][:cols], from[j*p.values.Stride:])
	}
}

// wrap fills the margin.
func (p picture) wrap() {
	for y := range p.values.Rows {
		row := p.values.Row(y)
		if y >= p.height {
			copy(row, p.values.Row(y-p.height))
		}
		for x := p.width * p.planes; x < len(row); x++ {
			row[x] = row[x-p.width*p.planes]
		}
	}
}

// fold adds the margin to the pixels that it stands for.
func (p picture) fold() {
	for y := p.values.Rows - 1; y >= 0; y-- {
		row := p.values.Row(y)
		if y >= p.height {
			kernel.Axpy(p.values.Row(y-p.height), row, 1)
		}
		for x := len(row) - 1; x >= p.width*p.planes; x-- {
			row[x-p.width*p.planes] += row[x]
		}
	}
}

// moments returns the mean and the deviation of each plane outside holes.
func (p picture) moments() (mean, deviation []float32) {
	sums, squares, n := make([]float64, p.planes), make([]float64, p.planes), 0.0
	for y := range p.height {
		for x := range p.width {
			if pixel := p.pixel(x, y); !isHole(pixel[0]) {
				n++
				for c, v := range pixel {
					sums[c] += float64(v)
					squares[c] += float64(v) * float64(v)
				}
			}
		}
	}
	for c, sum := range sums {
		mean = append(mean, float32(sum/n))
		deviation = append(deviation, float32(math.Sqrt(max(squares[c]-sum*sum/n, 0)/n)))
	}
	return mean, deviation
}

// inside returns the one of n pixels that stands for pixel i.
func inside(i, n int, tiles bool) int {
	if tiles && (i < 0 || i >= n) {
		return (i%n + n) % n
	}
	return min(max(i, 0), n-1)
}

// halvingTaps filter a picture that is halved.
var halvingTaps = [4]float32{1. / 8, 3. / 8, 3. / 8, 1. / 8}

// halve returns p at half its size, filtered over the known pixels.
func (p picture) halve() picture {
	half := newPicture((p.width+1)/2, (p.height+1)/2, p.planes, p.margin)
	defer half.wrap()
	lines, n := kernel.NewMatrix(parallel.Workers(half.height), (p.width+3)*p.planes), p.planes
	parallel.For(half.height, func(worker, y int) {
		line, row := lines.Row(worker), half.row(y)
		clear(line)
		for j, weight := range halvingTaps {
			kernel.Axpy(line[n:(p.width+1)*n], p.row(inside(2*y+j-1, p.height, p.tiles())), weight)
		}
		for _, x := range [...]int{-1, p.width, p.width + 1} {
			copy(line[(x+1)*n:][:n], line[(inside(x, p.width, p.tiles())+1)*n:])
		}
		for c := range n {
			for i, at := c, c; i < len(row); i, at = i+n, at+2*n {
				row[i] = halvingTaps[0]*(line[at]+line[at+3*n]) + halvingTaps[1]*(line[at+n]+line[at+2*n])
			}
		}
		for x := range half.width {
			if isHole(row[x*n]) {
				p.meanOfKnown(half.pixel(x, y), 2*x-1, 2*y-1)
			}
		}
	})
	return half
}

// meanOfKnown sets mean to that of the known pixels under the halving filter at a corner, or to a hole.
func (p picture) meanOfKnown(mean []float32, x, y int) {
	clear(mean)
	var known float32
	for j, down := range halvingTaps {
		for i, across := range halvingTaps {
			pixel := p.pixel(inside(x+i, p.width, p.tiles()), inside(y+j, p.height, p.tiles()))
			if !isHole(pixel[0]) {
				known += down * across
				kernel.Axpy(mean, pixel, down*across)
			}
		}
	}
	if known < leastKnown {
		known = hole
	}
	kernel.Scale(mean, mean, 1/known)
}

// A tap says that a fine pixel lies between two coarse ones, and how far along.
type tap struct {
	from, to int
	along    float32
}

// coarsen returns how many coarse pixels one of n fine ones spans. A tile must
// be stretched to fit; any other picture is doubled and cut.
func coarsen(coarse, n int, tiles bool) float64 {
	if tiles {
		return float64(coarse) / float64(n)
	}
	return 0.5
}

func taps(coarse, n int, tiles bool) []tap {
	taps := make([]tap, n)
	for i := range taps {
		at := (float64(i)+0.5)*coarsen(coarse, n, tiles) - 0.5
		from := int(math.Floor(at))
		taps[i] = tap{inside(from, coarse, tiles), inside(from+1, coarse, tiles), float32(at - float64(from))}
	}
	return taps
}

// enlarge sets p by bilinear interpolation of the next coarser level.
func (p picture) enlarge(coarse picture) {
	across, down := taps(coarse.width, p.width, p.tiles()), taps(coarse.height, p.height, p.tiles())
	between := kernel.NewMatrix(parallel.Workers(p.height), coarse.width*p.planes)
	parallel.For(p.height, func(worker, y int) {
		narrow, row := between.Row(worker), p.row(y)
		kernel.Combine(narrow, coarse.row(down[y].from), coarse.row(down[y].to), 1-down[y].along, down[y].along)
		for x, t := range across {
			from, to := narrow[t.from*p.planes:], narrow[t.to*p.planes:]
			for c := range p.planes {
				row[x*p.planes+c] = from[c] + t.along*(to[c]-from[c])
			}
		}
	})
	p.wrap()
}

// keep copies the known pixels of a picture of the same size into p.
func (p picture) keep(known picture) {
	parallel.For(p.height, func(_, y int) {
		row := p.row(y)
		for i, v := range known.row(y) {
			if !isHole(v) {
				row[i] = v
			}
		}
	})
}
