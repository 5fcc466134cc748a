package synth

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
)

// Polishing makes polishMoves at each of polishLevels. More bring the statistics
// little closer, and wear at the pieces.
const polishLevels, polishMoves = 3, 2

// They change a pixel by at most polishLimit times a small difference across a patch, and a histogram
// does by that of pixels farApart. More would leave smudges and specks on a plain ground.
const polishLimit, farApart = 2.0, 64

// polishEffort learns a level on the fly, for a result of so many pixels. It grows with these, so that
// learning does not take most of a small result's time.
func polishEffort(pixels int) effort {
	patches := min(max(pixels/16, 4096), 16384)
	return effort{patches: patches, classes: int(math.Sqrt(float64(patches)) / 2), rounds: 3}
}

// A look is the statistics of a layer. A result is given them, which makes up for what seams add or
// take, and for the luck of the draw.
type look struct {
	// quantiles has those of each plane, or nil for one that is to stay as it is.
	quantiles [][]float32
	// transports lead to the patches of the brightness, from fine to coarse.
	transports []*transport
	// colours is how many planes the brightness is the mean of.
	colours int
	// limit bounds its change.
	limit float32
}

// learnLook learns from models, which are the layer's planes or nearly so. Patches are learned for the
// first layer alone: the channels of the others may have nothing to do with each other.
func (l *layer) learnLook(ctx context.Context, models []matrix, first bool, e effort) (look, error) {
	k := look{quantiles: make([][]float32, len(models)), colours: len(l.colours())}
	if l.normals != nil {
		return k, nil
	}
	patches := first && !l.premultiplied && !l.like.Bands
	for i, model := range models {
		if l.isContinuous(i) {
			k.quantiles[i] = newHistogram(model.Data).quantiles()
		} else if i < k.colours {
			patches = false
		}
	}
	if !patches {
		return k, nil
	}
	grey := brightness(models[:k.colours])
	k.limit = polishLimit * smallDifference(grey, side)
	levels, err := newPyramid(asPicture(grey), polishLevels)
	if err != nil {
		return k, err
	}
	k.transports = make([]*transport, len(levels))
	return k, parallel.Try(ctx, len(levels), func(_, i int) error {
		// What is learned does not depend on the seed.
		level, err := learnLevel(ctx, levels[i:i+1], e, rand.New(rand.NewPCG(0, 0)))
		if err == nil {
			k.transports[i] = newTransport(level)
		}
		return err
	})
}

// polish gives planes the look.
func (k look) polish(ctx context.Context, planes []matrix, opts Options) error {
	if k.transports != nil && min(opts.Width, opts.Height) >= 2*side {
		c, err := newCanvas(ctx, opts, 1, side, 0)
		if err != nil {
			return err
		}
		change := brightness(planes[:k.colours])
		c.setPlane(0, change)
		c.wrap()
		if err := c.polish(k.transports); err != nil {
			return err
		}
		for y, row := range kernel.Rows(change) {
			kernel.Combine(row, c.row(y), row, 1, -1)
			kernel.Clamp(row, row, -k.limit, k.limit)
			for _, plane := range planes[:k.colours] {
				kernel.Axpy(plane.Row(y), row, 1)
			}
		}
	}
	return parallel.Try(ctx, len(planes), func(_, i int) error {
		if k.quantiles[i] != nil {
			matchHistogram(planes[i].Data, k.quantiles[i], polishLimit*smallDifference(planes[i], farApart))
		}
		return nil
	})
}

// brightness returns the mean of planes.
func brightness(planes []matrix) matrix {
	mean := kernel.NewMatrix(planes[0].Rows, planes[0].Cols)
	for _, plane := range planes {
		kernel.Axpy(mean.Data, plane.Data, 1/float32(len(planes)))
	}
	return mean
}

// polish moves the canvas onto the mixtures of its own level and of coarser ones,
// the coarsest first.
func (c *canvas) polish(transports []*transport) error {
	if len(transports) > 1 && min(c.width, c.height) >= 2*side {
		coarse := *c
		coarse.picture = c.halve()
		coarse.sums = newPicture(coarse.width, coarse.height, c.planes, c.margin)
		before := coarse.values.Clone()
		if err := coarse.polish(transports[1:]); err != nil {
			return err
		}
		kernel.Axpy(coarse.values.Data, before.Data, -1)
		c.sums.enlarge(coarse.picture)
		kernel.Axpy(c.values.Data, c.sums.values.Data, 1)
	}
	return transports[0].apply(c, side/2, polishMoves)
}
