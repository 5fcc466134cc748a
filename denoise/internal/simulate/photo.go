package simulate

import (
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// photo returns a random part of one of the caller's images in one or three planes, enlarged
// by zoom, and turned or mirrored at random.
func (s *Simulator) photo(size image.Point, planes int, zoom float64) []plane {
	img, span := s.Photo(s.rng)
	zoom = max(zoom, min(1, float64(max(size.X, size.Y))/float64(min(img.Width, img.Height))))
	out := make([]plane, planes)
	for c := range out {
		out[c] = s.plane(size)
	}
	defer s.release(s.used)

	turned := s.chance(0.3)
	if turned {
		size = image.Pt(size.Y, size.X)
	}
	whole := image.Pt(int(math.Ceil(float64(size.X)/zoom)), int(math.Ceil(float64(size.Y)/zoom)))
	part := image.Pt(min(whole.X, img.Width), min(whole.Y, img.Height))
	at := image.Pt(s.rng.IntN(img.Width-part.X+1), s.rng.IntN(img.Height-part.Y+1))
	flipX, flipY := s.chance(0.5), s.rng.IntN(2)*part.Y
	crop, rows := make([]plane, img.Channels), make([][]float32, img.Channels)
	for c := range crop {
		crop[c] = s.plane(whole)
	}
	// An image that is too small is continued by its reflections.
	for y := range whole.Y {
		for c, p := range crop {
			rows[c] = p.Row(y)[:part.X]
		}
		img.ReadRowIn(span, rows, at.X, at.Y+tiling.Mirror(y+flipY, part.Y))
		for _, row := range rows {
			if flipX {
				slices.Reverse(row)
			}
			for x := part.X; x < whole.X; x++ {
				row[:whole.X][x] = row[tiling.Mirror(x, part.X)]
			}
		}
	}
	switch {
	case !img.RGB():
		crop = crop[s.rng.IntN(len(crop)):][:1]
	case planes == 1:
		crop = []plane{s.luma(crop)}
	}
	for c, p := range out {
		from := crop[c%len(crop)]
		clamp(from, -1, 2)
		if zoom != 1 {
			resized := s.plane(size)
			s.resample(resized, from, [2]float64{}, 1/zoom)
			from = resized
		}
		if turned {
			kernel.TransposeTo(p, from)
		} else {
			kernel.Copy(p, from)
		}
	}
	return out
}

// sharpPhoto returns a photograph as it is or made smaller, which packs its detail closer.
// Half have chroma at half the resolution, as most files do.
func (s *Simulator) sharpPhoto(size image.Point, planes int) []plane {
	zoom := 1.0
	if s.chance(0.4) {
		zoom = s.uniform(0.5, 1.25)
	}
	scene := s.photo(size, planes, zoom)
	if planes == 3 && s.chance(0.5) {
		s.mix(scene, toYCbCr)
		for _, p := range scene[1:] {
			s.filter(p, halfResolution, halfResolution)
		}
		s.mix(scene, fromYCbCr)
	}
	if s.chance(0.3) {
		s.grade(scene)
	}
	return scene
}

// aliasedPhoto returns every other pixel of a detailed photograph, as careless resizing does.
func (s *Simulator) aliasedPhoto(size image.Point, planes int) (scene []plane) {
	for _, large := range s.bestPhoto(size.Mul(2), planes, 2, leastDetail) {
		p := s.plane(size)
		for i := range p.Data {
			p.Data[i] = large.Row(i / size.X * 2)[i%size.X*2]
		}
		scene = append(scene, p)
	}
	return scene
}

// halfResolution is the mean effect of halving a plane and interpolating it back.
var halfResolution = []float32{6. / 16, 4. / 16, 1. / 16}

// grade changes a scene's colours, contrast and brightness.
func (b *bench) grade(scene []plane) {
	saturation := b.logUniform(0.4, 1.8)
	sin, cos := math.Sincos(b.rng.NormFloat64())
	b.mix(scene, toYCbCr)
	b.mix(scene, colourMatrix{{1}, {0, saturation * cos, saturation * sin}, {0, -saturation * sin, saturation * cos}})
	b.mix(scene, fromYCbCr)
	gamma, contrast := b.logUniform(0.6, 1.7), b.logUniform(0.6, 1.5)
	offset := (1 - contrast) * b.rng.Float64()
	for _, p := range scene {
		power(p, gamma)
		scale(p, contrast, offset)
		clamp(p, 0, 1)
	}
}

// bestPhoto returns the one of some photographs that scores highest.
func (s *Simulator) bestPhoto(size image.Point, planes, candidates int, score func(plane) float64) (best []plane) {
	highest := math.Inf(-1)
	for range candidates {
		used, scene := s.used, s.photo(size, planes, min(1, s.uniform(0.5, 1.5)))
		if v := score(scene[0]); v > highest {
			best, highest = scene, v
		} else {
			s.release(used)
		}
	}
	return best
}

// leastDetail returns how much detail the smoothest tenth of a plane has.
func leastDetail(p plane) float64 {
	const side = 16
	var details []float32
	difference := make([]float32, p.Cols)
	for y := 0; y < p.Rows-1; y += side / 2 {
		kernel.Combine(difference, p.Row(y), p.Row(y+1), 1, -1)
		for run := range slices.Chunk(difference, side) {
			details = append(details, kernel.Dot(run, run))
		}
	}
	slices.Sort(details)
	return float64(details[len(details)/10])
}

func contrast(p plane) float64 {
	return float64(kernel.Dot(p.Data, p.Data))/float64(len(p.Data)) - mean(p)*mean(p)
}
