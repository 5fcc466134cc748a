package estimate

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/natprior/natprior/internal/checkpoint"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// FuzzResume changes the state in a checkpoint, behind sound checksums. The run
// must end with a sound model or with an error.
func FuzzResume(f *testing.F) {
	layout, x, rng := prior.Layout{Patch: 2, Planes: 1}, kernel.NewMatrix(64, 4), rand.New(rand.NewPCG(1, 2))
	for i := range x.Rows {
		for j := range x.Cols {
			x.Row(i)[j] = float32(rng.NormFloat64() * rng.NormFloat64())
		}
		layout.RemoveDC(x.Row(i))
	}
	runs := []Options{
		{}, {Method: FastICA}, {Method: Deflation}, {Method: Likelihood}, {Kind: prior.KindISA, Subspace: 2},
		{Kind: prior.KindMixture, Classes: 2}, {Kind: prior.KindMixture, Classes: 2, Dims: 2},
		{Kind: prior.KindOvercomplete}, {Kind: prior.KindNMF},
		{Kind: prior.KindAutoregressive},
	}
	path := filepath.Join(f.TempDir(), "run")
	arrays := map[[2]uint8][]prior.Array{}
	for i := range runs {
		runs[i].Steps, runs[i].Checkpoint = 3, path
		for _, stop := range []uint8{2, 4} {
			ctx, interrupt := context.WithCancel(f.Context())
			r, _ := newRun(ctx, runs[i], nil)
			calls := uint8(0)
			r.Progress = func(prior.Progress) {
				calls++
				if calls == stop {
					interrupt()
				}
			}
			if _, err := r.fit(x, layout); err != nil && !errors.Is(err, context.Canceled) {
				f.Fatal(err)
			}
			interrupt()
			arrays[[2]uint8{uint8(i), stop}] = r.arrays()
			last := r.state.Phases[len(r.state.Phases)-1]
			for _, spoil := range []func(){
				func() {}, func() { last.Samples = 1000 }, func() { last.Values = nil }, func() {
					last.Shapes = last.Shapes[:1]
				},
			} {
				sound := *last
				spoil()
				state, _ := json.Marshal(r.state)
				f.Add(uint8(i), stop, state)
				*last = sound
			}
		}
	}
	f.Fuzz(func(t *testing.T, i, stop uint8, state []byte) {
		saved, ok := arrays[[2]uint8{i, stop}]
		if !ok || checkpoint.Save(path, json.RawMessage(state), saved) != nil {
			return
		}
		opts := runs[i]
		opts.Resume = true
		if m, err := Fit(t.Context(), x, layout, opts); err == nil && m.Check() != nil {
			t.Error(m.Check())
		}
	})
}

func TestAFallOverFewStepsIsOverstated(t *testing.T) {
	var p phase
	for step, want := range []float64{math.Inf(1), math.Inf(1), 2.5, 5.0 / 3, 1.25, 1, 1} {
		if got := p.fall(float64(-step)); got != want {
			t.Errorf("after %d steps of 1 the fall is %v, want %v", step, got, want)
		}
	}
}
