package simulate

import (
	"image"
	"math"

	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/font/inconsolata"

	"github.com/natprior/natprior/internal/kernel"
)

// write fills a rectangle with lines of words.
func (b *bench) write(c canvas, r image.Rectangle, ink colour) {
	if b.chance(0.5) {
		b.typeset(c, r, ink)
	} else {
		b.scribble(c, r, ink)
	}
}

// scribble writes in a made-up alphabet.
func (b *bench) scribble(c canvas, r image.Rectangle, ink colour) {
	var alphabet [20][]point
	strokes := 3 + b.rng.IntN(4)
	for i := range alphabet {
		for range strokes + 1 {
			alphabet[i] = append(alphabet[i], point{float64(b.rng.IntN(3)) / 4, float64(b.rng.IntN(4)) / 4})
		}
	}
	height, softness := b.logUniform(7, 30), b.softness()
	radius, leading := max(0.5, height*b.uniform(0.03, 0.08)), height*b.uniform(1.05, 1.9)
	advance, spaces := 0.5*height+3*radius, b.uniform(0, 0.25)
	if b.chance(0.45) { // small print, with its stems on whole pixels
		height, radius, softness = float64(8+4*b.rng.IntN(2)), 0.5, 1
		leading, advance = height+float64(b.rng.IntN(5)), height/2+float64(2+b.rng.IntN(2))
	}
	for y := float64(r.Min.Y); y+height*0.75 < float64(r.Max.Y); y += leading {
		for x := float64(r.Min.X); x+height/2 < float64(r.Max.X); x += advance {
			if b.chance(spaces) {
				continue
			}
			letter := alphabet[b.rng.IntN(len(alphabet))]
			at := func(p point) point { return point{x + p.x*height, y + p.y*height} }
			for j, p := range letter[1:] {
				c.stroke(at(letter[j]), at(p), radius, softness, 0, ink)
			}
		}
	}
}

// typeset writes in a screen font, pixel for pixel or resized.
func (b *bench) typeset(c canvas, r image.Rectangle, ink colour) {
	defer b.release(b.used)
	if r = r.Intersect(image.Rectangle{Max: sizeOf(c[0])}); r.Empty() {
		return
	}
	zoom := []float64{1, b.logUniform(0.6, 2.6)}[b.pick(0.45, 0.55)]
	cover := b.glyphs(image.Pt(int(float64(r.Dx())/zoom)+1, int(float64(r.Dy())/zoom)+1))
	resized := b.plane(r.Size())
	b.resample(resized, cover, [2]float64{}, 1/zoom)
	scale(resized, max(1, zoom*b.rng.Float64()), 0)
	clamp(resized, 0, 1)
	toInk := make([]float32, r.Dx())
	for i, p := range c {
		for y, row := range kernel.Rows(part(p, r)) {
			kernel.Affine(toInk, row, -1, float32(ink[i]))
			kernel.AddProduct(row, toInk, resized.Row(y))
		}
	}
}

// glyphs returns how much of each pixel is covered by lines of random letters.
func (b *bench) glyphs(size image.Point) plane {
	face := []*basicfont.Face{basicfont.Face7x13, inconsolata.Regular8x16, inconsolata.Bold8x16}[b.pick(0.4, 0.4, 0.2)]
	mask, height := face.Mask.(*image.Alpha), face.Ascent+face.Descent
	leading, advance := int(float64(height)*b.uniform(0.8, 1.6)), face.Advance-b.rng.IntN(2)
	cover, ragged := b.flat(size, 0), b.rng.IntN(2)
	for top := -b.rng.IntN(height); top < size.Y; top += leading {
		for left := -b.rng.IntN(advance); left < size.X; left += advance - ragged*b.rng.IntN(2) {
			// The fonts begin with the printable characters of ASCII, in order from the space.
			glyph := []int{0, 'a' - ' ' + b.rng.IntN(26), b.rng.IntN('~' - ' ')}[b.pick(0.17, 0.68, 0.15)]
			box := image.Rect(left, top, left+face.Width, top+height).Intersect(image.Rectangle{Max: size})
			for y := box.Min.Y; y < box.Max.Y; y++ {
				row, alphas := cover.Row(y), mask.Pix[mask.PixOffset(0, glyph*height+y-top):]
				for x := box.Min.X; x < box.Max.X; x++ {
					row[x] = max(row[x], float32(alphas[x-left])/255)
				}
			}
		}
	}
	return cover
}

// halftone returns a scan of a photograph that was printed with a screen of dots or lines.
func (s *Simulator) halftone(size image.Point, planes int) []plane {
	scene := s.photo(size, planes, s.uniform(1, 2))
	defer s.release(s.used)
	period, angle, blur := s.logUniform(3, 12), s.uniform(0, math.Pi), s.uniform(0.3, 1.1)
	lines, ink, paper := s.chance(0.15), max(0, s.uniform(-0.15, 0.25)), min(1, s.uniform(0.8, 1.1))
	screen, hardness := s.plane(size), period*s.logUniform(1, 10)
	for c, p := range scene {
		sin, cos := math.Sincos(angle + float64(c)*math.Pi/6)
		triangle := func(v float64) float64 { return math.Abs(v/period - math.Floor(v/period) - 0.5) }
		for i := range screen.Data {
			x, y := float64(i%size.X), float64(i/size.X)
			along, across := triangle(x*cos+y*sin), triangle(y*cos-x*sin)
			if lines {
				across = along
			}
			screen.Data[i] = float32(along + across)
		}
		add(p, screen, -1)
		scale(p, hardness, 0.5)
		clamp(p, 0, 1)
		s.blur(p, blur)
		scale(p, paper-ink, ink)
	}
	return scene
}
