package simulate

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// These scenes are what telescopes and microscopes see: light on a dark ground.

// spot adds a Gaussian spot of the given peak, with wider wings that hold a share of the peak.
func spot(p plane, at point, sigma, peak, wings float64) {
	for _, part := range [][2]float64{{sigma, 1 - wings}, {2.5 * sigma, wings}} {
		width, height := part[0], part[1]*peak
		if height == 0 {
			continue
		}
		r := within(p, at, at, 5*width)
		across := make([]float32, r.Dx())
		for x := range across {
			d := (float64(r.Min.X+x) - at.x) / width
			across[x] = float32(math.Exp(-d * d / 2))
		}
		for y := r.Min.Y; y < r.Max.Y; y++ {
			d := (float64(y) - at.y) / width
			kernel.Axpy(p.Row(y)[r.Min.X:r.Max.X], across, float32(height*math.Exp(-d*d/2)))
		}
	}
}

// stars returns stars or beads whose peaks range from faintest up by a factor, and a plane
// that is 1 near them and 0 elsewhere.
func (b *bench) stars(size image.Point, faintest, factor float64) (light, near plane) {
	light, near = b.flat(size, 0), b.flat(size, 0)
	sigma, wings, crowding := b.logUniform(0.7, 2.8), max(0, b.uniform(-0.05, 0.05)), b.uniform(1, 2.5)
	for range 1 + int(b.logUniform(1e-4, 4e-3)*float64(size.X*size.Y)/sigma) {
		at := b.pointIn(size)
		spot(light, at, sigma, faintest*math.Pow(factor, math.Pow(b.rng.Float64(), crowding)), wings)
		canvas{near}.box(within(near, at, at, 2*sigma+2), colour{1})
	}
	return light, near
}

// stain returns a fluorescent specimen, with bright parts near 1: filaments, granules, organelles
// and cells.
func (b *bench) stain(size image.Point) plane {
	p, area := b.flat(size, 0), float64(size.X*size.Y)
	defer b.release(b.used)
	// Each bit of parts stands for one of the four.
	parts := []int{1 << b.rng.IntN(4), 1 + b.rng.IntN(15)}[b.rng.IntN(2)]
	if parts&1 != 0 {
		layer, radius := b.canvas(size, 1, colour{}), b.logUniform(0.5, 2)
		for range 1 + int(b.logUniform(1e-4, 3e-3)*area/radius) {
			ink := colour{b.logUniform(0.2, 1)}
			b.curve(size, func(from, to point) { layer.stroke(from, to, radius, 1, 0, ink) })
		}
		add(p, layer[0], 1)
	}
	if parts&2 != 0 {
		granules, _ := b.stars(size, 0.2, 6)
		add(p, granules, 1)
	}
	if parts&4 != 0 {
		add(p, b.organelles(size), 1)
	}
	if parts&8 != 0 {
		cells, width := b.field(size, b.logUniform(4, 30)), b.logUniform(0.7, 5)
		scale(cells, 1, -b.uniform(-0.5, 1.3))
		if b.chance(0.25) { // membranes
			multiply(cells, cells)
			scale(cells, -1, b.logUniform(0.005, 0.05))
		}
		scale(cells, 1e3, 0)
		clamp(cells, 0, 1)
		b.blur(cells, width)
		add(p, cells, b.logUniform(0.15, 0.7))
	}
	uneven := b.field(size, b.logUniform(1.2, 12))
	exponential(uneven, b.uniform(0.1, 1))
	multiply(p, uneven)
	if b.chance(0.5) { // bodies are mottled inside, as nuclei are by chromatin
		mottle := b.field(size, b.logUniform(0.9, 2.5))
		exponential(mottle, b.uniform(0.2, 0.7))
		multiply(p, mottle)
	}
	if b.chance(0.4) { // the tissue around them glows faintly
		tissue := b.nebula(size)
		add(tissue, b.field(size, b.logUniform(1.5, 5)), b.uniform(0, 0.15))
		clamp(tissue, 0, 10)
		add(p, tissue, b.logUniform(0.01, 0.15))
	}
	b.blur(p, b.logUniform(0.5, 2))
	if b.chance(0.4) { // light from out of focus
		add(p, b.blurred(p, b.uniform(3, 6)), b.logUniform(0.2, 2))
	}
	return p
}

// organelles returns oval bodies, from rods to nuclei, which crowd some parts and leave others empty.
func (b *bench) organelles(size image.Point) plane {
	c := b.canvas(size, 1, colour{})
	defer b.release(b.used)
	crowding, least := b.field(size, b.logUniform(10, 50)), float32(b.uniform(-1.5, 0.5))
	radius, spread := b.logUniform(0.9, 14), b.uniform(0.1, 0.7)
	length := radius * b.uniform(0, 1+6/radius)
	for range 2 + int(b.logUniform(0.05, 0.9)*float64(size.X*size.Y)/(radius*(4*radius+2*length))) {
		at := b.pointIn(size)
		if crowding.Row(int(at.y))[int(at.x)] > least {
			sin, cos := math.Sincos(b.uniform(0, 2*math.Pi))
			ink := colour{0.6 * math.Exp(spread*b.rng.NormFloat64())}
			c.stroke(at, point{at.x + length*cos, at.y + length*sin}, radius*b.uniform(0.7, 1.3), 1+radius/3, 0, ink)
		}
	}
	return c[0]
}

// nebula returns smooth clouds of a mean near 1.
func (b *bench) nebula(size image.Point) plane {
	width := b.logUniform(10, 80)
	p := b.field(size, width)
	defer b.release(b.used)
	add(p, b.field(size, width/3), b.uniform(0, 0.5))
	add(p, b.field(size, width/8), b.uniform(0, 0.2))
	exponential(p, b.uniform(0.3, 1.5))
	return p
}

// addLights adds a few lamps, suns or glints of about the given brightness.
func (b *bench) addLights(scene []plane, brightness float64) {
	defer b.release(b.used)
	size := sizeOf(scene[0])
	lights := b.canvas(size, 1, colour{})
	for range 1 + b.rng.IntN(3) {
		at := b.pointIn(size)
		lights.stroke(at, at, b.logUniform(1, 25), b.softness(), 0, colour{brightness * b.logUniform(0.3, 1)})
	}
	if b.chance(0.5) {
		add(lights[0], b.blurred(lights[0], b.uniform(1.5, 5)), min(1, 1/brightness))
	}
	for _, p := range scene {
		add(p, lights[0], b.uniform(0.7, 1))
	}
}
