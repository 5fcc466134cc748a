package raster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/natprior/natprior/raster/internal/icc"
)

// DefaultJPEGQuality is the quality that applies when none is given.
const DefaultJPEGQuality = 95

// EncodeOptions are the settings of Encode.
type EncodeOptions struct {
	// Format is the format to write. Zero means the file's Info().OutputFormat().
	Format Format
	// JPEGQuality is 1 to 100, on libjpeg's scale. Zero means DefaultJPEGQuality.
	JPEGQuality int
	// Strip drops descriptive metadata. The colour profile and resolution stay,
	// and the pixels are turned upright.
	Strip bool
	// Quick writes a smooth picture as PNG faster, and somewhat larger.
	Quick bool
}

// Encode writes f, which it does not change. omitted names, for the user, what
// the format could not hold; it does not repeat f.Omitted. A format that would
// lose pages, or most of a float image's values, is an error.
func Encode(w io.Writer, f *File, opts EncodeOptions) (omitted []string, err error) {
	e, err := newEncoder(f, opts)
	if err != nil {
		return nil, err
	}
	pages := make([]*Image, len(f.Pages))
	for i, m := range f.Pages {
		if pages[i], err = e.fitSamples(e.fitMetadata(m)); err != nil {
			return nil, err
		}
	}
	switch e.Format {
	case PNG:
		err = writePNG(w, pages[0], e.Quick)
	case JPEG:
		err = e.writeJPEG(w, pages[0])
	case TIFF:
		err = e.writeTIFF(w, pages)
	default:
		for i := 0; i < len(pages) && err == nil; i++ {
			err = writeNetpbm(w, pages[i], e.Format)
		}
	}
	return e.omissions, err
}

// An encoder writes one file.
type encoder struct {
	EncodeOptions
	source Format
	omissions
}

func newEncoder(f *File, opts EncodeOptions) (*encoder, error) {
	if f == nil || len(f.Pages) == 0 {
		return nil, errors.New("no image to write")
	}
	for _, m := range f.Pages {
		if err := m.Validate(); err != nil {
			return nil, err
		}
	}
	opts.Format = cmp.Or(opts.Format, f.Info().OutputFormat())
	opts.JPEGQuality = cmp.Or(opts.JPEGQuality, DefaultJPEGQuality)
	e := &encoder{EncodeOptions: opts, source: f.Format}
	switch {
	case !e.Format.Writable():
		return nil, fmt.Errorf("cannot write %v", e.Format)
	case e.JPEGQuality < 1 || e.JPEGQuality > 100:
		return nil, fmt.Errorf("the JPEG quality must be from 1 to 100, not %d", e.JPEGQuality)
	case len(f.Pages) > 1 && (e.writes(PNG, JPEG) || (e.writes(PFM) && f.Format != PFM)):
		return nil, fmt.Errorf("the image has %d pages and %v holds one; write TIFF", len(f.Pages), e.Format)
	}
	return e, nil
}

func (e *encoder) writes(formats ...Format) bool { return slices.Contains(formats, e.Format) }

// fitMetadata returns m, turned if need be, with metadata that the format holds.
func (e *encoder) fitMetadata(m *Image) *Image {
	fitted := *m
	meta := &fitted.Meta
	// Viewers look for the colour space in EXIF only in a JPEG.
	if meta.ICC == nil && m.Channels == 3 && e.source == JPEG && (e.Strip || e.writes(PNG, TIFF)) {
		meta.ICC = profileFromEXIF(meta.EXIF)
	}
	if e.Strip {
		*meta = meta.stripped()
	}
	if meta.Orientation < 0 || meta.Orientation > 8 {
		meta.Orientation = 0
	}
	if !e.writes(PNG) && meta.ICC == nil {
		var ok bool
		meta.ICC, ok = profileFromPNG(meta.native.pngColour, m.Channels == 1)
		e.omitIf(!ok, "the colour space (the cICP chunk)")
	}
	// JPEG and TIFF viewers accept an RGB profile on a grey image, and PNG forbids it.
	space := icc.Space(meta.ICC)
	if meta.ICC != nil && !(space == "GRAY" && m.Channels == 1) && !(space == "RGB " && (m.Channels == 3 || !e.writes(PNG))) {
		e.omit("a colour profile that does not fit the image")
		meta.ICC = nil
	}
	e.omitMetadata(*meta)

	// All viewers turn a JPEG as its EXIF says, but with other formats they
	// differ. There the tag stays only if the input had it in the same format.
	var tagged bool
	meta.EXIF, tagged = withOrientation(meta.EXIF, meta.Orientation)
	if tagged = tagged || e.writes(TIFF); tagged && !e.Strip && (e.writes(JPEG) || (e.writes(PNG, TIFF) && e.writes(e.source))) {
		return &fitted
	}
	return fitted.Upright()
}

// omitMetadata names the metadata for which the format has no place.
func (e *encoder) omitMetadata(meta Metadata) {
	rich := []Format{PNG, JPEG, TIFF}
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
		{"the stack description", meta.Stack != "", []Format{TIFF}},
		{"further TIFF tags", len(meta.native.tiffFields.Fields) > 0, []Format{TIFF}},
		{"the display colours of a grey image", meta.native.tiff != nil && meta.native.tiff.colourMap != nil, []Format{TIFF}},
		{"vendors' JPEG segments", len(meta.native.jpegSegments) > 0, []Format{JPEG}},
		{"PNG text and further chunks", len(meta.native.pngChunks) > 0, []Format{PNG}},
	} {
		e.omitIf(part.present && !e.writes(part.holders...), part.name)
	}
}

// fitSamples returns m with a depth and channels that the format holds.
func (e *encoder) fitSamples(m *Image) (*Image, error) {
	depth, maxValue := min(m.Depth(), Uint16), 0
	switch e.Format {
	case JPEG:
		depth = Uint8
	case PFM:
		depth = Float32
	case TIFF:
		if _, fits := tiffEncoding(m); fits {
			return m, nil
		}
	case PNM, PAM:
		if m.Depth() != Float32 {
			if maxValue = m.MaxValue; maxValue > 0 && maxValue < 256 {
				depth = Uint8
			}
		}
	}
	if depth < m.Depth() && maxValue == 0 {
		e.omit(fmt.Sprintf("%v precision (written as %v)", m.Depth(), depth))
		outside, far := m.countOutOfRange()
		if 2*far > len(m.F32) {
			return nil, fmt.Errorf("most values lie far outside 0 to 1, and %v would clip them; write TIFF or PFM", e.Format)
		}
		e.omitIf(outside > 0, "values outside 0 to 1 (clipped)")
	}
	if m.Alpha && e.writes(JPEG, PNM, PFM) {
		e.omitIf(!m.alphaIsAll(1), "transparency (the image was laid on white)")
		return m.remake(m.Channels, false, depth, maxValue, layOnWhite), nil
	}
	if depth != m.Depth() || maxValue != m.MaxValue {
		return m.remake(m.Channels, m.Alpha, depth, maxValue, nil), nil
	}
	return m, nil
}

// layOnWhite keeps hidden the colours that transparency hid.
func layOnWhite(planes [][]float32) {
	alpha := planes[len(planes)-1]
	for _, plane := range planes[:len(planes)-1] {
		for i, a := range alpha {
			plane[i] = float32(plane[i]*a) + (1 - a)
		}
	}
}

// alphaIsAll reports whether every pixel has the given opacity.
func (m *Image) alphaIsAll(opacity float32) bool {
	// Scaling may leave full opacity a rounding error away from 1.
	const tolerance = 1e-6
	row := make([]float32, m.Width)
	for y := range m.Height {
		m.ReadAlpha(row, 0, y)
		if slices.Min(row) < opacity-tolerance || slices.Max(row) > opacity+tolerance {
			return false
		}
	}
	return true
}

// countOutOfRange counts the float samples that integers cannot hold, and those
// of them too far out to be noise around black or white.
func (m *Image) countOutOfRange() (outside, far int) {
	for _, v := range m.F32 {
		if !(v >= 0 && v <= 1) {
			outside++
		}
		if v < -1 || v > 2 {
			far++
		}
	}
	return outside, far
}
