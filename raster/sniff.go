package raster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/npy"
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

// signatures are tried in this order.
var signatures = []struct {
	format Format
	starts []signature
}{
	// Canon, Phase One, Fujifilm, Olympus, Panasonic, Sigma and Minolta. Other RAW
	// files are told from TIFF by their directories.
	{CameraRAW, []signature{
		"II*\x00????CR\x02", "????ftypcrx ", "II????HEAPCCDR", "II*\x00????IIII", "FUJIFILMCCD-RAW",
		"IIRO\x08\x00", "IIRS\x08\x00", "MMOR\x00\x00", "IIU\x00", "FOVb", "\x00MRM",
	}},
	{JPEG, []signature{"\xff\xd8\xff"}},
	{TIFF, []signature{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}},
	{WebP, []signature{"RIFF????WEBP"}},
	{BMP, []signature{"BM?????????????\x00\x00\x00"}},
	// A PNG whose signature was damaged in transfer is still a PNG.
	{PNG, []signature{"\x89PNG", "????????\x00\x00\x00\x0dIHDR"}},
	{FITS, []signature{fitsSignature}},
	{GzipFITS, []signature{"\x1f\x8b\x08"}},
	{NPY, []signature{npy.Magic}},
	{JPEGXL, []signature{jxlCodestream, "\x00\x00\x00\x0cJXL "}},
	{JPEG2000, []signature{jp2Codestream, "\x00\x00\x00\x0cjP  "}},
	{OpenEXR, []signature{"\x76\x2f\x31\x01"}},
}

func unreadable(name string) error {
	return fault.In(name+" file", fault.Unsupported("convert it to TIFF or PNG first"))
}

var refusals = []struct {
	err    error
	starts []signature
}{
	{unreadable("GIF"), []signature{"GIF87a", "GIF89a"}},
	{unreadable("Photoshop"), []signature{"8BPS\x00"}},
	{unreadable("GIMP"), []signature{"gimp xcf "}},
	{unreadable("Radiance HDR"), []signature{"#?RADIANCE"}},
	{
		fmt.Errorf("%w but a zip archive, as .npz and model files are; save an array by itself, as .npy", ErrNotImage),
		[]signature{"PK\x03\x04"},
	},
	{fmt.Errorf("%w but a compressed .npi file; decompress it first", ErrNotImage), []signature{"\x89NPI"}},
	{ErrVideo, []signature{
		"\x00\x00??ftyp", "????moov", "????mdat", "????wide", "\x1a\x45\xdf\xa3", "RIFF????AVI ", "YUV4MPEG2 ",
		"\x00\x00\x01\xba",
	}},
}

// sniff returns the format of a file that starts with head.
func sniff(head string) (Format, error) {
	starts := func(s signature) bool { return s.starts(head) }
	for _, s := range signatures {
		if slices.ContainsFunc(s.starts, starts) {
			return s.format, nil
		}
	}
	if format := cmp.Or(heifFormat(head), netpbmFormat(head)); format != 0 {
		return format, nil
	}
	for _, r := range refusals {
		if slices.ContainsFunc(r.starts, starts) {
			return 0, r.err
		}
	}
	return 0, ErrNotImage
}

// heifFormat tells HEIC and AVIF from the video formats that share their container.
func heifFormat(head string) Format {
	if !signature("\x00\x00??ftyp").starts(head) {
		return 0
	}
	brands := head[8:max(8, min(int(head[3]), len(head)))]
	has := func(brand string) bool { return strings.Contains(brands, brand) }
	switch {
	case has("avif") || has("avis"):
		return AVIF
	case has("hei") || has("mif1") || has("msf1"):
		return HEIC
	}
	return 0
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
