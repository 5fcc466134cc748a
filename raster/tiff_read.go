package raster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/icc"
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
	// mislabelled says that the tags may call bands RGB only because of their
	// number, and taggedAlpha that they call the fourth alpha.
	mislabelled, taggedAlpha bool
}

// tiffPage is a page with the meaning of its samples.
type tiffPage struct {
	tiff.Page
	info        Info
	storage     storage
	colours     palette[uint16] // nil unless the samples are indices
	mislabelled bool
	// converter is for samples that only libtiff decodes.
	converter *converter
}

func (d *decoder) openTIFF(ctx context.Context) error {
	var layout tiffLayout
	var first tiffPage
	var needed *converter
	f, err := tiff.Open(d.r, func(page tiff.Page) error {
		p, err := d.describeTIFF(page, layout.add(page))
		if err == nil {
			err = d.admit(p.info, 1)
		}
		if err != nil {
			return err
		}
		if d.stack.Pages == 1 {
			first = p
		}
		d.stack.varied = d.stack.varied || p.Encoding != first.Encoding || p.Size() != first.Size()
		needed = cmp.Or(needed, p.converter)
		if p.converter != nil {
			return nil
		}
		sparse, err := p.Check()
		d.omitIf(sparse && !p.Dir.Has(ifd.GDALNoData), "tiles that were never written (they are now zero)")
		return err
	})
	if errors.Is(err, tiff.ErrCameraRaw) {
		d.format, d.stack, d.pixels, d.omissions = CameraRAW, Stack{}, 0, nil
		return d.openConverted(ctx)
	} else if err != nil {
		return err
	}
	if err := d.arrangeTIFF(f, &layout, first); err != nil {
		return err
	}
	pixels := f
	if needed != nil {
		if pixels, err = d.convertTIFF(ctx, needed, f.Pages); err != nil {
			return err
		}
	}
	d.page = func(i int) (*Image, error) { return d.readTIFFPage(f, pixels, i, layout.meaning(i)) }
	return nil
}

// arrangeTIFF completes the stack, once all directories have been read.
func (d *decoder) arrangeTIFF(f *tiff.File, layout *tiffLayout, first tiffPage) error {
	const microManagerIndex = "\x90\xc7\x43\x03"
	mark, _ := d.readAt(8, 4)
	d.omitIf(string(mark) == microManagerIndex, "Micro-Manager's summary, comments and display settings")
	d.omitIf(f.Previews, "reduced-resolution copies")
	d.omitIf(f.Masks, "the transparency mask")
	if unlisted := layout.unlisted(first.Page, d.r.Size()); f.Pages == 1 && unlisted > 1 {
		if err := cmp.Or(d.admit(first.info, unlisted-1), f.AddUnlisted(unlisted)); err != nil {
			return err
		}
	} else if f.BrokenLink && layout.promised() > 1 {
		return fault.ErrTruncated
	} else {
		d.omitIf(f.BrokenLink, "any further pages (the link to them is broken)")
	}
	layout.arrange(&d.stack)
	return nil
}

// convertTIFF returns a copy of the file whose samples this package reads.
func (d *decoder) convertTIFF(ctx context.Context, c *converter, pages int) (*tiff.File, error) {
	r, err := d.run(ctx, c)
	if err != nil {
		return nil, err
	}
	f, err := tiff.Open(r, func(tiff.Page) error { return nil })
	if err != nil || f.Pages != pages {
		return nil, fault.Broken("%s gave no TIFF with the same pages", c.program.Name)
	}
	return f, nil
}

// readTIFFPage takes the metadata from f, and the samples from pixels.
func (d *decoder) readTIFFPage(f, pixels *tiff.File, i int, meaning sampleMeaning) (*Image, error) {
	page, err := f.Page(i)
	if err != nil {
		return nil, err
	}
	p, err := d.describeTIFF(page, meaning)
	if err != nil {
		return nil, err
	}
	meta := d.tiffMetadata(p)
	if pixels != f {
		if p, err = d.convertedTIFFPage(p, pixels, i, meaning, &meta); err != nil {
			return nil, err
		}
	}
	m, err := p.read()
	if err != nil {
		return nil, err
	}
	m.Meta = meta
	return m, nil
}

func (d *decoder) convertedTIFFPage(
	p tiffPage, f *tiff.File, i int, as sampleMeaning, meta *Metadata,
) (tiffPage, error) {
	page, err := f.Page(i)
	if err != nil {
		return p, err
	}
	page.Dir.SetText(ifd.GDALNoData, p.Dir.Text(ifd.GDALNoData))
	converted, err := d.describeTIFF(page, as)
	if err == nil && (converted.converter != nil || !converted.info.alike(p.info)) {
		err = fault.Unsupported("libtiff gives other samples than its directory describes")
	}
	if p.converter == &tiffColours {
		// The program mirrors the pixels as the orientation asks, but never transposes them.
		meta.Orientation = min(meta.Orientation, 1+4*(meta.Orientation/5))
		meta.native.tiff.encoding = converted.Encoding
	}
	return converted, err
}

func (d *decoder) describeTIFF(page tiff.Page, meaning sampleMeaning) (tiffPage, error) {
	p := tiffPage{Page: page, storage: storage{samples: page.Samples}}
	p.info = Info{Width: p.Width, Height: p.Height, Channels: 1, Depth: depthFor(p.Encoding), Lossless: !p.Lossy}
	if p.Foreign != "" {
		p.converter = &tiffCompression
	}
	colours := 1
	switch {
	case p.Photometric == tiff.MinIsBlack, p.Photometric == tiff.Palette && meaning != asTagged:
	case p.Photometric == tiff.MinIsWhite:
		p.storage.inverted = p.info.Depth <= Uint16 && p.Samples <= 2
	case p.Photometric == tiff.RGB && (meaning == asBands || p.Samples < 3):
		p.mislabelled = true
	case p.Photometric == tiff.RGB, p.Photometric == tiff.YCbCr && p.Lossy && !p.Planar && p.Foreign == "":
		p.info.Channels, colours = 3, 3
	case p.Photometric == tiff.CMYK && p.Dir.Int(ifd.InkSet, 1) == 1:
		p.info.Channels, colours, p.storage.cmyk, p.storage.inverted = 3, 4, true, true
	case p.Photometric == tiff.Palette:
		if p.colours = tiffPalette(p.Dir.Ints(ifd.ColorMap)); p.colours == nil || p.info.Depth > Uint16 {
			return p, fault.Broken("its palette is invalid")
		}
	case (p.Photometric == tiff.YCbCr || p.Photometric == tiff.Lab) && p.Samples == 3:
		d.omitIf(p.Photometric == tiff.Lab, "the Lab colours (converted to 8-bit RGB)")
		p.info.Channels, p.info.Depth, p.converter = 3, Uint8, &tiffColours
		return p, nil
	default:
		names := map[int]string{tiff.CMYK: "spot colours", tiff.YCbCr: "YCbCr", 8: "Lab",
			9: "Lab", 10: "Lab", 32845: "LogLuv"}
		name := cmp.Or(names[p.Photometric], fmt.Sprint("number ", p.Photometric))
		return p, fault.Unsupported("its colour space is %s; save it as RGB", name)
	}
	if p.Samples < colours {
		return p, fault.Broken("it has too few channels for its colour space")
	}
	d.omitIf(p.addExtraSamples(colours) > 0, "extra channels")
	if p.colours != nil {
		p.info.Channels = p.colours.channels()
	}
	return p, nil
}

// addExtraSamples finds alpha among the samples after the colours, and makes the
// others bands. It returns how many it has no place for.
func (p *tiffPage) addExtraSamples(colours int) (unused int) {
	extras := p.Dir.Ints(ifd.ExtraSamples)
	if extras == nil && p.Samples == colours+1 {
		extras = []int64{straightAlpha}
	}
	alpha := slices.IndexFunc(extras, func(kind int64) bool {
		return kind == premultipliedAlpha || kind == straightAlpha
	})
	if unused = p.Samples - colours; alpha >= 0 && alpha < unused && !p.mislabelled {
		p.info.Alpha, p.storage.alphaAt = true, colours+alpha
		p.storage.premultiplied = extras[alpha] == premultipliedAlpha && p.colours == nil
		unused--
	}
	if p.storage.cmyk || p.colours != nil {
		return unused
	}
	p.info.Channels, p.info.Bands = colours+unused, unused > 0
	return 0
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

func (p tiffPage) read() (*Image, error) {
	stored := p.info
	if p.colours != nil {
		stored.Channels = 1
	}
	// The pixels that the caller gets do not tell the size of those stored.
	if err := cmp.Or(reserve(p.info), ram.Check(p.info.pixels()*float64(p.Samples*p.Encoding.Held()))); err != nil {
		return nil, err
	}
	sparse, err := p.Check()
	if err != nil {
		return nil, err
	}
	m := stored.holding(p.Encoding, p.Width*p.Height*p.Samples, 1<<p.Encoding.Bits-1)
	if v, err := strconv.ParseFloat(strings.TrimSpace(p.Dir.Text(ifd.GDALNoData)), 64); err == nil {
		m.NoData = &v
		if sparse {
			row := slices.Repeat([]float64{v}, p.Width*p.Samples)
			for y := range p.Height {
				m.store().writePrecisely(run{y * len(row), 1}, row, m.values())
			}
		}
	}
	if err := p.Read(m.store().bytes()); err != nil {
		return nil, err
	}
	return p.interpret(m), nil
}

func (p tiffPage) interpret(m *Image) *Image {
	if p.storage.cmyk {
		p.storage.inks = icc.NewInks(p.Dir.Fields[ifd.ICC].Data)
	}
	p.storage.interpret(m)
	if p.storage.inverted && m.NoData != nil {
		m.NoData = new(m.FullScale() - *m.NoData)
	}
	if p.storage.cmyk {
		m.NoData = nil
	}
	if p.colours == nil && p.Encoding.Bits < 8 {
		return m.Convert(Uint8)
	} else if p.colours == nil {
		return m
	}
	out := p.info.shell()
	if m.U16 != nil {
		out.U16 = lookUp(p.colours, p.info, m.U16, math.MaxUint16/m.FullScale())
		return out
	}
	bytes := make(palette[uint8], len(p.colours))
	toByte := func(v uint16) uint8 { return uint8((int(v) + 128) / 257) }
	for i, c := range p.colours {
		bytes[i] = [3]uint8{toByte(c[0]), toByte(c[1]), toByte(c[2])}
	}
	out.U8 = lookUp(bytes, p.info, m.U8, math.MaxUint8/m.FullScale())
	return out
}
