package raster

import "github.com/natprior/natprior/raster/internal/icc"

// fitMetadata returns m, turned if need be, with metadata that the format holds.
func (w *Writer) fitMetadata(m *Image) *Image {
	if w.opts.Strip {
		m = m.stripped()
	}
	fitted := *m
	meta := &fitted.Meta
	if w.writes(PNG, TIFF) && !w.writes(w.stack.source) {
		meta.ICC = m.profile()
	}
	*meta = meta.withoutPreviews(&w.omissions)
	if meta.Orientation < 0 || meta.Orientation > 8 {
		meta.Orientation = 0
	}
	w.fitProfile(&fitted)
	w.omitMetadata(&fitted)
	if w.keepsOrientation(meta) {
		return &fitted
	}
	w.omitIf(meta.Orientation > 1 && hasOtherRegions(meta.wholeXMP()), "XMP regions (the pixels were turned)")
	return fitted.Upright()
}

// profile returns m's colour profile, or one for the space that EXIF names.
// Viewers look for that only in a JPEG.
func (m *Image) profile() []byte {
	if m.Meta.ICC == nil && m.Meta.native.pngColour == nil && m.RGB() {
		return profileFromEXIF(m.Meta.EXIF)
	}
	return m.Meta.ICC
}

// Stripped returns m upright and without descriptive metadata, as
// [EncodeOptions.Strip] writes it. It may share m's samples.
func (m *Image) Stripped() *Image { return m.stripped().Upright() }

func (m *Image) stripped() *Image {
	out := *m
	out.Meta = m.Meta.stripped()
	out.Meta.ICC = m.profile()
	return &out
}

func (w *Writer) fitProfile(m *Image) {
	meta := &m.Meta
	if !w.writes(PNG) && meta.ICC == nil {
		var ok bool
		meta.ICC, ok = profileFromPNG(meta.native.pngColour, m.Channels == 1)
		w.omitIf(!ok, "the colour space (the cICP chunk)")
	}
	// JPEG and TIFF viewers accept an RGB profile on a grey image, and PNG forbids it.
	space := icc.Space(meta.ICC)
	fits := space == "GRAY" && m.Channels < 3 || space == "RGB " && (m.Channels >= 3 || !w.writes(PNG))
	if meta.ICC != nil && !fits {
		w.omit("a colour profile that does not fit the image")
		meta.ICC = nil
	}
}

// keepsOrientation puts the orientation in EXIF, and reports whether the pixels
// can stay as they are stored. All viewers turn a JPEG as its EXIF says, but with
// other formats they differ: there the tag stays only if the input had it in the
// same format.
func (w *Writer) keepsOrientation(meta *Metadata) bool {
	var tagged bool
	meta.EXIF, tagged = withOrientation(meta.EXIF, meta.Orientation)
	switch w.opts.Format {
	case JPEG:
		return tagged && !w.opts.Strip
	case PNG:
		return tagged && !w.opts.Strip && w.stack.source == PNG
	case TIFF:
		return !w.opts.Strip && (w.stack.source == TIFF || meta.native.tiff != nil)
	}
	return meta.Orientation == flipped && meta.native.fits != nil && w.writes(FITS, GzipFITS, NPY)
}

// omitMetadata names the metadata for which the format has no place.
func (w *Writer) omitMetadata(m *Image) {
	meta, rich, fits := m.Meta, []Format{PNG, JPEG, TIFF}, []Format{FITS, GzipFITS}
	for _, part := range []struct {
		name    string
		present bool
		holders []Format
	}{
		{"the colour profile", len(meta.ICC) > 0, rich},
		{"EXIF", len(meta.EXIF) > 0, rich},
		{"XMP", len(meta.XMP) > 0, rich},
		{"IPTC", len(meta.IPTC) > 0, rich},
		{"Photoshop resources", len(meta.native.photoshop) > 0, rich},
		{"the resolution", meta.Resolution.informative(), rich},
		{"comments", len(meta.Comments) > 0, []Format{PNG, JPEG, TIFF, PNM, PAM}},
		{"the stack description", meta.Stack != "" && !onlyShape(meta.Stack), []Format{TIFF}},
		{"further TIFF tags", len(meta.native.tiffFields.Fields) > 0, []Format{TIFF}},
		{"the display colours of a grey image", meta.native.tiff != nil && meta.native.tiff.colourMap != nil,
			[]Format{TIFF}},
		{"vendors' JPEG segments", len(meta.native.jpegSegments) > 0, []Format{JPEG}},
		{"PNG text and further chunks", len(meta.native.pngChunks) > 0, []Format{PNG}},
		{"the FITS header", meta.native.fits != nil && !w.opts.Strip, fits},
		{"the Bayer pattern", meta.Bayer != "", fits},
		{"the no-data value", m.NoData != nil, []Format{TIFF, FITS, GzipFITS, PFM}},
		{"that the lowest value is white", m.negative(), []Format{TIFF, PNG, JPEG, PNM, PAM}},
	} {
		w.omitIf(part.present && !w.writes(part.holders...), part.name)
	}
}
