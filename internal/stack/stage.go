// Package stack describes shrinkage stacks as graphs: denoisers that shrink the outputs of
// filters by gains which they compute from the pooled energies of their neighbours.
//
// With y a noisy plane and x the estimate so far, a stage computes for every 8×8 patch, at
// a stride of 4, and for every plane
//
//	c = x guide      u = c + (y - x) residual        the filters' outputs
//	eu = lg(1 + (u/σ)²) / 2, and ec from c           σ: about half the noise's deviation there
//	h = relu(taps ∗ (Σ planes eu pool_u + ec pool_c + bias) + h of the last stage)
//	h = h + relu((taps ∗ h) weights + bias)          for each dilation
//	z = s(h gate + slope ec + bias) (c + s(h mix + bias) (u - c)) - c
//	x = x + overlap-add of z synthesis
//
// A stage that is not guided has c = 0, no mixing, and eu in place of ec. The coarsest
// level starts from x = y, and each finer one from the last, enlarged.
//
// A [Plain] stack is told one spectrum of the noise. A [Blind] one holds an estimator, which
// gives it a spectrum for each place. docs/model-file.md specifies both.
package stack

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/nn"
)

// A Shape fixes the size of every array of a stack.
type Shape struct {
	// Hidden is the number of pooled energies per patch, a multiple of 16.
	Hidden int `json:"hidden"`
	// Stages run in order, from the coarsest level to level 0.
	Stages []Stage `json:"stages"`
}

// A Stage is one round of analysis, pooling, shrinkage and synthesis.
type Stage struct {
	// Level is 0 for the image, 1 for half its size and 2 for a quarter.
	Level int `json:"level"`
	// Offset is where the first patch ends, right of and below the image's
	// corner: 1 to 4 pixels in x and in y.
	Offset [2]int `json:"offset"`
	// Guided stages analyse the estimate so far as well as its residual.
	Guided bool `json:"guided"`
	// Luma and Chroma are the numbers of filters for the first plane and for
	// each of the other two: multiples of 16. Chroma may be zero.
	Luma   int `json:"luma"`
	Chroma int `json:"chroma"`
	// Dilations has the spacing, in patches, of each further 3×3 pooling.
	Dilations []int `json:"dilations"`
	// Coarse, in a blind stack, has the same for poolings that come first, at half the resolution
	// and twice the width.
	Coarse []int `json:"coarse,omitzero"`
	// Grey, in a blind stack, leaves the stage out for colour images, which cost more and have three
	// planes to tell edges by.
	Grey bool `json:"grey,omitzero"`
}

const (
	// Levels is the number of sizes at which a stack can work.
	Levels = 3
	// Stride is the distance between patches, in a level's pixels.
	Stride = 4
)

// Limits on a shape, far above those of useful stacks.
const (
	maxStages   = 32
	maxWidth    = 256
	maxPoolings = 8
	maxDilation = 8
)

func isWidth(n int) bool { return n >= 0 && n <= maxWidth && n%16 == 0 }

func areDilations(dilations []int) bool {
	return len(dilations) <= maxPoolings &&
		!slices.ContainsFunc(dilations, func(d int) bool { return d < 1 || d > maxDilation })
}

func (s Shape) check() error {
	if s.Hidden == 0 || !isWidth(s.Hidden) {
		return fmt.Errorf("a stack needs a multiple of 16 pooled energies, at most %d, not %d", maxWidth, s.Hidden)
	}
	if len(s.Stages) == 0 || len(s.Stages) > maxStages {
		return fmt.Errorf("a stack needs 1 to %d stages, not %d", maxStages, len(s.Stages))
	}
	level := Levels - 1
	for i, t := range s.Stages {
		switch {
		case t.Level < 0 || t.Level > level:
			return fmt.Errorf("stage %d is at level %d, but levels fall from %d to 0", i, t.Level, Levels-1)
		case min(t.Offset[0], t.Offset[1]) < 1 || max(t.Offset[0], t.Offset[1]) > Stride:
			return fmt.Errorf("stage %d has offset %v, outside 1 to %d", i, t.Offset, Stride)
		case t.Luma == 0 || !isWidth(t.Luma) || !isWidth(t.Chroma):
			return fmt.Errorf("stage %d has %d and %d filters, not multiples of 16 up to %d",
				i, t.Luma, t.Chroma, maxWidth)
		case !areDilations(t.Dilations) || !areDilations(t.Coarse):
			return fmt.Errorf("stage %d needs at most %d dilations of 1 to %d", i, maxPoolings, maxDilation)
		}
		level = t.Level
	}
	if level != 0 {
		return errors.New("the last stage of a stack must be at level 0")
	}
	return nil
}

var planeNames = [3]string{"y", "u", "v"}

// PatchGrid returns the grid of a level's patches.
func PatchGrid(level int) nn.Grid { return nn.Grid{Step: Stride << level, Margin: 1} }

// A conditioner tells a stack's stages about the noise.
type conditioner interface {
	// bias adds a parameter, and returns the global vector that it stands for.
	bias(name string, width int, start nn.Start) *nn.Node
	// scale returns the gain and the offset with which nn.Energy measures the outputs u or c
	// of a plane's filters.
	scale(name string, level, plane int, residual *nn.Node) (gain, offset *nn.Node)
	// enter returns the pooled energies with which a level starts, given the last ones of the
	// level before, and each plane's inverse deviations there. The first two may be nil.
	enter(level int, coarser *nn.Node) (h *nn.Node, inverse []*nn.Node)
}

// A builder adds the stages of a stack to a graph.
type builder struct {
	*nn.Graph
	conditioner
	Shape
	prefix string // of the parameters' names
	// lean leaves the energies of u out of a guided stage's pooling.
	lean    bool
	noisy   [Levels][]*nn.Node
	x       []*nn.Node // the estimate so far, by plane
	h       *nn.Node
	inverse []*nn.Node
}

// A band is one plane's part of a stage.
type band struct {
	residual, guide, poolU, poolC, gate, gateBias, mix, mixBias, slope, synthesis *nn.Node
	gainU, offsetU, gainC, offsetC                                                *nn.Node
	u, c, e, opening, mixing                                                      *nn.Node
}

func (b *builder) addStages() {
	level := b.Stages[0].Level
	b.x = slices.Clone(b.noisy[level])
	b.h, b.inverse = b.enter(level, nil)
	for i, s := range b.Stages {
		if s.Grey && len(b.x) > 1 {
			continue
		}
		for level > s.Level {
			level--
			b.h, b.inverse = b.enter(level, b.h)
			for c, plane := range b.x {
				b.x[c] = b.Enlarge(plane)
			}
		}
		b.addStage(fmt.Sprintf("%sstage%d_", b.prefix, i), s)
	}
}

func (b *builder) addStage(name string, s Stage) {
	patches := nn.Patches{Stride: Stride, Offset: image.Pt(s.Offset[0]-Stride, s.Offset[1]-Stride)}
	pooled := b.bias(name+"pool_bias", b.Hidden, nil)
	taps := b.Parameter(name+"taps", 9, b.Hidden, startTaps)
	var bands []*band
	for c, filters := range []int{s.Luma, s.Chroma, s.Chroma}[:len(b.x)] {
		if filters > 0 {
			bands = append(bands, b.newBand(name+planeNames[c]+"_", s, c, filters))
		}
	}
	if len(s.Coarse) > 0 {
		wide := 2 * b.Hidden
		h := b.Linear(b.Reduce(b.h, 2), b.Parameter(name+"down", b.Hidden, wide, fanIn(1)), nil)
		for k, dilation := range s.Coarse {
			h = widen(b.Graph, fmt.Sprintf("%scoarse%d_", name, k), h, dilation)
		}
		b.h = b.Add(b.Enlarge(b.Linear(h, b.Parameter(name+"up", wide, b.Hidden, fanIn(0.1)), nil)), b.h)
	}

	for c, w := range bands {
		x, y := b.x[c], b.noisy[s.Level][c]
		if s.Guided {
			w.c = b.Analyse(patches, x, nil, w.guide, nil)
		}
		w.u = w.c
		if x != y || !s.Guided {
			w.u = b.Analyse(patches, y, x, w.residual, w.c)
		}
		inverse := b.Repeat(b.inverse[c], w.u.Grid)
		if w.poolU != nil {
			w.e = b.Energy(w.u, w.gainU, w.offsetU, inverse)
			pooled = b.Linear(w.e, w.poolU, pooled)
		}
		if s.Guided {
			w.e = b.Energy(w.c, w.gainC, w.offsetC, inverse)
			pooled = b.Linear(w.e, w.poolC, pooled)
		}
	}

	if b.h != nil {
		b.h = b.Repeat(b.h, pooled.Grid)
	}
	b.h = b.Relu(b.Depthwise(pooled, taps, 1, b.h))
	for k, dilation := range s.Dilations {
		b.h = widen(b.Graph, fmt.Sprintf("%scontext%d_", name, k), b.h, dilation)
	}

	// The products of h follow one another, so that it is rounded once.
	for _, w := range bands {
		w.opening = b.Linear(b.h, w.gate, w.gateBias)
		if s.Guided && w.u != w.c {
			w.mixing = b.Linear(b.h, w.mix, w.mixBias)
		}
	}
	for c, w := range bands {
		t := w.u
		if w.mixing != nil {
			t = b.Mix(w.u, w.c, w.mixing)
		}
		z := b.Gate(t, w.opening, w.e, w.slope, w.c)
		b.x[c] = b.Synthesise(patches, b.x[c], z, w.synthesis)
	}
}

// newBand names the parameters in the order that the hashes of coding models depend on.
func (b *builder) newBand(name string, s Stage, plane, filters int) *band {
	const pixels = nn.PatchSide * nn.PatchSide
	w := &band{residual: b.Parameter(name+"residual", pixels, filters, startAnalysis)}
	// A guided stage past the first level refines an estimate, so its gates start half open.
	pooling, closed := nn.Normal(0.4/math.Sqrt(float64(s.Luma+2*s.Chroma))), float32(-4.5)
	if s.Guided && s.Level != b.Stages[0].Level {
		closed = -0.5
	}
	if s.Guided {
		w.guide = b.Parameter(name+"guide", pixels, filters, startAnalysis).Centred()
	}
	if !s.Guided || !b.lean {
		w.poolU = b.Parameter(name+"pool_u", filters, b.Hidden, pooling)
		w.gainU, w.offsetU = b.scale(name+"u_", s.Level, plane, w.residual)
	}
	if s.Guided {
		w.poolC = b.Parameter(name+"pool_c", filters, b.Hidden, pooling)
	}
	w.gate = b.Parameter(name+"gate", b.Hidden, filters, nn.Normal(0.01))
	w.gateBias = b.bias(name+"gate_bias", filters, nn.FirstRow(closed))
	if s.Guided {
		w.mix = b.Parameter(name+"mix", b.Hidden, filters, nn.Normal(0.01))
		w.mixBias = b.bias(name+"mix_bias", filters, nil)
		w.gainC, w.offsetC = b.scale(name+"c_", s.Level, plane, w.residual)
	}
	w.slope = b.Parameter(name+"slope", 1, filters, nn.FirstRow(2))
	w.synthesis = b.Parameter(name+"synthesis", filters, pixels, startSynthesis)
	return w
}

// widen adds to h what a layer makes of its neighbours.
func widen(g *nn.Graph, name string, h *nn.Node, dilation int) *nn.Node {
	spread := g.Depthwise(h, g.Parameter(name+"taps", 9, h.Width, nn.Normal(0.25)), dilation, nil)
	return g.Add(h, g.Relu(dense(g, name, spread, h.Width, fanIn(0.5))))
}

// dense returns x weights + bias.
func dense(g *nn.Graph, name string, x *nn.Node, width int, start nn.Start) *nn.Node {
	weights := g.Parameter(name+"weights", x.Width, width, start)
	return g.Linear(x, weights, g.Parameter(name+"bias", 1, width, nil))
}
