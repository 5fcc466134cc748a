package codec

import (
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/natprior/natprior/internal/checkpoint"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// withFewClasses makes training quick.
func withFewClasses(t *testing.T) {
	full := trainedShape
	t.Cleanup(func() { trainedShape = full })
	small := []prior.BlockShape{block(8, 64, 16, 3, 1, 16, 16), block(16, 32, 32, 1, 1, 16, 16)}
	trainedShape.Cell, trainedShape.Blocks = 8, [2][]prior.BlockShape{small, small}
	trainedShape.Filters = full.Filters[:1]
}

// stripes are at a slant, where the cosines are not sparse.
func stripes(seed uint64) *raster.Image {
	rng, m := rand.New(rand.NewPCG(seed, 0)), raster.New(48, 48, 1, false, raster.Uint8)
	profile := rng.Perm(96)
	for i := range m.U8 {
		m.U8[i] = uint8(30 + 2*profile[i%48+i/48])
	}
	return m
}

func TestTrainingLearnsWhatTheDCTCannot(t *testing.T) {
	withFewClasses(t)
	var images []*raster.Image
	for seed := range uint64(40) {
		images = append(images, stripes(seed))
	}
	size := func(model *Model) float64 {
		_, _, r := roundTrip(t, stripes(99), Options{Model: model, PSNR: 38})
		return float64(r.Bytes)
	}
	train := func(dct bool) *Model {
		return must(NewModel(must(Train(t.Context(), dataset.SetOf(images...), TrainOptions{Steps: 10, DCT: dct}))))
	}
	learned, matched, plain := size(train(false)), size(train(true)), size(must(Builtin("dct")))
	if learned > 0.85*matched || matched > 0.85*plain {
		t.Errorf("%v bytes with learned bases, %v with matched cosines and %v with plain ones", learned, matched, plain)
	}
}

func TestTrainingIsTheSameWithThreadsAndInterruptions(t *testing.T) {
	withFewClasses(t)
	set := func() *dataset.Set { return dataset.SetOf(scene(48, 40, 3, false, raster.Uint8, 1), stripes(1)) }
	opts := TrainOptions{Steps: 5, Seed: 7, Symmetric: true}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := hashOf(must(Train(t.Context(), set(), opts)).Params.(*prior.Coding2))

	runtime.GOMAXPROCS(3)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts.Checkpoint, opts.Progress = filepath.Join(t.TempDir(), "checkpoint"), func(p prior.Progress) {
		if p.Step == 2 {
			cancel()
		}
	}
	if _, err := Train(ctx, set(), opts); !errors.Is(err, context.Canceled) {
		t.Fatalf("the run ended with %v", err)
	}
	opts.Resume = true
	if got := hashOf(must(Train(t.Context(), set(), opts)).Params.(*prior.Coding2)); got != want {
		t.Errorf("model %v, not %v", got, want)
	}
	other, longer := opts, opts
	other.DCT, longer.Steps = true, 6
	for _, opts := range []TrainOptions{other, longer} {
		if _, err := Train(t.Context(), set(), opts); !errors.Is(err, checkpoint.ErrOtherRun) {
			t.Errorf("a checkpoint of other settings: %v", err)
		}
	}
}
