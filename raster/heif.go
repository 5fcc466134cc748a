package raster

import (
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/natprior/natprior/raster/internal/boxes"
	"github.com/natprior/natprior/raster/internal/fault"
)

// HEIC and AVIF files (ISO/IEC 23008-12) hold numbered items: pictures, their
// tiles, auxiliary images, and metadata. Items refer to each other.

type heifItem struct {
	kind       string
	properties []heifProperty
	// refers has the items that this one describes, belongs to or is made of, by the kind of reference.
	refers map[string][]int64
	// content has the extents of the item's data.
	content []*io.SectionReader
}

type heifProperty struct {
	name   string
	fields boxes.Fields
}

type heifItems map[int64]*heifItem

func (items heifItems) item(id int64) *heifItem {
	if items[id] == nil {
		items[id] = &heifItem{refers: map[string][]int64{}}
	}
	return items[id]
}

// idSize returns the bytes in an item's number, which are four from some version of a box on.
func idSize(version, wideFrom int64) int {
	if version >= wideFrom {
		return 4
	}
	return 2
}

func (d *decoder) heifHeader() (h foreignHeader, err error) {
	meta, items := boxes.After(boxes.Find(d.r, "meta"), 4), heifItems{}
	items.readKinds(boxes.Find(meta, "iinf"))
	items.readProperties(boxes.Find(meta, "iprp"))
	items.readReferences(boxes.Find(meta, "iref"))
	items.readLocations(boxes.Read(boxes.Find(meta, "iloc")), d.r, boxes.Find(meta, "idat"))
	f := boxes.Read(boxes.Find(meta, "pitm"))
	version, _ := f.Version()
	id := f.Int(idSize(version, 1))
	primary := items.item(id)

	h = foreignHeader{converter: &heifConverter, info: Info{Channels: 3}}
	properties := primary.properties
	if tiles := primary.refers["dimg"]; tiles != nil {
		properties = slices.Concat(items.item(tiles[0]).properties, properties)
	}
	turned := h.readProperties(properties)
	if h.info.Width == 0 {
		return h, fault.Broken("it holds no still image")
	}
	d.omitIf(boxes.Find(d.r, "moov").Size() > 0, "the animation (its still picture was used)")
	d.readHEIFItems(&h, items, id)
	if !turned { // only the container turns a picture; the tag in EXIF repeats that
		h.meta.Orientation = 0
	}
	return h, nil
}

// readProperties takes the size, depth and colour space, and reports whether the picture is turned.
func (h *foreignHeader) readProperties(properties []heifProperty) (turned bool) {
	for _, p := range properties {
		switch f := p.fields; p.name {
		case "ispe":
			f.Version()
			h.info.Width, h.info.Height = int(min(f.Int(4), math.MaxInt32)), int(min(f.Int(4), math.MaxInt32))
		case "pixi", "hvcC", "av1C":
			const highBitDepth = 0x40
			if f = append(slices.Clip(f), make([]byte, 18)...); p.name == "pixi" && f[5] > 8 ||
				p.name == "hvcC" && f[17]&7 > 0 || p.name == "av1C" && f[2]&highBitDepth != 0 {
				h.info.Depth = Uint16
			}
		case "irot", "imir":
			turned = turned || p.name == "imir" || f.Int(1)&3 != 0
		case "colr":
			h.readColour(f)
		}
	}
	if h.meta.ICC != nil {
		h.meta.native.pngColour = nil
	}
	return turned
}

func (h *foreignHeader) readColour(f boxes.Fields) {
	const bt709, unspecified, bt470, bt601, srgb = 1, 2, 5, 6, 13
	if string(f.Bytes(4)) != "nclx" {
		h.meta.ICC = f
		return
	}
	codes := []byte{byte(f.Int(2)), byte(f.Int(2)), 0, 1} // as RGB in the full range
	if slices.Contains([]byte{0, unspecified, bt470, bt601}, codes[0]) {
		codes[0] = bt709
	}
	if codes[1] == 0 || codes[1] == unspecified {
		codes[1] = srgb
	}
	if profile, simple := profileFromCodes(codes, false); profile != nil && h.meta.ICC == nil {
		h.meta.ICC = profile
	} else if !simple {
		h.meta.native.pngColour = []pngChunk{{"cICP", codes}}
	}
}

// readHEIFItems takes the primary picture's metadata and alpha, and reports the other pictures.
func (d *decoder) readHEIFItems(h *foreignHeader, items heifItems, primary int64) {
	tiles, hasEXIF := map[int64]bool{}, false
	for _, item := range items {
		for _, id := range item.refers["dimg"] {
			tiles[id] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(items)) {
		item := items[id]
		describes := item.refers["cdsc"] == nil || slices.Contains(item.refers["cdsc"], primary)
		role := item.auxiliaryType()
		switch {
		case item.kind == "Exif" && describes && !hasEXIF:
			hasEXIF = true
			f := item.read(d.r.Size())
			f.Bytes(int(min(f.Int(4), math.MaxInt32))) // up to the TIFF header
			h.meta.setEXIF(f)
		case item.kind == "application/rdf+xml" && describes && h.meta.XMP == nil:
			h.meta.XMP = withoutAttachments(item.read(d.r.Size()))
		case strings.HasSuffix(role, "auxid:1") || strings.HasSuffix(role, ":alpha"):
			h.info.Alpha = h.info.Alpha || slices.Contains(item.refers["auxl"], primary)
		case item.kind == "tmap" || strings.Contains(role, "gainmap"):
			d.omit("the HDR gain map")
		case id != primary && !tiles[id] && item.refers["thmb"] == nil && item.properties != nil:
			d.omit("further pictures (previews, depth maps or other views)")
		}
	}
}

func (item *heifItem) auxiliaryType() string {
	for _, p := range item.properties {
		f := p.fields
		if p.name == "auxC" {
			f.Version()
			return f.Text()
		}
	}
	return ""
}

// read returns the item's data, up to about limit bytes.
func (item *heifItem) read(limit int64) (data boxes.Fields) {
	for _, extent := range item.content {
		if int64(len(data))+extent.Size() <= limit {
			data = append(data, boxes.Read(extent)...)
		}
	}
	return data
}

func (items heifItems) readKinds(list *io.SectionReader) {
	head := boxes.Read(io.NewSectionReader(list, 0, 4))
	version, _ := head.Version()
	for _, entry := range boxes.All(boxes.After(list, 4+int64(idSize(version, 1)))) {
		f := boxes.Read(entry)
		version, _ := f.Version()
		item := items.item(f.Int(idSize(version, 3)))
		f.Int(2) // its protection
		item.kind, _ = string(f.Bytes(4)), f.Text()
		if item.kind == "mime" {
			item.kind = f.Text()
		}
	}
}

func (items heifItems) readProperties(container *io.SectionReader) {
	properties := []heifProperty{{}} // they are counted from 1
	for name, content := range boxes.All(boxes.Find(container, "ipco")) {
		properties = append(properties, heifProperty{name, boxes.Read(content)})
	}
	f := boxes.Read(boxes.Find(container, "ipma"))
	version, flags := f.Version()
	for f.Int(4); len(f) > 0; {
		item, size := items.item(f.Int(idSize(version, 1))), 1+int(flags&1)
		for range f.Int(1) {
			if index := f.Int(size) &^ (1 << (8*size - 1)); index > 0 && index < int64(len(properties)) {
				item.properties = append(item.properties, properties[index])
			}
		}
	}
}

func (items heifItems) readReferences(list *io.SectionReader) {
	head := boxes.Read(io.NewSectionReader(list, 0, 4))
	version, _ := head.Version()
	for kind, content := range boxes.All(boxes.After(list, 4)) {
		f := boxes.Read(content)
		item := items.item(f.Int(idSize(version, 1)))
		for f.Int(2); len(f) > 0; {
			item.refers[kind] = append(item.refers[kind], f.Int(idSize(version, 1)))
		}
	}
}

// readLocations finds each item's data, in the file or else in the box for small items.
func (items heifItems) readLocations(f boxes.Fields, file, inline *io.SectionReader) {
	version, _ := f.Version()
	sizes := int(f.Int(2))
	offsetSize, lengthSize, baseSize, indexSize := sizes>>12, sizes>>8&15, sizes>>4&15, sizes&15*int(min(version, 1))
	for f.Int(idSize(version, 2)); len(f) > 0 && lengthSize > 0; {
		item, source := items.item(f.Int(idSize(version, 2))), file
		if version > 0 && f.Int(2)&15 == 1 {
			source = inline
		}
		f.Int(2) // the file that holds it
		base := f.Int(baseSize)
		for count := f.Int(2); count > 0 && len(f) > 0; count-- {
			f.Int(indexSize)
			item.content = append(item.content, io.NewSectionReader(source, base+f.Int(offsetSize), f.Int(lengthSize)))
		}
	}
}
