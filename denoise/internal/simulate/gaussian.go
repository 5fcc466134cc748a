package simulate

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// The deviations of white noise, in 1/255: most lie from usualSigma up.
const faintestSigma, usualSigma, strongestSigma = 1.5, 10, 65

func (b *bench) sigma() float64 {
	if b.chance(0.18) {
		return b.logUniform(faintestSigma, usualSigma) / 255
	}
	return b.logUniform(usualSigma, strongestSigma) / 255
}

// scene returns a photograph or, with the given chance, a drawing.
func (s *Simulator) scene(size image.Point, planes int, drawn float64) []plane {
	var scene []plane
	switch s.pick(1-drawn, 0.48*drawn, 0.13*drawn, 0.17*drawn, 0.12*drawn, 0.1*drawn) {
	case 0:
		scene = s.sharpPhoto(size, planes)
		if s.chance(0.1) { // at night, or in high key
			gain := s.logUniform(0.1, 0.5)
			offset := (1 - gain) * float64(s.pick(0.65, 0.35))
			for _, p := range scene {
				scale(p, gain, offset)
			}
		}
		return scene
	case 1:
		scene = s.page(size, planes)
		if s.chance(0.4) { // scanned
			sigma := s.uniform(0.4, 1.2)
			for _, p := range scene {
				s.blur(p, sigma)
			}
		}
	case 2:
		scene = s.leaves(size, planes)
	case 3:
		scene = s.gradient(size, planes)
	case 4:
		scene = s.halftone(size, planes)
	default:
		scene = s.tinted(s.stain(size), planes)
	}
	for _, p := range scene {
		clamp(p, 0, 1)
	}
	return scene
}

// whiteNoise returns a scene under white Gaussian noise, which 8 bits cut off at their ends.
func (s *Simulator) whiteNoise(size image.Point, planes int) *pair {
	p := &pair{deep: s.chance(0.5)}
	switch s.pick(0.25, 0.15, 0.6) {
	case 0:
		p.target = s.bestPhoto(size, planes, 4, leastDetail)
	case 1:
		p.target = s.aliasedPhoto(size, planes)
	default:
		p.target = s.scene(size, planes, 0.5)
	}
	if p.deep && s.chance(0.2) {
		s.addHotPixels(p.target[0], usualSigma/255.0)
	}
	return s.underWhiteNoise(p)
}

// clippedSigma is the deviation from which it matters that 8 bits cut noise off.
const clippedSigma = 4. / 255

func (s *Simulator) underWhiteNoise(p *pair) *pair {
	size, sigma := sizeOf(p.target[0]), s.sigma()
	if p.deep && s.chance(0.08) { // a part of the picture is far brighter than the noise can reach
		s.addLights(p.target, s.logUniform(1, 300))
		p.variance = s.flat(size, sigma*sigma)
	}
	p.noisy, p.clipped, p.sigma = s.copies(p.target), !p.deep && sigma > clippedSigma, s.flat(size, sigma)
	for _, c := range p.noisy {
		add(c, s.white(size), sigma)
	}
	return p
}

// told returns white noise whose strength the stack is to be told. That of some changes from
// place to place, as it does where some frames could be merged and others not.
func (s *Simulator) told(size image.Point, planes int) *pair {
	p := s.underWhiteNoise(&pair{target: s.scene(size, planes, 0.1), deep: s.chance(0.7), told: true})
	if !p.deep || !s.chance(0.2) {
		return p
	}
	factor := s.field(size, s.logUniform(3, 40))
	scale(factor, s.logUniform(0.3, 3), s.uniform(-2, 0))
	clamp(factor, -s.uniform(0.5, 1.7), 0)
	exponential(factor, 1)
	multiply(p.sigma, factor)
	p.scaleNoise(factor)
	return p
}

func (p *pair) scaleNoise(factor plane) {
	for c, noisy := range p.noisy {
		add(noisy, p.target[c], -1)
		multiply(noisy, factor)
		add(noisy, p.target[c], 1)
	}
}

// unevenNoise returns white noise that varies over the frame, or has bands in it.
func (s *Simulator) unevenNoise(size image.Point, planes int) *pair {
	p := &pair{target: s.scene(size, planes, 0.1), deep: s.chance(0.35)}
	sigma, banded := s.logUniform(3, 35)/255, s.chance(0.2)
	p.noisy, p.clipped = s.copies(p.target), !p.deep && sigma > clippedSigma
	for _, c := range p.noisy {
		add(c, s.white(size), sigma)
		if banded {
			s.addBands(c, sigma*s.uniform(0.25, 0.9))
		}
	}
	if !banded {
		p.scaleNoise(s.unevenness(size))
	}
	return p
}

// unevenness returns a factor that changes slowly from place to place.
func (b *bench) unevenness(size image.Point) plane {
	factor := b.field(size, b.logUniform(25, 110))
	scale(factor, 1, -mean(factor))
	exponential(factor, b.uniform(0.2, 0.7)/math.Sqrt(contrast(factor)+1e-6))
	clamp(factor, 0.2, 2.5)
	return factor
}

// grain returns a scene under noise of any other simple kind, which may have been smoothed or
// have been through a JPEG encoder.
func (s *Simulator) grain(size image.Point, planes int) *pair {
	p := &pair{deep: s.chance(0.2)}
	switch {
	case s.chance(0.2):
		p.target = s.photo(size, planes, s.uniform(1, 2))
	case planes == 1 && s.chance(0.6):
		p.target = s.bestPhoto(size, planes, 2, contrast)
	default:
		p.target = s.scene(size, planes, 0.25)
	}
	sigma, width, colourless := s.logUniform(3, 40)/255, max(0, s.uniform(-1.5, 1.3)), max(0, s.uniform(-1.5, 0.9))
	if planes == 3 && s.chance(0.15) { // as an editor's "monochromatic" noise
		p.target, colourless = s.bestPhoto(size, planes, 2, contrast), 1
		s.fade(p.target)
	}
	strength := s.strength(p.target, false)
	if s.chance(0.2) {
		multiply(strength, s.unevenness(size))
	}
	p.noisy = s.grainNoise(size, planes, width, colourless)
	if planes == 3 && s.chance(0.25) {
		s.addBlotches(p.noisy, s.logUniform(0.2, 1.2))
	}
	banding, hot := s.chance(0.08), p.deep && s.chance(0.15)
	for c, noise := range p.noisy {
		multiply(noise, strength)
		if banding {
			s.addBands(noise, s.uniform(0.15, 0.8))
		}
		if hot {
			s.addHotPixels(p.target[c], sigma)
		}
		kernel.Combine(noise.Data, noise.Data, p.target[c].Data, float32(sigma), 1)
	}
	if !p.deep && s.chance(0.6) {
		s.saveAsJPEG(p.noisy, s.uniform(45, 96), 0.75)
	} else {
		p.clipped = !p.deep && sigma > clippedSigma
	}
	return p
}

// speckled returns a whole scene whose light is off by a random factor in each pixel, as from a
// path tracer or a radar.
func (s *Simulator) speckled(size image.Point, planes int) *pair {
	p := &pair{target: s.bestPhoto(size, planes, 3, contrast), deep: s.chance(0.3)}
	spread := s.logUniform(0.06, 0.35)
	p.noisy = s.grainNoise(size, planes, 0, min(1, s.uniform(0.7, 1.5)))
	for c, factor := range p.noisy {
		clamp(factor, -4, 4)
		exponential(factor, spread)
		scale(factor, 1/mean(factor), 0)
		multiply(factor, p.target[c])
	}
	return p
}

// addBlotches adds broad noise that has colour and no brightness.
func (b *bench) addBlotches(rgb []plane, deviation float64) {
	defer b.release(b.used)
	size, width := sizeOf(rgb[0]), b.logUniform(1.5, 6)
	blotches := []plane{b.flat(size, 0), b.field(size, width), b.field(size, width)}
	b.mix(blotches, fromYCbCr)
	for c, p := range rgb {
		add(p, blotches[c], 0.6*deviation)
	}
}

// film returns a photograph under grain that has little colour or none.
func (s *Simulator) film(size image.Point, planes int) *pair {
	// Colourless grain on nothing is a surface. A whole picture shows a scene under it.
	p := &pair{target: s.bestPhoto(size, planes, 3, contrast), deep: s.chance(0.2)}
	if s.chance(0.1) {
		p.target = s.photo(size, planes, s.uniform(1, 2))
	} else {
		s.fade(p.target)
	}
	sigma, strength := s.logUniform(4.5, 24)/255, s.strength(p.target, true)
	p.noisy = s.grainNoise(size, planes, s.logUniform(0.35, 1.6), min(1, s.uniform(0.5, 1.8)))
	for c, noise := range p.noisy {
		multiply(noise, strength)
		kernel.Combine(noise.Data, noise.Data, p.target[c].Data, float32(sigma), 1)
	}
	if !p.deep && s.chance(0.3) {
		s.saveAsJPEG(p.noisy, s.uniform(70, 96), 0.75)
	}
	return p
}

// fade lowers the contrast of some scenes, as haze, age or a flat scan does.
func (b *bench) fade(scene []plane) {
	gain, veil := min(1, b.logUniform(0.25, 5)), b.uniform(0.2, 0.8)
	for _, p := range scene {
		scale(p, gain, (1-gain)*veil)
	}
}

// strength returns a factor on the noise's deviation, which may depend on brightness.
func (b *bench) strength(scene []plane, film bool) plane {
	size := sizeOf(scene[0])
	factor := b.flat(size, 1)
	defer b.release(b.used)
	if b.chance(0.4) {
		luma := b.luma(scene)
		clamp(luma, 0, 1)
		shape := b.pick(0.5, 0.2, 0.3)
		if film && b.chance(0.7) || shape == 2 { // strongest in the middle tones
			multiply(factor, luma)
			scale(factor, -4, 4)
			multiply(luma, factor)
		} else if shape == 1 {
			scale(luma, -1, 1)
		}
		scale(luma, 1, b.logUniform(0.02, 0.5))
		power(luma, []float64{0.5, 1}[b.pick(0.75, 0.25)])
		kernel.Scale(factor.Data, luma.Data, float32(1/mean(luma)))
	}
	return factor
}

// grainNoise returns noise of variance near 1 that is smooth over width pixels, and of which
// the planes share the part colourless.
func (b *bench) grainNoise(size image.Point, planes int, width, colourless float64) (noise []plane) {
	streak, tails, sharpened := max(0, b.uniform(-8, 1.5)), max(0, b.uniform(-3, 0.7)), b.chance(0.12)
	white, upright := max(0, b.uniform(-1, 0.6)), b.chance(0.3)
	grain := func(width float64) plane {
		p := b.field(size, width)
		defer b.release(b.used)
		if tails > 0 {
			spread := b.white(size)
			exponential(spread, tails)
			multiply(p, spread)
		}
		if upright {
			b.filter(p, unchanged, gaussian(streak))
		} else {
			b.filter(p, gaussian(streak), unchanged)
		}
		if sharpened {
			b.sharpen(p, 1.5, 1.5)
		}
		add(p, b.white(size), white)
		scale(p, 1/math.Sqrt(kernel.SumOfSquares(p.Data)/float64(len(p.Data))), 0)
		return p
	}
	shared, colourWidth := grain(width), width*max(1, b.uniform(-1, 3))
	if planes == 1 {
		return []plane{shared}
	}
	imbalance := max(0, b.uniform(-0.4, 0.4))
	for range planes {
		p := grain(colourWidth)
		scale(p, math.Sqrt(1-colourless)*math.Exp(imbalance*b.rng.NormFloat64()), 0)
		add(p, shared, math.Sqrt(colourless))
		noise = append(noise, p)
	}
	return noise
}

// clean returns a picture that is to stay as it is.
func (s *Simulator) clean(size image.Point, planes int) *pair {
	p := &pair{deep: s.chance(0.15)}
	switch s.pick(0.21, 0.12, 0.44, 0.08, 0.07, 0.04, 0.04) {
	case 0:
		p.noisy = s.scene(size, planes, 0.35)
	case 1:
		p.noisy = s.bestPhoto(size, planes, 6, leastDetail)
	case 2:
		p.noisy = s.closeUp(size, planes)
	case 3:
		p.noisy = s.aliasedPhoto(size, planes)
	case 4:
		p.noisy = s.sharpPhoto(size, planes)
		s.roughen(p.noisy)
	case 5:
		p.noisy = s.pixelArt(size, planes)
	default:
		p.noisy = s.halftone(size, planes)
	}
	if s.chance(0.2) { // the contrast was raised until both ends clipped
		middle, gain := mean(p.noisy[0]), s.uniform(1.2, 3)
		for _, c := range p.noisy {
			scale(c, gain, middle*(1-gain))
			clamp(c, 0, 1)
		}
	}
	if s.chance(0.3) {
		sigma, amount := s.uniform(0.6, 1.5), s.uniform(0.2, 1.2)
		for _, c := range p.noisy {
			s.sharpen(c, sigma, amount)
		}
	}
	if s.chance(0.3) {
		s.saveAsJPEG(p.noisy, s.uniform(87, 100), 0.7)
	} else if !p.deep {
		toBytes(p.noisy)
	}
	p.target, p.clean = s.copies(p.noisy), true
	return p
}

// blocky returns a clean scene that was saved as a poor JPEG.
func (s *Simulator) blocky(size image.Point, planes int) *pair {
	p := &pair{target: s.scene(size, planes, 0.22)}
	p.noisy = s.copies(p.target)
	s.saveAsJPEG(p.noisy, s.logUniform(8, 75), 0.85)
	return p
}
