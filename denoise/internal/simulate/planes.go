package simulate

import (
	"image"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/tiling"
)

// A plane is one channel of a picture, contiguous. White is 1.
type plane = kernel.Matrix

// A bench hands out scratch planes and random numbers, and works on planes in place.
type bench struct {
	rng    *rand.Rand
	memory []plane
	used   int
}

func sizeOf(p plane) image.Point { return image.Pt(p.Cols, p.Rows) }

// plane returns one with unspecified contents.
func (b *bench) plane(size image.Point) plane {
	if b.used == len(b.memory) {
		b.memory = append(b.memory, plane{})
	}
	b.used++
	b.memory[b.used-1].Resize(size.Y, size.X)
	return b.memory[b.used-1]
}

// release takes back the planes that were handed out since b.used had the given value.
func (b *bench) release(used int) { b.used = used }

func (b *bench) flat(size image.Point, v float64) plane {
	p := b.plane(size)
	kernel.Fill(p.Data, float32(v))
	return p
}

func (b *bench) copyOf(p plane) plane {
	c := b.plane(sizeOf(p))
	copy(c.Data, p.Data)
	return c
}

func (b *bench) copies(planes []plane) (c []plane) {
	for _, p := range planes {
		c = append(c, b.copyOf(p))
	}
	return c
}

func (b *bench) chance(p float64) bool             { return b.rng.Float64() < p }
func (b *bench) uniform(low, high float64) float64 { return low + (high-low)*b.rng.Float64() }
func (b *bench) logUniform(low, high float64) float64 {
	return low * math.Pow(high/low, b.rng.Float64())
}

// pick returns an index with a chance in proportion to its share.
func (b *bench) pick(shares ...float64) int { return quantile(b.rng.Float64(), shares) }

// quantile returns the index of the share that holds the fraction q of their sum.
func quantile(q float64, shares []float64) int {
	var total float64
	for _, share := range shares {
		total += share
	}
	q *= total
	for i, share := range shares {
		if q -= share; q < 0 {
			return i
		}
	}
	return len(shares) - 1
}

var normals = sync.OnceValue(func() []float32 {
	rng, table := rand.New(rand.NewPCG(0, 0)), make([]float32, 1<<17)
	for i := range table {
		table[i] = float32(rng.NormFloat64())
	}
	return table
})

// white returns Gaussian noise of variance 1. Each row is the difference of two random
// stretches of a table, which is many times quicker than a generator.
func (b *bench) white(size image.Point) plane {
	p, table := b.plane(size), normals()
	for y := range p.Rows {
		first, second := b.rng.IntN(len(table)-p.Cols), b.rng.IntN(len(table)-p.Cols)
		kernel.Combine(p.Row(y), table[first:], table[second:], math.Sqrt2/2, -math.Sqrt2/2)
	}
	return p
}

// field returns Gaussian noise of variance 1 that is smooth over about so many pixels.
func (b *bench) field(size image.Point, width float64) plane {
	p := b.plane(size)
	defer b.release(b.used)
	step := max(1, width/1.2)
	taps := gaussian(width / step)
	margin := len(taps) + 2
	coarse := b.white(image.Pt(int(float64(size.X)/step)+2*margin, int(float64(size.Y)/step)+2*margin))
	b.filter(coarse, taps, taps)
	if step == 1 {
		kernel.Copy(p, coarse.Slice(margin, margin+size.Y, margin, margin+size.X))
	} else {
		b.resample(p, coarse, [2]float64{float64(margin), float64(margin)}, 1/step)
	}
	scale(p, float64(1/(2*kernel.Dot(taps, taps)-taps[0]*taps[0])), 0)
	return p
}

// scale sets p = gain p + offset.
func scale(p plane, gain, offset float64) {
	kernel.Affine(p.Data, p.Data, float32(gain), float32(offset))
}

// add sets p = p + gain q.
func add(p, q plane, gain float64) { kernel.Axpy(p.Data, q.Data, float32(gain)) }

func multiply(p, q plane)              { kernel.Product(p.Data, p.Data, q.Data) }
func clamp(p plane, low, high float64) { kernel.Clamp(p.Data, p.Data, float32(low), float32(high)) }

// exponential sets p = 2^(gain p).
func exponential(p plane, gain float64) {
	scale(p, gain, 0)
	kernel.Exp2(p.Data, p.Data, 60)
}

// power raises p, held to zero or more, to an exponent.
func power(p plane, exponent float64) {
	kernel.Relu(p.Data, p.Data)
	kernel.Log2(p.Data, p.Data, 1e-12)
	exponential(p, exponent)
}

// quantize rounds p to whole multiples of step.
func quantize(p plane, step float64) {
	const rounder = 3 << 22 // leaves a float32 no bits for a fraction
	scale(p, 1/step, rounder)
	scale(p, 1, -rounder)
	scale(p, step, 0)
}

// toBytes gives planes the values that 8 bits can hold.
func toBytes(planes []plane) {
	for _, p := range planes {
		clamp(p, 0, 1)
		quantize(p, 1./255)
	}
}

func mean(p plane) float64 {
	var sum float64
	for i := 0; i < len(p.Data); i += 7 {
		sum += float64(p.Data[i])
	}
	return sum / float64((len(p.Data)+6)/7)
}

// gaussian returns the middle and one side of a Gaussian filter.
func gaussian(sigma float64) []float32 {
	taps, total := []float32{1}, float32(1)
	for i := 1.0; i < 2.6*sigma+0.5; i++ {
		tap := float32(math.Exp(-i * i / (2 * sigma * sigma)))
		taps, total = append(taps, tap), total+2*tap
	}
	kernel.Scale(taps, taps, 1/total)
	return taps
}

func (b *bench) blur(p plane, sigma float64) {
	taps := gaussian(sigma)
	b.filter(p, taps, taps)
}

func (b *bench) blurred(p plane, sigma float64) plane {
	c := b.copyOf(p)
	b.blur(c, sigma)
	return c
}

// sharpen applies an unsharp mask.
func (b *bench) sharpen(p plane, sigma, amount float64) {
	defer b.release(b.used)
	kernel.Combine(p.Data, p.Data, b.blurred(p, sigma).Data, float32(1+amount), float32(-amount))
}

// unchanged is the filter that does nothing.
var unchanged = []float32{1}

// filter applies symmetric filters, each given from its middle outwards. Edges are mirrored
// without repeating them, which keeps a mosaic's pattern.
func (b *bench) filter(p plane, across, down []float32) {
	defer b.release(b.used)
	mirror := func(i, n int) int { return tiling.Mirror(i+min(max(i-n+1, 0), 1)-min(max(-i, 0), 1), n) }
	reach, source := len(across)-1, b.copyOf(p)
	padded := b.plane(image.Pt(p.Cols+2*reach, 1)).Data
	for y := range p.Rows {
		row, out := padded[reach:][:p.Cols], p.Row(y)
		kernel.Scale(row, source.Row(y), down[0])
		for i := 1; i < len(down); i++ {
			kernel.Axpy(row, source.Row(mirror(y-i, p.Rows)), down[i])
			kernel.Axpy(row, source.Row(mirror(y+i, p.Rows)), down[i])
		}
		kernel.Scale(out, row, across[0])
		for i := 1; i <= reach; i++ {
			padded[reach-i], padded[reach+p.Cols-1+i] = row[mirror(-i, p.Cols)], row[mirror(p.Cols-1+i, p.Cols)]
		}
		for i := 1; i <= reach; i++ {
			kernel.Axpy(out, padded[reach-i:], across[i])
			kernel.Axpy(out, padded[reach+i:], across[i])
		}
	}
}

// resample sets dst to src from a corner on, at step of its pixels to each of dst's, by
// Catmull-Rom interpolation that is widened when it shrinks.
func (b *bench) resample(dst, src plane, corner [2]float64, step float64) {
	defer b.release(b.used)
	weights := func(from, to int, start float64) plane {
		m, width := b.flat(image.Pt(to, from), 0), max(step, 1)
		for x := range to {
			var total float32
			at := start + (float64(x)+0.5)*step - 0.5
			first, last := int(math.Ceil(at-2*width)), int(math.Floor(at+2*width))
			for i := first; i <= last; i++ {
				total += catmullRom((float64(i) - at) / width)
			}
			for i := first; i <= last; i++ {
				m.Row(tiling.Mirror(i, from))[x] += catmullRom((float64(i)-at)/width) / total
			}
		}
		return m
	}
	half := b.plane(image.Pt(dst.Cols, src.Rows))
	kernel.Mul(half, src, weights(src.Cols, dst.Cols, corner[0]))
	kernel.MulTA(dst, weights(src.Rows, dst.Rows, corner[1]), half)
}

func catmullRom(d float64) float32 {
	if d = math.Abs(d); d > 1 {
		return float32(((2.5-0.5*d)*d-4)*d + 2)
	}
	return float32((1.5*d-2.5)*d*d + 1)
}

// A colourMatrix has a row for each channel that it makes.
type colourMatrix [3][3]float64

// The colour transform of JPEG files, without its offsets.
var (
	toYCbCr   = colourMatrix{{0.299, 0.587, 0.114}, {-0.168736, -0.331264, 0.5}, {0.5, -0.418688, -0.081312}}
	fromYCbCr = colourMatrix{{1, 0, 1.402}, {1, -0.344136, -0.714136}, {1, 1.772, 0}}
)

// mix applies m to three planes, and leaves one alone.
func (b *bench) mix(planes []plane, m colourMatrix) {
	if len(planes) == 1 {
		return
	}
	defer b.release(b.used)
	from := b.copies(planes)
	for i, p := range planes {
		kernel.Combine(p.Data, from[0].Data, from[1].Data, float32(m[i][0]), float32(m[i][1]))
		add(p, from[2], m[i][2])
	}
}

// luma returns the brightness of one or three planes.
func (b *bench) luma(planes []plane) plane {
	p := b.copyOf(planes[0])
	if len(planes) == 3 {
		scale(p, toYCbCr[0][0], 0)
		add(p, planes[1], toYCbCr[0][1])
		add(p, planes[2], toYCbCr[0][2])
	}
	return p
}
