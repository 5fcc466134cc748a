package lossless

import (
	"image"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

// waves returns planes that share a pattern, with noise, and with a flat corner at each end of the range.
func waves(size image.Point, planes int, top float64) Planes {
	p, rng := NewPlanes(size, planes), rand.New(rand.NewPCG(1, 2))
	for k, symbols := range p.Symbols {
		for i := range symbols {
			x, y := float64(i%size.X), float64(i/size.X)
			v := 0.5 + 0.55*math.Sin(x/9+y*y/900+float64(k)/4) + 0.02*rng.NormFloat64()
			symbols[i] = uint16(top * min(max(v, 0), 1))
		}
	}
	return p
}

// A kernel that is one bit off its twin changes all that is learned after it, and so what is read. Reading runs every
// kernel that writing does.
func TestKernelsReadAsTheirTwins(t *testing.T) {
	model := NewModel(rand.New(rand.NewPCG(1, 1)))
	for _, c := range []struct {
		size        image.Point
		planes, top int
	}{{image.Pt(leastSide, leastSide), 3, 255}, {image.Pt(leastSide, front+2), 1, 65535}} {
		source := waves(c.size, c.planes, float64(c.top))
		for i := range source.Tops {
			source.Tops[i] = c.top
		}
		data := (&wavefront{model: model}).encode(source)
		kerneltest.OnEachTarget(t, func(t *testing.T) {
			got := NewPlanes(c.size, c.planes)
			copy(got.Tops, source.Tops)
			if err := (&wavefront{model: model}).decode(got, data); err != nil || !reflect.DeepEqual(got, source) {
				t.Errorf("%+v: the planes changed, with error %v", c, err)
			}
		})
	}
}

func TestFMARoundsOnce(t *testing.T) {
	// The product is a tie between two float32, which a term too small for float64 must break.
	if got := fma(1+0x1p-12, 1+0x1p-12, 0x1p-80); got != 1+0x1p-11+0x1p-23 {
		t.Errorf("got %x", got)
	}
}
