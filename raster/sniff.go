package raster

import (
	"slices"
	"strings"

	"github.com/natprior/natprior/raster/internal/fault"
)

// sniffBytes is how much of a file's start tells its format.
const sniffBytes = 64

// A signature is a file's start, in which '?' stands for any byte.
type signature string

func (s signature) starts(head string) bool {
	for i := range len(s) {
		if i == len(head) || (s[i] != '?' && s[i] != head[i]) {
			return false
		}
	}
	return true
}

// rawSignatures are those of Canon, Phase One, Fujifilm, Olympus, Panasonic,
// Sigma and Minolta. Other RAW files are told from TIFF by their directories.
var rawSignatures = []signature{
	"II*\x00????CR\x02", "????ftypcrx ", "II????HEAPCCDR", "II*\x00????IIII", "FUJIFILMCCD-RAW",
	"IIRO\x08\x00", "IIRS\x08\x00", "MMOR\x00\x00", "IIU\x00", "FOVb", "\x00MRM",
}

var readable = []struct {
	signature signature
	format    Format
}{
	{"\xff\xd8\xff", JPEG},
	{"II*\x00", TIFF}, {"MM\x00*", TIFF}, {"II+\x00", TIFF}, {"MM\x00+", TIFF},
	{"RIFF????WEBP", WebP},
	{"BM?????????????\x00\x00\x00", BMP},
	// A PNG whose signature was damaged in transfer is still a PNG.
	{"\x89PNG", PNG}, {"????????\x00\x00\x00\x0dIHDR", PNG},
}

var unreadable = []struct {
	signature signature
	name      string
}{
	{"GIF87a", "GIF"}, {"GIF89a", "GIF"},
	{"\xff\x0a", "JPEG XL"}, {"\x00\x00\x00\x0cJXL ", "JPEG XL"},
	{"\xff\x4f\xff\x51", "JPEG 2000"}, {"\x00\x00\x00\x0cjP  ", "JPEG 2000"},
	{"8BPS\x00", "Photoshop"}, {"gimp xcf ", "GIMP"},
	{"\x76\x2f\x31\x01", "OpenEXR"}, {"#?RADIANCE", "Radiance HDR"}, {"SIMPLE  =", "FITS"},
}

// sniff returns the format of a file that starts with head.
func sniff(head string) (Format, error) {
	if slices.ContainsFunc(rawSignatures, func(s signature) bool { return s.starts(head) }) {
		return 0, fault.ErrCameraRaw
	}
	for _, r := range readable {
		if r.signature.starts(head) {
			return r.format, nil
		}
	}
	name := heifName(head)
	for _, u := range unreadable {
		if u.signature.starts(head) {
			name = u.name
		}
	}
	if name != "" {
		return 0, fault.In(name+" file", fault.Unsupported("convert it to TIFF or PNG first"))
	}
	if format := netpbmFormat(head); format != 0 {
		return format, nil
	}
	return 0, ErrNotImage
}

// heifName tells HEIC and AVIF from the video formats that share their container.
func heifName(head string) string {
	if !signature("\x00\x00??ftyp").starts(head) {
		return ""
	}
	brands := head[8:max(8, min(int(head[3]), len(head)))]
	for _, b := range [][2]string{{"avif", "AVIF"}, {"avis", "AVIF"}, {"hei", "HEIC"}, {"mif1", "HEIF"}, {"msf1", "HEIF"}} {
		if strings.Contains(brands, b[0]) {
			return b[1]
		}
	}
	return ""
}

// netpbmFormat looks past the two letters of the signature, with which a text
// could start too.
func netpbmFormat(head string) Format {
	if len(head) < 3 || head[0] != 'P' || !strings.Contains(blanks+"#", head[2:3]) {
		return 0
	}
	rest := strings.TrimLeft(head[2:], blanks)
	number := rest == "" || strings.Contains("#0123456789", rest[:1])
	switch kind := head[1]; {
	case kind >= '1' && kind <= '6' && number:
		return PNM
	case (kind == 'F' || kind == 'f') && number:
		return PFM
	case kind == '7' && head[2] == '\n' && strings.ContainsAny(head, "#WH"):
		return PAM
	}
	return 0
}
