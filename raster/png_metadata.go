package raster

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/zlib"

	"github.com/natprior/natprior/raster/internal/icc"
)

const (
	xmpKeyword = "XML:com.adobe.xmp"
	// rawProfile starts the keywords under which ImageMagick and ExifTool keep
	// other formats' metadata, in hexadecimal.
	rawProfile = "Raw profile type "
	// maxInflatedMetadata bounds what a file's compressed metadata may expand to.
	maxInflatedMetadata = 64 << 20
)

// An inflater expands metadata up to a total size.
type inflater struct{ left int64 }

func (f *inflater) inflate(data []byte) ([]byte, bool) {
	r, err := zlib.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, false
	}
	out, err := io.ReadAll(io.LimitReader(r, f.left))
	f.left -= int64(len(out))
	return out, err == nil && f.left > 0
}

// text returns the keyword and content of a text or profile chunk.
func (f *inflater) text(c pngChunk) (keyword string, content []byte, ok bool) {
	key, rest, ok := bytes.Cut(c.data, []byte{0})
	switch {
	case c.name == "tEXt":
		content = rest
	case len(rest) < 2:
		ok = false
	case c.name != "iTXt":
		content, ok = f.inflate(rest[1:])
	default:
		parts := bytes.SplitN(rest[2:], []byte{0}, 3) // language, translated keyword, text
		content = parts[len(parts)-1]
		if rest[0] != 0 {
			content, ok = f.inflate(content)
		}
	}
	return string(key), content, ok
}

func (d *decoder) pngMetadata(chunks []pngChunk) (meta Metadata) {
	f := inflater{maxInflatedMetadata}
	var exif []byte
	for _, c := range chunks {
		switch c.name {
		case "eXIf":
			exif = c.data
		case "pHYs":
			meta.Resolution = pngResolution(c.data)
		case "iCCP", "tEXt", "zTXt", "iTXt":
			keyword, content, ok := f.text(c)
			d.omitIf(!ok, "damaged metadata")
			if ok && !meta.setText(c.name, keyword, content, &exif) {
				meta.native.pngChunks = append(meta.native.pngChunks, c)
			}
		case "caBX":
			d.omit("content credentials")
		case "gmAP", "gdAT":
			d.omit("the HDR gain map")
		case "bKGD", "sBIT", "hIST", "sPLT", "tIME", "fcTL", "iDOT": // hints about the input's own bytes
		default:
			if isPNGColour(c.name) {
				meta.native.pngColour = append(meta.native.pngColour, c)
			} else if isCopyable(c.name) {
				meta.native.pngChunks = append(meta.native.pngChunks, c)
			} else {
				d.omit("private PNG chunks")
			}
		}
	}
	meta.setEXIF(exif)
	return meta
}

func isPNGColour(chunk string) bool {
	return slices.Contains([]string{"gAMA", "cHRM", "sRGB", "cICP", "mDCV", "cLLI"}, chunk)
}

// isCopyable reports whether a chunk is optional, and stays true when the pixels change.
func isCopyable(chunk string) bool {
	safe := chunk[3]&lowerCase != 0 || slices.Contains([]string{"sCAL", "pCAL", "sTER"}, chunk)
	return isChunkName(chunk) && chunk[0]&lowerCase != 0 && safe
}

func pngResolution(data []byte) Resolution {
	if len(data) != 9 {
		return Resolution{}
	}
	x, y := binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])
	if data[8] == 0 {
		return Resolution{float64(x), float64(y), NoUnit}
	}
	return perMetre(x, y)
}

// setText stores a text chunk that other formats have a place for, and reports
// whether it was one.
func (m *Metadata) setText(chunk, keyword string, content []byte, exif *[]byte) bool {
	kind, raw := strings.CutPrefix(keyword, rawProfile)
	if raw {
		lines := bytes.SplitN(content, []byte("\n"), 4) // a blank line, a name, a length and the digits
		var err error
		if content, err = hex.AppendDecode(nil, bytes.Join(bytes.Fields(lines[len(lines)-1]), nil)); err != nil {
			return false
		}
	} else {
		kind = ""
	}
	switch {
	case chunk == "iCCP" || kind == "icc" || kind == "icm":
		m.ICC = content
	case keyword == xmpKeyword || kind == "xmp":
		m.XMP = content
	case kind == "exif" || (kind == "APP1" && bytes.HasPrefix(content, []byte(exifPrefix))):
		if *exif == nil {
			*exif = content
		}
	case (kind == "iptc" || kind == "8bim") && bytes.HasPrefix(content, []byte("8BIM")):
		m.setResources(content)
	case kind == "iptc":
		m.IPTC = content
	case strings.EqualFold(keyword, "Comment"):
		m.Comments = append(m.Comments, string(content))
	default:
		return false
	}
	return true
}

// pngChunks returns the chunks that hold the metadata.
func (m Metadata) pngChunks() (chunks []pngChunk) {
	add := func(name, prefix string, data []byte) {
		if len(data) > 0 {
			chunks = append(chunks, pngChunk{name, append([]byte(prefix), data...)})
		}
	}
	add("iCCP", "ICC profile\x00\x00", deflated(m.ICC))
	for _, c := range m.native.pngColour {
		if c.name != "sRGB" || m.ICC == nil {
			chunks = append(chunks, c)
		}
	}
	add("pHYs", "", pngDensity(m.Resolution))
	add("eXIf", "", m.EXIF)
	add("iTXt", xmpKeyword+"\x00\x00\x00\x00\x00", m.wholeXMP())
	if data := resources(m.IPTC, m.native.photoshop); len(data) > 0 {
		text := fmt.Appendf(nil, "\nIPTC profile\n%8d\n", len(data))
		for line := range slices.Chunk(data, 36) {
			text = append(hex.AppendEncode(text, line), '\n')
		}
		add("zTXt", rawProfile+"iptc\x00\x00", deflated(text))
	}
	for _, comment := range m.Comments {
		if text := []byte(strings.ReplaceAll(comment, "\x00", " ")); utf8.Valid(text) {
			add("iTXt", "Comment\x00\x00\x00\x00\x00", text)
		} else {
			add("tEXt", "Comment\x00", text)
		}
	}
	return append(chunks, m.native.pngChunks...)
}

func pngDensity(r Resolution) []byte {
	if !r.informative() {
		return nil
	}
	// A hundred times pixels a centimetre is pixels a metre, or the same shape.
	r = r.in(Centimetre)
	scale := 100.0
	if r.Unit == NoUnit && r.X == math.Round(r.X) && r.Y == math.Round(r.Y) {
		scale = 1
	}
	var data []byte
	for _, v := range []float64{r.X, r.Y} {
		data = binary.BigEndian.AppendUint32(data, uint32(min(max(math.Round(scale*v), 1), math.MaxInt32)))
	}
	return append(data, byte(min(r.Unit, 1)))
}

func deflated(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	// Writing to a bytes.Buffer cannot fail.
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

// profileFromPNG returns a profile for the colour space that the chunks name, or
// nil if that is sRGB, as viewers assume anyway. ok is false for a space that no
// simple profile describes.
func profileFromPNG(chunks []pngChunk, grey bool) (profile []byte, ok bool) {
	const usualGamma, tolerance = 2.2, 0.005
	gamma, primaries, usual := usualGamma, icc.SRGB, true
	number := func(data []byte) float64 { return float64(binary.BigEndian.Uint32(data)) / 100_000 }
	for _, c := range chunks {
		switch {
		case c.name == "cICP":
			return profileFromCodes(c.data, grey)
		case c.name == "gAMA" && len(c.data) == 4:
			gamma = 1 / number(c.data)
			usual = usual && math.Abs(gamma/usualGamma-1) < 2*tolerance
		case c.name == "cHRM" && len(c.data) == 32 && !grey:
			for i := range 8 {
				primaries[i/2][i%2] = number(c.data[4*i:])
				usual = usual && math.Abs(primaries[i/2][i%2]-icc.SRGB[i/2][i%2]) < tolerance
			}
		}
	}
	if usual || slices.ContainsFunc(chunks, func(c pngChunk) bool { return c.name == "sRGB" }) {
		return nil, true
	}
	return icc.New(fmt.Sprintf("Gamma %.2f", gamma), grey, gamma, primaries), true
}

// profileFromCodes is profileFromPNG for the code points of ITU-T H.273: the
// primaries, the transfer function, the matrix, and whether the range is full.
func profileFromCodes(codes []byte, grey bool) (profile []byte, ok bool) {
	if len(codes) != 4 || codes[3] == 0 {
		return nil, false
	}
	primaries, known := map[byte]icc.Chromaticities{1: icc.SRGB, 9: icc.BT2020, 12: icc.DisplayP3}[codes[0]]
	// Displays show the curves of video cameras, 1, 6, 14 and 15, as they do sRGB's.
	gamma, simple := icc.SRGBCurve, slices.Contains([]byte{1, 6, 13, 14, 15}, codes[1])
	if power := map[byte]float64{4: 2.2, 5: 2.8, 8: 1}[codes[1]]; power > 0 {
		gamma, simple = power, true
	}
	if !known || !simple || primaries == icc.SRGB && gamma == icc.SRGBCurve {
		return nil, known && simple
	}
	return icc.New(fmt.Sprintf("H.273 primaries %d, transfer %d", codes[0], codes[1]), grey, gamma, primaries), true
}
