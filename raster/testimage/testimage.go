// Package testimage makes pictures and image files for tests.
package testimage

import (
	"image"
	"io"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/raster"
)

// Leaves returns a float picture of opaque discs, whose statistics resemble those of
// a photograph.
func Leaves(width, height, channels int, seed uint64) *raster.Image {
	img, rng := raster.New(width, height, channels, false, raster.Float32), rand.New(rand.NewPCG(seed, 3))
	for i := range 20 + width*height/600 {
		x0, y0 := rng.Float64()*float64(width), rng.Float64()*float64(height)
		radius, grey, tilt := 5/math.Sqrt(rng.Float64()+0.01), 0.2+0.6*rng.Float64(), 0.05*rng.NormFloat64()
		if i == 0 {
			radius = float64(width + height)
		}
		colour := [3]float64{grey, grey + 0.03*rng.NormFloat64(), grey + 0.05*rng.NormFloat64()}
		for y := max(0, int(y0-radius)); y < min(height, int(y0+radius)+1); y++ {
			for x := max(0, int(x0-radius)); x < min(width, int(x0+radius)+1); x++ {
				cover := float32(min(max(radius-math.Hypot(float64(x)-x0, float64(y)-y0), 0), 1))
				for c := range channels {
					v := &img.F32[(y*width+x)*channels+c]
					*v += cover * (float32(colour[c]+tilt*(float64(x)-x0)/radius) - *v)
				}
			}
		}
	}
	return img
}

// Photo returns Leaves in 8 bits, with white noise of sigma 255ths of full scale.
func Photo(width, height, channels int, sigma float64, seed uint64) *raster.Image {
	img, rng := Leaves(width, height, channels, seed), rand.New(rand.NewPCG(seed, 4))
	for i := range img.F32 {
		img.F32[i] += float32(sigma / 255 * rng.NormFloat64())
	}
	return img.Convert(raster.Uint8)
}

// Write makes or replaces a file, and the folders above it. It is a PNG unless
// its name asks for another format.
func Write(path string, pages ...*raster.Image) error {
	format, err := raster.FormatFor(path)
	if err != nil {
		format = raster.PNG
	}
	return atomicfile.Write(path, atomicfile.Options{Replace: true}, func(w io.Writer) error {
		_, err := raster.Encode(w, &raster.File{Pages: pages}, raster.EncodeOptions{Format: format})
		return err
	})
}

// AsRGB returns an 8-bit grey picture in three equal channels.
func AsRGB(grey *raster.Image) *raster.Image {
	m := raster.New(grey.Width, grey.Height, 3, false, raster.Uint8)
	for i := range m.U8 {
		m.U8[i] = grey.U8[i/3]
	}
	return m
}

// Pan moves a window over a picture, by one pixel a frame.
func Pan(side, frames int, seed uint64) (clip []*raster.Image) {
	scene := Photo(side+frames, side, 1, 2, seed)
	for t := range frames {
		clip = append(clip, scene.Crop(image.Rect(t, 0, t+side, side)))
	}
	return clip
}

// ShiftedViews show a flat picture from two places.
func ShiftedViews(width, height int, seed uint64) [2]*raster.Image {
	scene, frame := Photo(width+9, height+1, 1, 8, seed), image.Rect(0, 0, width, height)
	return [2]*raster.Image{scene.Crop(frame), scene.Crop(frame.Add(image.Pt(9, 1)))}
}
