package learn

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"math/rand/v2"
	"strings"
	"sync"

	"codeberg.org/go-fonts/liberation/liberationmonoregular"
	"codeberg.org/go-fonts/liberation/liberationsansbold"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-fonts/liberation/liberationserifregular"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

var fonts = sync.OnceValue(func() (fonts []*sfnt.Font) {
	for _, file := range [][]byte{
		liberationsansregular.TTF, liberationserifregular.TTF, liberationmonoregular.TTF, liberationsansbold.TTF,
	} {
		font, _ := sfnt.Parse(file) // they are sound
		fonts = append(fonts, font)
	}
	return fonts
})

// A screen is a made-up part of a screenshot or a page.
type screen struct {
	*image.RGBA
	rng   *rand.Rand
	photo image.Image
	dark  bool
	words []string
	// phases is the number of places within a pixel at which a glyph may start. With stripes, each of a
	// pixel's colours covers its own third.
	phases  int
	stripes bool
}

// drawScreen returns a square of text, tables, plots and gradients, perhaps with the photo.
func drawScreen(side int, photo image.Image, rng *rand.Rand) *image.RGBA {
	s := &screen{RGBA: image.NewRGBA(image.Rect(0, 0, side, side)), rng: rng, photo: photo}
	s.dark, s.phases, s.stripes = rng.IntN(4) == 0, 1<<(2*rng.IntN(2)), rng.IntN(4) == 0
	const letters = "eeeeeettttaaaaoooiiinnnsssrrhhllddccuummfpgwybvk.,()_ATS0123"
	for range 8 + rng.IntN(60) {
		var word strings.Builder
		for range 2 + rng.IntN(7) {
			word.WriteByte(letters[rng.IntN(len(letters))])
		}
		s.words = append(s.words, word.String())
	}
	s.panel(s.Rect, s.colour(false), 2)
	return s.RGBA
}

// colour returns one for paper or for ink.
func (s *screen) colour(ink bool) color.RGBA {
	level := func(most int) uint8 {
		v := uint8(s.rng.IntN(most))
		if ink != s.dark {
			return v
		} else {
			return 255 - v
		}
	}
	if s.rng.IntN(3) > 0 {
		grey := level(1 + 50*s.rng.IntN(2))
		return color.RGBA{grey, grey, grey, 255}
	}
	most := []int{60, 230}[rangecoder.Count(ink)]
	return color.RGBA{level(most), level(most), level(most), 255}
}

func (s *screen) fill(r image.Rectangle, c color.RGBA) {
	draw.Draw(s.RGBA, r, image.NewUniform(c), image.Point{}, draw.Src)
}

// panel fills a rectangle with two smaller panels, or with content.
func (s *screen) panel(r image.Rectangle, paper color.RGBA, depth int) {
	s.fill(r, paper)
	if depth > 0 && s.rng.IntN(2) == 0 && min(r.Dx(), r.Dy()) > 32 {
		first, second, line := r, r, 1+s.rng.IntN(2)
		if s.rng.IntN(2) == 0 {
			first.Max.X = r.Min.X + 8 + s.rng.IntN(r.Dx()-16)
			second.Min.X = first.Max.X + line
		} else {
			first.Max.Y = r.Min.Y + 8 + s.rng.IntN(r.Dy()-16)
			second.Min.Y = first.Max.Y + line
		}
		s.fill(r, s.colour(s.rng.IntN(2) == 0))
		s.panel(first, paper, depth-1)
		s.panel(second, s.colour(false), depth-1)
		return
	}
	switch s.rng.IntN(12) {
	case 0:
		draw.Draw(s.RGBA, r.Inset(4), s.photo, image.Point{}, draw.Src)
	case 1, 2:
		s.plot(r)
	case 3:
		other := s.colour(false)
		for x := r.Min.X; x < r.Max.X; x++ {
			s.fill(image.Rect(x, r.Min.Y, x+1, r.Max.Y), mix(paper, other, [3]int{1, 1, 1}, r.Dx(), x-r.Min.X))
		}
		fallthrough
	default:
		s.text(r)
	}
}

// mix returns a with shares, times gain and out of whole, of the channels of b.
func mix(a, b color.RGBA, shares [3]int, whole, gain int) color.RGBA {
	channel := func(a, b uint8, share int) uint8 { return uint8(int(a) + (int(b)-int(a))*share*gain/whole) }
	return color.RGBA{channel(a.R, b.R, shares[0]), channel(a.G, b.G, shares[1]), channel(a.B, b.B, shares[2]), 255}
}

// grid draws lines across a rectangle, so far apart.
func (s *screen) grid(r image.Rectangle, spacing image.Point) {
	ink := s.colour(s.rng.IntN(2) == 0)
	for x := r.Min.X + s.rng.IntN(spacing.X); x < r.Max.X; x += spacing.X {
		s.fill(image.Rect(x, r.Min.Y, x+1, r.Max.Y), ink)
	}
	for y := r.Min.Y + 3; y < r.Max.Y; y += spacing.Y {
		s.fill(image.Rect(r.Min.X, y, r.Max.X, y+1), ink)
	}
}

func (s *screen) plot(r image.Rectangle) {
	s.grid(r, image.Pt(20+s.rng.IntN(300), 20+s.rng.IntN(40)))
	for range 1 + s.rng.IntN(3) {
		shape, radius := vector.NewRasterizer(r.Dx(), r.Dy()), 0.5+1.5*s.rng.Float32()
		var x, y float32
		for x < float32(r.Dx()) {
			nextX, nextY := x+4+60*s.rng.Float32(), float32(r.Dy())*s.rng.Float32()
			unit := radius / float32(math.Hypot(float64(nextX-x), float64(nextY-y)))
			dx, dy := (nextY-y)*unit, (x-nextX)*unit
			shape.MoveTo(x+dx, y+dy)
			shape.LineTo(nextX+dx, nextY+dy)
			shape.LineTo(nextX-dx, nextY-dy)
			shape.LineTo(x-dx, y-dy)
			shape.ClosePath()
			x, y = nextX, nextY
		}
		shape.Draw(s.RGBA, r, image.NewUniform(s.colour(true)), image.Point{})
	}
}

func (s *screen) text(r image.Rectangle) {
	size := 11 + int(22*math.Pow(s.rng.Float64(), 2.5))
	t := typesetter{screen: s, font: fonts()[s.rng.IntN(len(fonts()))], size: size, glyphs: map[[2]int]glyph{}}
	spacing, inks := size+2+s.rng.IntN(size), [2]color.RGBA{s.colour(true), s.colour(true)}
	filled := 0.6 + 0.4*s.rng.Float64()
	if s.rng.IntN(4) == 0 {
		s.grid(r, image.Pt(40+s.rng.IntN(200), spacing))
	}
	for y := r.Min.Y + size + 3; y < r.Max.Y; y += spacing {
		for x := float64(r.Min.X + 4); x < float64(r.Max.X) && s.rng.Float64() < math.Sqrt(filled); {
			ink := inks[s.rng.IntN(5)/4]
			for _, letter := range s.words[s.rng.IntN(1+s.rng.IntN(len(s.words)))] + " " {
				x += t.put(letter, x, y, r, ink)
			}
		}
	}
}

// A typesetter draws glyphs of one size, and keeps them by letter and phase.
type typesetter struct {
	*screen
	font   *sfnt.Font
	size   int
	glyphs map[[2]int]glyph
}

// A glyph's coverage has three values for each pixel of a square of twice its size, with the origin in the middle.
type glyph struct {
	coverage *image.Alpha
	advance  float64
}

func (t *typesetter) render(letter rune, shift float32) glyph {
	var buffer sfnt.Buffer
	// Every font has these letters.
	index, _ := t.font.GlyphIndex(&buffer, letter)
	advance, _ := t.font.GlyphAdvance(&buffer, index, fixed.I(t.size), 0)
	segments, _ := t.font.LoadGlyph(&buffer, index, fixed.I(t.size), nil)
	shape, middle := vector.NewRasterizer(6*t.size, 2*t.size), float32(t.size)
	for _, segment := range segments {
		point := func(i int) (x, y float32) {
			return 3 * (float32(segment.Args[i].X)/64 + middle + shift), float32(segment.Args[i].Y)/64 + middle
		}
		switch x, y := point(0); segment.Op {
		case sfnt.SegmentOpMoveTo:
			shape.MoveTo(x, y)
		case sfnt.SegmentOpLineTo:
			shape.LineTo(x, y)
		default:
			endX, endY := point(1)
			shape.QuadTo(x, y, endX, endY)
		}
	}
	g := glyph{image.NewAlpha(shape.Bounds()), math.Round(float64(advance)/64*float64(t.phases)) / float64(t.phases)}
	shape.Draw(g.coverage, shape.Bounds(), image.Opaque, image.Point{})
	return g
}

// put draws the part of a letter that lies in clip, and returns its width.
func (t *typesetter) put(letter rune, x float64, y int, clip image.Rectangle, ink color.RGBA) float64 {
	key := [2]int{int(letter), int(x*float64(t.phases)) % t.phases}
	g, ok := t.glyphs[key]
	if !ok {
		g = t.render(letter, float32(key[1])/float32(t.phases))
		t.glyphs[key] = g
	}
	corner := image.Pt(int(x)-t.size, y-t.size)
	r := image.Rect(t.size-2, 0, 2*t.size-1, 2*t.size).Add(corner).Intersect(clip)
	for py := r.Min.Y; py < r.Max.Y; py++ {
		for px := r.Min.X; px < r.Max.X; px++ {
			var shares [3]int
			for c := range shares {
				at := g.coverage.PixOffset(3*(px-corner.X)+(c-1)*rangecoder.Count(t.stripes), py-corner.Y)
				shares[c] = int(g.coverage.Pix[at]) + int(g.coverage.Pix[at+1]) + int(g.coverage.Pix[at+2])
			}
			t.SetRGBA(px, py, mix(t.RGBAAt(px, py), ink, shares, 3*255, 1))
		}
	}
	return g.advance
}
