package learn

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/train"
)

// Logits 0 to 3 are of a symbol that is always 0, logit 4 of a flag that is never set, and output 5 has a slope
// that never ends.
func TestALongRunLeavesEveryWeightInRange(t *testing.T) {
	const width, steps, rate = nn.Lanes, 1500, 0.1
	g, tables := newGraph(), map[string][]float32{}
	out := g.Linear(g.input(width), g.Parameter("weights", width, width, nil), g.Parameter("bias", 1, width, nil))
	judge := func(_ *int, outputs, gradients [][]float32) (bits float32) {
		bits, gradients[0][4] = judgeFlag(outputs[0][4], false)
		gradients[0][5] = 1e-4
		return bits + judgeSymbol(gradients[0][:4], outputs[0][:4], 0)
	}
	f := newFitter(task[int]{g, []*nn.Node{out}, func(*int, [][]float32) {}, judge}, tables, rate, 0)
	samples, rng := slices.Repeat([]*int{new(int)}, stepsInPass*halves), rand.New(rand.NewPCG(0, 0))
	for step := range steps {
		f.learn(samples, train.Clock{Step: step, Steps: steps}, rng)
	}
	f.descent.Refresh()
	bias := tables["bias"]
	for _, logOdds := range []float32{bias[1] - bias[0], bias[4]} {
		if logOdds < -22 || logOdds > -14 {
			t.Errorf("what never happens has log odds of %g", logOdds)
		}
	}
	if bias[5] != -largestWeight {
		t.Errorf("the endless slope led to %g", bias[5])
	}
}
