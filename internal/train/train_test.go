package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/natprior/natprior/internal/checkpoint"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/progress"
)

const order = 16

// regression learns a planted matrix from inputs whose directions differ a hundredfold in size.
type regression struct{ weights kernel.Matrix }

func planted(i, j int) float32 { return float32(math.Sin(float64(i*order + j))) }

func (regression) Draw(x *kernel.Matrix, _ int, _ Clock, rng *rand.Rand) {
	x.Resize(8, order)
	for i := range x.Rows {
		common := 10 * rng.NormFloat64()
		for j := range x.Cols {
			x.Row(i)[j] = float32(common + 0.4*rng.NormFloat64())
		}
	}
}

func (r regression) Learn(x *kernel.Matrix, gradient []kernel.Matrix) float64 {
	wrong, errs := r.weights.Clone(), kernel.NewMatrix(x.Rows, order)
	for i := range wrong.Data {
		wrong.Data[i] -= planted(i/order, i%order)
	}
	kernel.Mul(errs, *x, wrong)
	kernel.MulTAAdd(gradient[0], *x, errs)
	return kernel.SumOfSquares(errs.Data) / 2
}

func newRegression() *Descent[kernel.Matrix] {
	r := regression{kernel.NewMatrix(order, order)}
	return NewDescent(Problem[kernel.Matrix]{
		Weights: []npy.Array{{Name: "w", Matrix: r.weights}}, Refresh: func() {}, Batch: 5, Rate: 0.1,
		NewWorker: func() Worker[kernel.Matrix] { return r },
	})
}

func mustRun(t *testing.T, opts Options) ([]float32, Result) {
	t.Helper()
	job, result, err := Run(t.Context(), newRegression, opts)
	if err != nil || job.Err() != nil {
		t.Fatal(err, job.Err())
	}
	return job.Weights[0].Data, result
}

func TestDescentFindsAPlantedMatrixInBadlyScaledData(t *testing.T) {
	weights, _ := mustRun(t, Options{Steps: 600})
	for i, w := range weights {
		if want := planted(i/order, i%order); math.Abs(float64(w-want)) > 0.01 {
			t.Fatalf("weight %d is %g, not %g", i, w, want)
		}
	}
}

func TestResultIgnoresThreadsAndInterruptions(t *testing.T) {
	opts := Options{Seed: 3, Steps: 50, Settings: "a"}
	want, wantResult := mustRun(t, opts)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	ctx, cancel := context.WithCancel(t.Context())
	opts.Checkpoint = filepath.Join(t.TempDir(), "run.checkpoint")
	opts.Progress = func(r progress.Report) {
		if r.Step == 23 {
			cancel()
		}
	}
	if _, _, err := Run(ctx, newRegression, opts); !errors.Is(err, context.Canceled) {
		t.Fatalf("a stopped run returned %v", err)
	}
	opts.Resume = true
	for _, change := range []func(*Options){
		func(o *Options) { o.Seed++ }, func(o *Options) { o.Steps++ }, func(o *Options) { o.Settings = "b" },
		func(o *Options) { o.Steps, o.Budget = 0, time.Second },
	} {
		other := opts
		change(&other)
		if _, _, err := Run(t.Context(), newRegression, other); !errors.Is(err, checkpoint.ErrOtherRun) {
			t.Errorf("%+v resumed with %v", other, err)
		}
	}
	if got, result := mustRun(t, opts); !slices.Equal(got, want) || result != wantResult {
		t.Errorf("the resumed run ends at %+v, not %+v", result, wantResult)
	}
}

func TestBudgetPicksStepsThatRepeatTheRun(t *testing.T) {
	got, result := mustRun(t, Options{Budget: 100 * time.Millisecond, Started: time.Now(), MaxSteps: 30})
	if result.Steps < 1 || result.Steps > 30 || result.Budget != 100*time.Millisecond {
		t.Fatalf("%+v", result)
	}
	if want, _ := mustRun(t, Options{Steps: result.Steps}); !slices.Equal(got, want) {
		t.Error("the trial changed the run")
	}
}
