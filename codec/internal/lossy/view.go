package lossy

import (
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
)

// A chroma block is coded less a share of each earlier plane, its guides. That is its blend.
const (
	maxGuides = 2
	// BlendSymbols is the number of shares, and noBlend the index of zero among them.
	BlendSymbols = 16
	noBlend      = 7
)

var shares = [BlendSymbols]float32{
	-18. / 16, -12. / 16, -8. / 16, -5. / 16, -3. / 16, -2. / 16, -1. / 16, 0,
	1. / 16, 2. / 16, 3. / 16, 5. / 16, 8. / 16, 12. / 16, 18. / 16, 28. / 16,
}

// A view is what is known of a node before it is coded.
type view struct {
	node
	*familyTables
	// step is that of the node's quantizer.
	step float32
	// borders has the decoded samples around the node, less their mean, in each plane up to
	// the present one.
	borders [1 + maxGuides][]float32
	means   [1 + maxGuides]float32
	// features and neighbours, a list of the embedding's rows, are inputs of the context network.
	features   [contextFeatures]float32
	neighbours []int32
	out        []float32
}

// look makes v the view of n.
func (t *tile) look(v *view, n node) {
	v.node, v.familyTables, v.step = n, t.tables[t.kind()][n.level], t.stepAt(n)
	for p := range t.plane + 1 {
		v.borders[p] = v.borders[p][:v.Border]
		v.means[p] = t.gather(v.borders[p], t.samples[p], n, v.Family)
	}
	t.describeCells(v)
	t.words.Set(v.borders[t.plane])
	t.words.Unit /= v.step
	v.context.run(v.out, &t.words, v.features[:], v.neighbours, &t.workspace)
}

// gather sets border to the samples around n less their mean, which it returns. The lines above come
// first, from the nearest outwards, then those to the left. Each starts two samples before the block.
// A sample is the mean of as many pixels along its line as the block has for each of its core.
func (t *tile) gather(border, plane []float32, n node, f *Family) (mean float32) {
	x, y, spacing, half := n.x*t.Cell, n.y*t.Cell, f.Side/f.Core, f.Lines*f.Arm
	top, left := border[:half], border[half:2*half]
	right := min(x+f.Side<<rangecoder.Count(n.right), t.stride)
	bottom := min(y+f.Side<<rangecoder.Count(n.below), t.rows*t.Cell)
	for line := range f.Lines {
		distance := 1 + line*spacing
		if y > 0 {
			sampleLine(top[line*f.Arm:][:f.Arm], plane[(y-distance)*t.stride:], 1, x, right, spacing)
		}
		if x > 0 {
			sampleLine(left[line*f.Arm:][:f.Arm], plane[x-distance:], t.stride, y, bottom, spacing)
		}
	}
	switch {
	case x == 0 && y == 0:
		clear(border)
	case x == 0:
		kernel.Fill(left, top[2])
	case y == 0:
		kernel.Fill(top, left[2])
	}
	for i, v := range top[2:][:f.Core] {
		mean += v + left[2+i]
	}
	mean /= float32(2 * f.Core)
	kernel.Affine(border[:2*half], border[:2*half], 1, -mean)
	clear(border[2*half:])
	return mean
}

// sampleLine reads means of spacing pixels, the third of them from position start. Positions before
// zero, or from end on, take the nearest pixel between.
func sampleLine(dst, line []float32, step, start, end, spacing int) {
	if start == 0 {
		dst[0], dst[1], dst = line[0], line[0], dst[2:]
	} else {
		start -= 2 * spacing
	}
	whole, at := min((end-start)/spacing, len(dst)), start*step
	switch {
	case spacing == 1 && step == 1:
		copy(dst[:whole], line[at:])
	case spacing == 1:
		for i := range dst[:whole] {
			dst[i], at = line[at], at+step
		}
	default:
		share := 1 / float32(spacing)
		for i := range dst[:whole] {
			var sum float32
			for range spacing / 2 {
				sum, at = sum+(line[at]+line[at+step]), at+2*step
			}
			dst[i] = sum * share
		}
	}
	last := line[(end-1)*step]
	for i := whole; i < len(dst); i++ {
		dst[i] = last
	}
}

// The features, all magnitudes, of which the network takes the logarithms.
const (
	// nearbyFeature is the activity above and to the left together.
	nearbyFeature = iota
	trendFeature
	stepFeature
	flagFeatures
	// Then come the activity and count above, to the left, above left, above right, in each guide,
	// and in the first guide below and to the right.
	pairFeatures = flagFeatures + 7
)

// embeddingRows counts the rows that listNeighbours chooses from.
func (l *Layout) embeddingRows(kind int) int {
	if kind == Luma {
		return 2 * l.symbols[Luma]
	}
	return 3*l.symbols[Chroma] + l.symbols[Luma] + (3*maxGuides+1)*BlendSymbols
}

// describeCells tells the network how the cells near a node were coded.
func (t *tile) describeCells(v *view) {
	side, at, features, unit := 1<<v.level, v.y*t.cols+v.x, &v.features, 1/v.step
	clear(features[:])
	features[trendFeature], features[stepFeature] = t.trend*unit, v.step
	for i, set := range [...]bool{v.right, v.below, v.x == 0, v.y == 0, t.plane == 2, t.tuning.Varies(), t.drawn} {
		features[flagFeatures+i] = float32(rangecoder.Count(set))
	}
	// describe fills in a pair of features from up to 4×4 cells of a rectangle.
	describe := func(pair int, cells []cell, width, height int) float32 {
		var activity, count float32
		spacing := max(side/4, 1)
		for y := 0; y < height; y += spacing {
			for x := 0; x < width; x += spacing {
				c := &cells[y*t.cols+x]
				activity, count = activity+c.activity, count+c.count
			}
		}
		share := 1 / float32(min(width, 4)*min(height, 4))
		features[pairFeatures+2*pair], features[pairFeatures+2*pair+1] = activity*share*unit, count*share
		return float32(activity * share * unit)
	}
	cells := t.cells[t.plane]
	var above, left *cell
	if v.y > 0 {
		above, features[nearbyFeature] = &cells[at-t.cols+side/2], describe(0, cells[at-t.cols:], side, 1)
	}
	if v.x > 0 {
		left = &cells[at-1+side/2*t.cols]
		features[nearbyFeature] += describe(1, cells[at-1:], 1, side)
	}
	if v.x > 0 && v.y > 0 {
		features[nearbyFeature] /= 2
		describe(2, cells[at-t.cols-1:], 1, 1)
	}
	if v.right && v.y > 0 && v.x+side < t.cols {
		describe(3, cells[at-t.cols+side:], 1, 1)
	}
	for g := range t.plane {
		describe(4+g, t.cells[g][at:], side, side)
	}
	// How luma went on past the neighbours says how far to trust them.
	if t.plane > 0 && v.y > 0 {
		describe(6, t.cells[0][at-t.cols:], side, 1)
	}
	if t.plane > 0 && v.x > 0 {
		describe(7, t.cells[0][at-1:], 1, side)
	}
	t.listNeighbours(v, above, left)
}

// centre returns the cell of a plane in the middle of a node.
func (t *tile) centre(plane int, n node) *cell {
	return &t.cells[plane][(n.y+1<<n.level/2)*t.cols+n.x+1<<n.level/2]
}

// listNeighbours picks a row from each of several runs of rows, where the cell that picks it exists.
func (t *tile) listNeighbours(v *view, above, left *cell) {
	v.neighbours = v.neighbours[:0]
	start := 0
	symbol := func(c *cell, kind int) {
		if c != nil {
			v.neighbours = append(v.neighbours, int32(start)+int32(c.symbol))
		}
		start += t.symbols[kind]
	}
	blend := func(c *cell, guide int) {
		if c != nil && guide < t.plane {
			v.neighbours = append(v.neighbours, int32(start)+int32(c.blend[guide]))
		}
		start += BlendSymbols
	}
	symbol(above, v.Kind)
	symbol(left, v.Kind)
	if v.Kind == Luma {
		return
	}
	var guides [maxGuides]*cell
	var fitted cell
	for g := range t.plane {
		guides[g], fitted.blend[g] = t.centre(g, v.node), v.fitBlend(v.borders[t.plane], v.borders[g])
	}
	symbol(guides[0], Luma)
	symbol(guides[1], Chroma)
	blend(guides[1], 0)
	for g := range maxGuides {
		blend(above, g)
		blend(left, g)
		blend(&fitted, g)
	}
}

// fitBlend returns the share nearest to the regression of a border on a guide's, along the block.
func (v *view) fitBlend(border, guide []float32) (nearest uint8) {
	cross, energy, left := float32(0), float32(v.step*v.step), v.Lines*v.Arm
	for i := 2; i < 2+v.Core; i++ {
		cross += float32(guide[i]*border[i]) + float32(guide[left+i]*border[left+i])
		energy += float32(guide[i]*guide[i]) + float32(guide[left+i]*guide[left+i])
	}
	twice := 2 * cross / energy
	for i, share := range shares[1:] {
		nearest += uint8(rangecoder.Count(twice > share+shares[i]))
	}
	return nearest
}
