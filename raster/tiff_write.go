package raster

import (
	"encoding/binary"

	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/packed"
	"github.com/natprior/natprior/raster/internal/tiff"
)

// tiffWriter returns the writer for a stack whose first page is first.
func (w *Writer) tiffWriter(first *Image) pageWriter {
	// Maker notes and ImageJ's fields are only valid in their own byte order.
	exif, _ := ifd.Parse(first.Meta.EXIF)
	order := exif.Order
	if origin := first.Meta.native.tiff; origin != nil {
		order = origin.encoding.Order
	}
	out := &tiff.Writer{Out: w.out, Pages: w.stack.Pages, Alike: !w.stack.varied, Bytes: w.stack.bytes}
	w.held = append(w.held, out)
	return func(m *Image) error { return out.WritePage(w.tiffOutput(m, order)) }
}

// tiffEncoding returns how m's samples are stored, and whether they fit as they
// are. Integers keep the bits of the TIFF they came from.
func tiffEncoding(m *Image) (e packed.Encoding, fits bool) {
	depth := m.Depth()
	e = packed.Encoding{Bits: depth.Bits(), Float: depth.Float(), Signed: depth.Signed(), Order: binary.LittleEndian}
	if origin := m.Meta.native.tiff; origin != nil && depthFor(origin.encoding) == depth {
		if stored := origin.encoding; !stored.Float && m.MaxValue > 0 && m.MaxValue == 1<<stored.Bits-1 {
			return stored, true
		}
	}
	return e, m.MaxValue == 0
}

func (w *Writer) tiffOutput(m *Image, order packed.Order) tiff.Output {
	p := tiff.Page{
		Dir: w.tiffFields(m, order), Width: m.Width, Height: m.Height, Samples: m.Samples(),
		Planar: m.planar(), Photometric: tiff.MinIsBlack,
	}
	p.Encoding, _ = tiffEncoding(m)
	p.Encoding.Order = order
	origin := m.Meta.native.tiff
	if origin == nil {
		origin = &tiffOrigin{compressed: m.Depth() <= Uint16, photometric: tiff.MinIsBlack}
	}
	p.Compressed = origin.compressed
	colours := 1
	switch {
	case m.RGB(), m.Channels >= 3 && origin.photometric == tiff.RGB:
		p.Photometric, colours = tiff.RGB, 3
	case writesMinIsWhite(m):
		p.Photometric = tiff.MinIsWhite
		if !m.negative() {
			m = m.Clone()
			storage{samples: m.Samples(), inverted: true, alphaAt: m.Samples() - 1}.interpret(m)
		}
	}
	if m.Channels == 1 && origin.colourMap != nil && origin.encoding.Bits == p.Encoding.Bits {
		p.Dir.SetInts(ifd.ColorMap, ifd.Short, origin.colourMap...)
		// Without a stack's description, readers would take the samples for indices.
		if origin.photometric == tiff.Palette && !w.opts.Strip {
			p.Photometric = tiff.Palette
		}
	}
	extras := make([]int64, m.Channels-colours)
	if m.Alpha {
		extras = append(extras, straightAlpha)
	} else if origin.taggedAlpha && m.Channels == 4 {
		extras[len(extras)-1] = straightAlpha
	}
	p.Dir.SetInts(ifd.ExtraSamples, ifd.Short, extras...)
	return tiff.Output{Page: p, Memory: m.store().bytes()}
}

// planar reports whether m's channels are to be stored one after another, as they were.
func (m *Image) planar() bool { return m.Meta.native.planar && m.Samples() > 1 }
