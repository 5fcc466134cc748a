package nn

import (
	"image"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

var (
	pixels  = Grid{Step: 1, Margin: 8}
	patches = Grid{Step: 4, Margin: 1}
	cells   = Grid{Step: 8, Margin: 1}
)

// A rig builds a graph with random inputs and parameters, all of which learn.
type rig struct {
	*Graph
	weights Weights
	inputs  []*Node
	maps    []tiling.Map
	rng     *rand.Rand
	size    image.Point
}

func newRig(size image.Point) *rig {
	r := &rig{rng: rand.New(rand.NewPCG(1, 2)), size: size}
	r.Graph = NewGraph(&r.weights, 16)
	return r
}

func (r *rig) fixed(grid Grid, width int) *Node {
	n := r.Input(grid, width)
	m := tiling.NewMap(n.Domain(r.size), width)
	Normal(1)(m.Matrix, r.rng)
	r.inputs, r.maps = append(r.inputs, n), append(r.maps, m)
	return n
}

func (r *rig) input(grid Grid, width int) *Node { return r.fixed(grid, width).Learned() }
func (r *rig) vectors() *Node                   { return r.input(patches, 32) }
func (r *rig) positive(width int) *Node         { return r.Exp2(r.input(patches, width), 9) }

// picks are whole numbers from least to 3.
func (r *rig) picks(width, least int) *Node {
	n := r.fixed(patches, width)
	for i := range r.maps[len(r.maps)-1].Data {
		r.maps[len(r.maps)-1].Data[i] = float32(least + r.rng.IntN(4-least))
	}
	return n
}

func (r *rig) matrix(rows, cols int) *Node {
	n := r.Parameter(strconv.Itoa(len(r.nodes)), rows, cols, nil)
	Normal(1/math.Sqrt(float64(rows)))(n.parameter.Matrix, r.rng)
	return n
}

func (r *rig) feed(p *Pass) {
	for i, n := range r.inputs {
		p.Set(n, r.maps[i])
	}
}

// run returns a copy of the part of an output that one pass computes.
func (r *rig) run(p *Pass, out *Node, part image.Rectangle) tiling.Map {
	p.Plan(r.size, part)
	r.feed(p)
	p.Run()
	m := tiling.NewMap(part, out.Width)
	m.CopyFrom(p.Value(out))
	return m
}

var shifted = Patches{Stride: 4, Offset: image.Pt(-1, -3)}

// graphs has every operation, and a network with paths down, up and through a mean.
var graphs = map[string]func(r *rig) *Node{
	"Linear":      func(r *rig) *Node { return r.Linear(r.vectors(), r.matrix(32, 16), r.input(patches, 16)) },
	"Linear bias": func(r *rig) *Node { return r.Linear(r.vectors(), r.matrix(32, 48), r.matrix(1, 48)) },
	"Blend":       func(r *rig) *Node { return r.Blend(r.input(Global, 5), r.matrix(5, 7)) },
	"Analyse": func(r *rig) *Node {
		return r.Analyse(shifted, r.input(pixels, 1), r.input(pixels, 1), r.matrix(64, 32), r.vectors())
	},
	"Analyse centred": func(r *rig) *Node {
		return r.Analyse(shifted, r.input(pixels, 1), nil, r.matrix(64, 16).Centred(), nil)
	},
	"Analyse blocks": func(r *rig) *Node {
		return r.Analyse(Patches{Stride: 8}, r.fixed(pixels, 1), nil, r.matrix(64, 16), nil)
	},
	"Synthesise": func(r *rig) *Node {
		return r.Synthesise(shifted, r.input(pixels, 1), r.vectors(), r.matrix(32, 64))
	},
	"Add":      func(r *rig) *Node { return r.Add(r.vectors(), r.vectors()) },
	"Affine":   func(r *rig) *Node { return r.Affine(r.vectors(), 3, 1) },
	"Multiply": func(r *rig) *Node { return r.Multiply(r.vectors(), r.vectors()) },
	"Divide":   func(r *rig) *Node { return r.Divide(r.vectors(), r.positive(32)) },
	"Relu":     func(r *rig) *Node { return r.Relu(r.vectors()) },
	"Exp2":     func(r *rig) *Node { return r.Exp2(r.vectors(), 1.5) },
	"Log2":     func(r *rig) *Node { return r.Log2(r.positive(32), 0.5) },
	"Energy": func(r *rig) *Node {
		return r.Energy(r.vectors(), r.matrix(1, 32), r.matrix(1, 32), r.positive(Lanes))
	},
	"Mix":  func(r *rig) *Node { return r.Mix(r.vectors(), r.vectors(), r.vectors()) },
	"Gate": func(r *rig) *Node { return r.Gate(r.vectors(), r.vectors(), r.vectors(), r.matrix(1, 32), nil) },
	"Gate minus": func(r *rig) *Node {
		return r.Gate(r.vectors(), r.vectors(), r.vectors(), r.matrix(1, 32), r.vectors())
	},
	"InverseDeviations": func(r *rig) *Node {
		spectrum := r.Exp2(r.fixed(Global, 8), 9)
		return r.InverseDeviations(spectrum, r.matrix(8, 16), r.matrix(8, 8).parameter.Matrix.Clone(), 2)
	},
	"Redescend": func(r *rig) *Node {
		return r.Redescend(r.input(pixels, 1), r.fixed(pixels, 1), r.positive(16), r.input(patches, 16), 2)
	},
	"Depthwise":     func(r *rig) *Node { return r.Depthwise(r.vectors(), r.matrix(9, 32), 2, r.vectors()) },
	"Repeat":        func(r *rig) *Node { return r.Repeat(r.input(Grid{16, 1}, 16), patches) },
	"Repeat global": func(r *rig) *Node { return r.Repeat(r.matrix(1, 16), patches) },
	"Enlarge":       func(r *rig) *Node { return r.Enlarge(r.input(cells, 16)) },
	"Enlarge plane": func(r *rig) *Node { return r.Enlarge(r.input(Grid{2, 8}, 1)) },
	"Reduce":        func(r *rig) *Node { return r.Reduce(r.vectors(), 4) },
	"Mean":          func(r *rig) *Node { return r.Mean(r.vectors()) },
	"Join":          func(r *rig) *Node { return r.Join(r.vectors(), r.input(patches, 5)) },
	"Magnitude":     func(r *rig) *Node { return r.Magnitude(r.vectors()) },
	"Embed":         func(r *rig) *Node { return r.Embed(r.picks(3, -1), r.matrix(1, 4*16), 16) },
	"Select":        func(r *rig) *Node { return r.Select(r.vectors(), r.picks(2, 0), r.matrix(1, 4*5*16), 5, 16) },
	"network": func(r *rig) *Node {
		y := r.input(pixels, 1)
		x := y
		for range 3 {
			u := r.Analyse(shifted, x, nil, r.matrix(64, 16), nil)
			h := r.Add(u, r.Depthwise(r.Depthwise(u, r.matrix(9, 16), 1, nil), r.matrix(9, 16), 3, nil))
			if x == y {
				coarse := r.Depthwise(r.Reduce(h, 2), r.matrix(9, 16), 1, nil)
				h = r.Add(h, r.Enlarge(r.Linear(coarse, r.matrix(16, 16), r.Mean(coarse))))
			}
			x = r.Synthesise(shifted, x, r.Affine(r.Multiply(u, r.Exp2(h, 1)), 0.2, 0), r.matrix(16, 64))
		}
		return r.Add(x, y)
	},
}

func dot(a, b []float32) (sum float64) {
	for i, v := range a {
		sum += float64(v) * float64(b[i])
	}
	return sum
}

func TestGradients(t *testing.T) {
	for name, build := range graphs {
		r := newRig(image.Pt(530, 20)) // wider than a run
		out := build(r)
		part := out.Under(image.Rect(3, 2, 530, 20))
		program := Compile([]*Node{out}, Options{Training: true})
		pass := program.NewPass()
		// The loss is the product of the output with random weights.
		weights := tiling.NewMap(part, out.Width)
		Normal(1)(weights.Matrix, r.rng)
		r.run(pass, out, part)
		pass.ClearGradients()
		dOut := pass.Gradient(out)
		dOut.CopyFrom(weights)
		var values, gradients []kernel.Matrix
		for _, a := range r.weights.Arrays() {
			values, gradients = append(values, a.Matrix), append(gradients, kernel.NewMatrix(a.Rows, a.Cols))
		}
		pass.Backward(gradients)
		for i, n := range r.inputs {
			if n.learned {
				gradient := tiling.NewMap(r.maps[i].Rect, n.Width)
				gradient.CopyFrom(pass.Gradient(n))
				values, gradients = append(values, r.maps[i].Matrix), append(gradients, gradient.Matrix)
			}
		}
		for i, v := range values {
			// Half of the direction is the gradient's own signs, which keeps the slope far above
			// the rounding errors.
			direction, original := kernel.NewMatrix(v.Rows, v.Cols), v.Clone()
			for j, g := range gradients[i].Data {
				direction.Data[j] = float32(r.rng.NormFloat64() + math.Copysign(1, float64(g)))
			}
			const step = 2e-4
			var losses [2]float64
			for side := range losses {
				kernel.Combine(v.Data, original.Data, direction.Data, 1, step*float32(2*side-1))
				Refresh(program)
				losses[side] = dot(r.run(pass, out, part).Data, weights.Data)
			}
			copy(v.Data, original.Data)
			got, want := dot(gradients[i].Data, direction.Data), (losses[1]-losses[0])/(2*step)
			if math.Abs(got-want) > 0.02*math.Abs(want) {
				t.Errorf("%s, array %d: the slope is %g, but the gradient says %g", name, i, want, got)
			}
		}
	}
}

func TestValuesIgnoreTheRectangleAndTheMode(t *testing.T) {
	for name, build := range graphs {
		r := newRig(image.Pt(290, 75))
		out := build(r)
		all := out.Domain(r.size)
		want := r.run(Compile([]*Node{out}, Options{Training: true}).NewPass(), out, all)
		pass := Compile([]*Node{out}, Options{}).NewPass()
		sliding := Compile([]*Node{out}, Options{Sliding: true}).NewPass()
		for range 8 {
			x, y := all.Min.X+r.rng.IntN(all.Dx()), all.Min.Y+r.rng.IntN(all.Dy())
			part := image.Rect(x, y, x+1+r.rng.IntN(all.Max.X-x), y+1+r.rng.IntN(all.Max.Y-y))
			if got := r.run(pass, out, part); !slices.Equal(got.Data, want.View(part).Clone().Data) {
				t.Errorf("%s: %v differs from that part of the whole", name, part)
			}
			sliding.Plan(r.size, part)
			for band := part; band.Min.Y < part.Max.Y; band.Min.Y = band.Max.Y {
				band.Max.Y = min(band.Min.Y+1+r.rng.IntN(9), part.Max.Y)
				sliding.Slide(band)
				r.feed(sliding)
				sliding.Run()
				if got := sliding.Value(out); !slices.Equal(got.View(band).Clone().Data, want.View(band).Clone().Data) {
					t.Fatalf("%s: the band %v of %v differs", name, band, part)
				}
			}
		}
	}
}

func TestEvaluateEqualsOnePass(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	r := newRig(image.Pt(700, 170))
	out := graphs["network"](r)
	want := r.run(Compile([]*Node{out}, Options{}).NewPass(), out, out.Domain(r.size))
	got, err := Evaluate(t.Context(), []*Node{out}, r.size, kernel.Float32, func() Feed { return r.feed })
	if err != nil || !slices.Equal(got[0].Data, want.Data) {
		t.Errorf("tiles give another result (%v)", err)
	}
}

func TestResamplingKeepsARamp(t *testing.T) {
	r := newRig(image.Pt(64, 64))
	x := r.fixed(patches, 16)
	ramp := func(p image.Point) float32 { return float32(3*p.X - 5*p.Y) }
	for i := range r.maps[0].Data {
		side := r.maps[0].Rect.Dx()
		r.maps[0].Data[i] = ramp(r.maps[0].Rect.Min.Add(image.Pt(i/16%side, i/16/side)))
	}
	out := r.Enlarge(r.Reduce(x, 2))
	got := r.run(Compile([]*Node{out}, Options{}).NewPass(), out, image.Rect(2, 2, 14, 14))
	for _, p := range []image.Point{{2, 2}, {7, 4}, {13, 13}} {
		if v := got.At(p.X, p.Y)[5]; math.Abs(float64(v-ramp(p))) > 1e-4 {
			t.Errorf("%v is %g, not %g", p, v, ramp(p))
		}
	}
}
