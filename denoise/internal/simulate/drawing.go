package simulate

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// These scenes are drawn rather than photographed.

type point struct{ x, y float64 }

func (b *bench) pointIn(size image.Point) point {
	return point{b.uniform(0, float64(size.X)), b.uniform(0, float64(size.Y))}
}

// A canvas is painted on in all its planes at once.
type canvas []plane

type colour [3]float64

func (b *bench) colour(saturation float64) (c colour) {
	grey := b.rng.Float64()
	for i := range c {
		c[i] = min(max(grey+saturation*b.rng.NormFloat64(), 0), 1)
	}
	return c
}

func (b *bench) canvas(size image.Point, planes int, ground colour) (c canvas) {
	for i := range planes {
		c = append(c, b.flat(size, ground[i]))
	}
	return c
}

// within returns the pixels of p that are at most margin outside the box of two points.
func within(p plane, a, b point, margin float64) image.Rectangle {
	r := image.Rect(int(a.x), int(a.y), int(b.x), int(b.y)).Inset(-int(margin) - 1)
	r.Max = r.Max.Add(image.Pt(1, 1))
	return r.Intersect(image.Rectangle{Max: sizeOf(p)})
}

// stroke paints a line with round ends, which is a disc if they coincide. Its edge fades over
// softness pixels, and relief lights it from the upper left.
func (c canvas) stroke(from, to point, radius, softness, relief float64, ink colour) {
	r, dx, dy := within(c[0], from, to, radius+softness), to.x-from.x, to.y-from.y
	inverse, outer := 1/(dx*dx+dy*dy+1e-9), (radius+softness/2)*(radius+softness/2)
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			u, v := float64(x)-from.x, float64(y)-from.y
			along := (u*dx + v*dy) * inverse
			if along > 1 {
				u, v = u-dx, v-dy
			} else if along > 0 {
				u, v = u-along*dx, v-along*dy
			}
			if u*u+v*v >= outer {
				continue
			}
			cover, light := min((radius-math.Sqrt(u*u+v*v))/softness+0.5, 1), 1-relief*(u+v)/(radius+1)
			for i, p := range c {
				pixel := &p.Data[y*p.Cols+x]
				*pixel += float32(cover) * (float32(ink[i]*light) - *pixel)
			}
		}
	}
}

func (c canvas) box(r image.Rectangle, ink colour) {
	r = r.Intersect(image.Rectangle{Max: sizeOf(c[0])})
	for i, p := range c {
		for y := r.Min.Y; y < r.Max.Y; y++ {
			kernel.Fill(p.Row(y)[r.Min.X:r.Max.X], float32(ink[i]))
		}
	}
}

// softness returns the width of a drawing's edges: mostly antialiased, sometimes hard.
func (b *bench) softness() float64 { return []float64{1, 0.01, 2}[b.pick(0.7, 0.15, 0.15)] }

// page returns a document, a chart or a screen: flat boxes, lines and text.
func (b *bench) page(size image.Point, planes int) canvas {
	saturation := []float64{0, 0.03, 0.3}[b.rng.IntN(3)]
	paper, ink := b.colour(saturation/3), b.colour(saturation)
	dark := b.chance(0.2)
	for i := range paper {
		paper[i], ink[i] = min(1, 0.75+0.4*paper[i]), 0.4*ink[i]
		if dark {
			paper[i], ink[i] = 1-paper[i], 1-ink[i]
		}
	}
	c, softness := b.canvas(size, planes, paper), b.softness()
	rectangle := func() image.Rectangle {
		p, q := b.pointIn(size), b.pointIn(size)
		return image.Rect(int(p.x), int(p.y), int(q.x), int(q.y))
	}
	if b.chance(0.5) {
		for range b.rng.IntN(8) {
			c.box(rectangle(), b.colour(saturation))
		}
		for range b.rng.IntN(12) {
			r := rectangle()
			r.Max.Y = r.Min.Y + 1 + b.rng.IntN(2)
			if b.chance(0.5) {
				r = image.Rect(r.Min.Y, r.Min.X, r.Max.Y, r.Max.X)
			}
			c.box(r, ink)
		}
		for range b.rng.IntN(6) {
			b.curve(size, func(from, to point) { c.stroke(from, to, 0.8, softness, 0, ink) })
		}
	}
	r := image.Rectangle{Max: size}
	if b.chance(0.35) {
		r = rectangle()
	}
	b.write(c, r, ink)
	return c
}

// curve passes on the pieces of a random smooth curve.
func (b *bench) curve(size image.Point, piece func(from, to point)) {
	at, heading, bend := b.pointIn(size), b.uniform(0, 2*math.Pi), b.logUniform(0.02, 0.4)
	for range 3 + b.rng.IntN(40) {
		heading += bend * b.rng.NormFloat64()
		sin, cos := math.Sincos(heading)
		next := point{at.x + 5*cos, at.y + 5*sin}
		piece(at, next)
		at = next
	}
}

// leaves returns shapes that hide one another, with sizes as in photographs.
func (b *bench) leaves(size image.Point, planes int) canvas {
	saturation, softness, smallest := b.logUniform(0.02, 0.3), b.softness(), b.logUniform(2, 20)
	c, relief := b.canvas(size, planes, b.colour(saturation)), max(0, b.uniform(-0.3, 0.3))
	for left := b.uniform(0.5, 1.5) * float64(size.X*size.Y); left > 0; {
		at, radius := b.pointIn(size), smallest/math.Sqrt(b.rng.Float64()+0.01)
		to := point{at.x + radius*b.rng.NormFloat64(), at.y + radius*b.rng.NormFloat64()}
		c.stroke(at, to, radius, softness, relief, b.colour(saturation))
		left -= 4 * radius * radius
	}
	return c
}

// pixelArt returns a small picture, often of few colours, whose pixels are shown as squares.
func (s *Simulator) pixelArt(size image.Point, planes int) (c canvas) {
	side, step := int(s.logUniform(2, 13)), s.logUniform(1, 80)/255
	for _, small := range s.scene(size.Div(side).Add(image.Pt(smallestSide, smallestSide)), planes, 0.3) {
		quantize(small, step)
		p := s.plane(size)
		for i := range p.Data {
			p.Data[i] = small.Row(i / size.X / side)[i%size.X/side]
		}
		c = append(c, p)
	}
	return c
}

// gradient returns a sky, a wall or a blank frame.
func (b *bench) gradient(size image.Point, planes int) canvas {
	c := b.canvas(size, planes, b.colour(0.1))
	shade, depth := b.field(size, b.logUniform(40, 400)), b.logUniform(0.002, 0.1)
	for _, p := range c {
		add(p, shade, depth*b.uniform(0.6, 1.2))
	}
	return c
}
