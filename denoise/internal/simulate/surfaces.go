package simulate

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// These are the clean things that look most like noise.

// surface returns fine detail of variance 1 that is not noise: grit, fibres, cloth, sand or roughness.
func (b *bench) surface(size image.Point) (detail plane) {
	switch b.pick(0.2, 0.08, 0.5, 0.22) {
	case 0:
		detail = b.grit(size)
	case 1:
		detail = b.weave(size)
	case 2:
		detail = b.sand(size)
	default:
		detail = b.roughness(size)
	}
	b.blur(detail, b.logUniform(0.15, 0.7))
	scale(detail, 1, -mean(detail))
	scale(detail, 1/math.Sqrt(kernel.SumOfSquares(detail.Data)/float64(len(detail.Data))+1e-9), 0)
	add(detail, b.field(size, b.logUniform(3, 40)), b.logUniform(0.03, 0.5))
	return detail
}

// closeUp returns a picture that is mostly one surface, such as sand or a wall, with a few things
// and shadows on it.
func (s *Simulator) closeUp(size image.Point, planes int) canvas {
	detail, ground := s.surface(size), s.colour(0.08)
	contrast, tint := s.logUniform(0.02, 0.3), s.logUniform(0.005, 0.3)
	light := s.field(size, s.logUniform(5, 60))
	exponential(light, s.logUniform(0.01, 0.2))
	c := make(canvas, planes)
	for i := range c {
		c[i] = s.field(size, 1.5)
		scale(c[i], tint, 0)
		add(c[i], detail, 1)
		scale(c[i], contrast*(0.7+0.6*ground[i]), 0.2+0.6*ground[i])
		multiply(c[i], light)
	}
	for range max(0, s.rng.IntN(7)-3) {
		ink, radius, relief := s.colour(0.08), s.logUniform(0.6, 6), s.uniform(0, 0.5)
		s.curve(size, func(from, to point) { c.stroke(from, to, radius, 1.5, relief, ink) })
	}
	if s.chance(0.65) {
		thing := s.bestPhoto(size, planes, 2, leastDetail)
		if s.chance(0.6) { // it has a surface too, so that no part of the picture is smooth
			own := s.surface(size)
			scale(own, contrast*s.uniform(1, 3), 1)
			for _, p := range thing {
				multiply(p, own)
			}
		}
		s.layOn(c, thing)
	}
	return c
}

// layOn lays a cutting from a scene on a ground, with the shadow that it casts.
func (b *bench) layOn(ground, scene []plane) {
	defer b.release(b.used)
	size := sizeOf(ground[0])
	cover, shade := b.canvas(size, 1, colour{}), b.canvas(size, 1, colour{1})
	radius, darkness, penumbra := b.logUniform(2, 14), colour{b.uniform(0.1, 0.7)}, b.logUniform(1, 4)
	dx, dy := radius*b.uniform(-1.2, 1.2), radius*b.uniform(-1.2, 1.2)
	b.curve(size, func(from, to point) {
		cover.stroke(from, to, radius, 1.2, 0, colour{1})
		shade.stroke(point{from.x + dx, from.y + dy}, point{to.x + dx, to.y + dy}, radius, penumbra, 0, darkness)
	})
	for c, p := range ground {
		multiply(p, shade[0])
		add(scene[c], p, -1)
		kernel.AddProduct(p.Data, scene[c].Data, cover[0].Data)
	}
}

// roughen gives some of a scene's areas a surface. Noise would lie on all of them.
func (b *bench) roughen(scene []plane) {
	defer b.release(b.used)
	size := sizeOf(scene[0])
	area := b.blurred(b.luma(scene), 2)
	middle := float64(area.Data[b.rng.IntN(len(area.Data))])
	width := b.logUniform(0.5, 2) * math.Sqrt(max(contrast(area), 1e-6))
	scale(area, 1, -middle)
	multiply(area, area)
	scale(area, -1/(width*width), 1)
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

// sand returns grains that are smaller than a pixel, and so nearly Gaussian, with a few larger ones.
func (b *bench) sand(size image.Point) plane {
	p, sign := b.field(size, b.uniform(0.25, 0.6)), float64(1-2*b.pick(0.4, 0.6))
	defer b.release(b.used)
	skew := sign * b.logUniform(0.07, 0.32)
	exponential(p, skew)
	scale(p, 1/skew, 0)
	if b.chance(0.5) {
		specks := b.field(size, b.uniform(0.5, 1.1))
		scale(specks, 1, -b.uniform(2, 3.2))
		clamp(specks, 0, 1)
		add(p, specks, sign*b.uniform(2, 6))
	}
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
