package codec

import (
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
	"pgregory.net/rapid"
)

// scene returns overlapping discs, shaded and some of them striped, on a ramp.
// Any alpha is noise.
func scene(width, height, channels int, alpha bool, depth raster.Depth, seed uint64) *raster.Image {
	rng, m := rand.New(rand.NewPCG(seed, 0)), raster.New(width, height, channels, alpha, raster.Float32)
	for i := range m.F32 {
		m.F32[i] = 0.3 + 0.4*float32(i)/float32(len(m.F32))
	}
	for range 3 + width*height/700 {
		x0, y0, radius, stripes := rng.IntN(width), rng.IntN(height), 3+rng.IntN(14), float64(rng.IntN(2))*rng.Float64()
		grey, tint := rng.Float64(), [3]float64{rng.Float64(), rng.Float64(), rng.Float64()}
		for y := max(y0-radius, 0); y < min(y0+radius, height); y++ {
			for x := max(x0-radius, 0); x < min(x0+radius, width); x++ {
				shade := 0.9 + 0.1*math.Sin(stripes*float64(2*x+y)) + 0.004*float64(x-x0) + 0.01*rng.NormFloat64()
				for c := 0; c < channels && (x-x0)*(x-x0)+(y-y0)*(y-y0) < radius*radius; c++ {
					m.F32[(y*width+x)*m.Samples()+c] = float32(shade * (0.7*grey + 0.3*tint[c%3]))
				}
			}
		}
	}
	for i := channels; alpha && i < len(m.F32); i += m.Samples() {
		m.F32[i] = 0.1 + 0.9*rng.Float32()
	}
	return m.Convert(depth)
}

// noisy adds white noise, in counts.
func noisy(m *raster.Image, sigma float64) *raster.Image {
	rng, row := rand.New(rand.NewPCG(1, 1)), kernel.NewMatrix(m.Channels, m.Width)
	for y := range m.Height {
		for i := range row.Data {
			row.Data[i] = float32(rng.NormFloat64())
		}
		m.AddRow(kernel.Rows(row), sigma, 0, y, nil)
	}
	return m
}

// page returns lines of glyphs, of which there are so many kinds.
func page(width, height, kinds int) *raster.Image {
	m, rng := raster.New(width, height, 3, false, raster.Uint8), rand.New(rand.NewPCG(1, 2))
	glyphs := make([]uint64, width*height)
	for i := range glyphs {
		glyphs[i] = rand.New(rand.NewPCG(uint64(rng.IntN(kinds)), 1)).Uint64()
	}
	for i := range m.U8 {
		x, y := i/3%width, i/3/width
		m.U8[i] = 250
		if x%13 < 8 && y%15 < 8 && glyphs[y/15*width+x/13]>>(y%15*8+x%13)&1 == 1 {
			m.U8[i] = uint8(20 + 60*(i%3))
		}
	}
	return m
}

var depths = []raster.Depth{
	raster.Uint8, raster.Uint16, raster.Float32, raster.Int8, raster.Int16, raster.Int32, raster.Uint32, raster.Int64,
	raster.Uint64, raster.Float64,
}

func anyImage(t *rapid.T) *raster.Image {
	side := rapid.IntRange(1, 80)
	m := scene(side.Draw(t, "width"), side.Draw(t, "height"),
		rapid.SampledFrom([]int{1, 3, 3, 2, 5}).Draw(t, "channels"),
		rapid.Bool().Draw(t, "alpha"), rapid.SampledFrom(depths).Draw(t, "depth"), rapid.Uint64().Draw(t, "seed"))
	if m.Channels == 1 && rapid.Bool().Draw(t, "mosaic") {
		m.Meta.Bayer = raster.GRBG
	}
	return m
}
