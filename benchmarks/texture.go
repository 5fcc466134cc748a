package benchmarks

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/raster"
	"gonum.org/v1/gonum/stat"
)

const (
	// The patch distance uses patches of slicePatch pixels at sliceScales scales.
	slicePatch, sliceScales = 7, 3
	// A sliced distance projects on sliceCount directions, and counts the results
	// in bins of 1/sliceBins of full scale, from -sliceRange to sliceRange.
	sliceCount, sliceBins, sliceRange = 64, 1024, 4
	// A block of copyBlock pixels is a copy if its root mean square difference from
	// some place in the exemplar is below copyTolerance of the exemplar's deviation.
	copyBlock, copyTolerance = 32, 0.15
)

// A TextureScore says how like its exemplar a synthesized texture is. Distances
// are in 1/255 of full scale.
type TextureScore struct {
	// Patches is the sliced Wasserstein distance between the 7x7 patches of the two,
	// each less its mean colour, averaged over full, half and quarter size.
	Patches float64
	// Colours is the sliced Wasserstein distance between their pixels.
	Colours float64
	// Copied is the share of the texture's 32x32 blocks that are found almost
	// unchanged anywhere in the exemplar.
	Copied float64
	// Detail is the ratio of the texture's fine-detail energy to the exemplar's:
	// the mean square of a pixel less the mean of its 3x3 neighbourhood.
	Detail float64
}

// A pixmap is rows of pixels, each with its channels side by side.
type pixmap struct {
	kernel.Matrix
	channels int
}

func newPixmap(m *raster.Image, channels int) pixmap {
	if m = m.Upright(); m.Channels > channels {
		m = m.Grey()
	}
	p, planes := pixmap{kernel.NewMatrix(m.Height, m.Width*channels), channels}, kernel.NewMatrix(channels, m.Width)
	for y := range m.Height {
		m.ReadRow(kernel.Rows(planes)[:m.Channels], 0, y)
		for c := m.Channels; c < channels; c++ {
			copy(planes.Row(c), planes.Row(0))
		}
		kernel.TransposeTo(kernel.View(m.Width, channels, p.Row(y)), planes)
	}
	return p
}

func (p pixmap) width() int { return p.Cols / p.channels }

func (p pixmap) window(x, y, side int) kernel.Matrix {
	return p.Slice(y, y+side, x*p.channels, (x+side)*p.channels)
}

// boxes returns the mean of each square of the given side, at every step-th pixel.
func (p pixmap) boxes(side, step int) pixmap {
	width := (p.width()-side)/step + 1
	means, sum := pixmap{kernel.NewMatrix((p.Rows-side)/step+1, width*p.channels), p.channels}, make([]float32, p.Cols)
	for y := range means.Rows {
		clear(sum)
		for j := range side {
			kernel.Axpy(sum, p.Row(y*step+j), 1/float32(side*side))
		}
		for i := range means.Cols {
			for j := range side {
				means.Row(y)[i] += sum[(i/p.channels*step+j)*p.channels+i%p.channels]
			}
		}
	}
	return means
}

// CompareTextures measures a texture against its exemplar. Both need 32 pixels on
// each side, and values from 0 to full scale. Alpha is not compared.
func CompareTextures(exemplar, texture *raster.Image) (TextureScore, error) {
	if least := min(exemplar.Width, exemplar.Height, texture.Width, texture.Height); least < copyBlock {
		return TextureScore{}, fmt.Errorf("a side of %d pixels is too short to measure: it takes %d", least, copyBlock)
	}
	a, b := newPixmap(exemplar, exemplar.Channels), newPixmap(texture, exemplar.Channels)
	score := TextureScore{Colours: slicedDistance(a, b, 1), Copied: copiedShare(a, b),
		Detail: detailEnergy(b) / detailEnergy(a)}
	for range sliceScales {
		score.Patches += slicedDistance(a, b, slicePatch) / sliceScales
		a, b = a.boxes(2, 2), b.boxes(2, 2)
	}
	return score, nil
}

// slicedDistance returns the mean, over fixed random unit directions, of the earth
// mover's distance between the projections of all patches of a and of b. Patches
// of more than one pixel lose their mean colour.
func slicedDistance(a, b pixmap, side int) (distance float64) {
	rng, directions := rand.New(rand.NewPCG(1, 2)), kernel.NewMatrix(sliceCount, side*side*a.channels)
	for k := range sliceCount {
		direction, means := directions.Row(k), make([]float32, a.channels)
		for i := range direction {
			direction[i] = float32(rng.NormFloat64())
		}
		kernel.Scale(direction, direction, sliceBins/float32(math.Sqrt(float64(kernel.Dot(direction, direction)))))
		if side > 1 { // taking the mean from the direction is taking it from each patch
			for i, v := range direction {
				means[i%a.channels] += v / float32(side*side)
			}
			for i := range direction {
				direction[i] -= means[i%a.channels]
			}
		}
	}
	var histograms [2][]float64
	parallel.For(2, func(_, i int) { histograms[i] = []pixmap{a, b}[i].project(directions.Transpose(), side) })
	var excess float64 // returns to zero at the end of each direction
	for i, share := range histograms[0] {
		excess += share - histograms[1][i]
		distance += math.Abs(excess)
	}
	return distance * 255 / sliceBins / sliceCount
}

// project returns the histograms of the patches along each column of directions,
// one after another.
func (p pixmap) project(directions kernel.Matrix, side int) []float64 {
	const bins = 2 * sliceRange * sliceBins
	across, down, cols := p.width()-side+1, p.Rows-side+1, side*p.channels
	shares, share := make([]float64, sliceCount*bins), 1/float64(across*down)
	projections := kernel.NewMatrix(across, sliceCount)
	for y := range down {
		clear(projections.Data)
		for j := range side {
			slid := kernel.Matrix{Rows: across, Cols: cols, Stride: p.channels, Data: p.Row(y + j)}
			kernel.MulAdd(projections, slid, directions.Slice(j*cols, (j+1)*cols, 0, sliceCount))
		}
		for i, v := range projections.Data {
			shares[i%sliceCount*bins+min(max(int(v+bins/2+0.5), 0), bins-1)] += share
		}
	}
	return shares
}

func detailEnergy(p pixmap) (energy float64) {
	means := p.boxes(3, 1)
	for y := range means.Rows {
		row := means.Row(y)
		kernel.Axpy(row, p.Row(y + 1)[p.channels:], -1)
		energy += float64(kernel.Dot(row, row))
	}
	return energy / float64(len(means.Data))
}

// copiedShare searches every place in the exemplar for each block of the texture.
// The mean greys of two blocks' cells bound their distance, which rules out most.
func copiedShare(exemplar, texture pixmap) float64 {
	var variance float64
	for c := range exemplar.channels {
		var values []float64
		for i := c; i < len(exemplar.Data); i += exemplar.channels {
			values = append(values, float64(exemplar.Data[i]))
		}
		variance += stat.PopVariance(values, nil)
	}
	limit := float32(copyTolerance * copyTolerance * variance) // for a pixel
	const cell, cells = 8, copyBlock / 8
	means, own := exemplar.grey().boxes(cell, 1), texture.grey().boxes(cell, cell)
	across := texture.width() / copyBlock
	copied := make([]float64, texture.Rows/copyBlock*across)
	parallel.For(len(copied), func(_, b int) {
		block := texture.window(b%across*copyBlock, b/across*copyBlock, copyBlock).Clone()
		wanted := own.window(b%across*cells, b/across*cells, cells).Clone()
		bounds := make([]float32, exemplar.width()-copyBlock+1)
		differences := make([]float32, exemplar.width()-copyBlock+1)
		for y := 0; y+copyBlock <= exemplar.Rows && copied[b] == 0; y++ {
			clear(bounds)
			for i, mean := range wanted.Data {
				kernel.Affine(differences, means.Row(y + i/cells*cell)[i%cells*cell:], 1, -mean)
				kernel.AddProduct(bounds, differences, differences)
			}
			for x, bound := range bounds {
				if bound*float32(exemplar.channels) <= limit*cells*cells &&
					kernel.Distance(block.Data, exemplar.window(x, y, copyBlock)) <= limit*copyBlock*copyBlock {
					copied[b] = 1
					break
				}
			}
		}
	})
	return stat.Mean(copied, nil)
}

// grey returns the mean of the channels.
func (p pixmap) grey() pixmap {
	grey := pixmap{kernel.NewMatrix(p.Rows, p.width()), 1}
	for i, v := range p.Data {
		grey.Data[i/p.channels] += v / float32(p.channels)
	}
	return grey
}
