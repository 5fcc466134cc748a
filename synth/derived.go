package synth

import (
	"cmp"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"gonum.org/v1/gonum/spatial/r3"
)

const (
	// derivationSamples is how many pixels a function is learned from. As many others test it.
	derivationSamples = 32768
	// A leaf of its tree has about leafSamples or more, at most maxTreeDepth below the root.
	leafSamples, maxTreeDepth = 8, 16
	// A plane is derived from the colours if they leave less than unexplainedShare of its variance,
	// and less than grainShare of its mean squared step between neighbours. Higher takes in maps that only
	// resemble them, and gives these their grain.
	unexplainedShare, grainShare = 0.04, 0.25
	// A filter may leave unfilteredShare, since the scale space only comes near the one that made the map.
	unfilteredShare = 0.15
)

// A derivation is a plane of a further map as a function of the first map's colours, as a roughness or a
// mask often is. The result's plane is that function of the result's colours, plus a copy of what the
// function leaves. It is a regression tree with oblique splits.
type derivation struct {
	// filter, unless nil, makes the tree's input from the colours around a pixel, as for a map of edges.
	filter    filterMix
	nodes     []treeNode
	low, high float32
}

// A treeNode sends colours beyond a plane to the node far, and others to the next. A leaf has far 0.
type treeNode struct {
	normal [3]float32
	value  float32 // the plane's offset, or the leaf's result
	far    int32
}

type example struct {
	colour r3.Vec
	value  float32
}

// findDerived replaces each plane that is a function of the first layer by what that function leaves.
func (m *material) findDerived() {
	if len(m.layers) == 1 {
		return
	}
	colours := m.layers[0].colours()
	samples := sampleScaleSpace(colours, 2*derivationSamples)
	for _, l := range m.layers[1:] {
		parallel.For(len(l.planes), func(_, i int) {
			if l.normals == nil {
				l.derived[i] = learnDerivation(samples, len(colours), l.planes[i])
			}
			if l.derived[i] != nil {
				l.derived[i].add(l.planes[i], colours, false, -1)
			}
		})
	}
}

func threeOf[T any](planes []T) [3]T {
	return [3]T{planes[0], planes[1%len(planes)], planes[2%len(planes)]}
}

// learnDerivation returns nil unless a plane varies, and is a function of the colours. It takes samples of
// their scale space, of which so many are the colours themselves.
func learnDerivation(samples [][]float32, colours int, plane matrix) *derivation {
	values := sampleOf(plane, 2*derivationSamples)
	var variance float32
	for i, mean := 1, meanOf(values); i < len(values); i += 2 {
		variance += (values[i] - mean) * (values[i] - mean)
	}
	steps := differences(plane, 1)
	grain := kernel.Dot(steps, steps) / float32(len(steps)) * float32(len(values)/2)
	limit := func(share float32) float32 { return min(share*variance, grainShare*grain) }
	if d, missed := fitTree(threeOf(samples[:colours]), values); missed < limit(unexplainedShare) {
		return d
	}
	if filter, filtered := fitFilterMix(samples, values); filter != nil {
		if d, missed := fitTree([3][]float32{filtered, filtered, filtered}, values); missed < limit(unfilteredShare) {
			d.filter = filter
			return d
		}
	}
	return nil
}

// fitTree learns from the even samples, and returns the sum of the squared errors at the odd ones.
func fitTree(colours [3][]float32, values []float32) (d *derivation, missed float32) {
	var examples []example
	r, g, b := colours[0], colours[1], colours[2]
	for i := 0; i < len(values); i += 2 {
		examples = append(examples, example{r3.Vec{X: float64(r[i]), Y: float64(g[i]), Z: float64(b[i])}, values[i]})
	}
	d = &derivation{low: slices.Min(values), high: slices.Max(values)}
	d.grow(examples, maxTreeDepth)
	for i := 1; i < len(values); i += 2 {
		miss := values[i] - d.predict(r[i], g[i], b[i])
		missed += miss * miss
	}
	return d, missed
}

// grow adds the subtree of some examples. A split is across the direction of their linear regression.
func (d *derivation) grow(examples []example, depth int) {
	var centre, x, y, z, slope r3.Vec
	for _, e := range examples {
		centre = r3.Add(centre, r3.Scale(1/float64(len(examples)), e.colour))
	}
	for _, e := range examples {
		v := r3.Sub(e.colour, centre)
		x, y, z = r3.Add(x, r3.Scale(v.X, v)), r3.Add(y, r3.Scale(v.Y, v)), r3.Add(z, r3.Scale(v.Z, v))
		slope = r3.Add(slope, r3.Scale(float64(e.value-examples[0].value), v))
	}
	ridge := 1e-5 * (x.X + y.Y + z.Z)
	x.X, y.Y, z.Z = x.X+ridge, y.Y+ridge, z.Z+ridge
	normal := r3.Unit(r3.Vec{X: r3.Dot(slope, r3.Cross(y, z)), Y: r3.Dot(slope, r3.Cross(z, x)),
		Z: r3.Dot(slope, r3.Cross(x, y))}) // by Cramer's rule; NaN if nothing varies
	near, offset := 0, r3.Dot(normal, centre)
	for i, e := range examples {
		if r3.Dot(normal, e.colour) <= offset {
			examples[i], examples[near] = examples[near], e
			near++
		}
	}
	if depth == 0 || len(examples) < 2*leafSamples || near == 0 || near == len(examples) {
		// The median is a value that the plane has, so a mask stays a mask.
		slices.SortFunc(examples, func(a, b example) int { return cmp.Compare(a.value, b.value) })
		d.nodes = append(d.nodes, treeNode{value: examples[len(examples)/2].value})
		return
	}
	at := len(d.nodes)
	d.nodes = append(d.nodes, treeNode{normal: [3]float32{float32(normal.X), float32(normal.Y), float32(normal.Z)},
		value: float32(offset)})
	d.grow(examples[:near], depth-1)
	d.nodes[at].far = int32(len(d.nodes))
	d.grow(examples[near:], depth-1)
}

// predict returns the value of a colour's leaf.
func (d *derivation) predict(r, g, b float32) float32 {
	n, i := &d.nodes[0], int32(0)
	for ; n.far > 0; n = &d.nodes[i] {
		i++
		if n.normal[0]*r+n.normal[1]*g+n.normal[2]*b > n.value {
			i = n.far
		}
	}
	return n.value
}

// add adds a multiple of the function of colours to a plane.
func (d *derivation) add(plane matrix, colours []matrix, tiles bool, weight float32) {
	if d.filter != nil {
		colours = []matrix{d.filter.apply(colours, tiles)}
	}
	inputs := threeOf(colours)
	eachRow(plane.Rows, 16*plane.Cols, func(y int) {
		row, r, g, b := plane.Row(y), inputs[0].Row(y), inputs[1].Row(y), inputs[2].Row(y)
		for x := range row {
			row[x] += weight * d.predict(r[x], g[x], b[x])
		}
	})
}

// derive completes the derived planes of a result, given its finished first layer.
func (l *layer) derive(planes, colours []matrix, tiles bool) {
	for i, d := range l.derived {
		if d != nil {
			d.add(planes[i], colours, tiles, 1)
			kernel.Clamp(planes[i].Data, planes[i].Data, d.low, d.high)
		}
	}
}
