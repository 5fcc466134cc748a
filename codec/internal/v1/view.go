package v1

import (
	"math"

	"github.com/natprior/natprior/codec/internal/v1/integer"
)

// A chroma block is coded less a share of each earlier plane, its guides.
const (
	maxGuides = 2
	blendBits = 4
	noBlend   = uint8(len(blends) / 2)
)

// blends are the shares, in sixteenths.
var blends = [...]int32{-18, -12, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8, 12, 18}

// A view is what is known of a node before it is coded.
type view struct {
	node
	*family
	// borders has the decoded samples around the node, less their mean, in each
	// plane up to the present one.
	borders [1 + maxGuides][]int32
	means   [1 + maxGuides]int32
	// features and neighbours, a list of rows, are the network's inputs.
	features   []int32
	neighbours []int32
	hidden     [2][]int32
	out        []int32
}

func newView(l *layout, outputs int) view {
	v := view{features: make([]int32, l.features), out: make([]int32, outputs)}
	for p := range v.borders {
		v.borders[p] = make([]int32, l.border)
	}
	v.hidden = [2][]int32{make([]int32, l.Hidden), make([]int32, l.Hidden)}
	return v
}

// maxHidden caps a hidden unit, and maxLogit an output.
const (
	maxHidden = 32 << logBits
	maxLogit  = 64 << logBits
)

// look makes v the view of n.
func (t *tile) look(v *view, n node) {
	v.node, v.family = n, &t.families[t.kind()][n.level]
	for p := range t.plane + 1 {
		v.means[p] = t.gather(v.borders[p], t.samples[p], n)
	}
	t.describeCells(v)
	t.describeBorder(v.features[cellFeatures:], v.borders[t.plane])

	// The first value of each layer is the constant 1, which carries the biases.
	first, second, out := v.hidden[0], v.hidden[1], v.out[:v.outputs]
	network := &t.networks[v.kind][n.level]
	network[0].Mul(first, v.features)
	for _, row := range v.neighbours {
		t.of(v.family, neighboursPart).AddRow(first, first, 1<<featureBits, int(row))
	}
	integer.Rescale(first, first, featureBits+weightBits-logBits, 0, maxHidden)
	first[0] = 1 << logBits
	network[1].Mul(second, first)
	integer.Rescale(second, second, weightBits, 0, maxHidden)
	second[0] = 1 << logBits
	network[2].Mul(out, second)
	integer.Rescale(out, out, weightBits, -maxLogit, maxLogit)
	out[0] = 1 << logBits
}

// gather sets border to the samples around n less their mean, which it returns.
// Each is the mean of as many pixels along its line as n is cells wide. The
// lines are the row above, a row further up, the column to the left and a
// column further left. Rows start two samples left of n.
func (t *tile) gather(border, plane []int32, n node) (mean int32) {
	x, y, size, far := n.x*t.Block, n.y*t.Block, t.Block<<n.level, 1+1<<n.level
	top, left := border[:2*t.topArm], border[2*t.topArm:]
	if y > 0 {
		end := min(x+size<<flag(n.right), t.stride)
		sampleLine(top[:t.topArm], plane[(y-1)*t.stride:], 1, x-2<<n.level, end, n.level)
		sampleLine(top[t.topArm:], plane[(y-far)*t.stride:], 1, x-2<<n.level, end, n.level)
	}
	if x > 0 {
		end := min(y+size<<flag(n.below), t.rows*t.Block)
		sampleLine(left[:t.leftArm], plane[x-1:], t.stride, y, end, n.level)
		sampleLine(left[t.leftArm:], plane[x-far:], t.stride, y, end, n.level)
	}
	switch {
	case x == 0 && y == 0:
		clear(border)
	case x == 0:
		fill(left, top[2])
	case y == 0:
		fill(top, left[0])
	}
	for i := range t.Block {
		mean += top[2+i] + left[i]
	}
	mean /= int32(2 * t.Block)
	for i := range border {
		border[i] -= mean
	}
	return mean
}

// sampleLine reads means of 2^level pixels from position start on. Positions
// outside [0, end) take the nearest pixel inside.
func sampleLine(dst, line []int32, step, start, end, level int) {
	side := 1 << level
	for i := range dst {
		sum := int32(side / 2)
		switch {
		case start >= end:
			sum += line[(end-1)*step] << level
		case start < 0:
			sum += line[0] << level
		case start+side > end:
			for at := start; at < start+side; at++ {
				sum += line[min(at, end-1)*step]
			}
		case side == 1:
			sum = line[start*step]
		default:
			for at := start * step; at < (start+side)*step; at += step {
				sum += line[at]
			}
		}
		dst[i], start = sum>>(level&31), start+side
	}
}

func fill[T int32 | float32](x []T, v T) {
	for i := range x {
		x[i] = v
	}
}

// compand turns a magnitude into a feature that is linear up to 2^knee and
// logarithmic beyond.
func compand(magnitude int32, knee int32) int32 {
	return lg(int32(min(uint32(magnitude), 1<<23))+1<<knee) - knee<<logBits
}

func borderFeatures(block int) int { return 2*4*(block+1) + block/2 }

// describeBorder measures the change along each arm of the border and across it
// in three directions, sample by sample and in sum.
func (t *tile) describeBorder(features, border []int32) {
	const knee = pixelBits - 3
	n, top, left := t.Block, border[:2*t.topArm], border[2*t.topArm:]
	arm := func(near, far []int32, lastNear, lastFar int32) {
		var sums [4]int32
		for i, v := range near[:n] {
			for k, other := range [4]int32{lastNear, lastFar, far[i], far[i+1]} {
				change := abs(v - other)
				features[4*i+k], sums[k] = compand(change, knee), sums[k]+change
			}
			lastNear, lastFar = v, far[i]
		}
		for k, sum := range sums {
			features[4*n+k] = compand(sum, knee+2)
		}
		features = features[4*(n+1):]
	}
	arm(top[2:], top[t.topArm+2:], top[1], top[t.topArm+1])
	arm(left, left[t.leftArm:], top[1], top[0])
	for i := range n / 2 {
		features[i] = compand(abs(top[n+3+2*i]-top[n+1+2*i]), knee)
	}
}

// The features that do not come from the border.
const (
	constantFeature = iota
	// nearbyFeature is the activity above and to the left together.
	nearbyFeature
	trendFeature
	flagFeatures
	// Then come the activity and count above, to the left, above left, above
	// right, and in each guide.
	pairFeatures = flagFeatures + 5
	cellFeatures = pairFeatures + 2*(4+maxGuides)
)

// neighbourRows counts the rows that describeCells chooses from.
func (l *layout) neighbourRows(kind int) int {
	if kind == luma {
		return 2 * l.classes[luma]
	}
	return 3*l.classes[chroma] + l.classes[luma] + (3*maxGuides+1)*len(blends)
}

// describeCells tells the network how the cells near a node were coded.
func (t *tile) describeCells(v *view) {
	const knee = 3
	side, at, features := 1<<v.level, v.y*t.cols+v.x, v.features[:cellFeatures]
	clear(features)
	features[constantFeature], features[trendFeature] = 1<<featureBits, compand(t.trend, knee)
	for i, set := range [...]bool{v.right, v.below, v.x == 0, v.y == 0, t.plane == 2} {
		features[flagFeatures+i] = flag(set) << (featureBits - 1)
	}
	// describe fills in a pair of features from a rectangle of cells.
	describe := func(pair int, cells []cell, width, height int) (activity int32) {
		var count int32
		for y := range height {
			for _, c := range cells[y*t.cols:][:width] {
				activity, count = activity+c.activity, count+c.count
			}
		}
		activity, count = activity/int32(width*height), count/int32(width*height)
		features[pairFeatures+2*pair], features[pairFeatures+2*pair+1] = compand(activity, knee), compand(count, knee)
		return activity
	}
	cells := t.cells[t.plane]
	var above, left *cell
	var nearby int32
	if v.y > 0 {
		above, nearby = &cells[at-t.cols+side/2], describe(0, cells[at-t.cols:], side, 1)
	}
	if v.x > 0 {
		left, nearby = &cells[at-1+side/2*t.cols], (nearby+describe(1, cells[at-1:], 1, side))>>flag(v.y > 0)
	}
	if v.x > 0 && v.y > 0 {
		describe(2, cells[at-t.cols-1:], 1, 1)
	}
	if v.right && v.y > 0 && v.x+side < t.cols {
		describe(3, cells[at-t.cols+side:], 1, 1)
	}
	for g := range t.plane {
		describe(4+g, t.cells[g][at:], side, side)
	}
	features[nearbyFeature] = compand(nearby, knee)
	t.listNeighbours(v, above, left)
}

// listNeighbours picks a row from each of several runs of rows, where the cell
// that picks it exists.
func (t *tile) listNeighbours(v *view, above, left *cell) {
	v.neighbours = v.neighbours[:0]
	start := 0
	class := func(c *cell, kind int) {
		if c != nil {
			v.neighbours = append(v.neighbours, int32(start)+c.class)
		}
		start += t.classes[kind]
	}
	blend := func(c *cell, guide int) {
		if c != nil && guide < t.plane {
			v.neighbours = append(v.neighbours, int32(start)+int32(c.blend[guide]))
		}
		start += len(blends)
	}
	class(above, v.kind)
	class(left, v.kind)
	if v.kind == luma {
		return
	}
	var guides [maxGuides]*cell
	var fitted cell
	for g := range t.plane {
		guides[g] = &t.cells[g][(v.y+1<<v.level/2)*t.cols+v.x+1<<v.level/2]
		fitted.blend[g] = fitBlend(v.borders[t.plane], v.borders[g])
	}
	class(guides[0], luma)
	class(guides[1], chroma)
	blend(guides[1], 0)
	for g := range maxGuides {
		blend(above, g)
		blend(left, g)
		blend(&fitted, g)
	}
}

// fitBlend returns the blend nearest to the regression of a border on a guide's.
func fitBlend(border, guide []int32) (best uint8) {
	cross, energy := int64(0), int64(1<<(2*pixelBits))
	for i, g := range guide {
		cross, energy = cross+int64(g)*int64(border[i]), energy+int64(g)*int64(g)
	}
	least := int64(math.MaxInt64)
	for i, share := range blends {
		miss := cross<<blendBits - int64(share)*energy
		if miss = max(miss, -miss); miss < least {
			best, least = uint8(i), miss
		}
	}
	return best
}
