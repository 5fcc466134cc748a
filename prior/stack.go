package prior

import (
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
)

// A StackShape gives the sizes of a stack's arrays. It is stored in model.json.
type StackShape struct {
	Filters int `json:"filters"`
}

// A Stack holds the weights of a shrinkage stack.
type Stack struct {
	StackShape
	filters Matrix
}

// NewStack returns a stack whose weights are zero.
func NewStack(shape StackShape) (*Stack, error) {
	if shape.Filters < 1 || shape.Filters > MaxInputs {
		return nil, fmt.Errorf("impossible stack of %d filters", shape.Filters)
	}
	return &Stack{StackShape: shape, filters: kernel.NewMatrix(shape.Filters, 64)}, nil
}

// Arrays returns views of the weights under their names in the file.
func (s *Stack) Arrays() []Array { return []Array{{Name: "filters", Matrix: s.filters}} }
