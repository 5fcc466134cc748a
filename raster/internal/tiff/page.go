// Package tiff reads and writes the samples of TIFF and BigTIFF pages. What
// they mean is left to its caller.
//
// It exists beside golang.org/x/image/tiff because that reads one page only,
// refuses floats, planes, CMYK and BigTIFF, and has no metadata.
package tiff

import (
	"io"
	"slices"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/packed"
)

// Photometric interpretations.
const (
	MinIsWhite = 0
	MinIsBlack = 1
	RGB        = 2
	Palette    = 3
	CMYK       = 5
	YCbCr      = 6

	colourFilterArray = 32803
	linearRaw         = 34892
)

// Bits of the subfile type that mark a directory as no page of its own.
const (
	reducedResolution = 1
	transparencyMask  = 4
)

// Values of the sample format.
const (
	unsignedFormat = 1
	signedFormat   = 2
	floatFormat    = 3
	unknownFormat  = 4
)

// maxSamples bounds the memory that a pixel can take.
const maxSamples = 16

// Page is one image of a file.
type Page struct {
	Dir                    ifd.Dir
	Width, Height, Samples int
	Encoding               packed.Encoding
	Photometric            int
	// Compressed is whether the samples are stored compressed, and Lossy whether
	// by JPEG.
	Compressed, Lossy bool
	// shift is added to the offsets of the page's data.
	shift int64
	// source is the reader that Dir came from.
	source *ifd.Reader
}

// File is the list of a file's pages.
type File struct {
	Pages []Page
	// Previews and Masks say that directories of these kinds were passed over.
	Previews, Masks bool
}

// Open reads a file's directories, or only as far as the first page.
func Open(r *io.SectionReader, firstOnly bool) (*File, error) {
	in, err := ifd.Open(r)
	if err != nil {
		return nil, err
	}
	f, seen := new(File), map[int64]bool{}
	for offset := in.First; offset != 0 && !seen[offset] && !(firstOnly && len(f.Pages) > 0); {
		seen[offset] = true
		var d ifd.Dir
		if d, offset, err = in.Dir(offset); err != nil {
			return nil, err
		}
		if isCameraRaw(in, d) {
			return nil, fault.ErrCameraRaw
		}
		kind := d.Int(ifd.SubfileType, 0)
		preview := kind&reducedResolution != 0 && (offset != 0 || len(f.Pages) > 0 || d.Has(ifd.SubIFDs))
		f.Previews = f.Previews || preview || d.Has(ifd.SubIFDs)
		f.Masks = f.Masks || kind&transparencyMask != 0
		if preview || kind&transparencyMask != 0 {
			continue
		}
		p, err := newPage(in, d)
		if err != nil {
			return nil, err
		}
		if f.Pages = append(f.Pages, p); len(f.Pages) > fault.MaxPages {
			return nil, fault.ErrManyPages
		}
	}
	if len(f.Pages) == 0 && f.Previews {
		return nil, fault.Unsupported("it holds previews but no full image, as camera RAW files do; export a 16-bit TIFF")
	} else if len(f.Pages) == 0 {
		return nil, fault.Broken("it holds no image")
	}
	if len(f.Pages) == 1 && !firstOnly {
		err = f.addUnlistedPages(r.Size())
	}
	return f, err
}

// isCameraRaw looks for sensor data in d and below it. The ordinary image in
// such a file is only a preview.
func isCameraRaw(in *ifd.Reader, d ifd.Dir) bool {
	holdsSensorData := func(d ifd.Dir) bool {
		photometric := d.Int(ifd.Photometric, 0)
		return photometric == colourFilterArray || photometric == linearRaw ||
			slices.Contains(rawCompressions, d.Int(ifd.Compression, 0))
	}
	return d.Has(ifd.DNGVersion) || holdsSensorData(d) || slices.ContainsFunc(d.Ints(ifd.SubIFDs), func(offset int64) bool {
		sub, _, err := in.Dir(offset)
		return err == nil && holdsSensorData(sub)
	})
}

// rawCompressions are those of Sony, Epson, Samsung, Nikon, Kodak and Pentax.
var rawCompressions = []int{32767, 32769, 32770, 32772, 34713, 65000, 65535}

func newPage(source *ifd.Reader, d ifd.Dir) (Page, error) {
	format, compression := d.Int(ifd.SampleFormat, unsignedFormat), d.Int(ifd.Compression, uncompressed)
	p := Page{
		source: source, Dir: d, Width: d.Int(ifd.Width, 0), Height: d.Int(ifd.Height, 0), Samples: d.Int(ifd.SamplesPerPixel, 1),
		Encoding:    packed.Encoding{Bits: d.Int(ifd.BitsPerSample, 1), Float: format == floatFormat, Order: d.Order},
		Photometric: d.Int(ifd.Photometric, MinIsBlack),
		Compressed:  compression != uncompressed, Lossy: compression == jpegCompression,
	}
	if !d.Has(ifd.Photometric) && p.Samples >= 3 {
		p.Photometric = RGB
	}
	bits := p.Encoding.Bits
	switch {
	case d.Incomplete && !d.Has(ifd.StripOffsets) && !d.Has(ifd.TileOffsets), d.Incomplete && !d.Has(ifd.BitsPerSample):
		return p, fault.ErrTruncated
	case p.Width == 0 || p.Height == 0 || p.Samples == 0 || bits == 0:
		return p, fault.Broken("a page has no size")
	case format == signedFormat:
		return p, fault.Unsupported("its samples are signed integers; save it as unsigned or float")
	case format != unsignedFormat && format != floatFormat && format != unknownFormat:
		return p, fault.Unsupported("its samples are complex numbers")
	case len(slices.Compact(d.Ints(ifd.BitsPerSample))) > 1:
		return p, fault.Unsupported("its channels differ in depth")
	case p.Encoding.Float && bits != 16 && bits != 32 && bits != 64, !p.Encoding.Float && bits > 16 && bits != 32:
		return p, fault.Unsupported("its samples have %d bits", bits)
	case p.Samples > maxSamples || d.Int(ifd.ImageDepth, 1) > 1:
		return p, fault.Unsupported("it packs many channels or slices into one page; save one to a page")
	}
	return p, checkCompression(compression)
}
