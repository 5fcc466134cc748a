package synth

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

// quickEffort learns a level on the fly, for the exemplar's own patches to finish.
var quickEffort = effort{patches: 16384, classes: 64, rounds: 4}

const (
	// shapingMoves take the Gaussian field towards the coarsest mixture before any
	// patch is matched.
	shapingMoves = 4
	// Pieces are mixed over a few pixels while they settle, and in the end over few.
	settlingSharpness, finalSharpness = 2, 6
)

// FromExemplar returns a new texture like an exemplar, with its sample type,
// alpha, colour profile and resolution.
func FromExemplar(ctx context.Context, image *raster.Image, opts Options) (*raster.Image, error) {
	exemplar, err := newSource(image)
	if err := cmp.Or(opts.Check(), err); err != nil {
		return nil, err
	}
	if exemplar.Width*exemplar.Height > MaxPixels {
		return nil, fmt.Errorf("an exemplar can have at most %d million pixels: crop it", MaxPixels/1_000_000)
	}
	opts = opts.withDefaults()
	// A level at which the result is less than a few patches would only pick a crop.
	limit := bits.Len(uint(max(opts.Width, opts.Height) / topSide))
	levels, err := pyramidOf(exemplar, planesOf(nil, exemplar), limit)
	if err != nil {
		return nil, err
	}
	levels, waves := levels.regular(guidedPeriod)
	top := len(levels) - 1
	c, err := newCanvas(ctx, opts, levels[0].planes, side, top)
	if err != nil {
		return nil, err
	}
	lattice := c.newLattice(waves, opts.Seed)
	if err := c.drawField(learnField(levels[top:], waves), lattice.placed); err != nil {
		return nil, err
	}
	if err := c.assemble(levels, lattice); err != nil {
		return nil, err
	}
	return c.into(exemplar.blank(opts.Width, opts.Height), exemplar.levels), nil
}

// schedule returns the stride and the number of passes at a level, besides the one
// that enlarges. Coarse levels are cheap and decide the layout, so they get more
// and denser ones.
func schedule(level int, top bool) (stride, passes int) {
	switch {
	case top:
		return 2, 8
	case level == 0:
		return 4, 1
	case level == 1:
		return 4, 3
	}
	return 2, 5
}

// assemble takes the canvas from the coarsest level to full size, making it of
// pieces of the exemplar.
func (c *canvas) assemble(levels pyramid, l lattice) error {
	var matched *matching
	transports := make([]*transport, len(levels))
	for level, exemplar := range slices.Backward(levels) {
		// What is learned does not depend on the seed.
		learned, s, err := learnLevel(c.ctx, []picture{exemplar}, quickEffort, rand.New(rand.NewPCG(0, 0)))
		if err != nil {
			return err
		}
		transports[level] = newTransport(learned)
		stride, passes := schedule(level, matched == nil)
		if matched != nil {
			c.descend()
			passes++
		} else {
			err = transports[level].apply(c, stride, shapingMoves)
		}
		m := newMatcher(transports[level], exemplar, s)
		m.guides = l.guides(c)
		for i := 0; i < passes && err == nil; i++ {
			sharpness := float64(settlingSharpness)
			if level == 0 && i == passes-1 {
				sharpness = finalSharpness
			}
			matched, err = m.match(c, matched, stride, sharpness)
			c.report(i, passes+polishMoves)
		}
		if err != nil {
			return err
		}
	}
	if c.isSeamless(matched, levels[0], transports[0]) {
		return nil
	}
	if err := c.polish(transports[:min(len(transports), polishLevels)]); err != nil {
		return err
	}
	c.matchHistogram(learnQuantiles(levels[:1]))
	return nil
}

// isSeamless reports whether all pieces agree wherever they overlap, as those of a
// constant or exactly repeating texture can. There is then nothing to make good.
func (c *canvas) isSeamless(m *matching, exemplar picture, t *transport) bool {
	tolerance, patch := 1e-3/t.Emphasis.Data[0], make([]float32, t.Mean.Cols)
	for i, source := range m.sources {
		c.cut(patch, m.xs[i%len(m.xs)], m.ys[i/len(m.xs)], side)
		rounding := 1e-12 * kernel.Dot(patch, patch)
		if kernel.Distance(patch, exemplar.window(int(source.x), int(source.y), side)) > tolerance*tolerance+rounding {
			return false
		}
	}
	return true
}
