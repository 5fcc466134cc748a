package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

func TestNarrowClipsEverything(t *testing.T) {
	inf := float32(math.Inf(1))
	src, want := []float32{inf - inf, inf, -inf, 1e20, -3, 0.5, 1.5, 254.6}, []uint8{0, 255, 0, 255, 0, 0, 2, 255}
	kerneltest.OnEachTarget(t, func(t *testing.T) {
		got := make([]uint8, len(src))
		Narrow(got, src, 1)
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
