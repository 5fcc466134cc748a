package stack

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
)

// A BlindShape fixes the size of every array of a blind stack.
type BlindShape struct {
	// Estimator is the number of values that the estimator has for each cell, a multiple of 16.
	Estimator int `json:"estimator,omitzero"`
	Shape
	// White takes the place of Stages in the weights for white noise.
	White []Stage `json:"white,omitempty"`
}

// A Blind stack holds an estimator of the noise, and a stack that removes what that finds.
// It works on values whose range in use is 0 to 1.
//
// The stack has two sets of weights: one for white Gaussian noise, and one for all other kinds.
// A single set of this size is 0.3 dB worse on the first.
type Blind struct {
	Shape BlindShape
	nn.Weights
}

// NewBlind returns a stack of the given shape with all weights zero.
func NewBlind(shape BlindShape) (*Blind, error) {
	if err := cmp.Or(shape.check(), Shape{shape.Hidden, shape.White}.check()); err != nil {
		return nil, err
	}
	if shape.Estimator == 0 || !isWidth(shape.Estimator) {
		return nil, fmt.Errorf("an estimator needs a multiple of 16 values, at most %d, not %d",
			maxWidth, shape.Estimator)
	}
	b := &Blind{Shape: shape}
	b.Estimator(3)
	for _, white := range []bool{false, true} {
		b.Network(3, white)
		b.Network(1, white)
	}
	return b, nil
}

// GrowFrom starts the stack so that it does about what a smaller one does, whose stages are its
// own first ones.
func (s *Blind) GrowFrom(smaller *Blind, seed uint64) {
	s.Start(seed)
	s.CopyFrom(&smaller.Weights)
	for _, a := range s.Arrays() {
		if !smaller.Has(a.Name) && strings.HasSuffix(a.Name, "_synthesis") {
			clear(a.Data)
		}
	}
}

// whitePrefix starts the names of the weights for white noise.
const whitePrefix = "white_"

// PartOf says what an array of a blind stack belongs to: the estimator, or one of the sets of weights.
func PartOf(array string) string {
	for _, prefix := range []string{"estimator_", whitePrefix} {
		if strings.HasPrefix(array, prefix) {
			return prefix
		}
	}
	return ""
}

// A BlindNetwork is the graph of a blind stack for some number of planes.
type BlindNetwork struct {
	Network
	// Code is the input that describes the noise, on CodeGrid.
	Code *nn.Node

	hidden int
	prefix string // of the parameters' names
}

const (
	// limitStart is how many deviations from its input a pixel can go before training.
	limitStart = 8
	// shiftScale makes a step of the optimizer a small share of the noise's deviation.
	shiftScale = 1. / 32
)

// Network returns the graph for one or three planes, and for white Gaussian noise or any other.
func (s *Blind) Network(planes int, white bool) *BlindNetwork {
	n := &BlindNetwork{Network: newNetwork(&s.Weights, planes), hidden: s.Shape.Hidden}
	shape := s.Shape.Shape
	if white {
		n.prefix, shape.Stages = whitePrefix, s.Shape.White
	}
	n.Code = n.Input(CodeGrid, CodeWidth).Learned()
	b := builder{Graph: n.Graph, conditioner: n, Shape: shape, prefix: n.prefix, lean: true, noisy: n.Noisy}

	everyBand := func(lane, band int) float32 {
		if band/Bands != lane {
			return 0
		}
		return 1. / Bands
	}
	limits := n.logInverse(n.prefix+"limit_", n.Code, everyBand, 1./limitStart)
	deviations := n.Exp2(n.Affine(n.logInverse(n.prefix+"shift_", n.Code, everyBand, 1/shiftScale), -1, 0),
		maxLogInverse)
	shifts := n.Linear(n.Code, n.Parameter(n.prefix+"shift_code", CodeWidth, nn.Lanes, nil), nil)
	b.addStages()
	refined := func(name string, byCell *nn.Node) *nn.Node {
		return n.Linear(b.h, n.Parameter(n.prefix+name, n.hidden, nn.Lanes, nil), n.Repeat(byCell, b.h.Grid))
	}
	// What was removed goes back where it is far more than the noise could be. So clean pictures
	// stay as they are, and no picture comes to much more harm than its noise did.
	limits = n.Exp2(refined("limit_hidden", limits), maxLogInverse)
	// A tone curve shifts the mean of strong noise, which no gain could undo.
	shifts = n.Multiply(refined("shift_hidden", shifts), n.Repeat(deviations, b.h.Grid))
	for c, x := range b.x {
		n.Estimate = append(n.Estimate, n.Redescend(x, n.Noisy[0][c], limits, shifts, c))
	}
	return n
}

// maxLogInverse bounds the logarithms of inverse deviations.
const maxLogInverse = 24

// logInverse returns lanes that start as the logarithm of factor over a deviation: the
// geometric mean of the bands' deviations, with the given shares.
func (n *BlindNetwork) logInverse(name string, code *nn.Node, share func(lane, band int) float32,
	factor float64) *nn.Node {
	weights := n.Parameter(name+"weights", CodeWidth, nn.Lanes, func(m kernel.Matrix, _ *rand.Rand) {
		for band := range Variances {
			for lane := range m.Cols {
				m.Row(band)[lane] = -share(lane, band) * CodeOctaves / 2
			}
		}
	})
	bias := nn.FirstRow(Encode(factor*factor) * CodeOctaves / 2)
	return n.Linear(code, weights, n.Parameter(name+"bias", 1, nn.Lanes, bias))
}

func (n *BlindNetwork) bias(name string, width int, start nn.Start) *nn.Node {
	return n.Parameter(name, 1, width, start)
}

// scale starts with the knee of the energies at half the deviation of the noise, since the
// filters start with a norm of a half.
func (n *BlindNetwork) scale(name string, _, _ int, residual *nn.Node) (gain, offset *nn.Node) {
	gain = n.Parameter(name+"gain", 1, residual.Width, nn.FirstRow(4))
	return gain, n.Parameter(name+"offset", 1, residual.Width, nil)
}

func (n *BlindNetwork) enter(level int, coarser *nn.Node) (h *nn.Node, inverse []*nn.Node) {
	name, code := fmt.Sprintf("%slevel%d_", n.prefix, level), n.Code
	if grid := PatchGrid(level); grid.Step > code.Step {
		code = n.Reduce(code, grid.Step/code.Step)
	}
	if coarser != nil {
		coarser = n.Repeat(coarser, code.Grid)
	}
	h = n.Linear(code, n.Parameter(name+"conditions", CodeWidth, n.hidden, nil), coarser)
	for plane := range n.Noisy[0] {
		// The lanes of luma start on all frequencies, and those of chroma on the lower half.
		ownBand := func(lane, band int) float32 {
			if band != plane*Bands+BandOf(level, byFrequency[lane*(3-min(plane, 1)*2+min(level, 1))+1]) {
				return 0
			}
			return 1
		}
		logs := n.logInverse(name+planeNames[plane]+"_", code, ownBand, float64(int(1)<<level))
		inverse = append(inverse, n.Exp2(logs, maxLogInverse))
	}
	return h, inverse
}
