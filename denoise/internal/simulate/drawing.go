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

// gradient returns a sky, a wall or a blank frame.
func (b *bench) gradient(size image.Point, planes int) canvas {
	c := b.canvas(size, planes, b.colour(0.1))
	shade, depth := b.field(size, b.logUniform(40, 400)), b.logUniform(0.002, 0.1)
	for _, p := range c {
		add(p, shade, depth*b.uniform(0.6, 1.2))
	}
	return c
}

// surface returns fine detail of variance 1 that is not noise: grit, fibres, cloth, sand or roughness.
func (b *bench) surface(size image.Point) (detail plane) {
	switch b.pick(0.28, 0.12, 0.25, 0.35) {
	case 0:
		detail = b.grit(size)
	case 1:
		detail = b.weave(size)
	case 2:
		detail = b.sand(size)
	default:
		detail = b.roughness(size)
	}
	b.blur(detail, b.logUniform(0.2, 0.7))
	scale(detail, 1, -mean(detail))
	scale(detail, 1/math.Sqrt(kernel.SumOfSquares(detail.Data)/float64(len(detail.Data))+1e-9), 0)
	add(detail, b.field(size, b.logUniform(3, 40)), b.logUniform(0.03, 0.5))
	return detail
}

// closeUp returns a picture that is mostly one surface, such as sand or a wall, with a few things
// and shadows on it.
func (b *bench) closeUp(size image.Point, planes int) canvas {
	detail, ground := b.surface(size), b.colour(0.08)
	contrast, tint := b.logUniform(0.025, 0.35), b.logUniform(0.005, 0.3)
	c := make(canvas, planes)
	for i := range c {
		c[i] = b.field(size, 1.5)
		scale(c[i], tint, 0)
		add(c[i], detail, 1)
		scale(c[i], contrast*(0.7+0.6*ground[i]), 0.2+0.6*ground[i])
	}
	for range max(0, b.rng.IntN(7)-3) {
		ink, radius, relief := b.colour(0.08), b.logUniform(0.6, 6), b.uniform(0, 0.5)
		b.curve(size, func(from, to point) { c.stroke(from, to, radius, 1.5, relief, ink) })
	}
	return c
}

// roughen gives some of a scene's areas a surface. Noise would lie on all of them.
func (b *bench) roughen(scene []plane) {
	defer b.release(b.used)
	size := sizeOf(scene[0])
	area := b.blurred(b.luma(scene), 2)
	middle := float64(area.Data[b.rng.IntN(len(area.Data))])
	scale(area, 1, -middle)
	multiply(area, area)
	scale(area, -1/math.Pow(b.logUniform(0.08, 0.5), 2), 1)
	scale(area, 3, 0)
	clamp(area, 0, 1)
	if b.chance(0.5) {
		focus := b.field(size, b.logUniform(15, 80))
		scale(focus, 2, 2)
		clamp(focus, 0, 1)
		multiply(area, focus)
	}
	multiply(area, b.surface(size))
	scale(area, b.logUniform(0.03, 0.3), 1)
	for _, p := range scene {
		multiply(p, area)
	}
}

// grit returns grains or fibres, heaped up.
func (b *bench) grit(size image.Point) plane {
	c := b.canvas(size, 1, colour{b.uniform(0, 0.5)})
	radius, length := b.logUniform(0.5, 4), max(0, b.uniform(-12, 12))
	relief, spread, heading, disorder := b.uniform(0, 0.6), b.uniform(0.1, 0.6), b.uniform(0, 7), b.logUniform(0.1, 3)
	for range int(b.logUniform(0.3, 1.5) * float64(size.X*size.Y) / (radius * (4*radius + 2*length + 2))) {
		at := b.pointIn(size)
		sin, cos := math.Sincos(heading + disorder*b.rng.NormFloat64())
		ink := colour{0.5 * math.Exp(spread*b.rng.NormFloat64())}
		c.stroke(at, point{at.x + length*cos, at.y + length*sin}, radius*b.uniform(0.6, 1.4), 1, relief, ink)
	}
	return c[0]
}

// sand returns grains that are smaller than a pixel, and so nearly Gaussian.
func (b *bench) sand(size image.Point) plane {
	p := b.field(size, b.uniform(0.3, 0.6))
	skew := b.logUniform(0.03, 0.25) * float64(2*b.rng.IntN(2)-1)
	exponential(p, skew)
	scale(p, 1/skew, 0)
	return p
}

// weave returns a regular pattern, a little bent and uneven.
func (b *bench) weave(size image.Point) plane {
	p, period, angle := b.flat(size, 0), b.logUniform(2.5, 14), b.uniform(0, math.Pi)*float64(b.rng.IntN(2))
	defer b.release(b.used)
	for range 1 + b.rng.IntN(3) {
		phase := b.field(size, b.logUniform(4, 60))
		scale(phase, b.logUniform(0.02, 0.5), 1<<8)
		sin, cos := math.Sincos(angle)
		for i, bend := range phase.Data {
			cycles := float64(bend) + (float64(i%size.X)*cos+float64(i/size.X)*sin)/period
			p.Data[i] += float32(math.Abs(cycles - math.Floor(cycles) - 0.5))
		}
		angle, period = angle+math.Pi/2*b.uniform(0.7, 1.1), period*b.logUniform(0.7, 1.4)
	}
	uneven := b.field(size, b.logUniform(0.5, 3))
	exponential(uneven, b.uniform(0.1, 0.7))
	multiply(p, uneven)
	return p
}

// roughness returns random relief in slanting light, with its own shadows and glints.
func (b *bench) roughness(size image.Point) plane {
	width := b.logUniform(0.35, 2.2)
	p := b.field(size, width)
	defer b.release(b.used)
	add(p, b.field(size, 1+2*width), b.uniform(0.15, 1))
	if b.chance(0.5) {
		shift := 1 + b.rng.IntN(2)*size.X
		kernel.Axpy(p.Data[min(shift, len(p.Data)):], b.copyOf(p).Data, -float32(b.uniform(0.3, 0.9)))
	}
	strength := b.field(size, b.logUniform(1, 8))
	exponential(strength, b.logUniform(0.05, 0.5))
	multiply(p, strength)
	skew := b.logUniform(0.08, 0.45) * float64(2*b.rng.IntN(2)-1)
	exponential(p, skew)
	scale(p, 1/skew, 0)
	return p
}
