package denoise

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// smallShape has every kind of stage and level change that a stack can have.
var smallShape = prior.StackShape{Hidden: 16, Stages: []prior.StageShape{
	{Level: 2, Offset: [2]int{4, 4}, Guided: true, Luma: 16, Chroma: 16},
	{Level: 1, Offset: [2]int{1, 3}, Guided: true, Luma: 32, Dilations: []int{1}},
	{Level: 0, Offset: [2]int{2, 2}, Luma: 64, Chroma: 16, Dilations: []int{2, 1}},
	{Level: 0, Offset: [2]int{3, 1}, Guided: true, Luma: 16, Chroma: 16, Dilations: []int{2}},
}}

// roughStack returns a starting stack in which no array is zero.
func roughStack(t testing.TB) *prior.Stack {
	stack, err := prior.NewStack(smallShape)
	if err != nil {
		t.Fatal(err)
	}
	stack.Start(1)
	rng := rand.New(rand.NewPCG(1, 2))
	for _, a := range stack.Arrays() {
		for i := range a.Data {
			a.Data[i] += float32(0.01 * rng.NormFloat64())
		}
	}
	return stack
}

// leaves returns a picture of opaque discs, whose statistics resemble those of
// a photograph.
func leaves(width, height, channels int, seed uint64) *raster.Image {
	img, rng := raster.New(width, height, channels, false, raster.Float32), rand.New(rand.NewPCG(seed, 3))
	for i := range 20 + width*height/600 {
		x0, y0 := rng.Float64()*float64(width), rng.Float64()*float64(height)
		radius, grey, tilt := 5/math.Sqrt(rng.Float64()+0.01), 0.2+0.6*rng.Float64(), 0.05*rng.NormFloat64()
		if i == 0 {
			radius = float64(width + height)
		}
		colour := [3]float64{grey, grey + 0.03*rng.NormFloat64(), grey + 0.05*rng.NormFloat64()}
		for y := max(0, int(y0-radius)); y < min(height, int(y0+radius)+1); y++ {
			for x := max(0, int(x0-radius)); x < min(width, int(x0+radius)+1); x++ {
				cover := float32(min(max(radius-math.Hypot(float64(x)-x0, float64(y)-y0), 0), 1))
				for c := range channels {
					v := &img.F32[(y*width+x)*channels+c]
					*v += cover * (float32(colour[c]+tilt*(float64(x)-x0)/radius) - *v)
				}
			}
		}
	}
	return img
}

// Along each array's own gradient, the loss must change at the rate that the
// gradient's length predicts; and that direction must be the steepest, so a
// random one must change it by its projection.
func TestGradientsMatchFiniteDifferences(t *testing.T) {
	stack, rng := roughStack(t), rand.New(rand.NewPCG(5, 6))
	prepared := stack.Prepare(true)
	l := &learner{pass: prepared.NewPass()}
	e := &l.example
	e.resize(3)
	e.cropper.crop(e.target, leaves(fieldSide, fieldSide, 3, 1), 1, rng)
	e.spectra, e.weight = e.noise.cameraLike(e.noisy, rng), 1
	for _, plane := range e.target {
		kernel.Scale(plane.Data, plane.Data, 15)
	}
	e.vary(25, rng)
	for c, plane := range e.noisy {
		kernel.Axpy(plane.Data, e.target[c].Data, 1)
	}
	gradient := stack.Zero()
	l.loss()
	l.pass.Back(gradient, l.dEstimate[:])

	for i, g := range gradient.Arrays() {
		weights := stack.Arrays()[i]
		norm := float32(math.Sqrt(float64(kernel.Dot(g.Data, g.Data))))
		if strings.HasPrefix(g.Name, "stage0_") && strings.Contains(g.Name, "_mix") {
			continue // the first stage has u = c, and nothing to mix
		}
		direction := make([]float32, len(g.Data))
		for j := range direction {
			direction[j] = g.Data[j]/norm + float32(rng.NormFloat64()/math.Sqrt(float64(len(direction))))/2
		}
		// The step moves the loss well clear of its rounding.
		step := min(1e-5/norm, 0.01)
		move := func(by float32) float64 {
			kernel.Axpy(weights.Data, direction, by)
			for stage := range stack.Shape.Stages {
				prepared.Refresh(stage)
			}
			return l.loss()
		}
		saved := weights.Clone()
		got := (move(step) - move(-2*step)) / float64(2*step)
		copy(weights.Data, saved.Data)
		if want := float64(kernel.Dot(g.Data, direction)); !(math.Abs(got-want) < 0.04*float64(norm)) {
			t.Errorf("%s: the loss changes at %g, the gradient says %g", g.Name, got, want)
		}
	}
}
