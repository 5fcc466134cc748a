package denoise

import (
	"context"
	"image"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/denoise/internal/simulate"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

// cropSide is that of the pictures that are cut from pairs and from noisy images.
const cropSide = 176

// randomCrop returns a square of an image, on the grid of its JPEG blocks and mosaic.
func randomCrop(img *raster.Image, rng *rand.Rand) image.Rectangle {
	place := func(size int) int { return rng.IntN(max(size-cropSide, 0)/windowStep+1) * windowStep }
	at := image.Pt(place(img.Width), place(img.Height))
	return image.Rect(0, 0, cropSide, cropSide).Add(at).Intersect(img.Bounds())
}

// A view is a random mirror image of one of the parts that an image is denoised in.
type view struct {
	split             split
	part, orientation int
}

func randomView(img *raster.Image, rng *rand.Rand) view {
	split := splitOf(img)
	// Turning by a right angle would change the direction of a sensor's lines.
	return view{split, rng.IntN(split.parts(img)), 1 + rng.IntN(4)}
}

func (v view) of(img *raster.Image, crop image.Rectangle) *raster.Image {
	part := v.split.part(img.Crop(crop), v.part)
	part.Meta = raster.Metadata{Orientation: v.orientation}
	return part.Upright()
}

// pairLesson learns to map each picture to its partner. Against a second shot, whose noise is
// independent, the squared error differs from that against the scene by a constant (Lehtinen et
// al., 2018). Partners count as such if they are about as noisy.
func pairLesson(ctx context.Context, learn *pool, own noiseSurvey) (lesson, error) {
	partners := &pool{}
	for _, p := range learn.Pieces {
		partners.Pieces = append(partners.Pieces, &piece{Image: p.Partner, Whole: p.Whole})
	}
	other, err := surveyNoise(ctx, partners)
	l := lesson{method: cleanPairs, judge: judgePairs}
	if other.change > 0.8*own.change {
		l = lesson{method: noisyPairs, judge: judgeShots, noisyTargets: true}
	}
	l.newDrawer = func() drawer {
		var target, noisy []kernel.Matrix
		var sigma kernel.Matrix
		return func(fraction float64, rng *rand.Rand) simulate.Picture {
			p := learn.Pick(rng)
			crop, view := randomCrop(p.Image, rng), randomView(p.Image, rng)
			shots := [2]*raster.Image{p.Image, p.Partner}
			if l.noisyTargets && rng.IntN(2) == 0 {
				shots = [2]*raster.Image{p.Partner, p.Image}
			}
			readPlanes(&target, view.of(shots[1], crop))
			picture := simulate.Picture{Noisy: view.of(shots[0], crop), Target: target, Clipped: own.clipped}
			if l.noisyTargets {
				picture.TargetNoise = 0.5
			}
			if own.white {
				readPlanes(&noisy, picture.Noisy)
				var squares float64
				for c, plane := range noisy {
					kernel.Axpy(plane.Data, target[c].Data, -1)
					squares += kernel.SumOfSquares(plane.Data) / float64(len(noisy)*len(plane.Data))
				}
				asWhite(&picture, &sigma, math.Sqrt(squares*(1-picture.TargetNoise)), fraction)
			}
			return picture
		}
	}
	return l, err
}

// readPlanes sets planes to the channels of an image, with full scale 1.
func readPlanes(planes *[]kernel.Matrix, img *raster.Image) {
	resizePlanes(planes, img.Channels, img.Bounds().Size())
	rows := make([][]float32, img.Channels)
	for y := range img.Height {
		for c, plane := range *planes {
			rows[c] = plane.Row(y)
		}
		img.ReadRow(rows, 0, y)
	}
}
