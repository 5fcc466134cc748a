package synth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/raster"
)

const (
	// Parts of a hole are told apart on a grid of holeCell pixels.
	holeCell = 16
	// A part is filled from leastSurround pixels around it, plus the side of a square of its
	// area. More offers more sources, also unrelated ones, and takes longer.
	leastSurround = 48
)

// Fill returns the image, upright, with the hole that [HoleOf] finds in a mask filled by the
// texture around it. Pixels outside the hole keep their values, and those inside play no part.
// The metadata is [raster.Metadata.Retouched]. Of the options only Seed and Progress apply.
func Fill(ctx context.Context, img, mask *raster.Image, opts Options) (*raster.Image, error) {
	maps, err := upright([]*raster.Image{img})
	if err != nil {
		return nil, err
	}
	hole, err := HoleOf(mask)
	if err != nil {
		return nil, err
	}
	result := maps[0].Clone()
	if hole.Rect != result.Bounds() {
		return nil, fmt.Errorf("the mask has %dx%d pixels, but the image %dx%d",
			hole.Rect.Dx(), hole.Rect.Dy(), result.Width, result.Height)
	}
	if err := FillGuided(ctx, result, hole, nil, opts); err != nil {
		return nil, err
	}
	result.Meta, _ = result.Meta.Retouched()
	return result, nil
}

// HoleOf returns the pixels that a mask marks, as it is displayed: those that are white, from half of
// full scale. If none is, a mask with transparency marks its opaque part, and any other what has at
// least half of its highest value, so that labels of 0 and 1 work.
func HoleOf(mask *raster.Image) (*image.Alpha, error) {
	m, err := newSource(mask)
	if err != nil {
		return nil, err
	}
	hole, line := image.NewAlpha(m.Bounds()), newLine(m.Width)
	var brightest float32
	// mark chooses the opaque pixels that reach a level, and reports whether there is one.
	mark := func(level float32) bool {
		clear(hole.Pix)
		for y := range m.Height {
			line.read(m, y)
			for x, opacity := range line.alpha {
				if v := max(line.rgb[0][x], line.rgb[1][x], line.rgb[2][x]); opacity >= 0.5 && v >= level {
					hole.Pix[y*m.Width+x], brightest = marked, max(brightest, v)
				}
			}
		}
		return slices.Contains(hole.Pix, marked)
	}
	if mark(0.5) || mark(0) && slices.Contains(hole.Pix, 0) || brightest > 0 && mark(brightest/2) {
		return hole, nil
	}
	return nil, errors.New("the mask marks no hole: paint the hole white, on black")
}

const marked = 255

// FillGuided replaces the pixels of m at which hole is not zero by the texture around them, and
// changes nothing else. The hole's rectangle is any part of m as it is stored. Each part of the
// hole is filled from its own surroundings, so the time goes by the size of the hole.
//
// The guide, unless it is nil, shows the structure in the hole, however blurred: where the shore
// runs, or how the sky darkens. It has the size of the hole's rectangle and m's kind of samples,
// and is read only in the hole. Of the options only Seed and Progress apply.
func FillGuided(ctx context.Context, m *raster.Image, hole *image.Alpha, guide *raster.Image, opts Options) error {
	if m == nil || hole == nil {
		return errors.New("there is no image, or no hole")
	}
	if err := cmp.Or(checkImage(m), checkGuide(guide, m, hole.Rect)); err != nil {
		return err
	}
	left := &image.Alpha{Pix: slices.Clone(hole.Pix), Stride: hole.Stride, Rect: hole.Rect}
	parts := holeParts(hole)
	for i, p := range parts {
		opts.Progress.Count("filling", i, len(parts))
		for {
			window := p.window().Intersect(m.Bounds())
			err := fillPart(ctx, m, left, guide, p.bounds, window, opts.Seed)
			if err == nil {
				break
			}
			if !errors.Is(err, ErrTooLittle) || window == m.Bounds() {
				return err
			}
			p.area *= 16
		}
	}
	return nil
}

func checkGuide(guide, m *raster.Image, hole image.Rectangle) error {
	switch {
	case !hole.In(m.Bounds()):
		return fmt.Errorf("the hole at %v is not inside the image of %dx%d pixels", hole, m.Width, m.Height)
	case guide == nil:
		return nil
	case guide.Bounds().Size() != hole.Size() || guide.Channels != m.Channels || guide.Depth() != m.Depth():
		return errors.New("the guide must have the size of the hole's rectangle, and the image's kind of samples")
	}
	return guide.Validate()
}

// A holePart is some of a hole that is filled in one go.
type holePart struct {
	bounds image.Rectangle
	area   int // of the cells that it touches
}

func (p holePart) window() image.Rectangle {
	return p.bounds.Inset(-leastSurround - int(math.Sqrt(float64(p.area))))
}

// holeParts returns the connected parts of a hole, joined wherever one window is less work than two.
func holeParts(hole *image.Alpha) (parts []holePart) {
	touched, cells := map[image.Point]bool{}, []image.Point{}
	for y := range hole.Rect.Dy() {
		row := hole.Pix[y*hole.Stride:][:hole.Rect.Dx()]
		for x := 0; x < len(row); x += holeCell {
			cell := image.Pt(x, y).Div(holeCell)
			if slices.Max(row[x:min(x+holeCell, len(row))]) > 0 && !touched[cell] {
				touched[cell], cells = true, append(cells, cell)
			}
		}
	}
	work := func(p holePart) int { return p.window().Dx() * p.window().Dy() }
	for _, first := range cells {
		var p holePart
		for queue := []image.Point{first}; len(queue) > 0; queue = queue[1:] {
			if c := queue[0]; touched[c] {
				delete(touched, c)
				square := image.Rect(0, 0, holeCell, holeCell).Add(c.Mul(holeCell).Add(hole.Rect.Min))
				p = holePart{p.bounds.Union(square.Intersect(hole.Rect)), p.area + holeCell*holeCell}
				for i := range 9 {
					queue = append(queue, c.Add(image.Pt(i%3-1, i/3-1)))
				}
			}
		}
		if p.area == 0 {
			continue
		}
		for i := len(parts) - 1; i >= 0; i-- {
			both := holePart{p.bounds.Union(parts[i].bounds), max(p.area, parts[i].area)}
			if work(both) <= work(p)+work(parts[i]) {
				p, parts = both, slices.Delete(parts, i, i+1)
			}
		}
		parts = append(parts, p)
	}
	return parts
}

// fillPart fills what lies within bounds of a hole, from a window of m, and takes it out of the hole.
func fillPart(
	ctx context.Context, m *raster.Image, hole *image.Alpha, guide *raster.Image, bounds, window image.Rectangle,
	seed uint64,
) error {
	// eachRun visits the runs of the hole in r, with their indices in the window.
	eachRun := func(r image.Rectangle, visit func(x, y, at int, run []uint8)) {
		for y := r.Min.Y; y < r.Max.Y; y++ {
			row := hole.Pix[hole.PixOffset(r.Min.X, y):][:r.Dx()]
			for x := 0; x < len(row); x++ {
				if row[x] != 0 {
					n := cmp.Or(slices.Index(row[x:], 0)+1, len(row)-x+1) - 1
					visit(r.Min.X+x, y, (y-window.Min.Y)*window.Dx()+r.Min.X+x-window.Min.X, row[x:x+n])
					x += n
				}
			}
		}
	}
	hidden := make([]bool, window.Dx()*window.Dy())
	eachRun(window.Intersect(hole.Rect), func(_, _, at int, run []uint8) {
		for i := range run {
			hidden[at+i] = true
		}
	})
	around, err := newMaterial([]*raster.Image{m.Crop(window)}, hidden)
	if err != nil || around.unknown == nil {
		return err
	}
	l := around.layers[0]
	var structure []matrix
	if guide != nil {
		for _, plane := range l.planes {
			structure = append(structure, plane.Clone())
		}
		eachRun(window.Intersect(hole.Rect), func(x, y, at int, run []uint8) {
			l.read(guide, x-hole.Rect.Min.X, y-hole.Rect.Min.Y, structure, at, len(run))
		})
	}
	filled, err := inpaint(ctx, l.planes, len(l.colours()), around.unknown, structure, seed)
	if err != nil {
		return err
	}
	eachRun(bounds, func(x, y, at int, run []uint8) {
		l.write(m, x, y, filled, at, len(run))
		clear(run)
	})
	return nil
}
