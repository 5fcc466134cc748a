package shrinkage

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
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
	Start(stack, 1)
	rng := rand.New(rand.NewPCG(1, 2))
	for _, a := range stack.Arrays() {
		for i := range a.Data {
			a.Data[i] += float32(0.01 * rng.NormFloat64())
		}
	}
	return stack
}

// drawBlocks returns a Draw of flat rectangles under noise, with an uneven
// spectrum and precision.
func drawBlocks() Draw {
	const side = 48
	return func(rng *rand.Rand) *Pair {
		pair := &Pair{Weight: 1, Precision: func(rows [][]float32) {
			for _, row := range rows {
				for i, mean := range row {
					row[i] = 1 / (0.7 + 0.02*mean*mean)
				}
			}
		}}
		for range 3 {
			target := kernel.NewMatrix(side, side)
			for range 8 {
				x, y, level := rng.IntN(side-12), rng.IntN(side-12), float32(3*rng.NormFloat64())
				for i := range 12 {
					row := target.Row(y + i)[x:][:12]
					kernel.Affine(row, row, 1, level)
				}
			}
			noisy := target.Clone()
			for i := range noisy.Data {
				noisy.Data[i] += float32(rng.NormFloat64())
			}
			pair.Noisy, pair.Target = append(pair.Noisy, noisy), append(pair.Target, target)
			for level := range pair.Spectra {
				var s prior.Spectrum
				for k := range s {
					s[k] = (1.5 - float32(k)/64) / float32(int(1)<<(2*level))
				}
				pair.Spectra[level] = append(pair.Spectra[level], s)
			}
		}
		return pair
	}
}

// Along each array's own gradient, the loss must change at the rate that the
// gradient's length predicts; and that direction must be the steepest, so a
// random one must change it by its projection.
func TestStackGradientsMatchFiniteDifferences(t *testing.T) {
	stack, rng := roughStack(t), rand.New(rand.NewPCG(5, 6))
	prepared := prepare(stack, true)
	l := &learner{pass: prepared.NewPass()}
	pair := drawBlocks()(rng)
	gradient := newGradient(stack)
	l.loss(pair)
	l.pass.back(gradient, l.dEstimate[:])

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
		saved := weights.Clone()
		lossAt := func(step float32) float64 {
			kernel.Combine(weights.Data, saved.Data, direction, 1, step)
			for stage := range stack.Shape().Stages {
				prepared.refresh(stage)
			}
			return l.loss(pair)
		}
		// A step must clear the loss's rounding, yet cross few of its kinks.
		want, miss := float64(kernel.Dot(g.Data, direction)), math.Inf(1)
		for step := min(1e-5/norm, 0.01); step > 1e-7/norm && !(miss < 0.03); step /= 3 {
			miss = math.Abs((lossAt(step)-lossAt(-step))/float64(2*step)-want) / float64(norm)
		}
		lossAt(0)
		if !(miss < 0.03) {
			t.Errorf("%s: finite differences miss the gradient by %.3g of its length", g.Name, miss)
		}
	}
}

func TestStackTrainingIgnoresThreadsAndInterruptions(t *testing.T) {
	opts := TrainOptions{Seed: 3, Steps: 44, Rate: 5e-3, Checkpoint: filepath.Join(t.TempDir(), "run")}
	var losses []float64
	opts.Progress = func(p prior.Progress) { losses = append(losses, p.Objective) }
	whole := roughStack(t)
	if _, err := Train(t.Context(), whole, drawBlocks, opts); err != nil {
		t.Fatal(err)
	}
	if first, last := losses[0], losses[len(losses)-1]; last > 0.85*first {
		t.Errorf("the loss went from %g to %g", first, last)
	}

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	ctx, interrupt := context.WithCancel(t.Context())
	opts.Progress = func(p prior.Progress) {
		if p.Step == 25 {
			interrupt()
		}
	}
	if _, err := Train(ctx, roughStack(t), drawBlocks, opts); !errors.Is(err, context.Canceled) {
		t.Fatalf("an interrupted run returned %v", err)
	}
	opts.Resume, opts.Inputs = true, "other images"
	if _, err := Train(t.Context(), roughStack(t), drawBlocks, opts); err == nil {
		t.Error("resumed on other inputs")
	}
	opts.Inputs = ""
	resumed := roughStack(t)
	if _, err := Train(t.Context(), resumed, drawBlocks, opts); err != nil {
		t.Fatal(err)
	}
	for i, a := range resumed.Arrays() {
		if !slices.Equal(a.Data, whole.Arrays()[i].Data) {
			t.Fatalf("%s differs after resuming", a.Name)
		}
	}
}
