package raster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/external"
	"github.com/natprior/natprior/raster/internal/fault"
)

// MissingProgramError is wrapped by the error for a file whose converter is not
// installed. Its fields name the Program, and the command to Install it on this system.
type MissingProgramError = external.MissingError

// ErrNeedsConverter is wrapped, with [ErrUnsupported], by the error for a file
// that only [DecodeOptions.Convert] would open.
var ErrNeedsConverter = errors.New("converters are not allowed")

// A converter turns a file called "in" into one that this package reads.
type converter struct {
	what    string
	program external.Program
	// arguments are separated by blanks. The one that starts with "in" names
	// the input, and the one that starts with "out" the result.
	arguments string
}

func program(name, debian, fedora, arch, homebrew, conda string) external.Program {
	packages := external.Packages{Debian: debian, Fedora: fedora, Arch: arch, Homebrew: homebrew, Conda: conda}
	return external.Program{Name: name, Packages: packages}
}

func libtiff(name string) external.Program {
	return program(name, "libtiff-tools", "libtiff-tools", "libtiff", "libtiff", "libtiff")
}

var (
	vips     = program("vips", "libvips-tools", "vips-tools vips-heif", "libvips libheif openjpeg2", "vips", "libvips")
	djxl     = program("djxl", "libjxl-tools", "libjxl-utils", "libjxl", "jpeg-xl", "libjxl-tools")
	dcraw    = program("dcraw_emu", "libraw-bin", "LibRaw-samples", "libraw", "libraw", "libraw")
	iconvert = program("iconvert", "openimageio-tools", "OpenImageIO-utils", "openimageio",
		"openimageio", "openimageio")
	funpack  = program("funpack", "libcfitsio-bin", "fpack", "cfitsio", "cfitsio", "cfitsio")
	jpegtran = program("jpegtran", "libjpeg-turbo-progs", "libjpeg-turbo-utils", "libjpeg-turbo",
		"jpeg-turbo", "libjpeg-turbo")

	heifConverter = converter{"HEIC or AVIF", vips, "heifload in.heif out.tif --fail-on=error"}
	jp2Converter  = converter{"JPEG 2000", vips, "jp2kload in.jp2 out.tif --fail-on=error"}
	jxlConverter  = converter{"JPEG XL", djxl, "in.jxl out.png"}
	jxlToJPEG     = converter{"JPEG XL", djxl, "in.jxl out.jpg"}
	exrConverter  = converter{"OpenEXR", iconvert, "-d float --scanline --compression none in.exr out.tif"}
	// The camera's white balance, 16 bits of sRGB, no brightening and no noise reduction.
	rawConverter = converter{"camera RAW", dcraw, "-w -6 -o 1 -g 2.4 12.92 -W -fbdd 0 -T -Z out.tif in.raw"}

	tiledFITS       = converter{"tile-compressed FITS", funpack, "-O out.fits in.fz"}
	arithmeticJPEG  = converter{"arithmetic-coded JPEG", jpegtran, "-copy all -outfile out.jpg in.jpg"}
	tiffCompression = converter{"TIFF with this compression", libtiff("tiffcp"), "-m 0 -8 -c none in.tif out.tif"}
	tiffColours     = converter{"TIFF in Lab or YCbCr", libtiff("tiff2rgba"), "-n -8 -c none in.tif out.tif"}
)

// CheckConverter returns a *[MissingProgramError] if all files of the format
// need a program that is not installed.
func (f Format) CheckConverter() (err error) {
	if p, needed := map[Format]external.Program{
		HEIC: vips, AVIF: vips, JPEG2000: vips, JPEGXL: djxl, OpenEXR: iconvert, CameraRAW: dcraw,
	}[f]; needed {
		_, err = p.Find()
	}
	return err
}

func (c *converter) file(prefix string) string {
	for argument := range strings.FieldsSeq(c.arguments) {
		if strings.HasPrefix(argument, prefix+".") {
			return argument
		}
	}
	return prefix
}

// A missingProgram is an ErrUnsupported that does not say so, since the cure is at hand.
type missingProgram struct{ error }

func (e missingProgram) Unwrap() []error { return []error{e.error, ErrUnsupported} }

// run returns what a converter makes of the file, which stays open until the decoder is closed.
func (d *decoder) run(ctx context.Context, c *converter) (*io.SectionReader, error) {
	if !d.options.Convert {
		return nil, fmt.Errorf("%w %s: it needs the program %s, and %w",
			ErrUnsupported, c.what, c.program.Name, ErrNeedsConverter)
	}
	if _, err := c.program.Find(); err != nil {
		return nil, missingProgram{fmt.Errorf("%s %w", c.what, err)}
	}
	folder, err := external.NewFolder()
	if err != nil {
		return nil, err
	}
	// Windows cannot remove a file that is open, so it is tried both now and at the end.
	d.held = append(d.held, folder)
	defer folder.Close()
	command, err := folder.Command(ctx, c.program, strings.Fields(c.arguments)...)
	if err == nil {
		err = folder.Put(c.file("in"), io.NewSectionReader(d.r, 0, d.r.Size()))
	}
	if err != nil {
		return nil, err
	}
	if err := command.Run(); err != nil {
		return nil, cmp.Or(ctx.Err(), fault.Broken("%v", err))
	}
	result, err := os.Open(folder.Path(c.file("out")))
	if err != nil {
		return nil, fault.Broken("%s gave no image: %s", c.program.Name, command.LastWords())
	}
	// LibRaw goes on after damage, and only says so.
	d.omitIf(c == &rawConverter && command.LastWords() != "", "what dcraw_emu could not read: "+command.LastWords())
	d.held = append(d.held, result)
	size, err := result.Seek(0, io.SeekEnd)
	return io.NewSectionReader(result, 0, size), err
}

// replaceBy starts again, on another file of the same format.
func (d *decoder) replaceBy(ctx context.Context, c *converter) error {
	r, err := d.run(ctx, c)
	if err == nil {
		d.r, d.stack, d.pixels = r, Stack{}, 0
	}
	return err
}

// A foreignHeader is what this package reads by itself of a file whose pixels a
// converter decodes: enough to apply the pixel limit first, and the metadata,
// which converters lose or rewrite.
type foreignHeader struct {
	converter *converter
	// info has no size if the header does not tell it.
	info Info
	// meta describes the pixels as they are stored, before the converter turns them.
	meta Metadata
	// packed names JPEG XL's compressed boxes, which only the converter can read.
	packed []string
}

func (d *decoder) openConverted(ctx context.Context) error {
	read := map[Format]func() (foreignHeader, error){
		HEIC: d.heifHeader, AVIF: d.heifHeader, JPEGXL: d.jxlHeader, JPEG2000: d.jp2Header, OpenEXR: d.exrHeader,
		CameraRAW: d.rawHeader,
	}[d.format]
	h, err := read()
	h.info.Format = d.format
	if err == nil && h.info.Width != 0 {
		err = d.admit(h.info, 1)
	} else if err == nil && d.headerOnly {
		d.first, err = h.info, errHeaderRead
	}
	if err != nil {
		return err
	}
	r, err := d.run(ctx, h.converter)
	if err != nil {
		return err
	}
	result := &decoder{r: r, options: DecodeOptions{MaxPixels: d.options.MaxPixels}}
	if err := result.open(ctx); err != nil {
		return fmt.Errorf("what %s made of it: %w", h.converter.program.Name, result.inFormat(err))
	}
	d.stack, d.pixels, d.first = result.stack, result.pixels, result.first
	d.first.Format, d.first.Lossless = d.format, h.info.Lossless
	d.page = func(i int) (*Image, error) {
		m, err := result.page(i)
		if err != nil {
			return nil, fmt.Errorf("what %s made of it: %w", h.converter.program.Name, result.inFormat(err))
		}
		if h.converter == &jxlToJPEG { // the original file, with all that it had
			d.omissions = result.omissions
		} else {
			m.Meta = h.metadataFor(m)
			d.omitIf(slices.Contains(h.packed, "Exif") && m.Meta.EXIF == nil,
				"EXIF (this djxl is too old to unpack it)")
			d.omitIf(slices.Contains(h.packed, "xml ") && m.Meta.XMP == nil, "XMP (this djxl is too old to unpack it)")
		}
		return m, nil
	}
	return nil
}

// metadataFor returns the metadata for the converter's picture, which is upright.
func (h foreignHeader) metadataFor(m *Image) Metadata {
	meta, theirs := h.meta, m.Meta
	if h.converter == &rawConverter || h.converter == &jxlConverter {
		if meta.EXIF == nil {
			meta.setEXIF(theirs.EXIF)
		}
		if meta.XMP == nil {
			meta.XMP = theirs.XMP
		}
		meta.native.pngColour = theirs.native.pngColour
	}
	if meta.ICC == nil || h.converter == &rawConverter {
		meta.ICC = theirs.ICC
	}
	meta.native.tiff = theirs.native.tiff
	switch {
	case meta.Orientation >= 5:
		return meta.upright(m.Height, m.Width)
	case meta.Orientation >= 2:
		return meta.upright(m.Width, m.Height)
	}
	meta.EXIF, _ = withOrientation(meta.EXIF, 1)
	meta.Orientation, meta.XMP = 1, uprightXMP(meta.XMP, 1)
	return meta
}
