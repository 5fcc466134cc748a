// Package tiff reads and writes the samples of TIFF and BigTIFF pages. What
// they mean is left to its caller.
//
// It exists beside golang.org/x/image/tiff because that reads one page only,
// refuses floats, planes, CMYK and BigTIFF, and has no metadata.
package tiff

import (
	"cmp"
	"io"
	"math"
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
	Lab        = 8

	colourFilterArray = 32803
	linearRaw         = 34892
)

// Bits of the subfile type that mark a directory as no page of its own.
const (
	reducedResolution = 1
	transparencyMask  = 4
)

// separatePlanes is a value of the planar configuration.
const separatePlanes = 2

// Values of the sample format.
const (
	unsignedFormat = 1
	signedFormat   = 2
	floatFormat    = 3
	unknownFormat  = 4
)

// Page is one image of a file.
type Page struct {
	Dir                    ifd.Dir
	Width, Height, Samples int
	Encoding               packed.Encoding
	Photometric            int
	// Planar says that the samples of a pixel are stored in separate planes.
	Planar bool
	// Compressed is whether the samples are stored compressed, and Lossy whether
	// by JPEG.
	Compressed, Lossy bool
	// Foreign names a compression that Read does not decode, but libtiff does.
	Foreign string
	// shift is added to the offsets of the page's data.
	shift int64
	// Dir was read by source, from file.
	source *ifd.Reader
	file   *io.SectionReader
}

// File is an open file. It holds no more of a page than where to find it.
type File struct {
	// Previews and Masks say that directories of these kinds were passed over,
	// and BrokenLink that the only page points to a further one that is not there.
	Previews, Masks, BrokenLink bool
	// Pages counts the pages.
	Pages int

	file    *io.SectionReader
	source  *ifd.Reader
	offsets []int64 // of the pages that have directories
}

// Open reads a file's directories, and passes each page that has one to visit.
// An error from that ends it.
func Open(r *io.SectionReader, visit func(Page) error) (*File, error) {
	in, err := ifd.Open(r)
	if err != nil {
		return nil, err
	}
	f, seen := &File{file: r, source: in}, map[int64]bool{}
	for offset := in.First; offset != 0 && !seen[offset]; {
		seen[offset] = true
		d, next, err := in.Dir(offset)
		if f.Pages == 1 && (err == fault.ErrTruncated || err == nil && !d.Has(ifd.Width)) {
			f.BrokenLink = true
			break
		} else if err != nil {
			return nil, err
		}
		if isCameraRaw(in, d) {
			return nil, ErrCameraRaw
		}
		kind := d.Int(ifd.SubfileType, 0)
		preview := kind&reducedResolution != 0 && (next != 0 || f.Pages > 0 || d.Has(ifd.SubIFDs))
		f.Previews = f.Previews || preview || d.Has(ifd.SubIFDs)
		f.Masks = f.Masks || kind&transparencyMask != 0
		if !preview && kind&transparencyMask == 0 {
			if err := f.add(offset, d, visit); err != nil {
				return nil, err
			}
		}
		offset = next
	}
	if f.Pages == 0 && f.Previews {
		return nil, ErrCameraRaw // only those hold previews and no image that this package sees
	} else if f.Pages == 0 {
		return nil, fault.Broken("it holds no image")
	}
	return f, nil
}

// ErrCameraRaw is Open's answer to a camera's RAW file.
var ErrCameraRaw = fault.Unsupported("it is a camera's RAW file")

func (f *File) add(offset int64, d ifd.Dir, visit func(Page) error) error {
	p, err := f.newPage(d)
	if err != nil {
		return err
	}
	f.offsets, f.Pages = append(f.offsets, offset), f.Pages+1
	return visit(p)
}

// AddUnlisted makes the only page the first of count that follow each other
// without directories of their own. MetaMorph saves stacks that way, and so
// does ImageJ over 4 GB.
func (f *File) AddUnlisted(count int) error {
	first, err := f.Page(0)
	switch {
	case err != nil:
		return err
	case first.Compressed:
		return fault.Unsupported("it is a compressed stack whose pages have no directories; save it uncompressed")
	case f.file.Size()/first.Size() < int64(count):
		return fault.ErrTruncated
	}
	f.Pages = count
	last, err := f.Page(count - 1)
	if err == nil {
		_, err = last.Check()
	}
	return cmp.Or(err, f.source.Use(int64(count)*last.Dir.Size()))
}

// Page reads the directory of page i.
func (f *File) Page(i int) (Page, error) {
	f.source.Renew()
	listed := min(i, len(f.offsets)-1)
	d, _, err := f.source.Dir(f.offsets[listed])
	if err != nil {
		return Page{}, err
	}
	if i > listed {
		d = d.Pick(func(tag ifd.Tag) bool {
			return tag != ifd.Description && tag <= ifd.SampleFormat || tag == ifd.GDALNoData
		})
	}
	p, err := f.newPage(d)
	p.shift = int64(i-listed) * p.Size()
	return p, err
}

// BytesAt returns n bytes of the page's file, or nothing if it does not have them.
func (p *Page) BytesAt(offset, n int64) []byte {
	data, _ := fault.Read(p.file, offset, n)
	return data
}

// Size returns the bytes in the page's samples, uncompressed.
func (p *Page) Size() int64 {
	return int64(min(float64(p.rowSize())*float64(p.Height)*float64(p.planes()), math.MaxInt64/2))
}

func (p *Page) planes() int {
	if p.Planar {
		return p.Samples
	}
	return 1
}

func (p *Page) rowSize() int { return p.Encoding.Size(p.Width * p.Samples / p.planes()) }

// isCameraRaw looks for sensor data in d and below it. The ordinary image in
// such a file is only a preview.
func isCameraRaw(in *ifd.Reader, d ifd.Dir) bool {
	holdsSensorData := func(d ifd.Dir) bool {
		photometric := d.Int(ifd.Photometric, 0)
		return photometric == colourFilterArray || photometric == linearRaw ||
			slices.Contains(rawCompressions, d.Int(ifd.Compression, 0))
	}
	return d.Has(ifd.DNGVersion) || holdsSensorData(d) ||
		slices.ContainsFunc(d.Ints(ifd.SubIFDs), func(offset int64) bool {
			sub, _, err := in.Dir(offset)
			return err == nil && holdsSensorData(sub)
		})
}

// rawCompressions are those of Sony, Epson, Samsung, Nikon, Kodak and Pentax.
var rawCompressions = []int{32767, 32769, 32770, 32772, 34713, 65000, 65535}

func (f *File) newPage(d ifd.Dir) (p Page, err error) {
	format, compression := d.Int(ifd.SampleFormat, unsignedFormat), d.Int(ifd.Compression, uncompressed)
	bits, samples := d.Int(ifd.BitsPerSample, 1), d.Int(ifd.SamplesPerPixel, 1)
	p = Page{
		source: f.source, file: f.file, Dir: d, Width: d.Int(ifd.Width, 0), Height: d.Int(ifd.Height, 0),
		Samples: samples, Planar: samples > 1 && d.Int(ifd.PlanarConfig, 1) == separatePlanes,
		Encoding: packed.Encoding{
			Bits: bits, Float: format == floatFormat, Signed: format == signedFormat, Order: d.Order,
		},
		Photometric: d.Int(ifd.Photometric, MinIsBlack),
		Compressed:  compression != uncompressed, Lossy: compression == jpegCompression || compression == oldJPEG,
	}
	if !d.Has(ifd.Photometric) && samples >= 3 {
		p.Photometric = RGB
	}
	depths := d.Ints(ifd.BitsPerSample)
	switch {
	case d.Incomplete && (!d.Has(ifd.StripOffsets) && !d.Has(ifd.TileOffsets) || !d.Has(ifd.BitsPerSample)):
		return p, fault.ErrTruncated
	case p.Width == 0 || p.Height == 0 || samples == 0 || bits == 0 || samples > math.MaxUint16:
		return p, fault.Broken("a page has no size")
	case format < unsignedFormat || format > unknownFormat:
		return p, fault.Unsupported("its samples are complex numbers")
	case len(slices.Compact(depths[:min(len(depths), samples)])) > 1:
		return p, fault.Unsupported("its channels differ in depth")
	case bits > 32 && bits != 64, p.Encoding.Signed && !p.Encoding.Whole(), p.Encoding.Float && bits%16 != 0:
		return p, fault.Unsupported("its samples have %d bits", bits)
	case d.Int(ifd.ImageDepth, 1) > 1:
		return p, fault.Unsupported("it packs many slices into one page; save one to a page")
	}
	p.Foreign, err = checkCompression(d)
	return p, err
}
