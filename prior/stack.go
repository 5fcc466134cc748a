package prior

import (
	"errors"

	"github.com/natprior/natprior/internal/stack"
)

// StackShape fixes the size of every array of a stack: Hidden pooled energies for each patch, and
// its Stages. docs/model-file.md describes the fields, under their names in JSON.
type StackShape = stack.Shape

// StageShape describes one round of analysis, pooling, shrinkage and synthesis.
type StageShape = stack.Stage

// Stack is a shrinkage stack: a denoiser that shrinks filter outputs by gains
// which it computes from the pooled energies of their neighbours. The gains are
// fitted to minimize squared error; they do not come from a density. One stack
// serves grey and colour, at any scale of intensity and any noise spectrum, which
// it has to be told. docs/model-file.md has the formulas.
type Stack struct{ weights *stack.Plain }

func init() { register(func() Params { return new(Stack) }) }

func (*Stack) architecture() string { return "stack/1" }

var errNoWeights = errors.New("the stack has no weights")

func (s *Stack) check() error {
	if s.weights == nil {
		return errNoWeights
	}
	return nil
}

func (s *Stack) write(to *contents) { to.add("stack", s.Shape(), s.Arrays()...) }

func (s *Stack) read(from *source) (err error) {
	var shape StackShape
	if err := from.section("stack", &shape); err != nil {
		return err
	}
	if s.weights, err = stack.NewPlain(shape); err != nil {
		return err
	}
	return from.Fill(s.Arrays())
}

// NewStack returns a stack of the given shape with all weights zero.
func NewStack(shape StackShape) (*Stack, error) {
	weights, err := stack.NewPlain(shape)
	if err != nil {
		return nil, err
	}
	return &Stack{weights}, nil
}

// Shape returns the stack's shape.
func (s *Stack) Shape() StackShape { return s.weights.Shape }

// Arrays returns the stack's weights, not copies, under their names in a model file.
func (s *Stack) Arrays() []Array { return s.weights.Arrays() }

// Weights returns the stack in the form in which this module's packages run and train it.
func (s *Stack) Weights() *stack.Plain { return s.weights }

// Clone returns a copy that shares no weights.
func (s *Stack) Clone() *Stack {
	c, _ := NewStack(s.Shape()) // the shape has been checked
	c.weights.CopyFrom(&s.weights.Weights)
	return c
}
