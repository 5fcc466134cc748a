package simulate

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// A camera is the random make of one. It develops the noisy mosaic and the clean one alike.
type camera struct {
	*bench
	sites   [3]plane // 1 where the mosaic has red, green and blue
	balance [3]float64
	matrix  colourMatrix
	// In demosaicing, correction is the share of another colour's curvature that green takes
	// on, and directional prefers the smoother of the two directions.
	correction  float64
	directional bool
	// The tone curve is a power with a straight foot, of which a share is bent into an S.
	gamma, foot, contrast float64
}

func (b *bench) newCamera(size image.Point) *camera {
	c := &camera{
		bench: b, balance: [3]float64{b.uniform(1.2, 2.6), 1, b.uniform(1.2, 2.8)},
		correction: min(1, b.uniform(-0.2, 2.5)), directional: b.chance(0.55),
		gamma: b.uniform(1.9, 2.6), foot: b.logUniform(0.001, 0.02), contrast: max(0, b.uniform(-0.3, 0.8)),
	}
	strength := b.uniform(0.1, 1.1)
	for i, others := range (colourMatrix{{0, 0.6, 0.1}, {0.2, 0, 0.35}, {0.05, 0.55, 0}}) {
		for j, share := range others {
			c.matrix[i][j] -= strength * share * b.uniform(0.5, 1.5)
		}
		c.matrix[i][i] = 1 - c.matrix[i][0] - c.matrix[i][1] - c.matrix[i][2]
	}
	red := image.Pt(b.rng.IntN(2), b.rng.IntN(2))
	for i := range c.sites {
		c.sites[i] = b.plane(size)
		for y := range size.Y {
			row := c.sites[i].Row(y)
			if y >= 2 {
				copy(row, c.sites[i].Row(y-2))
				continue
			}
			clear(row)
			for x := range row {
				if (x+red.X)&1+(y+red.Y)&1 == i {
					row[x] = 1
				}
			}
		}
	}
	return c
}

// photographed returns a camera's picture: straight from the sensor, as a RAW developer
// without noise reduction gives it, or smoothed, sharpened and saved as JPEG.
func (s *Simulator) photographed(size image.Point, planes int) *pair {
	// A camera's pixels are softer than those of a photograph scaled for a screen.
	scene := s.photo(size, 3, s.logUniform(1, 3.2))
	if s.chance(0.1) {
		scene = s.scene(size, 3, 1)
		for _, p := range scene {
			s.blur(p, 1)
		}
	}
	if s.chance(0.3) {
		s.grade(scene)
	}
	exposure := []float64{s.logUniform(0.5, 1.2), s.logUniform(0.06, 0.6), s.logUniform(1, 4)}[s.pick(0.5, 0.38, 0.12)]
	for _, p := range scene {
		power(p, 2.2)
		scale(p, exposure, 0)
	}
	if s.chance(0.08) {
		s.addLights(scene, s.logUniform(1, 20))
	}
	c, smoothed := s.newCamera(size), s.chance(0.62)
	sigma := s.logUniform(3, 48) / 255
	if smoothed {
		sigma = s.logUniform(4, 28) / 255
	}
	p := &pair{deep: !smoothed && s.chance(0.3)}
	noisy, clean := c.expose(scene, sigma)
	p.noisy, p.target = c.demosaic(noisy), c.demosaic(clean)
	if smoothed {
		c.toneWithShift(p)
	} else {
		c.tone(p.noisy)
		c.tone(p.target)
	}
	c.finish(p, smoothed, sigma)
	if smoothed && s.chance(0.12) { // what is left of colour noise
		s.addBlotches(p.noisy, sigma*s.logUniform(0.08, 0.4))
	}
	if planes == 1 {
		p.noisy, p.target = []plane{s.luma(p.noisy)}, []plane{s.luma(p.target)}
	}
	if smoothed && s.chance(0.9) || !p.deep && s.chance(0.25) {
		s.saveAsJPEG(p.noisy, 100-s.logUniform(1.5, 22), 0.5)
	}
	return p
}

// expose returns the white-balanced mosaics of a scene in linear light, with and without noise.
// sigma is about the deviation that this has in the middle tones of the developed picture.
func (c *camera) expose(scene []plane, sigma float64) (noisy, clean plane) {
	size := sizeOf(scene[0])
	noisy, clean = c.white(size), c.flat(size, 0)
	defer c.release(c.used)
	c.mix(scene, c.matrix.inverse())
	gain := c.flat(size, 0)
	for i, p := range scene {
		kernel.AddProduct(clean.Data, p.Data, c.sites[i].Data)
		add(gain, c.sites[i], c.balance[i])
	}
	if c.chance(0.25) { // the corners were brightened
		vignetting := c.field(size, c.logUniform(60, 300))
		exponential(vignetting, 0.4)
		multiply(gain, vignetting)
	}
	clamp(clean, 0, 1.5)
	shot := sigma * sigma
	read := math.Sqrt(shot * c.logUniform(0.0005, 0.08))
	deviation := c.copyOf(clean)
	scale(deviation, shot, 0)
	add(deviation, gain, read*read)
	multiply(deviation, gain)
	power(deviation, 0.5)
	multiply(noisy, deviation)
	faults := c.flat(size, 0)
	if c.chance(0.15) {
		c.addBands(faults, read*c.uniform(0.05, 0.35))
	}
	if c.chance(0.4) { // blotches
		for _, site := range c.sites {
			blotches := c.field(size, c.logUniform(3, 16))
			scale(blotches, 0.15*c.logUniform(0.03, 0.2)*sigma, 0)
			kernel.AddProduct(faults.Data, blotches.Data, site.Data)
		}
	}
	kernel.AddProduct(noisy.Data, faults.Data, gain.Data)
	add(noisy, clean, 1)
	if c.chance(0.5) {
		c.dropBelowBlack(noisy, clean, deviation)
	}
	return noisy, clean
}

// dropBelowBlack clips a noisy mosaic, and lifts the clean one to the mean of many such shots. Once
// the picture is developed, little shows whether that has happened.
func (b *bench) dropBelowBlack(noisy, clean, deviation plane) {
	defer b.release(b.used)
	clamp(noisy, 0, 2)
	// With t = clean / deviation, the lift is about 0.4 deviation 2^(-1.8 t - 0.42 t²).
	t := b.copyOf(clean)
	kernel.Quotient(t.Data, t.Data, deviation.Data, 1e-9)
	clamp(t, 0, 6)
	lift := b.copyOf(t)
	scale(lift, -0.42, -1.8)
	multiply(lift, t)
	exponential(lift, 1)
	multiply(lift, deviation)
	add(clean, lift, 0.4)
}

func (m colourMatrix) inverse() (inverse colourMatrix) {
	cofactor := func(i, j int) float64 {
		return m[(i+1)%3][(j+1)%3]*m[(i+2)%3][(j+2)%3] - m[(i+1)%3][(j+2)%3]*m[(i+2)%3][(j+1)%3]
	}
	determinant := m[0][0]*cofactor(0, 0) + m[0][1]*cofactor(0, 1) + m[0][2]*cofactor(0, 2)
	for i := range 3 {
		for j := range 3 {
			inverse[i][j] = cofactor(j, i) / determinant
		}
	}
	return inverse
}

// demosaic returns red, green and blue in linear light, after the colour matrix.
func (c *camera) demosaic(mosaic plane) []plane {
	rgb := c.copies([]plane{mosaic, mosaic, mosaic})
	defer c.release(c.used)
	k := float32(max(c.correction, 0))
	green, down, line := rgb[1], c.copyOf(mosaic), []float32{k / 2, 0.5, -k / 4}
	c.filter(green, line, unchanged)
	c.filter(down, unchanged, line)
	weight := c.flat(sizeOf(mosaic), 0.5) // of the estimate from above and below
	if c.directional {
		roughness := func(across, down []float32) plane {
			p := c.copyOf(mosaic)
			c.filter(p, across, down)
			multiply(p, p)
			c.filter(p, halfResolution, halfResolution)
			multiply(p, p)
			return p
		}
		curvature := []float32{2, 0, -1}
		across, total := roughness(curvature, unchanged), roughness(unchanged, curvature)
		add(total, across, 1)
		kernel.Quotient(weight.Data, across.Data, total.Data, 1e-24)
	}
	add(down, green, -1)
	kernel.AddProduct(green.Data, down.Data, weight.Data)
	kernel.Combine(down.Data, mosaic.Data, green.Data, 1, -1)
	kernel.AddProduct(green.Data, down.Data, c.sites[1].Data)
	// Red and blue follow green, as far as it was corrected by them.
	follow := min(1, 2*float64(k))
	for _, i := range []int{0, 2} {
		add(rgb[i], green, -follow)
		multiply(rgb[i], c.sites[i])
		c.filter(rgb[i], []float32{1, 0.5}, []float32{1, 0.5})
		add(rgb[i], green, follow)
	}
	c.mix(rgb, c.matrix)
	return rgb
}

func (c *camera) tone(planes []plane) {
	defer c.release(c.used)
	black := math.Pow(c.foot, 1/c.gamma)
	white := math.Pow(1+c.foot, 1/c.gamma)
	for _, p := range planes {
		clamp(p, 0, 1)
		scale(p, 1, c.foot)
		power(p, 1/c.gamma)
		scale(p, 1/(white-black), -black/(white-black))
		// p + contrast (3p² - 2p³ - p)
		bend := c.copyOf(p)
		scale(bend, -2*c.contrast, 3*c.contrast)
		multiply(bend, p)
		scale(bend, 1, 1-c.contrast)
		multiply(p, bend)
	}
}

// toneWithShift gives the target the shift that the curve gives the mean of the noisy values.
// Once the noise has been smoothed, nothing shows how large that was.
func (c *camera) toneWithShift(p *pair) {
	defer c.release(c.used)
	for i, target := range p.target {
		spread := c.copyOf(p.noisy[i])
		add(spread, target, -1)
		multiply(spread, spread)
		c.blur(spread, 2.5)
		power(spread, 0.5)
		above := c.copyOf(target)
		add(above, spread, 1)
		add(target, spread, -1)
		c.tone([]plane{above, target, p.noisy[i]})
		kernel.Combine(target.Data, target.Data, above.Data, 0.5, 0.5)
	}
}

// finish reduces the noise if the camera does, and sharpens.
func (c *camera) finish(p *pair, smoothed bool, sigma float64) {
	c.mix(p.noisy, toYCbCr)
	c.mix(p.target, toYCbCr)
	if smoothed {
		for range c.pick(0.1, 0.45, 0.45) {
			c.adapt(p, 0, detailGain{width: c.logUniform(0.6, 2), threshold: sigma * c.logUniform(0.4, 2.5),
				flat: -c.uniform(0.4, 1)})
		}
		blur := c.logUniform(0.7, 2.8)
		chroma := detailGain{width: c.logUniform(1.5, 5), threshold: sigma * c.logUniform(0.1, 1.5),
			flat: min(max(c.uniform(-1.2, 0.3), -1), 0)}
		for i := 1; i < 3; i++ {
			c.blur(p.noisy[i], blur)
			c.blur(p.target[i], blur)
			c.adapt(p, i, chroma)
		}
	}
	if smoothed && c.chance(0.85) || c.chance(0.2) {
		soften, amount := max(0, c.uniform(-0.7, 0.9)), c.logUniform(0.2, 2.2)
		c.blur(p.noisy[0], soften)
		c.blur(p.target[0], soften)
		// Many cameras sharpen the edges more than the flat parts.
		c.adapt(p, 0, detailGain{width: c.uniform(0.7, 1.8), threshold: sigma * c.logUniform(0.1, 0.8),
			flat: amount * min(1, c.uniform(-0.2, 1.8)), edge: amount})
	}
	for _, planes := range [][]plane{p.noisy, p.target} {
		c.mix(planes, fromYCbCr)
		for _, q := range planes {
			clamp(q, 0, 1)
		}
	}
}

// A detailGain adds a share of the detail below width: flat where that detail is well under the
// threshold, and edge where it is well over. Both smoothing and sharpening so leave most noise on edges.
type detailGain struct{ width, threshold, flat, edge float64 }

// adapt applies a gain to plane i. The noise sways the gain, which is more noise: the target gets the
// gain that a shot has on average.
func (b *bench) adapt(p *pair, i int, gain detailGain) {
	if gain.flat == 0 && gain.edge == 0 {
		return
	}
	defer b.release(b.used)
	size, limit, window := sizeOf(p.noisy[i]), gain.threshold*gain.threshold, gain.width*b.uniform(0.4, 1.2)
	energy := func(detail plane, window float64) plane {
		e := b.copyOf(detail)
		multiply(e, detail)
		b.blur(e, window)
		return e
	}
	var details [2]plane
	planes := [2]plane{p.noisy[i], p.target[i]}
	for k, q := range planes {
		details[k] = b.copyOf(q)
		add(details[k], b.blurred(q, gain.width), -1)
	}
	noise := b.copyOf(details[0])
	add(noise, details[1], -1)
	energies := [2]plane{energy(details[0], window), energy(details[1], window)}
	add(energies[1], energy(noise, 4), 1)
	for k, share := range energies {
		kernel.Quotient(share.Data, b.flat(size, limit).Data, share.Data, float32(limit))
		scale(share, gain.flat-gain.edge, gain.edge)
		kernel.AddProduct(planes[k].Data, details[k].Data, share.Data)
	}
}
