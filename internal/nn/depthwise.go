package nn

import "image"

// Depthwise returns addend plus each channel of x filtered with its own 3×3 taps, which lie
// dilation points apart. taps has nine rows, the width is a multiple of 16, and
// addend may be nil.
func (g *Graph) Depthwise(x, taps *Node, dilation int, addend *Node) *Node {
	return g.add(depthwise{dilation}, x.Grid, x.Width, present(x, taps, addend)...)
}

type depthwise struct{ dilation int }

func (o depthwise) reach(i int, r image.Rectangle) image.Rectangle {
	if i == 0 {
		return r.Inset(-o.dilation)
	}
	return r
}

// tapRow returns the run that row r of the taps reads.
func (o depthwise) tapRow(at run, r int) run {
	return run{at.y + (r-1)*o.dilation, at.x0 - o.dilation, at.x1 + o.dilation}
}

func (o depthwise) window(t *task, at run) (rows [3][]float32) {
	for r := range rows {
		rows[r] = t.in[0].values(o.tapRow(at, r))
	}
	return rows
}

func (o depthwise) forward(t *task, at run) {
	out := t.out.values(at)
	base := out
	if len(t.in) > 2 {
		base = t.in[2].values(at)
		t.in[2].fetchBelow(at)
	} else {
		clear(out)
	}
	rows, width := o.window(t, at), t.out.Width
	for i, n := 0, max(1, depthwiseValues/width)*width; i < len(out); i += n {
		depthwiseForward(out[i:min(i+n, len(out))], base[i:], rows[0][i:], rows[1][i:], rows[2][i:], t.weights(1).Data,
			o.dilation*width, width)
	}
}

// The kernel goes along its rows once for each vector of channels. So many values of them stay in the
// first-level cache meanwhile.
const depthwiseValues = 512

func (o depthwise) backward(t *task, at run) {
	d, width := t.dOut.values(at), t.out.Width
	step := o.dilation * width
	if len(t.in) > 2 {
		t.dIn[2].add(at, d)
	}
	if t.learns(1) {
		rows := o.window(t, at)
		depthwiseTaps(d, rows[0], rows[1], rows[2], t.dIn[1].Data, step, width)
	}
	if !t.learns(0) {
		return
	}
	padded := t.temporary(0, len(d)+4*step)
	clear(padded[:2*step])
	clear(padded[2*step+copy(padded[2*step:], d):])
	for r := range 3 {
		depthwiseInput(t.dIn[0].values(o.tapRow(at, r)), padded, t.weights(1).Data[3*r*width:], step, width)
	}
}
