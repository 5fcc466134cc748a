package prior

import (
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/stack"
)

// BlindShape fixes the size of every array of a BlindStack: a StackShape, and the number of values
// that the Estimator has for each cell.
type BlindShape = stack.BlindShape

// BlindStack is a shrinkage [Stack] that was trained together with an estimator of the noise,
// which gives it the noise's variance for each place, plane and frequency.
type BlindStack struct{ weights *stack.Blind }

func init() { register(func() Params { return new(BlindStack) }) }

func (*BlindStack) architecture() string { return "blind/1" }

func (s *BlindStack) check() error {
	if s.weights == nil {
		return errNoWeights
	}
	return nil
}

func (s *BlindStack) write(to *contents) {
	to.add("blind", s.Shape())
	for _, a := range s.Arrays() {
		to.others = append(to.others, npy.Halves{Array: a})
	}
}

func (s *BlindStack) read(from *source) (err error) {
	var shape BlindShape
	if err := from.section("blind", &shape); err != nil {
		return err
	}
	if s.weights, err = stack.NewBlind(shape); err != nil {
		return err
	}
	return from.Fill(s.Arrays())
}

// NewBlindStack returns a blind stack of the given shape with all weights zero.
func NewBlindStack(shape BlindShape) (*BlindStack, error) {
	weights, err := stack.NewBlind(shape)
	if err != nil {
		return nil, err
	}
	return &BlindStack{weights}, nil
}

// Shape returns the stack's shape.
func (s *BlindStack) Shape() BlindShape { return s.weights.Shape }

// Arrays returns the weights, not copies, under their names in a model file.
func (s *BlindStack) Arrays() []Array { return s.weights.Arrays() }

// Weights returns the stack in the form in which this module's packages run and train it.
func (s *BlindStack) Weights() *stack.Blind { return s.weights }

// Clone returns a copy that shares no weights.
func (s *BlindStack) Clone() *BlindStack {
	c, _ := NewBlindStack(s.Shape()) // the shape has been checked
	c.weights.CopyFrom(&s.weights.Weights)
	return c
}
