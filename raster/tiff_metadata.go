package raster

import (
	"bytes"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/packed"
	"github.com/natprior/natprior/raster/internal/tiff"
)

// metadataIn returns what the directory of a TIFF or RAW file says about any image.
func metadataIn(dir ifd.Dir) Metadata {
	meta := Metadata{
		Orientation: orientationIn(dir), Resolution: resolutionIn(dir), ICC: dir.Fields[ifd.ICC].Data,
		XMP: bytes.TrimRight(dir.Fields[ifd.XMP].Data, "\x00"), IPTC: dir.Fields[ifd.IPTC].Data,
	}
	meta.setResources(dir.Fields[ifd.Photoshop].Data)
	exif := dir.Pick(isDescriptive)
	delete(exif.Fields, ifd.Description)
	for _, tag := range []ifd.Tag{ifd.Description, ifd.SecondDescription} {
		switch text := dir.Text(tag); {
		case meta.Stack == "" && describesStack(text):
			meta.Stack = text
		case describesStack(text):
			meta.native.secondStack = text
		case exif.Has(ifd.Description) && text != "":
			meta.Comments = append(meta.Comments, text)
		default:
			exif.SetText(ifd.Description, text)
		}
	}
	if len(exif.Fields) > 0 {
		setGeometry(exif, meta)
		meta.EXIF = ifd.Layout{Order: dir.Order}.Encode(exif)
	}
	return meta
}

func (d *decoder) tiffMetadata(p tiffPage) Metadata {
	dir, meta := p.Dir, metadataIn(p.Dir)
	if p.storage.cmyk {
		d.takeInkProfile(&meta)
	}
	meta.native.planar = p.Planar && (p.info.Bands || meta.Stack != "" || p.info.Depth > Uint16)
	meta.native.tiff = &tiffOrigin{
		encoding: p.Encoding, compressed: p.Compressed, photometric: p.Photometric, mislabelled: p.mislabelled,
		taggedAlpha: p.mislabelled && dir.Int(ifd.ExtraSamples, 0) == straightAlpha,
	}
	if p.colours == nil && p.info.Channels == 1 {
		meta.native.tiff.colourMap = dir.Ints(ifd.ColorMap)
	}
	meta.native.tiffFields = dir.Pick(isPortable)
	if dir.Has(ifd.GDALMetadata) {
		delete(meta.native.tiffFields.Fields, ifd.GDALMetadata)
		meta.native.tiffFields.SetText(ifd.GDALMetadata, statistics.ReplaceAllString(dir.Text(ifd.GDALMetadata), ""))
	}
	if stack, ok := readMicroscopeTags(p.Page); ok && meta.Stack == "" {
		stack.describe(&meta)
	}
	d.omitIf(dir.Incomplete, "damaged metadata")
	d.omitIf(dir.Has(ifd.GDALNoData) && (p.colours != nil || p.storage.cmyk), "the no-data value")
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

// statistics matches what GDAL has recorded about the samples of the input.
var statistics = regexp.MustCompile(`[ \t]*<Item name="STATISTICS_[^>]*>[^<]*</Item>\n?`)

// readTags are the private tags that have a field in Image or tell nothing.
var readTags = []ifd.Tag{
	ifd.IPTC, ifd.Photoshop, ifd.ICC, ifd.GDALNoData, ifd.SecondDescription, ifd.ImageDepth, 32995, 32996, 32998,
	50674, // the settings of LERC
}

// isPortable is true of further tags that hold no offsets and stay true when the
// samples change.
func isPortable(tag ifd.Tag) bool {
	switch tag {
	case 286, 287, 297, // position and number of the page
		33550, 33920, 33922, 34264, 34735, 34736, 34737, // GeoTIFF
		ifd.GDALMetadata, 50844, 50908, 50909, // GDAL, rational polynomial coefficients, DGIWG
		ifd.ImageJCounts, ifd.ImageJMetadata, 51123, // ImageJ and Micro-Manager
		34118, 34119, 34680, 34682, 34683: // Zeiss and FEI electron microscopes
		return true
	}
	return false
}

// tiffFields returns the fields of a page that do not describe its layout.
func (w *Writer) tiffFields(m *Image, order packed.Order) ifd.Dir {
	meta := m.Meta
	exif, link := ifd.Parse(meta.EXIF)
	w.omitIf(meta.EXIF != nil && link == 0, "damaged EXIF")
	// The page has tags of its own for these.
	delete(exif.Sub(ifd.EXIF).Fields, ifd.PixelWidth)
	delete(exif.Sub(ifd.EXIF).Fields, ifd.PixelHeight)
	for tag, f := range exif.Fields {
		w.omitIf(tag > ifd.XMP && !isDescriptive(tag) && tag != exifPadding, "EXIF tags that have no place in TIFF")
		if f.Sub != nil && len(f.Sub.Fields) == 0 {
			delete(exif.Fields, tag) // libtiff refuses a directory without entries
		}
	}
	d := exif.Pick(isDescriptive).InOrder(order)
	maps.Copy(d.Fields, meta.native.tiffFields.InOrder(order).Fields)
	setGeometry(d, meta)
	w.setDescriptions(d, m)
	d.SetText(ifd.GDALNoData, noDataText(m))
	d.SetBytes(ifd.ICC, ifd.Undefined, meta.ICC)
	d.SetBytes(ifd.XMP, ifd.Byte, meta.wholeXMP())
	d.SetBytes(ifd.IPTC, ifd.Long, padded(slices.Clone(meta.IPTC), 4)) // the type is Photoshop's, and expected
	if meta.native.photoshop != nil {
		d.SetBytes(ifd.Photoshop, ifd.Byte, resources(meta.IPTC, meta.native.photoshop))
	}
	return d
}

// setDescriptions fills the two places that a page has for descriptions.
func (w *Writer) setDescriptions(d ifd.Dir, m *Image) {
	own, comments := d.Text(ifd.Description), strings.Join(m.Meta.Comments, "\n")
	if strings.TrimSpace(own) == "" {
		own, comments = comments, ""
	}
	w.omitIf(comments != "", "comments")
	stack, second := w.trueDescription(m.Meta.Stack, m), w.trueDescription(m.Meta.native.secondStack, m)
	if stack+second == "" && w.written == 0 && !w.opts.Strip && !w.stack.varied {
		stack = describeGrid(w.stack.Axes, m)
	}
	if fromImageJ(m.Meta.Stack) && stack != m.Meta.Stack && d.Has(ifd.ImageJMetadata) {
		w.omit("ImageJ's labels and lookup tables")
		delete(d.Fields, ifd.ImageJCounts)
		delete(d.Fields, ifd.ImageJMetadata)
	}
	texts := []string{stack, second, own}
	if fromTifffile(stack) {
		texts = []string{own, stack, second}
	}
	texts = append(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "", "", "")
	delete(d.Fields, ifd.Description)
	d.SetText(ifd.Description, texts[0])
	d.SetText(ifd.SecondDescription, texts[1])
	w.omitIf(texts[2] != "", "a third description")
}

func noDataText(m *Image) string {
	if m.NoData == nil {
		return ""
	}
	v := *m.NoData
	if writesMinIsWhite(m) && m.Depth() <= Uint16 {
		v = m.FullScale() - v
	}
	if math.Abs(v) < 1e20 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(v, 'g', -1, 64)), "+")
}

// writesMinIsWhite reports whether a TIFF of m is to show its lowest sample as white.
func writesMinIsWhite(m *Image) bool {
	origin := m.Meta.native.tiff
	e, _ := tiffEncoding(m)
	return origin != nil && origin.photometric == tiff.MinIsWhite && m.Samples() <= 2 &&
		(origin.encoding.Bits == e.Bits && m.Depth() <= Uint16 || m.negative())
}

// negative reports whether m's lowest sample stands for white. Samples of up to
// 16 bits are inverted as they are read, but others could not be without loss.
func (m *Image) negative() bool {
	origin := m.Meta.native.tiff
	return origin != nil && origin.photometric == tiff.MinIsWhite && m.Samples() <= 2 &&
		m.Depth() > Uint16 && depthFor(origin.encoding) > Uint16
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
