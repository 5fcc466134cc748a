package learn

import (
	"image"
	"math/rand/v2"

	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/train"
	"github.com/natprior/natprior/prior"
)

const (
	// A post-filter takes filterSteps for each step of the run, each on filterBatch squares of filterSide pixels
	// from the crops that have just been coded.
	filterSteps, filterBatch, filterSide = 8, 4, 64
	filterRate                           = 3e-3
	// greyShare of the squares from colour images are their luma alone.
	greyShare = 0.1
)

// newFilterDescent starts a post-filter, and returns the job of making it undo the errors in the crops.
func newFilterDescent(filter *prior.Stack, crops []*lossy.Crop, seed uint64) *train.Descent[uint64] {
	filter.Weights().Start(seed)
	networks := [2]*stack.PlainNetwork{filter.Weights().Network(1), filter.Weights().Network(3)}
	var programs [2]*nn.Program
	for i, n := range networks {
		programs[i] = n.Compile(nn.Options{Training: true})
	}
	return train.NewDescent(train.Problem[uint64]{
		Weights: filter.Arrays(), Batch: filterBatch, Rate: filterRate, Refresh: func() { nn.Refresh(programs[:]...) },
		NewWorker: func() train.Worker[uint64] {
			return &filterWorker{crops, networks,
				[2]*stack.PlainPass{networks[0].NewPass(programs[0]), networks[1].NewPass(programs[1])}}
		},
	})
}

type filterWorker struct {
	crops    []*lossy.Crop
	networks [2]*stack.PlainNetwork
	passes   [2]*stack.PlainPass // for grey and for colour
}

// Draw makes an example only a seed, since the crops of its step may not exist yet.
func (*filterWorker) Draw(seed *uint64, _ int, _ train.Clock, rng *rand.Rand) { *seed = rng.Uint64() }

func (w *filterWorker) Learn(seed *uint64, gradient []kernel.Matrix) (loss float64) {
	rng := rand.New(rand.NewPCG(*seed, 0))
	crop := w.crops[rng.IntN(len(w.crops))]
	planes, r := crop.Planes(), randomSquare(crop.Size(), filterSide, rng)
	if rng.Float64() < greyShare {
		planes = 1
	}
	pass := w.passes[planes/3]
	source, weight := crop.Prepare(pass, planes, r)
	pass.Run()
	pass.ClearGradients()
	for p, wanted := range source {
		estimate, slopes := pass.Estimate(p), pass.Gradient(w.networks[planes/3].Estimate[p])
		for y := r.Min.Y; y < r.Max.Y; y++ {
			row := slopes.Run(y, r.Min.X, r.Max.X)
			kernel.Combine(row, estimate.Run(y, r.Min.X, r.Max.X), wanted.Row(y-r.Min.Y), 1, -1)
			for x := 0; x < len(row); x += 8 {
				part, share := row[x:min(x+8, len(row))], weight(p, r.Min.X+x, y)/float32(r.Dx()*r.Dy())
				loss += float64(share * kernel.Dot(part, part))
				kernel.Scale(part, part, 2*share)
			}
		}
	}
	pass.Backward(gradient)
	return loss
}

// randomSquare returns a square within an image, or as much of one as fits.
func randomSquare(size image.Point, side int, rng *rand.Rand) image.Rectangle {
	width, height := min(side, size.X), min(side, size.Y)
	return image.Rect(0, 0, width, height).Add(image.Pt(rng.IntN(size.X-width+1), rng.IntN(size.Y-height+1)))
}
