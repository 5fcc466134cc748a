package prior

import (
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
)

func TestFrontsExpandAsSpecified(t *testing.T) {
	x, filters := kernel.View(1, 2, []float32{3, -2}), kernel.View(2, 2, []float32{1, 0, 0, 1})
	for expansion, want := range map[Expansion][]float32{
		Plain: {2, -3}, OnOff: {2, 0, 0, 3}, Energies: {13}, Quadratic: {2, -3, 4, -6, 9},
	} {
		front := Front{Expansion: expansion, Filters: filters}
		if got := front.Apply(x, []float32{1, 1}).Data; !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", expansion, got, want)
		}
	}
	front := Front{Expansion: Plain, Floor: 1, Filters: filters, Offset: rowVector([]float32{1, 0})}
	if got := front.Apply(kernel.View(1, 2, []float32{3, -3}), []float32{0, 0}).Data; !slices.Equal(got,
		[]float32{-0.25, -0.75}) {
		t.Errorf("with a floor and an offset: %v", got)
	}
}
