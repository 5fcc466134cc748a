package prior

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
)

// StackShape fixes the size of every array of a Stack.
type StackShape struct {
	// Hidden is the number of pooled energies per patch, a multiple of 16.
	Hidden int `json:"hidden"`
	// Stages run in order, from the coarsest level to level 0.
	Stages []StageShape `json:"stages"`
}

// StageShape describes one round of analysis, pooling, shrinkage and synthesis
// over 8×8 patches at a stride of 4.
type StageShape struct {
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
}

// Limits on a shape, far above those of useful stacks.
const (
	maxStages   = 32
	maxWidth    = 256
	maxPoolings = 8
	maxDilation = 8
)

func (s StackShape) validate() error {
	width := func(n int) bool { return n >= 0 && n <= maxWidth && n%16 == 0 }
	if s.Hidden == 0 || !width(s.Hidden) {
		return fmt.Errorf("a stack needs a multiple of 16 pooled energies, at most %d, not %d", maxWidth, s.Hidden)
	}
	if len(s.Stages) == 0 || len(s.Stages) > maxStages {
		return fmt.Errorf("a stack needs 1 to %d stages, not %d", maxStages, len(s.Stages))
	}
	level := pyramid.Levels - 1
	for i, t := range s.Stages {
		switch {
		case t.Level < 0 || t.Level > level:
			return fmt.Errorf("stage %d is at level %d, but levels fall from %d to 0", i, t.Level, pyramid.Levels-1)
		case min(t.Offset[0], t.Offset[1]) < 1 || max(t.Offset[0], t.Offset[1]) > pyramid.Cell:
			return fmt.Errorf("stage %d has offset %v, outside 1 to %d", i, t.Offset, pyramid.Cell)
		case t.Luma == 0 || !width(t.Luma) || !width(t.Chroma):
			return fmt.Errorf("stage %d has %d and %d filters, not multiples of 16 up to %d", i, t.Luma, t.Chroma, maxWidth)
		case len(t.Dilations) > maxPoolings || slices.ContainsFunc(t.Dilations, func(d int) bool { return d < 1 || d > maxDilation }):
			return fmt.Errorf("stage %d needs at most %d dilations of 1 to %d", i, maxPoolings, maxDilation)
		}
		level = t.Level
	}
	if level != 0 {
		return errors.New("the last stage of a stack must be at level 0")
	}
	return nil
}

// Stack is a shrinkage stack: a denoiser that shrinks filter outputs by gains
// which it computes from the pooled energies of their neighbours. The gains are
// fitted to minimize squared error; they do not come from a density. One stack
// serves grey and colour, at any scale of intensity and any noise spectrum.
//
// With y the noisy plane and x the estimate so far, a stage computes for every
// patch and plane
//
//	c = x Guide    u = c + (y - x) Residual      filter outputs
//	eu = lg(1 + 4 u²/v) / 2, and ec from c       v: noise variance of the filter
//	h = relu(taps ∗ (Σ planes eu PoolU + ec PoolC + bias) + h of the last stage)
//	h = h + relu((taps ∗ h) Weights + bias)      for each dilation
//	z = s(h Gate + slope ec + bias) (c + s(h Mix + bias) (u - c)) - c
//	x = x + overlap-add of z Synthesis
//
// where lg and s are the logarithm and gate of the kernel package. A stage that
// is not guided has c = 0, no mixing, and eu in place of ec. The coarsest level
// starts from x = y, and each finer one from the last, enlarged.
type Stack struct {
	Shape  StackShape
	arrays []Array
}

func init() { register(func() Params { return new(Stack) }) }

func (*Stack) architecture() string { return "stack/1" }

func (s *Stack) check() error { return s.Shape.validate() }

func (s *Stack) write(to *contents) { to.add("stack", s.Shape, s.arrays...) }

func (s *Stack) read(from *source) error {
	if err := cmp.Or(from.section("stack", &s.Shape), s.check()); err != nil {
		return err
	}
	*s = *zeroStack(s.Shape)
	return from.Fill(s.arrays)
}

// NewStack returns a stack of the given shape with all weights zero.
func NewStack(shape StackShape) (*Stack, error) {
	if err := shape.validate(); err != nil {
		return nil, err
	}
	return zeroStack(shape), nil
}

// Clone returns a copy that shares no weights.
func (s *Stack) Clone() *Stack {
	c, from := zeroStack(s.Shape), s.Arrays()
	for i, a := range c.Arrays() {
		copy(a.Data, from[i].Data)
	}
	return c
}

// Arrays returns the stack's weights, not copies, under their names in a model
// file.
func (s *Stack) Arrays() []Array { return slices.Clone(s.arrays) }

func zeroStack(shape StackShape) *Stack {
	// A bias has a row for each of the conditions that describe the noise.
	const pixels, conditions, taps = 64, 13, 9
	s, h, prefix := &Stack{Shape: shape}, shape.Hidden, ""
	add := func(name string, rows, cols int, present bool) {
		if present {
			s.arrays = append(s.arrays, Array{Name: prefix + name, Matrix: kernel.NewMatrix(rows, cols)})
		}
	}
	for i, t := range shape.Stages {
		prefix = fmt.Sprintf("stage%d_", i)
		add("pool_bias", conditions, h, true)
		add("taps", taps, h, true)
		for p, f := range []int{t.Luma, t.Chroma, t.Chroma} {
			if f == 0 {
				break
			}
			prefix = fmt.Sprintf("stage%d_%c_", i, "yuv"[p])
			add("residual", pixels, f, true)
			add("guide", pixels, f, t.Guided)
			add("pool_u", f, h, true)
			add("pool_c", f, h, t.Guided)
			add("gate", h, f, true)
			add("gate_bias", conditions, f, true)
			add("mix", h, f, t.Guided)
			add("mix_bias", conditions, f, t.Guided)
			add("slope", 1, f, true)
			add("synthesis", f, pixels, true)
		}
		for k := range t.Dilations {
			prefix = fmt.Sprintf("stage%d_context%d_", i, k)
			add("taps", taps, h, true)
			add("weights", h, h, true)
			add("bias", 1, h, true)
		}
	}
	return s
}
