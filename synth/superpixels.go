package synth

import (
	"image"
	"math"
	"slices"
)

// Superpixels cut an exemplar into small regions whose borders follow its contours. Each has
// grown from a seed in one cell of a square grid, and has that cell's number.
type superpixels struct {
	spacing, columns, rows int
	labels                 []int32 // of each pixel
	regions                []region
}

type region struct {
	bounds  image.Rectangle
	look    feature  // of its seed
	borders []border // with regions of higher numbers
}

// A border is where two regions meet. It is known by the pixels at which it crosses every
// stride-th row and column, so that it has about len(pixels) times the stride in length.
type border struct {
	other  int32
	pixels []crossing
}

// A crossing is a pixel at a border.
type crossing struct {
	x, y int32
	step int32 // from the pixel to the one across the border
}

type point struct{ x, y int32 }

// compactness is what a region pays at one spacing from its seed, against 255 for the strongest contour.
const compactness = 12

// newSuperpixels is a compact watershed (Neubert and Protzel): regions flood the contour
// strength from their seeds, and pay for their distance from these.
func newSuperpixels(f *features, spacing, stride int) *superpixels {
	s := &superpixels{spacing: spacing, columns: (f.width-1)/spacing + 1, rows: (f.height-1)/spacing + 1,
		labels: slices.Repeat([]int32{-1}, len(f.fine))}
	s.regions = make([]region, s.columns*s.rows)
	seeds := make([]point, len(s.regions))
	const levels = 512
	var queue [levels][]point
	for label := range seeds {
		x, y := label%s.columns*spacing, label/s.columns*spacing
		seed := f.flattest(image.Rect(x, y, min(x+spacing, f.width), min(y+spacing, f.height)))
		seeds[label], s.labels[int(seed.y)*f.width+int(seed.x)] = seed, int32(label)
		queue[0], s.regions[label].look = append(queue[0], seed), f.fine[int(seed.y)*f.width+int(seed.x)]
	}
	width, height := int32(f.width), int32(f.height)
	perArea := 1 / float32(spacing*spacing)
	var heights [128]int32
	for i := range heights {
		heights[i] = int32(255 * math.Sqrt(float64(i)/127))
	}
	for level := int32(0); level < levels; level++ {
		for i := 0; i < len(queue[level]); i++ {
			p := queue[level][i]
			label := s.labels[p.y*width+p.x]
			for _, q := range [...]point{{p.x - 1, p.y}, {p.x + 1, p.y}, {p.x, p.y - 1}, {p.x, p.y + 1}} {
				at := q.y*width + q.x
				if uint32(q.x) >= uint32(width) || uint32(q.y) >= uint32(height) || s.labels[at] >= 0 {
					continue
				}
				dx, dy := float32(q.x-seeds[label].x), float32(q.y-seeds[label].y)
				far := (dx*dx + dy*dy) * perArea
				next := max(heights[f.fine[at].contour()]+int32(min(compactness*far*far, levels-256)), level)
				s.labels[at], queue[next] = label, append(queue[next], q)
			}
		}
		queue[level] = nil
	}
	s.describe(f.width, f.height, stride)
	return s
}

// flattest returns the pixel with the weakest contour near the middle of a cell.
func (f *features) flattest(cell image.Rectangle) (best point) {
	cell = cell.Inset(min(cell.Dx(), cell.Dy()) / 5)
	least, step := int32(128), max(cell.Dx()/6, 1)
	for y := cell.Min.Y; y < cell.Max.Y; y += step {
		for x := cell.Min.X; x < cell.Max.X; x += step {
			if c := f.fine[y*f.width+x].contour(); c < least {
				least, best = c, point{int32(x), int32(y)}
			}
		}
	}
	return best
}

// describe finds the bounds and borders of the regions.
func (s *superpixels) describe(width, height, stride int) {
	meet := func(a, b int32, x, y, step int) {
		r, other := &s.regions[min(a, b)], max(a, b)
		i := slices.IndexFunc(r.borders, func(b border) bool { return b.other == other })
		if i < 0 {
			i, r.borders = len(r.borders), append(r.borders, border{other: other})
		}
		r.borders[i].pixels = append(r.borders[i].pixels, crossing{int32(x), int32(y), int32(step)})
	}
	for y := range height {
		row, start := s.labels[y*width:][:width], 0
		for x, label := range row {
			if x+1 < width && row[x+1] == label {
				continue
			}
			r := &s.regions[label]
			r.bounds, start = r.bounds.Union(image.Rect(start, y, x+1, y+1)), x+1
			if x+1 < width && y%stride == 0 {
				meet(label, row[x+1], x, y, 1)
			}
		}
		for x := 0; x < width && y+1 < height; x += stride {
			if below := s.labels[(y+1)*width+x]; below != row[x] {
				meet(row[x], below, x, y, width)
			}
		}
	}
}
