package stack

import (
	"image"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/train"
)

// A Pair is an example for a plain stack that is told of white noise of variance 1.
type Pair struct {
	// Noisy and Target are one or three luma/chroma planes of one size.
	Noisy, Target []kernel.Matrix
}

// Descent returns the job of minimizing the stack's squared error per pixel on pairs. draw
// sets a pair from the random numbers alone, and is called from several goroutines.
func (p *Plain) Descent(batch int, rate float64, draw func(*Pair, *rand.Rand)) *train.Descent[Pair] {
	networks := [2]*PlainNetwork{p.Network(1), p.Network(3)}
	var programs [2]*nn.Program
	for i, n := range networks {
		programs[i] = n.Compile(nn.Options{Training: true, Precision: kernel.Reduced})
	}
	return train.NewDescent(train.Problem[Pair]{
		Weights: p.Arrays(), Batch: batch, Rate: rate,
		Refresh: func() { nn.Refresh(programs[:]...) },
		NewWorker: func() train.Worker[Pair] {
			return &pairWorker{draw, [2]*PlainPass{networks[0].NewPass(programs[0]), networks[1].NewPass(programs[1])}}
		},
	})
}

type pairWorker struct {
	draw   func(*Pair, *rand.Rand)
	passes [2]*PlainPass // for grey and for colour
}

func (w *pairWorker) Draw(pair *Pair, _ int, _ train.Clock, rng *rand.Rand) { w.draw(pair, rng) }

func (w *pairWorker) Learn(pair *Pair, gradient []kernel.Matrix) (loss float64) {
	pass, spectra := w.passes[len(pair.Noisy)/3], WhiteSpectra(len(pair.Noisy))
	size := image.Pt(pair.Noisy[0].Cols, pair.Noisy[0].Rows)
	pass.Plan(size, image.Rectangle{Max: size})
	pass.Fill(tiling.Planes(pair.Noisy))
	pass.Tell(&spectra, nil)
	weight := 1 / float32(size.X*size.Y)
	for _, errors := range pass.Errors(pair.Target) {
		for _, row := range kernel.Rows(errors) {
			loss += float64(weight * kernel.Dot(row, row))
			kernel.Scale(row, row, 2*weight)
		}
	}
	pass.Backward(gradient)
	return loss
}
