//go:build linux || darwin

package main

import (
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/raster"
)

// A size says how large a row's input is.
type size struct {
	width, height int
	images        int  // in the folder "set", "clip" or "pairs"
	side          int  // of a synthesized texture, or else of a model's patches
	alone         bool // the peer would take too long
}

// burstFrames is the number of images that are merged.
const burstFrames = 8

func (s size) String() string {
	switch {
	case s.images > 0 && s.side > 0:
		return fmt.Sprintf("model of %d×%[1]d patches", s.side)
	case s.images == burstFrames:
		return fmt.Sprintf("%d images of %d×%d", s.images, s.width, s.height)
	case s.images > 0:
		return fmt.Sprintf("%d images", s.images)
	case s.side > 0:
		return fmt.Sprintf("%d×%d to %d×%[3]d", s.width, s.height, s.side)
	}
	return fmt.Sprintf("%d×%d", s.width, s.height)
}

// makeInputs writes those of the row's inputs that are not there yet.
func (r row) makeInputs() error {
	for _, name := range r.inputs {
		if _, err := os.Stat(name); err != nil {
			if err := makeInput(name, r.size); err != nil {
				return err
			}
		}
	}
	return nil
}

func makeInput(name string, s size) error {
	if name == "mask.png" {
		mask := raster.New(s.width, s.height, 1, false, raster.Uint8)
		copy(mask.U8, scratches(s).Pix)
		return write(name, mask)
	}
	path := *photo
	if name == "texture.png" {
		path = *exemplar
	}
	source := read(path).Convert(raster.Uint8)
	middle := image.Pt(max(source.Width-s.width, 0)/2, max(source.Height-s.height, 0)/2)
	switch {
	case name == "set" || name == "clip" || name == "pairs":
		for i := range s.images {
			// Steps that share no factor with a usual side make every image another.
			place := func(i int) image.Point { return image.Pt(i*1021%source.Width, i*641%source.Height) }
			corner := map[string]image.Point{"set": place(i), "clip": middle.Add(image.Pt(i, i/2)),
				"pairs": place(i / 2).Add(image.Pt(i%2*8, 0))}[name]
			if err := write(filepath.Join(name, fmt.Sprint(i, ".png")), cut(source, corner, s)); err != nil {
				return err
			}
		}
		return nil
	case name == "in.jpg" && source.Bounds().Size() == image.Pt(s.width, s.height):
		return os.Symlink(*photo, name)
	case name == "other.png":
		middle.X++
	}
	return write(name, cut(source, middle, s))
}

// scratches marks diagonal lines that are 3 pixels wide and 200 apart.
func scratches(s size) *image.Alpha {
	mask := image.NewAlpha(image.Rect(0, 0, s.width, s.height))
	for i := range mask.Pix {
		if (i%s.width+i/s.width)%200 < 3 {
			mask.Pix[i] = 255
		}
	}
	return mask
}

// cut returns a part of the 8-bit image m from corner on, mirroring m as often as that takes.
func cut(m *raster.Image, corner image.Point, s size) *raster.Image {
	out, n := raster.New(s.width, s.height, m.Channels, false, raster.Uint8), m.Channels
	for y := range s.height {
		row := m.U8[tiling.Mirror(corner.Y+y, m.Height)*m.Width*m.Samples():]
		for x := range s.width {
			copy(out.U8[(y*s.width+x)*n:][:n], row[tiling.Mirror(corner.X+x, m.Width)*m.Samples():])
		}
	}
	return out
}

// write makes a JPEG as most cameras do, with chroma at half size and no restart
// markers. That is less work for ffmpeg than natprior's own, and more for natprior.
func write(path string, m *raster.Image) error {
	return atomicfile.Write(path, atomicfile.Options{}, func(w io.Writer) error {
		if filepath.Ext(path) == ".jpg" {
			return jpeg.Encode(w, m.ToImage(), &jpeg.Options{Quality: raster.DefaultJPEGQuality})
		}
		_, err := raster.Encode(w, &raster.File{Pages: []*raster.Image{m}}, raster.EncodeOptions{Format: raster.PNG})
		return err
	})
}

func read(path string) *raster.Image {
	return must(raster.ReadFile(path, raster.DecodeOptions{})).Pages[0]
}

// must ends a child process that cannot read its inputs.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
