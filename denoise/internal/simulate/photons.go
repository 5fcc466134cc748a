package simulate

import (
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// poisson replaces each mean by a count.
func (b *bench) poisson(p plane) {
	// Above this mean a skewed Gaussian is as good.
	const many = 12
	defer b.release(b.used)
	normal, chances := b.white(sizeOf(p)), b.copyOf(p)
	exponential(chances, -1/math.Ln2)
	for i, mean := range p.Data {
		if mean > many {
			z := normal.Data[i]
			p.Data[i] = max(0, float32(math.Round(float64(mean+(z*z-1)/6)+float64(z)*math.Sqrt(float64(mean)))))
			continue
		}
		var count float32
		for left, chance := b.rng.Float32(), chances.Data[i]; left > chance && count < 4*many; {
			count++
			left, chance = left-chance, chance*mean/count
		}
		p.Data[i] = count
	}
}

// counted returns a picture of photon counts, as from a microscope or a telescope.
func (s *Simulator) counted(size image.Point, planes int) *pair {
	p := &pair{deep: s.chance(0.55)}
	read := []float64{0, s.logUniform(0.05, 0.5), s.logUniform(0.5, 6)}[s.pick(0.25, 0.35, 0.4)]
	switch s.pick(0.3, 0.5, 0.2) {
	case 0:
		sky := s.logUniform(0.05, 3000)
		deviation := math.Sqrt(sky + read*read)
		var light plane
		light, p.spots = s.stars(size, s.logUniform(1, 6)*deviation, s.logUniform(3, 3000))
		if s.chance(0.4) {
			add(light, s.nebula(size), s.logUniform(0.1, 5)*deviation)
		}
		scale(light, 1, sky)
		p.target, p.deep = s.tinted(light, planes), s.chance(0.85)
	case 1:
		p.target = s.stains(size, planes, p)
	default:
		scene, photons := s.photo(size, planes, s.logUniform(0.8, 2)), s.logUniform(8, 3000)
		gamma := s.uniform(1, 2.4)
		for _, c := range scene {
			power(c, gamma)
		}
		if p.deep && s.chance(0.4) {
			s.addLights(scene, s.logUniform(2, 1e4))
		}
		for _, c := range scene {
			scale(c, photons, 0)
		}
		p.target = scene
	}
	s.detect(p, read)
	if !p.deep && p.spots.Rows == 0 { // 8 bits have no wide range
		p.variance = plane{}
	}
	return p
}

// tinted returns light in one plane, or in three with a colour that drifts.
func (b *bench) tinted(light plane, planes int) (tinted []plane) {
	if planes == 1 {
		return []plane{light}
	}
	for range planes {
		p := b.field(sizeOf(light), 8)
		exponential(p, 0.01)
		multiply(p, light)
		scale(p, b.logUniform(0.6, 1.4), 0)
		tinted = append(tinted, p)
	}
	return tinted
}

// stains returns the mean counts of a specimen. In colour it mostly has three unrelated stains.
func (s *Simulator) stains(size image.Point, planes int, p *pair) (counts []plane) {
	p.unrelated = planes > 1 && s.chance(0.8)
	for c := range planes {
		var light plane
		if s.chance(0.75) {
			light = s.stain(size)
		} else {
			light = s.photo(size, 1, s.logUniform(0.8, 2.5))[0]
			power(light, s.uniform(1, 3))
		}
		scale(light, 1, s.logUniform(0.002, 0.3))
		if c > 0 && s.chance(0.3) { // one dye bleeds into another's channel
			add(light, counts[0], s.logUniform(0.05, 0.5)*mean(light)/mean(counts[0]))
		}
		scale(light, s.logUniform(1.5, 300), 0)
		if !p.unrelated {
			return s.tinted(light, planes)
		}
		counts = append(counts, light)
	}
	return counts
}

// detect sets the noisy planes from the target's mean counts, with read noise in photons, and
// brings both to the scale of a file.
func (b *bench) detect(p *pair, read float64) {
	size := sizeOf(p.target[0])
	lag, spread := max(0, b.uniform(-0.5, 0.4)), max(0, b.uniform(-1.2, 0.8))
	blur, hot, banding := max(0, b.uniform(-5, 0.9)), b.chance(0.2), b.chance(0.12)
	// brightest is what the file shows as white.
	brightest := func(planes []plane) (level float64) {
		for _, c := range planes {
			level = max(level, mean(c)+3*math.Sqrt(kernel.SumOfSquares(c.Data)/float64(len(c.Data))))
		}
		return level + 3*math.Sqrt(level) + 3*read
	}
	white := brightest(p.target) * b.logUniform(0.7, 6)
	pedestal := []float64{0, 3 * read, b.logUniform(0.01, 0.2) * white}[b.rng.IntN(3)]
	p.variance = b.copyOf(p.target[0])
	for c, target := range p.target {
		noise := b.copyOf(target)
		p.noisy = append(p.noisy, noise)
		used := b.used
		b.poisson(noise)
		if spread > 0 { // each photon is multiplied by another factor
			excess := b.copyOf(noise)
			power(excess, 0.5)
			multiply(excess, b.white(size))
			add(noise, excess, spread)
			kernel.Relu(noise.Data, noise.Data)
		}
		add(noise, target, -1)
		kernel.Combine(noise.Data[1:], noise.Data[1:], b.copyOf(noise).Data, float32(1-lag), float32(lag))
		if blur > 0 { // the frame was shifted or rotated
			b.blur(noise, blur)
		}
		add(noise, b.white(size), read)
		deviation := math.Sqrt(mean(target) + read*read)
		if banding {
			b.addBands(noise, b.uniform(0.1, 0.7)*min(deviation, 3*read+1))
		}
		if hot {
			b.addHotPixels(target, deviation)
		}
		add(noise, target, 1)
		if p.unrelated && b.chance(0.7) {
			white = brightest(p.target[c:c+1]) * b.logUniform(0.7, 16)
		}
		for _, q := range []plane{noise, target} {
			scale(q, 1/white, pedestal/white)
			if !p.deep {
				clamp(q, 0, 1)
			}
		}
		if c == 0 {
			scale(p.variance, 1/(white*white), (read*read+0.05)/(white*white))
		}
		if p.deep && b.chance(0.7) && (read > 0.5 || white > 1e3) {
			quantize(noise, b.logUniform(0.05, 1)/white)
		}
		b.release(used)
	}
}

// addBands gives each row, each column or both an offset of its own.
func (b *bench) addBands(p plane, deviation float64) {
	defer b.release(b.used)
	directions := 1 + b.pick(0.5, 0.3, 0.2)
	columns, rows := b.white(image.Pt(p.Cols, 1)), b.white(image.Pt(p.Rows, 1))
	for y, offset := range rows.Data {
		kernel.Affine(p.Row(y), p.Row(y), 1, offset*float32(deviation*float64(directions&1)))
		kernel.Axpy(p.Row(y), columns.Data, float32(deviation*float64(directions>>1)))
	}
}

// addHotPixels adds them to a scene, of which they are a part: they are not noise.
func (b *bench) addHotPixels(p plane, deviation float64) {
	strongest := b.logUniform(20, 1e4)
	for range 1 + int(b.logUniform(3e-5, 3e-3)*float64(len(p.Data))) {
		at, excess := b.rng.IntN(len(p.Data)), float32(deviation*b.logUniform(8, strongest))
		for range 1 + b.pick(0.9, 0.06, 0.04) { // a cosmic ray leaves a short track
			p.Data[at%len(p.Data)] += excess
			at += 1 + b.rng.IntN(2)*p.Cols
		}
	}
}
