package raster

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/packed"
	"github.com/natprior/natprior/raster/internal/tiff"
)

// Values of the ExtraSamples tag.
const (
	premultipliedAlpha = 1
	straightAlpha      = 2
)

// tiffOrigin is how a page was stored. A TIFF written from it is stored the same
// way, so that programs that measure see the same counts.
type tiffOrigin struct {
	encoding    packed.Encoding
	compressed  bool
	photometric int
	// colourMap is the table through which ImageJ displays a grey page.
	colourMap []int64
}

// tiffPage is a page with the meaning of its samples.
type tiffPage struct {
	tiff.Page
	info    Info
	storage storage
	colours palette[uint16] // nil unless the samples are indices
}

func (d *decoder) readTIFF() error {
	f, err := tiff.Open(d.r, d.headerOnly)
	if err != nil {
		return err
	}
	d.omitIf(f.Previews, "reduced-resolution copies")
	d.omitIf(f.Masks, "the transparency mask")
	imageJ := tiff.FromImageJ(f.Pages[0].Dir.Text(ifd.Description))
	pages := make([]tiffPage, len(f.Pages))
	for i, p := range f.Pages {
		if pages[i], err = d.describeTIFF(p, imageJ); err != nil {
			return err
		}
		if err := d.admit(pages[i].info); err != nil {
			return err
		}
	}
	for _, p := range pages {
		samples, err := p.Read(d.r)
		if err != nil {
			return err
		}
		d.add(p.interpret(samples), d.tiffMetadata(p))
	}
	return nil
}

func (d *decoder) describeTIFF(page tiff.Page, imageJ bool) (tiffPage, error) {
	p := tiffPage{Page: page, storage: storage{samples: page.Samples}}
	p.info = Info{Width: p.Width, Height: p.Height, Channels: 1, Depth: depthFor(p.Encoding), Lossless: !p.Lossy}
	colours := 1
	switch {
	case p.Photometric == tiff.MinIsBlack, p.Photometric == tiff.Palette && imageJ:
	case p.Photometric == tiff.MinIsWhite:
		p.storage.inverted = p.info.Depth != Float32
	case p.Photometric == tiff.RGB, p.Photometric == tiff.YCbCr && p.Lossy && p.Dir.Int(ifd.PlanarConfig, 1) == 1:
		p.info.Channels, colours = 3, 3
	case p.Photometric == tiff.CMYK && p.Dir.Int(ifd.InkSet, 1) == 1:
		p.info.Channels, colours, p.storage.cmyk, p.storage.inverted = 3, 4, true, true
	case p.Photometric == tiff.Palette:
		if p.colours = tiffPalette(p.Dir.Ints(ifd.ColorMap)); p.colours == nil || p.info.Depth == Float32 {
			return p, fault.Broken("its palette is invalid")
		}
	default:
		name := map[int]string{tiff.CMYK: "spot colours", tiff.YCbCr: "YCbCr without JPEG", 8: "Lab", 9: "Lab", 10: "Lab", 32845: "LogLuv"}[p.Photometric]
		if name == "" {
			name = fmt.Sprint("number ", p.Photometric)
		}
		return p, fault.Unsupported("its colour space is %s; save it as RGB", name)
	}
	if p.Samples < colours {
		return p, fault.Broken("it has too few channels for its colour space")
	}
	extras := p.Dir.Ints(ifd.ExtraSamples)
	if extras == nil && p.Samples == colours+1 {
		extras = []int64{straightAlpha}
	}
	alpha := slices.IndexFunc(extras, func(kind int64) bool { return kind == premultipliedAlpha || kind == straightAlpha })
	unused := p.Samples - colours
	if alpha >= 0 && alpha < unused {
		p.info.Alpha, p.storage.alphaAt = true, colours+alpha
		p.storage.premultiplied = extras[alpha] == premultipliedAlpha && p.colours == nil
		unused--
	}
	if colours == 1 && unused > 1 {
		return p, fault.Unsupported("it has %d channels in a page, which are not RGB; save one to a page", p.Samples)
	}
	d.omitIf(unused > 0, "extra channels")
	if p.colours != nil {
		p.info.Channels, p.info.Depth = p.colours.channels(), Uint16
		if p.Encoding.Bits <= 8 {
			p.info.Depth = Uint8
		}
	}
	return p, nil
}

// tiffPalette reads all reds, all greens and all blues. They should have 16
// bits, but some writers store 8.
func tiffPalette(values []int64) palette[uint16] {
	if len(values) < 3 {
		return nil
	}
	gain := int64(1)
	if slices.Max(values) <= 255 {
		gain = 257
	}
	colours := make(palette[uint16], len(values)/3)
	for i, v := range values[:3*len(colours)] {
		colours[i%len(colours)][i/len(colours)] = uint16(v * gain)
	}
	return colours
}

func (p tiffPage) interpret(samples packed.Samples) *Image {
	stored := p.info
	if p.colours != nil {
		stored.Channels = 1
	}
	largest := 1<<min(p.Encoding.Bits, 16) - 1
	m := stored.image(samples, largest)
	p.storage.interpret(m)
	switch {
	case p.colours != nil && m.U16 != nil:
		return p.info.image(packed.Samples{U16: lookUp(p.colours, p.info, m.U16, 65535/float64(largest))}, 0)
	case p.colours != nil:
		bytes := make(palette[uint8], len(p.colours))
		toByte := func(v uint16) uint8 { return uint8((int(v) + 128) / 257) }
		for i, c := range p.colours {
			bytes[i] = [3]uint8{toByte(c[0]), toByte(c[1]), toByte(c[2])}
		}
		return p.info.image(packed.Samples{U8: lookUp(bytes, p.info, m.U8, 255/float64(largest))}, 0)
	case p.Encoding.Bits < 8:
		return m.Convert(Uint8)
	}
	return m
}

func (d *decoder) tiffMetadata(p tiffPage) Metadata {
	dir := p.Dir
	meta := Metadata{
		Orientation: orientationIn(dir), Resolution: resolutionIn(dir),
		ICC: dir.Fields[ifd.ICC].Data, XMP: bytes.TrimRight(dir.Fields[ifd.XMP].Data, "\x00"), IPTC: dir.Fields[ifd.IPTC].Data,
	}
	meta.setResources(dir.Fields[ifd.Photoshop].Data)
	if p.storage.cmyk {
		d.dropInkProfile(&meta)
	}
	exif := dir.Pick(isDescriptive)
	if text := dir.Text(ifd.Description); tiff.DescribesStack(text) {
		meta.Stack = text
		delete(exif.Fields, ifd.Description)
	}
	if len(exif.Fields) > 0 {
		setGeometry(exif, meta)
		meta.EXIF = ifd.Layout{Order: dir.Order}.Encode(exif)
	}
	meta.native.tiff = &tiffOrigin{encoding: p.Encoding, compressed: p.Compressed, photometric: p.Photometric}
	if p.colours == nil && p.info.Channels == 1 {
		meta.native.tiff.colourMap = dir.Ints(ifd.ColorMap)
	}
	meta.native.tiffFields = dir.Pick(isPortable)
	d.omitIf(dir.Incomplete, "damaged metadata")
	for _, tag := range slices.Sorted(maps.Keys(dir.Fields)) {
		switch {
		case tag == ifd.PhotoshopLayers:
			d.omit("Photoshop layers (the flattened image was used)")
		case tag > ifd.XMP && !isDescriptive(tag) && !isPortable(tag) && !slices.Contains(readTags, tag):
			d.omit("private TIFF tags")
		}
	}
	return meta
}

// readTags are the private tags that have a field in Metadata or tell nothing.
var readTags = []ifd.Tag{ifd.IPTC, ifd.Photoshop, ifd.ICC, ifd.ImageDepth, 32995, 32996, 32998}

// isPortable is true of further tags that hold no offsets and stay true when the
// samples change.
func isPortable(tag ifd.Tag) bool {
	switch tag {
	case 286, 287, 297, // position and number of the page
		33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113, // GeoTIFF and GDAL
		50838, 50839, 51123, // ImageJ and Micro-Manager
		34118, 34680, 34682: // Zeiss and FEI electron microscopes
		return true
	}
	return false
}
