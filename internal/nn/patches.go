package nn

import (
	"image"

	"github.com/natprior/natprior/internal/tiling"
)

// PatchSide is the side of the patches of Analyse and Synthesise.
const PatchSide = 8

const patchValues = PatchSide * PatchSide

// Patches says where the patches of a plane lie: that of point p starts at the plane's
// point p·Stride + Offset. The stride is 4 or 8.
type Patches struct {
	Stride int
	Offset image.Point
}

// cover returns the points of the plane under the patches r.
func (p Patches) cover(r image.Rectangle) image.Rectangle {
	r = tiling.Grow(r, p.Stride).Add(p.Offset)
	r.Max = r.Max.Add(image.Pt(PatchSide-p.Stride, PatchSide-p.Stride))
	return r
}

// strip returns a plane from the first pixel to the last under a run of patches.
func (p Patches) strip(plane *buffer, at run) []float32 {
	x, y := at.x0*p.Stride+p.Offset.X-plane.Rect.Min.X, at.y*p.Stride+p.Offset.Y-plane.Rect.Min.Y
	return plane.Data[y*plane.Stride+x:][:(PatchSide-1)*plane.Stride+(at.len()-1)*p.Stride+PatchSide]
}

// fetchBelow has the pixels that the next row of patches adds arrive while a product is computed.
func (p Patches) fetchBelow(plane *buffer, at run) {
	strip := p.strip(plane, at)
	if below := PatchSide * plane.Stride; below < cap(strip) {
		fetch(strip[below:below+1], p.Stride, at.len()*p.Stride+2*PatchSide, plane.Stride)
	}
}

// Analyse returns addend plus the outputs of the filters, the columns of a parameter, on
// the patches of plane - minus. minus and addend may be nil. The result has a margin of a
// point for each 8 of the plane's. Only a stride of 4 passes a gradient back to the planes.
func (g *Graph) Analyse(p Patches, plane, minus, filters, addend *Node) *Node {
	o := analyse{Patches: p, difference: minus != nil, centred: filters.parameter.centred}
	return g.add(o, Grid{plane.Step * p.Stride, plane.Margin / PatchSide}, filters.Width,
		present(plane, filters, minus, addend)...)
}

type analyse struct {
	Patches
	difference, centred bool
}

func (analyse) multiplies() {}

// addend is the number of that input.
func (o analyse) addend() int {
	if o.difference {
		return 3
	}
	return 2
}

func (o analyse) reach(i int, r image.Rectangle) image.Rectangle {
	if i == o.addend() {
		return r
	}
	return o.cover(r)
}

// gather returns a run of patches. Filters that ignore a patch's mean get it less one of
// its own pixels, which keeps a large offset from using up the precision of the product.
func (o analyse) gather(t *task, at run) []float32 {
	patches, plane := t.temporary(0, at.len()*patchValues), t.in[0]
	switch {
	case o.difference:
		gatherDifference(patches, o.strip(plane, at), o.strip(t.in[2], at), plane.Stride, t.in[2].Stride, o.Stride)
	case o.centred:
		gather(patches, o.strip(plane, at), plane.Stride, o.Stride, 1)
	default:
		gather(patches, o.strip(plane, at), plane.Stride, o.Stride, 0)
	}
	o.fetchBelow(plane, at)
	if o.difference {
		o.fetchBelow(t.in[2], at)
	}
	return patches
}

func (o analyse) forward(t *task, at run) { t.multiply(at, t.operand.Set(o.gather(t, at)), o.addend()) }

func (o analyse) backward(t *task, at run) {
	patches := o.gather(t, at)
	t.multiplyBack(at, patches, o.addend())
	minusLearns := o.difference && t.learns(2)
	if t.learns(0) || minusLearns {
		t.step.in[1].transposed.Apply(patches, nil, t.operand.Set(t.dOut.values(at)))
	}
	if t.learns(0) {
		overlapAdd(patches, o.strip(t.dIn[0], at), t.dIn[0].Stride, 1)
	}
	if minusLearns {
		overlapAdd(patches, o.strip(t.dIn[2], at), t.dIn[2].Stride, -1)
	}
}

// Synthesise returns plane plus the overlapping patches z basis, at a stride of 4.
func (g *Graph) Synthesise(p Patches, plane, z, basis *Node) *Node {
	return g.add(synthesise{Patches: p}, plane.Grid, 1, plane, basis, z)
}

type synthesise struct{ Patches }

func (synthesise) multiplies() {}

func (o synthesise) visits(r image.Rectangle) image.Rectangle {
	r.Min = r.Min.Sub(image.Pt(PatchSide-o.Stride, PatchSide-o.Stride))
	return tiling.Shrink(r.Sub(o.Offset), o.Stride)
}

func (o synthesise) reach(i int, r image.Rectangle) image.Rectangle {
	if i == 0 {
		return o.cover(r)
	}
	return r
}

func (o synthesise) forward(t *task, at run) {
	patches := t.temporary(0, at.len()*patchValues)
	t.step.in[1].packed.Apply(patches, nil, t.operand.Set(t.in[2].values(at)))
	overlapAdd(patches, o.strip(t.out, at), t.out.Stride, 1)
}

func (o synthesise) backward(t *task, at run) {
	d, dz := t.temporary(0, at.len()*patchValues), t.dIn[2].values(at)
	gather(d, o.strip(t.dOut, at), t.dOut.Stride, o.Stride, 0)
	t.step.in[1].packed.AddGradient(t.dIn[1].Data, t.in[2].values(at), d)
	t.step.in[1].transposed.Apply(dz, dz, t.operand.Set(d))
}
