package learn

import (
	"image"
	"math/rand/v2"

	"github.com/natprior/natprior/codec/internal/lossless"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/train"
	"github.com/natprior/natprior/raster"
)

const (
	// The lossless networks take one step for each of the run, on losslessBatch crops. Those fill two fronts.
	losslessBatch, losslessSide = 2, 128
	losslessRate                = 8e-3
)

// newLosslessDescent returns the job of finding the weights from which the lossless networks adapt best. It descends
// on the gradients that they meet on their way, as first-order MAML does.
func newLosslessDescent(
	m *lossless.Model, crops *cropper, planesOf func(*raster.Image) lossless.Planes,
) *train.Descent[lossless.Planes] {
	return train.NewDescent(train.Problem[lossless.Planes]{
		Weights: m.Arrays(), Refresh: func() {}, Batch: losslessBatch, Rate: losslessRate,
		NewWorker: func() train.Worker[lossless.Planes] {
			return &losslessWorker{model: m, crops: crops, planesOf: planesOf}
		},
	})
}

type losslessWorker struct {
	model    *lossless.Model
	crops    *cropper
	planesOf func(*raster.Image) lossless.Planes
	trainer  lossless.Trainer
}

func (w *losslessWorker) Draw(p *lossless.Planes, _ int, _ train.Clock, rng *rand.Rand) {
	if w.crops.varied && rng.Float64() < 2*softShare {
		*p = w.planesOf(w.crops.soft(rng).Crop(image.Rect(0, 0, losslessSide, losslessSide)))
	} else {
		*p = w.planesOf(w.crops.cut(losslessSide, rng).Image)
	}
}

func (w *losslessWorker) Learn(p *lossless.Planes, gradient []kernel.Matrix) float64 {
	return w.trainer.Learn(w.model, *p, gradient)
}
