package stack

import (
	"errors"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/tiling"
)

// A Plain stack is told the spectrum of the noise, and a factor on it for each place. It
// works in units in which the noise has a deviation near 1.
type Plain struct {
	Shape Shape
	nn.Weights
}

// NewPlain returns a stack of the given shape with all weights zero.
func NewPlain(shape Shape) (*Plain, error) {
	if err := shape.check(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(shape.Stages, func(s Stage) bool { return s.Grey || s.Coarse != nil }) {
		return nil, errors.New("only a blind stack has grey stages or coarse poolings")
	}
	p := &Plain{Shape: shape}
	p.Network(3)
	return p, nil
}

// A PlainNetwork is the graph of a plain stack for some number of planes.
type PlainNetwork struct {
	Network
	conditions, inverse [Levels]*nn.Node
	spectra             [Levels][]*nn.Node
	level               int                   // of the stage being built
	gains               map[*nn.Node]*nn.Node // by residual filters
}

// Network returns the graph for one or three planes.
func (p *Plain) Network(planes int) *PlainNetwork {
	n := &PlainNetwork{Network: newNetwork(&p.Weights, planes), gains: map[*nn.Node]*nn.Node{}}
	for level := range Levels {
		n.conditions[level], n.inverse[level] = n.Input(nn.Global, conditions), n.Input(PatchGrid(level), nn.Lanes)
		for range planes {
			n.spectra[level] = append(n.spectra[level], n.Input(nn.Global, coefficients))
		}
	}
	b := builder{Graph: n.Graph, conditioner: n, Shape: p.Shape, noisy: n.Noisy}
	b.addStages()
	n.Estimate = b.x
	return n
}

func (n *PlainNetwork) bias(name string, width int, start nn.Start) *nn.Node {
	return n.Blend(n.conditions[n.level], n.Parameter(name, conditions, width, start))
}

// scale puts the knee of the energies at half the deviation of the noise in a residual filter.
func (n *PlainNetwork) scale(_ string, level, plane int, residual *nn.Node) (gain, offset *nn.Node) {
	if n.gains[residual] == nil {
		n.gains[residual] = n.InverseDeviations(n.spectra[level][plane], residual, cosines(), 2)
	}
	return n.gains[residual], n.Constant(kernel.NewMatrix(1, residual.Width))
}

func (n *PlainNetwork) enter(level int, coarser *nn.Node) (*nn.Node, []*nn.Node) {
	n.level = level
	inverse := n.inverse[level]
	return coarser, []*nn.Node{inverse, inverse, inverse}
}

// A Precision sets each point of a map on a level's PatchGrid to one over the factor by which
// the variance of the noise there differs from the spectra.
type Precision func(level int, precision *tiling.Map)

// A PlainPass runs a plain stack over one tile after another.
type PlainPass struct {
	*Pass
	network   *PlainNetwork
	precision tiling.Map
	inverse   [Levels]tiling.Map
}

// NewPass returns a pass of a program that n.Compile made.
func (n *PlainNetwork) NewPass(program *nn.Program) *PlainPass {
	return &PlainPass{Pass: n.Network.NewPass(program), network: n}
}

// Tell describes the noise in the planned tile. A nil precision is 1 everywhere.
func (p *PlainPass) Tell(spectra *Spectra, precision Precision) {
	global := func(v []float32) tiling.Map {
		return tiling.Map{Rect: image.Rect(0, 0, 1, 1), Width: len(v), Matrix: kernel.View(1, len(v), v)}
	}
	n := p.network
	for level := range Levels {
		p.Set(n.conditions[level], global(conditionsAt(spectra, level)))
		for c, input := range n.spectra[level] {
			p.Set(input, global(spectra[level][c][:]))
		}
		inverse := &p.inverse[level]
		inverse.Reshape(p.Needs(n.inverse[level]), nn.Lanes)
		if precision == nil {
			kernel.Fill(inverse.Data, 1)
		} else if !inverse.Rect.Empty() {
			p.precision.Reshape(inverse.Rect, 1)
			precision(level, &p.precision)
			for i, v := range p.precision.Data {
				kernel.Fill(inverse.Data[i*nn.Lanes:][:nn.Lanes], float32(math.Sqrt(float64(v))))
			}
		}
		p.Set(n.inverse[level], *inverse)
	}
}

// A plain stack's biases are linear in a vector of conditions: the constant 1, a flag for
// grey, the power at this level against that at level 0, and the power in each ring of
// frequencies of luma and of chroma against that of all luma. All but the first two are
// zero for white noise.
const conditions = 3 + 2*rings

func conditionsAt(s *Spectra, level int) []float32 {
	planes := s[level]
	luma := float64(planes[0].Variance())
	ratio := func(v, reference float64) float32 { return float32(min(max(math.Log(v/reference)/3, -2), 2)) }
	t := make([]float32, conditions)
	t[0] = 1
	if len(planes) == 1 {
		t[1] = 1
	}
	t[2] = ratio(luma*float64(int(1)<<(2*level)), float64(s[0][0].Variance()))
	var sum, count [2 * rings]float64
	for p, spectrum := range planes {
		for k, v := range spectrum {
			sum[min(p, 1)*rings+ringOf(k)] += float64(v)
			count[min(p, 1)*rings+ringOf(k)]++
		}
	}
	for i, n := range count {
		if n > 0 {
			t[3+i] = ratio(sum[i]/n, luma)
		}
	}
	return t
}
