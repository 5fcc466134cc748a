// Package simulate makes noisy pictures and their targets, for training a blind denoiser.
//
// An estimator fails outright on what it was never shown, so the pictures are as various as
// those that people bring: from cameras, film, photon counters and JPEG encoders, resized,
// framed, or clean. Scenes are the caller's photographs and drawings. A kind of picture on
// which the denoiser fails is mended here, by adding it.
package simulate

import (
	"image"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

// A Simulator makes one picture after another, reusing its memory.
type Simulator struct {
	// Photo returns a random clean image, and the values in it that are black and white.
	Photo func(*rand.Rand) (*raster.Image, raster.Range)
	// Grey leaves out pictures in colour.
	Grey bool
	// Told is the share of pictures with white noise that the denoiser is told.
	Told float64
	bench
}

// A Picture is a noisy image and what denoising should make of it. Its planes are in units
// in which the image's full scale is 1, and last until the simulator's next picture.
type Picture struct {
	// Noisy has 8 bits or floats, in one or three channels.
	Noisy  *raster.Image
	Target []kernel.Matrix
	// TargetNoise is the share of the variance between the two that is the target's own.
	TargetNoise float64
	// Sigma, unless empty, is the deviation of the noise, which is white and Gaussian. The denoiser
	// is Told it, or has to find it.
	Sigma kernel.Matrix
	Told  bool
	// Variance, unless empty, is that of the noise in a picture of wide range, where errors
	// count in proportion to it.
	Variance kernel.Matrix
	// Spots, unless empty, is 1 around stars and beads, whose light people measure.
	Spots kernel.Matrix
	// Unrelated says that the channels are not the colours of one scene, and are best taken one
	// by one. Clipped says that Gaussian noise was cut off at black and white.
	Unrelated, Clipped bool
}

// A pair is a picture in the making.
type pair struct {
	noisy, target          []plane
	sigma, variance, spots plane
	// deep says that the values are not yet limited to 8 bits.
	deep, told, clean, unrelated, clipped bool
}

// A kind is one way in which pictures come about.
type kind struct {
	share float64 // of the pictures whose noise has to be found
	grey  float64 // share that has one channel
	// edited is the share that is then resized, saved again or framed.
	edited float64
	make   func(s *Simulator, size image.Point, planes int) *pair
}

// kinds are those whose noise has to be found.
var kinds = []kind{
	{share: 0.09, grey: 0.45, edited: 0.3, make: (*Simulator).whiteNoise},
	{share: 0.04, grey: 0.3, edited: 0.1, make: (*Simulator).unevenNoise},
	{share: 0.08, grey: 0.2, edited: 0.2, make: (*Simulator).grain},
	{share: 0.015, grey: 0.2, edited: 0.05, make: (*Simulator).speckled},
	{share: 0.08, grey: 0.22, edited: 0.12, make: (*Simulator).film},
	{share: 0.33, grey: 0.05, edited: 0.42, make: (*Simulator).photographed},
	{share: 0.145, grey: 0.75, edited: 0.05, make: (*Simulator).counted},
	{share: 0.165, grey: 0.3, edited: 0.15, make: (*Simulator).clean},
	{share: 0.09, grey: 0.12, edited: 0.08, make: (*Simulator).blocky},
}

var toldKind = kind{grey: 0.4, make: (*Simulator).told}

// Sides of pictures. One whose noise is told needs no more than the stack learns from. For the
// others, the estimator needs room to compare.
const (
	ToldSide                 = 112
	smallestSide, usualSide  = 24, 112
	largestSide, smallChance = 256, 0.04
)

// Draw returns a picture that depends on its arguments alone. Fractions from 0 to 1 that are
// spread evenly give each kind of picture its share.
func (s *Simulator) Draw(fraction float64, rng *rand.Rand) Picture {
	s.rng, s.used = rng, 0
	k, planes := toldKind, 3
	if fraction >= s.Told {
		shares := make([]float64, len(kinds))
		for i, k := range kinds {
			shares[i] = k.share
		}
		k = kinds[quantile((fraction-s.Told)/(1-s.Told), shares)]
	}
	if s.chance(k.grey) || s.Grey {
		planes = 1
	}
	side := func() int { return int(s.uniform(usualSide, largestSide)) }
	size := image.Pt(side(), side())
	if k.edited == 0 {
		size = image.Pt(ToldSide, ToldSide)
	} else if s.chance(smallChance) {
		size = image.Pt(int(s.logUniform(smallestSide, usualSide)), int(s.logUniform(smallestSide, usualSide)))
	}
	if planes == 3 && k.edited > 0 && s.chance(tonedChance) {
		return s.store(s.toned(k.make(s, size, 1)))
	}
	if !s.chance(k.edited) {
		return s.store(k.make(s, size, planes))
	}
	return s.store(s.edited(k, size, planes))
}

// tonedChance is the share of colour pictures that are grey ones at heart.
const tonedChance = 0.045

// toned shows a grey picture in colour: as a toned print, with a scanner's cast, or as one dye.
func (s *Simulator) toned(p *pair) *pair {
	tint, dye := s.logUniform(0.01, 0.2), s.chance(0.2)
	noisy, target := p.noisy[0], p.target[0]
	if !p.deep {
		toBytes(p.noisy)
	}
	// Each channel alone is a grey picture.
	p.noisy, p.target, p.sigma, p.clipped, p.unrelated = nil, nil, plane{}, false, true
	for c := range 3 {
		gain, offset := 1-tint*s.uniform(0, 2), tint*s.rng.Float64()
		if dye {
			gain, offset = max(float64(c%2), min(1, max(0, s.uniform(-2, 2)))), 0
		}
		p.noisy, p.target = append(p.noisy, s.copyOf(noisy)), append(p.target, s.copyOf(target))
		scale(p.noisy[c], gain, offset)
		scale(p.target[c], gain, offset)
	}
	if dye {
		turn := s.rng.IntN(3)
		p.noisy[1], p.noisy[turn] = p.noisy[turn], p.noisy[1]
		p.target[1], p.target[turn] = p.target[turn], p.target[1]
	}
	if !p.deep && s.chance(0.35) {
		s.saveAsJPEG(p.noisy, s.uniform(80, 98), 0.8)
	}
	return p
}

// edited returns a picture that has since been resized, saved again, or set on a page.
func (s *Simulator) edited(k kind, size image.Point, planes int) *pair {
	edit := s.pick(0.4, 0.3, 0.3)
	zoom := 1.0
	if edit == 0 {
		zoom = []float64{s.uniform(0.55, 1), s.logUniform(1.1, 3.2)}[s.pick(0.35, 0.65)]
	}
	p := k.make(s, image.Pt(int(math.Ceil(float64(size.X)/zoom)), int(math.Ceil(float64(size.Y)/zoom))), planes)
	// Only pictures of wide range stay deep when they are saved again.
	p.deep = p.deep && (edit != 1 || p.variance.Rows > 0)
	if !p.deep {
		toBytes(p.noisy)
	}
	p.sigma = plane{}
	if zoom != 1 {
		p.each(func(q *plane) {
			resized := s.plane(size)
			s.resample(resized, *q, [2]float64{}, 1/zoom)
			*q = resized
		})
		p.clipped = false
	}
	if edit == 2 {
		s.frame(p)
	}
	if !p.deep && !p.clean && (edit == 1 || s.chance(0.3)) {
		s.saveAsJPEG(p.noisy, s.uniform(60, 95), 0.7)
		p.clipped = false
	}
	return p
}

func (p *pair) each(visit func(*plane)) {
	for c := range p.noisy {
		visit(&p.noisy[c])
		visit(&p.target[c])
	}
	for _, q := range []*plane{&p.variance, &p.spots} {
		if q.Rows > 0 {
			visit(q)
		}
	}
}

// frame covers some sides of a picture with a border, a page or another, clean picture.
func (s *Simulator) frame(p *pair) {
	size, planes := sizeOf(p.noisy[0]), len(p.noisy)
	inset := func(side int) int { return max(0, int(s.uniform(-0.25, 0.4)*float64(side))) }
	inner := image.Rect(inset(size.X), inset(size.Y), size.X-inset(size.X), size.Y-inset(size.Y))
	var ground []plane
	switch grey := []float64{0, 1, s.rng.Float64()}[s.rng.IntN(3)]; s.pick(0.65, 0.25, 0.1) {
	case 0:
		ground = s.canvas(size, planes, colour{grey, grey, grey})
	case 1:
		ground = s.page(size, planes)
	default:
		ground = s.sharpPhoto(size, planes)
	}
	faint := max(0, s.uniform(-2.5, 2.5)) / 255
	for c, g := range ground {
		for i, q := range []plane{p.target[c], p.noisy[c]} {
			add(g, s.white(size), faint*float64(i))
			cover := s.copyOf(g)
			kernel.Copy(part(cover, inner), part(q, inner))
			copy(q.Data, cover.Data)
		}
	}
}

func part(p plane, r image.Rectangle) plane { return p.Slice(r.Min.Y, r.Max.Y, r.Min.X, r.Max.X) }

// store puts the noisy planes into an image, as a file would hold them.
func (s *Simulator) store(p *pair) Picture {
	size, depth := sizeOf(p.noisy[0]), raster.Float32
	if !p.deep {
		toBytes(p.noisy)
		for _, q := range p.target {
			clamp(q, 0, 1)
		}
		// Some 8-bit pictures come in files of more bits.
		if !s.chance(0.1) {
			depth = raster.Uint8
		}
	}
	if p.clean {
		p.target = p.noisy
	}
	img, rows := raster.New(size.X, size.Y, len(p.noisy), false, depth), make([][]float32, len(p.noisy))
	for y := range size.Y {
		for c, q := range p.noisy {
			rows[c] = q.Row(y)
		}
		img.WriteRow(rows, 0, y)
	}
	return Picture{
		Noisy: img, Target: p.target, Sigma: p.sigma, Told: p.told, Variance: p.variance, Spots: p.spots,
		Unrelated: p.unrelated, Clipped: p.clipped,
	}
}
