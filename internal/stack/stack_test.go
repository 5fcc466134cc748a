package stack

import (
	"cmp"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/train"
)

func TestAGrownStackStartsWhereTheSmallerOneWas(t *testing.T) {
	stages := []Stage{{Level: 1, Offset: [2]int{4, 4}, Luma: 16}, {Offset: [2]int{2, 2}, Guided: true, Luma: 16}}
	wider := append(slices.Clone(stages), Stage{Offset: [2]int{1, 3}, Guided: true, Luma: 32, Coarse: []int{1}})
	wider[1].Luma, wider[1].Dilations = 32, []int{2}
	small, errSmall := NewBlind(BlindShape{16, Shape{16, stages}, stages})
	large, errLarge := NewBlind(BlindShape{16, Shape{32, wider}, wider})
	if err := cmp.Or(errSmall, errLarge); err != nil {
		t.Fatal(err)
	}
	small.Start(1)
	large.GrowFrom(small, 2)
	all, noisy := image.Rect(0, 0, 40, 30), kernel.NewMatrix(30, 40)
	nn.Normal(math.Sqrt(Decode(0)))(noisy, rand.New(rand.NewPCG(1, 1)))
	estimate := func(b *Blind) []float32 {
		network := b.Network(1, true)
		pass := network.NewPass(network.Compile(nn.Options{}))
		pass.Plan(all.Max, all)
		pass.Fill(tiling.Planes([]kernel.Matrix{noisy}))
		pass.Set(network.Code, tiling.NewMap(pass.Needs(network.Code), CodeWidth))
		pass.Run()
		x := pass.Estimate(0)
		return x.View(all).Clone().Data
	}
	before, after := estimate(small), estimate(large)
	kernel.Axpy(after, before, -1)
	kernel.Axpy(before, noisy.Data, -1)
	if moved := kernel.Norm(after) / kernel.Norm(before); !(moved < 0.05) {
		t.Errorf("its change differs by %.3f of the smaller one's", moved)
	}
}

// BenchmarkTrainingStep takes four colour crops of 128×128 pixels through a stack of five stages.
func BenchmarkTrainingStep(b *testing.B) {
	plain, err := NewPlain(Shape{Hidden: 32, Stages: []Stage{
		{Level: 2, Offset: [2]int{4, 4}, Guided: true, Luma: 48, Chroma: 32},
		{Level: 1, Offset: [2]int{4, 4}, Guided: true, Luma: 48, Chroma: 32, Dilations: []int{2}},
		{Level: 0, Offset: [2]int{4, 4}, Luma: 64, Chroma: 16, Dilations: []int{2}},
		{Level: 0, Offset: [2]int{2, 2}, Guided: true, Luma: 48, Chroma: 16, Dilations: []int{2}},
		{Level: 0, Offset: [2]int{1, 3}, Guided: true, Luma: 48, Chroma: 16, Dilations: []int{2}},
	}})
	if err != nil {
		b.Fatal(err)
	}
	plain.Start(1)
	var planes [6]kernel.Matrix
	for i := range planes {
		planes[i] = kernel.NewMatrix(128, 128)
		nn.Normal(1)(planes[i], rand.New(rand.NewPCG(1, uint64(i))))
	}
	descent := plain.Descent(4, 1e-3, func(p *Pair, _ *rand.Rand) { p.Noisy, p.Target = planes[:3], planes[3:] })
	for clock := (train.Clock{Step: 100, Steps: 1 << 30}); b.Loop(); clock.Step++ {
		descent.Step(clock)
	}
}
