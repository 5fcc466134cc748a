package raster

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/packed"
	"github.com/natprior/natprior/raster/internal/tiff"
)

func (e *encoder) writeTIFF(w io.Writer, pages []*Image) error {
	// Maker notes and ImageJ's fields are only valid in their own byte order.
	exif, _ := ifd.Parse(pages[0].Meta.EXIF)
	order := exif.Order
	if origin := pages[0].Meta.native.tiff; origin != nil {
		order = origin.encoding.Order
	}
	outputs := make([]tiff.Output, len(pages))
	for i, m := range pages {
		outputs[i] = e.tiffOutput(m, order)
	}
	return tiff.Write(w, outputs)
}

// tiffEncoding returns how m's samples are stored, and whether they fit as they
// are. Integers keep the bits of the TIFF they came from.
func tiffEncoding(m *Image) (e packed.Encoding, fits bool) {
	e = packed.Encoding{Bits: m.Depth().Bits(), Float: m.Depth() == Float32, Order: binary.LittleEndian}
	if origin := m.Meta.native.tiff; origin != nil && depthFor(origin.encoding) == m.Depth() {
		if stored := origin.encoding; stored.Bits >= 32 || (!stored.Float && m.MaxValue == 1<<stored.Bits-1) {
			return stored, true
		}
	}
	return e, m.MaxValue == 0
}

func (e *encoder) tiffOutput(m *Image, order packed.Order) tiff.Output {
	p := tiff.Page{Dir: e.tiffFields(m.Meta, order), Width: m.Width, Height: m.Height, Samples: m.Samples(), Photometric: tiff.RGB}
	p.Encoding, _ = tiffEncoding(m)
	p.Encoding.Order = order
	origin := m.Meta.native.tiff
	if origin == nil {
		origin = &tiffOrigin{compressed: !p.Encoding.Float, photometric: tiff.MinIsBlack}
	}
	p.Compressed = origin.compressed
	if m.Channels == 1 {
		p.Photometric = tiff.MinIsBlack
		sameDepth := origin.encoding.Bits == p.Encoding.Bits
		if origin.photometric == tiff.MinIsWhite && sameDepth {
			p.Photometric = tiff.MinIsWhite
		}
		if origin.colourMap != nil && sameDepth {
			p.Dir.SetInts(ifd.ColorMap, ifd.Short, origin.colourMap...)
			if origin.photometric == tiff.Palette {
				p.Photometric = tiff.Palette
			}
		}
	}
	if m.Alpha {
		p.Dir.SetInts(ifd.ExtraSamples, ifd.Short, straightAlpha)
	}
	if p.Photometric == tiff.MinIsWhite && m.Depth() != Float32 {
		m = m.Clone()
		storage{samples: m.Samples(), inverted: true, alphaAt: m.Samples() - 1}.interpret(m)
	}
	count := m.Width * m.Samples()
	return tiff.Output{Page: p, AppendRow: func(dst []byte, y int) []byte {
		return p.Encoding.Append(dst, m.samples(), y*count, count)
	}}
}

func (e *encoder) tiffFields(meta Metadata, order packed.Order) ifd.Dir {
	exif, link := ifd.Parse(meta.EXIF)
	e.omitIf(meta.EXIF != nil && link == 0, "damaged EXIF")
	// The page has tags of its own for these.
	delete(exif.Sub(ifd.EXIF).Fields, ifd.PixelWidth)
	delete(exif.Sub(ifd.EXIF).Fields, ifd.PixelHeight)
	// libtiff refuses a directory without entries.
	maps.DeleteFunc(exif.Fields, func(_ ifd.Tag, f ifd.Field) bool { return f.Sub != nil && len(f.Sub.Fields) == 0 })
	d := exif.Pick(isDescriptive).InOrder(order)
	maps.Copy(d.Fields, meta.native.tiffFields.InOrder(order).Fields)
	setGeometry(d, meta)
	d.SetText(ifd.Description, meta.Stack)
	if strings.TrimSpace(d.Text(ifd.Description)) == "" {
		d.SetText(ifd.Description, strings.Join(meta.Comments, "\n"))
	} else {
		e.omitIf(meta.Comments != nil, "comments")
	}
	d.SetBytes(ifd.ICC, ifd.Undefined, meta.ICC)
	d.SetBytes(ifd.XMP, ifd.Byte, meta.wholeXMP())
	d.SetBytes(ifd.IPTC, ifd.Long, padded(slices.Clone(meta.IPTC), 4)) // the type is Photoshop's, and expected
	if meta.native.photoshop != nil {
		d.SetBytes(ifd.Photoshop, ifd.Byte, resources(meta.IPTC, meta.native.photoshop))
	}
	return d
}

// setGeometry stores the orientation and the resolution.
func setGeometry(d ifd.Dir, meta Metadata) {
	if meta.Orientation > 0 {
		d.SetInts(ifd.Orientation, ifd.Short, int64(meta.Orientation))
	}
	if r := meta.Resolution; r.known() {
		d.SetRatio(ifd.XResolution, r.X)
		d.SetRatio(ifd.YResolution, r.Y)
		d.SetInts(ifd.ResolutionUnit, ifd.Short, firstTIFFUnit+int64(r.Unit))
	}
}
