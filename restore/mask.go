package restore

import (
	"image"
	"iter"
	"slices"
)

// marked yields the pixels at which a mask is not zero, row by row.
func marked(mask *image.Alpha) iter.Seq[image.Point] {
	return func(yield func(image.Point) bool) {
		for y := mask.Rect.Min.Y; y < mask.Rect.Max.Y; y++ {
			for x, v := range mask.Pix[mask.PixOffset(mask.Rect.Min.X, y):][:mask.Rect.Dx()] {
				if v != 0 && !yield(image.Pt(mask.Rect.Min.X+x, y)) {
					return
				}
			}
		}
	}
}

func isMarked(mask *image.Alpha, x, y int) bool { return mask.AlphaAt(x, y).A != 0 }

// mark returns the byte of a pixel inside a mask's rectangle.
func mark(mask *image.Alpha, p image.Point) *uint8 { return &mask.Pix[mask.PixOffset(p.X, p.Y)] }

var neighbours = [8]image.Point{{-1, 0}, {1, 0}, {0, -1}, {0, 1}, {-1, -1}, {1, -1}, {-1, 1}, {1, 1}}

// spread walks outwards from the pixels of front, for at most so many steps. enter is offered each
// neighbour that lies in bounds, and says whether the walk goes on from there.
func spread(front []image.Point, bounds image.Rectangle, steps int, enter func(p image.Point, step int) bool) {
	for step := 1; step <= steps && len(front) > 0; step++ {
		var next []image.Point
		for _, p := range front {
			for _, n := range neighbours {
				if q := p.Add(n); q.In(bounds) && enter(q, step) {
					next = append(next, q)
				}
			}
		}
		front = next
	}
}

// maxDepth is the depth of all pixels that are at least so deep.
const maxDepth = 255

// depthsOf returns, for each marked pixel, how many steps lead to the nearest pixel of the image
// that is not marked.
func depthsOf(mask *image.Alpha, bounds image.Rectangle) *image.Alpha {
	depths := image.NewAlpha(mask.Rect)
	var rim []image.Point
	for p := range marked(mask) {
		*mark(depths, p) = maxDepth
		if slices.ContainsFunc(neighbours[:], func(n image.Point) bool {
			return p.Add(n).In(bounds) && !isMarked(mask, p.X+n.X, p.Y+n.Y)
		}) {
			*mark(depths, p), rim = 1, append(rim, p)
		}
	}
	spread(rim, mask.Rect, maxDepth-2, func(p image.Point, step int) bool {
		fresh := *mark(depths, p) == maxDepth
		if fresh {
			*mark(depths, p) = uint8(step + 1)
		}
		return fresh
	})
	return depths
}

// thinDepth is the depth up to which the prior fills a hole. Deeper in, its likeliest guess is so
// smooth that a texture looks better.
const thinDepth = 8

// splitByWidth moves the wide parts of a mask of depths to one of their own. They are what lies
// around the pixels that are deeper than thinDepth.
func splitByWidth(depths *image.Alpha) (wide *image.Alpha) {
	var deep []image.Point
	var around image.Rectangle
	for p := range marked(depths) {
		if *mark(depths, p) > thinDepth {
			deep, around = append(deep, p), around.Union(pixelAt(p))
		}
	}
	if deep == nil {
		return nil
	}
	const reach = thinDepth + 2
	wide = image.NewAlpha(around.Inset(-reach).Intersect(depths.Rect))
	move := func(p image.Point, _ int) bool {
		fresh := *mark(depths, p) != 0
		if fresh {
			*mark(wide, p), *mark(depths, p) = *mark(depths, p), 0
		}
		return fresh
	}
	for _, p := range deep {
		move(p, 0)
	}
	spread(deep, wide.Rect, reach, move)
	return wide
}

// A patch is a rectangle that holds pixels to be mended, with the depth of the deepest.
type patch struct {
	image.Rectangle
	depth int
}

func (p patch) with(q patch) patch { return patch{p.Union(q.Rectangle), max(p.depth, q.depth)} }

// components returns a patch for each connected part of a mask of depths.
func components(depths *image.Alpha) (parts []patch) {
	seen := image.NewAlpha(depths.Rect)
	for start := range marked(depths) {
		var part patch
		enter := func(p image.Point, _ int) bool {
			fresh := *mark(depths, p) != 0 && *mark(seen, p) == 0
			if fresh {
				*mark(seen, p), part = 1, part.with(patch{pixelAt(p), int(*mark(depths, p))})
			}
			return fresh
		}
		if enter(start, 0) {
			spread([]image.Point{start}, depths.Rect, len(depths.Pix), enter)
			parts = append(parts, part)
		}
	}
	return parts
}
