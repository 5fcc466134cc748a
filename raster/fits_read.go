package raster

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/fits"
	"github.com/natprior/natprior/raster/internal/packed"
	"github.com/natprior/natprior/raster/internal/spool"
)

const fitsSignature = "SIMPLE  ="

// fitsSamples says how a unit's stored samples become physical values.
type fitsSamples struct {
	encoding    packed.Encoding
	scale, zero float64 // what the encoding leaves to do
	blank       *float64
}

func newFITSSamples(h fits.Header, bits int) fitsSamples {
	e := packed.Encoding{Bits: max(bits, -bits), Float: bits < 0, Signed: bits > 8, Order: binary.BigEndian}
	s := fitsSamples{encoding: e, scale: cmp.Or(h.Number("BSCALE", 1), 1), zero: h.Number("BZERO", 0)}
	if blank := h.Number("BLANK", math.NaN()); !e.Float && !math.IsNaN(blank) {
		s.blank = &blank
	}
	if !e.Float && s.scale == 1 && s.zero == signOffset(e.Bits) {
		if s.blank != nil {
			*s.blank += s.zero
		}
		s.encoding.Signed, s.encoding.FlipSign, s.zero = !e.Signed, true, 0
	}
	return s
}

// signOffset is the BZERO that makes integers unsigned, or bytes signed.
func signOffset(bits int) float64 {
	if bits == 8 {
		return math.MinInt8
	}
	return math.Ldexp(1, bits-1)
}

func (s fitsSamples) scaled() bool { return s.scale != 1 || s.zero != 0 }

// depth returns a type in which each physical value tells its stored one.
func (s fitsSamples) depth() Depth {
	switch {
	case !s.scaled():
		return depthFor(s.encoding)
	case s.encoding.Bits <= 16 && math.Abs(s.zero/s.scale) < 1<<20:
		return Float32
	}
	return Float64
}

// A fitsImage is a unit whose planes are pages.
type fitsImage struct {
	arrayReader
	header  fits.Header
	samples fitsSamples
	first   int // page
}

func (d *decoder) openFITS(ctx context.Context) error {
	if d.format == GzipFITS {
		if err := d.gunzip(ctx); err != nil {
			return err
		}
	}
	units, err := d.fitsUnits()
	if err == nil && slices.ContainsFunc(units, fits.Unit.IsCompressedImage) {
		if err = d.unpackFITS(ctx, units); err == nil {
			units, err = d.fitsUnits()
		}
	}
	if err != nil {
		return err
	}
	var images []*fitsImage
	var grids [][]Axis
	isPages := chooseFITSImages(units)
	for _, u := range units {
		if !isPages(u) {
			d.stack.parts = append(d.stack.parts,
				part{other: io.NewSectionReader(d.r, u.Start, min(u.End, d.r.Size())-u.Start)})
			if u.IsImage() {
				d.stack.Unchanged = append(d.stack.Unchanged,
					cmp.Or(u.Text("EXTNAME"), fmt.Sprint("extension ", len(d.stack.parts)-1)))
			}
			continue
		}
		im := &fitsImage{header: u.Header, samples: newFITSSamples(u.Header, u.Bits), first: d.stack.Pages}
		im.data, im.encoding = io.NewSectionReader(d.r, u.Data, u.End-u.Data), im.samples.encoding
		if im.array, err = newArray(u.Shape, d.options.Axes, fitsAxes(u.Header, u.Shape)); err != nil {
			return err
		}
		if err := d.admit(im.info(im.samples.depth()), pagesIn(im.grid())); err != nil {
			return err
		}
		images, grids = append(images, im), append(grids, im.grid())
		d.stack.parts = append(d.stack.parts, part{array: im.array})
	}
	if images == nil {
		return fault.Unsupported("it holds no image, only tables or spectra")
	}
	d.stack.arrange(grids, PositionAxis)
	d.page = func(page int) (*Image, error) {
		im := images[sort.Search(len(images), func(i int) bool { return images[i].first > page })-1]
		return im.page(page - im.first)
	}
	return nil
}

func (d *decoder) fitsUnits() (units []fits.Unit, err error) {
	at := int64(0)
	for at == 0 || fits.Follows(d.r, at) {
		u, err := fits.ReadHeader(d.r, at)
		if err != nil {
			return nil, err
		}
		units, at = append(units, u), u.End
	}
	d.omitFrom(at)
	return units, nil
}

// maxSampleBytes is what a pixel can take in a FITS file, with its error maps and masks.
const maxSampleBytes = 32

// gunzip replaces the file by its content.
func (d *decoder) gunzip(ctx context.Context) error {
	z, err := gzip.NewReader(io.NewSectionReader(d.r, 0, d.r.Size()))
	if err != nil {
		return ErrNotImage
	}
	content := new(spool.Spool)
	d.held = append(d.held, content)
	_, _ = io.CopyN(content, z, int64(len(fitsSignature))) // too little is no signature
	if head, _ := io.ReadAll(content.Reader()); string(head) != fitsSignature {
		return fmt.Errorf("%w but gzipped data; unpack it first", ErrNotImage)
	}
	if d.headerOnly {
		d.first = Info{Format: GzipFITS, Channels: 1, Lossless: true}
		return errHeaderRead
	}
	const piece = 1 << 20
	limit := max(float64(cmp.Or(d.options.MaxPixels, DefaultMaxPixels))*maxSampleBytes, piece)
	for err == nil {
		_, err = io.CopyN(content, z, piece)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if float64(content.Size()) > limit {
			return fmt.Errorf("its content is %w", ErrTooLarge)
		}
	}
	d.r = content.Reader()
	if err == io.EOF {
		return nil
	}
	return fault.Corrupt(err)
}

// unpackFITS replaces a file with compressed tiles by the plain one.
func (d *decoder) unpackFITS(ctx context.Context, units []fits.Unit) error {
	for _, u := range units {
		if !u.IsCompressedImage() {
			continue
		}
		bits, shape, err := u.Layout("Z")
		if err != nil || len(shape) < 2 {
			return cmp.Or(err, fault.Unsupported("it holds a compressed spectrum"))
		}
		a := array{shape: shape, letters: strings.Repeat("i", len(shape)-2) + "yx"}
		if err := d.admit(a.info(newFITSSamples(u.Header, bits).depth()), pagesIn(a.grid())); err != nil {
			return err
		}
	}
	return d.replaceBy(ctx, &tiledFITS)
}

// auxiliary matches the names of images that describe another image.
var auxiliary = regexp.MustCompile(
	`ERR|SIG|UNCERT|VAR|STAT|WHT|WEIGHT|MASK|DQ|QUAL|FLAG|BPM|CON|CTX|EXP|SAMP|TIME|COV|PSF|AREA|WCS|D2IM|THUMB`)

// chooseFITSImages returns the test for the units that are pages. If any is
// named SCI, those are. Otherwise it is the first image, with those like it
// that further detectors or exposures give. Masks and error maps are not.
func chooseFITSImages(units []fits.Unit) func(fits.Unit) bool {
	name := func(u fits.Unit) string { return strings.TrimRight(strings.ToUpper(u.Text("EXTNAME")), "0123456789") }
	science := func(u fits.Unit) bool { return u.IsImage() && name(u) == "SCI" }
	if slices.ContainsFunc(units, science) {
		return science
	}
	plain := func(u fits.Unit) bool { return u.IsImage() && !auxiliary.MatchString(name(u)) }
	first := slices.IndexFunc(units, plain)
	if first < 0 {
		first = max(0, slices.IndexFunc(units, fits.Unit.IsImage))
	}
	main, mainName := units[first], name(units[first])
	return func(u fits.Unit) bool {
		like := u.Bits == main.Bits && (name(u) == mainName || slices.Equal(u.Shape, main.Shape))
		return u.IsImage() && u.Start == main.Start || plain(u) && like
	}
}

// fitsAxes names the axes by their coordinate types. Three planes without one are RGB.
func fitsAxes(h fits.Header, shape []int) string {
	letters := "yx"
	for n := 3; n <= len(shape); n++ {
		letter := "i"
		switch kind, _, _ := strings.Cut(h.Text(fmt.Sprint("CTYPE", n)), "-"); {
		case len(shape) == 3 && shape[0] == 3 && (kind == "" || kind == "RGB"):
			letter = "s"
		case len(shape) == 3 && shape[2] == 3 && shape[1] > fewChannels && kind == "":
			return "yxs"
		case slices.Contains([]string{"TIME", "UTC", "TAI", "TT", "TDB", "MJD"}, kind):
			letter = "t"
		case kind != "" && !strings.Contains(letters, "c"):
			letter = "c" // wavelength, velocity or polarization
		}
		letters = letter + letters
	}
	return letters
}

func (im *fitsImage) page(i int) (*Image, error) {
	m, err := im.arrayReader.page(i)
	if err != nil {
		return nil, err
	}
	m.NoData = im.samples.blank
	if im.samples.scaled() {
		m = m.mapped(im.samples.depth(), func(v float64) float64 {
			return float64(v*im.samples.scale) + im.samples.zero
		})
	}
	m.Meta.native.fits = im.header
	if bottomUp(im.header) {
		m.Meta.Orientation = flipped
	}
	if m.Channels == 1 {
		m.Meta.Bayer = fitsBayer(im.header, m.Height)
	}
	return m, nil
}

// flipped is the orientation of an image whose first row is the lowest.
const flipped = 4

func bottomUp(h fits.Header) bool { return h.Text("ROWORDER") == "BOTTOM-UP" }

// fitsBayer returns the pattern of the stored rows. BAYERPAT gives that of the top ones.
func fitsBayer(h fits.Header, height int) Bayer {
	pattern, _ := ParseBayer(h.Text("BAYERPAT"))
	y := int(h.Number("YBAYROFF", 0))
	if bottomUp(h) {
		y += height - 1
	}
	return pattern.moved(int(h.Number("XBAYROFF", 0)), y, false)
}
