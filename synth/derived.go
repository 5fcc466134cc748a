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
)

// A derivation is a plane of a further map as a function of the first map's colours, as a roughness or a
// mask often is. The result's plane is that function of the result's colours, plus a copy of what the
// function leaves. It is a regression tree with oblique splits.
type derivation struct {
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
	colours := threeOf(m.layers[0].colours())
	var sample [3]matrix
	for c, plane := range colours {
		values := sampleOf(plane, 2*derivationSamples)
		sample[c] = kernel.View(1, len(values), values)
	}
	for _, l := range m.layers[1:] {
		parallel.For(len(l.planes), func(_, i int) {
			if l.normals == nil {
				l.derived[i] = learnDerivation(sample, l.planes[i])
			}
			if l.derived[i] != nil {
				l.derived[i].add(l.planes[i], colours, -1)
			}
		})
	}
}

func threeOf(planes []matrix) [3]matrix {
	return [3]matrix{planes[0], planes[1%len(planes)], planes[2%len(planes)]}
}

// learnDerivation returns nil unless a plane varies, and is a function of the colours, of which it takes a sample.
func learnDerivation(colours [3]matrix, plane matrix) *derivation {
	values := sampleOf(plane, 2*derivationSamples)
	var examples []example
	for i := 0; i < len(values); i += 2 {
		colour := r3.Vec{X: float64(colours[0].Data[i]), Y: float64(colours[1].Data[i]), Z: float64(colours[2].Data[i])}
		examples = append(examples, example{colour, values[i]})
	}
	d, errors := &derivation{}, kernel.View(1, len(values), slices.Clone(values))
	d.grow(examples, maxTreeDepth)
	d.add(errors, colours, -1)
	var missed, variance float32
	for i, mean := 1, meanOf(values); i < len(values); i += 2 {
		missed, variance = missed+errors.Data[i]*errors.Data[i], variance+(values[i]-mean)*(values[i]-mean)
	}
	steps := differences(plane, 1)
	grain := kernel.Dot(steps, steps) / float32(len(steps)) * float32(len(values)/2)
	if missed >= min(unexplainedShare*variance, grainShare*grain) {
		return nil
	}
	d.low, d.high = slices.Min(values), slices.Max(values)
	return d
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

// add adds a multiple of the function of colours to a plane.
func (d *derivation) add(plane matrix, colours [3]matrix, weight float32) {
	eachRow(plane.Rows, 16*plane.Cols, func(y int) {
		row, r, g, b := plane.Row(y), colours[0].Row(y), colours[1].Row(y), colours[2].Row(y)
		for x := range row {
			n, i := &d.nodes[0], int32(0)
			for ; n.far > 0; n = &d.nodes[i] {
				i++
				if n.normal[0]*r[x]+n.normal[1]*g[x]+n.normal[2]*b[x] > n.value {
					i = n.far
				}
			}
			row[x] += weight * n.value
		}
	})
}

// derive completes the derived planes of a result, given its finished first layer.
func (l *layer) derive(planes, colours []matrix) {
	for i, d := range l.derived {
		if d != nil {
			d.add(planes[i], threeOf(colours), 1)
			kernel.Clamp(planes[i].Data, planes[i].Data, d.low, d.high)
		}
	}
}
