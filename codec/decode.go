package codec

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"io"
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/rangecoder"
	v1 "github.com/natprior/natprior/codec/internal/v1"
	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster"
)

// DecodeOptions are the settings of a decoder.
type DecodeOptions struct {
	// Model is needed for a file that was not written with a built-in model.
	Model *Model
	// MaxPixels limits the size of a page. Zero means raster.DefaultMaxPixels.
	MaxPixels int64
}

// Decode reads an .npi file of one page. A [Reader] also reads those of more.
func Decode(ctx context.Context, r io.Reader, opts DecodeOptions) (*raster.Image, error) {
	pages, err := NewReader(r, opts)
	if err != nil {
		return nil, err
	}
	if pages.Info.Pages > 1 {
		return nil, fmt.Errorf("it has %d pages, which need a codec.Reader", pages.Info.Pages)
	}
	return pages.NextPage(ctx)
}

// Info is what the start of an .npi file says.
type Info struct {
	Version, Pages int
	// These describe the first page.
	Width, Height, Channels int
	Alpha                   bool
	Depth                   raster.Depth
	Lossless                bool
	// Format is one that can hold the pages: FITS or NPY for what came from those, PNG for a picture unless it has
	// metadata that only TIFF holds, or else TIFF.
	Format raster.Format
	// Model is the hash of the model that decoding needs.
	Model Hash
}

// ReadInfo reads the start of an .npi file. It does not verify the checksum.
func ReadInfo(r io.Reader) (Info, error) {
	start, err := io.ReadAll(io.LimitReader(r, maxStart))
	if err != nil {
		return Info{}, err
	}
	info, _, err := parseStart(start)
	return info, err
}

// parseStart also returns the number of bytes before the first page.
func parseStart(start []byte) (info Info, length int, err error) {
	if err := checkStart(start); err != nil {
		return Info{}, 0, err
	}
	if start[len(magic)] == 1 {
		old, err := v1.ReadInfo(start)
		return Info{1, 1, old.Width, old.Height, old.Channels, old.Alpha, old.Depth, false,
			raster.PNG, old.Model}, 0, fromFirst(err)
	}
	from := &wire.Parser{Data: start[len(magic)+1:]}
	info.Version, info.Model = FormatVersion, Hash(from.Take(len(Hash{})))
	pages := from.Number(0, maxPages<<3-1)
	length = len(start) - len(from.Data)
	from.Number(0, math.MaxInt)
	h := parsePageHeader(from)
	if from.Failed || pages&7 >= len(storedFormats) {
		return Info{}, 0, wire.Damaged("its header is impossible")
	}
	info.Pages, info.Format, info.Lossless = pages>>3+1, storedFormats[pages&7], h.method() != lossyMethod
	info.Width, info.Height, info.Channels = h.width, h.height, h.channels
	info.Alpha, info.Depth = h.has(alphaFlag), h.depth
	return info, length, nil
}

// fromFirst turns the errors of version 1's decoder into this package's.
func fromFirst(err error) error {
	if cause, ok := errors.AsType[v1.Damage](err); ok {
		return wire.Damaged(string(cause))
	}
	return err
}

// A Reader reads the pages of a file one after another, and holds none of them.
type Reader struct {
	Info Info
	// Stack says how the pages are arranged. It can be passed to [raster.NewWriter].
	Stack raster.Stack

	opts  DecodeOptions
	in    *bufio.Reader
	model *Model
	// read counts the pages that have been returned, and checksum covers the bytes of those that were loaded.
	read     int
	checksum uint32
	metadata []byte
	// One of these is the next page, if it has been loaded.
	next  *storedPage
	first *v1.File
}

// A storedPage has passed its checksum.
type storedPage struct {
	pageHeader
	metadata, data []byte
}

// NewReader reads the start of a file, and checks its first page.
func NewReader(in io.Reader, opts DecodeOptions) (*Reader, error) {
	opts.MaxPixels = cmp.Or(opts.MaxPixels, raster.DefaultMaxPixels)
	r := &Reader{opts: opts, in: bufio.NewReader(in)}
	start, err := r.in.Peek(maxStart)
	if err != nil && err != io.EOF {
		return nil, err
	}
	var length int
	if r.Info, length, err = parseStart(start); err != nil {
		return nil, err
	}
	r.Stack.Pages = r.Info.Pages
	if r.Info.Version == 1 {
		var data []byte
		if data, err = ram.AppendAll(nil, r.in); err == nil {
			r.first, err = v1.Parse(data, opts.MaxPixels)
		}
	} else if _, err = r.take(length); err == nil {
		r.next, err = r.load()
	}
	if err != nil {
		return nil, fromFirst(err)
	}
	r.model, err = findModel(r.Info.Model, opts.Model)
	return r, err
}

var errChecksum = wire.Damaged("it was cut short or altered, for its checksum does not match")

// take reads n bytes, and takes memory only as they arrive.
func (r *Reader) take(n int) ([]byte, error) {
	data, err := ram.AppendAll(make([]byte, 0, min(n, 1<<24)+1), io.LimitReader(r.in, int64(n)))
	r.checksum = crc32.Update(r.checksum, crc32.IEEETable, data)
	if err == nil && len(data) < n {
		return nil, errChecksum
	}
	return data, err
}

// load reads a page, and checks all that can be checked without decoding it.
func (r *Reader) load() (*storedPage, error) {
	start, err := r.in.Peek(binary.MaxVarintLen64)
	if err != nil && err != io.EOF {
		return nil, err
	}
	from := &wire.Parser{Data: start}
	length := from.Number(1, math.MaxInt/2)
	used := len(start) - len(from.Data)
	data, err := r.take(used + length)
	if err != nil {
		return nil, err
	}
	sum := r.checksum
	stored, err := r.take(crc32.Size)
	r.checksum = sum
	if err != nil {
		return nil, err
	}
	if from.Failed || binary.LittleEndian.Uint32(stored) != sum {
		return nil, errChecksum
	}
	if r.read == r.Info.Pages-1 {
		if _, err := r.in.Peek(1); err != io.EOF {
			return nil, cmp.Or(err, wire.Damaged("something follows its last page"))
		}
	}
	return r.parsePage(data[used:])
}

func (r *Reader) parsePage(body []byte) (*storedPage, error) {
	from := &wire.Parser{Data: body}
	p := &storedPage{pageHeader: parsePageHeader(from)}
	if p.has(stackFlag) {
		stack, err := unpack(from.Section(), maxMetadata, "its stack")
		if err != nil || r.read > 0 || r.Stack.UnmarshalBinary(stack) != nil || r.Stack.Pages != r.Info.Pages {
			return nil, wire.Damaged("its stack cannot be read")
		}
	}
	if p.has(metadataFlag) {
		var err error
		if r.metadata, err = unpack(from.Section(), maxMetadata, "its metadata"); err != nil {
			return nil, err
		}
	}
	if p.has(metadataFlag | sameMetadataFlag) {
		p.metadata = r.metadata
	}
	p.data = from.Section()
	// A thin image is decoded in whole blocks, and takes their memory.
	const thinnest, small = 8, 1 << 20
	pixels, padded := int64(p.width)*int64(p.height), int64(max(p.width, thinnest))*int64(max(p.height, thinnest))
	switch {
	case from.Failed:
		return nil, wire.Damaged("a page cannot be read")
	case pixels > r.opts.MaxPixels || padded > max(r.opts.MaxPixels, small):
		return nil, fmt.Errorf("%dx%d pixels are %w of %d", p.width, p.height, raster.ErrTooLarge, r.opts.MaxPixels)
	case float64(len(body)) < p.leastBytes() || slices.ContainsFunc(from.Data, func(b byte) bool { return b != 0 }):
		return nil, wire.Damaged("a page's sections do not fit its size")
	}
	return p, nil
}

// NextPage decodes the next page. After the last it returns io.EOF.
func (r *Reader) NextPage(ctx context.Context) (*raster.Image, error) {
	pages, err := r.NextPages(ctx, 1)
	if err != nil {
		return nil, err
	}
	return pages[0], nil
}

// NextPages is NextPage for up to n pages, which it decodes side by side.
func (r *Reader) NextPages(ctx context.Context, n int) (_ []*raster.Image, err error) {
	n = min(max(n, 1), r.Info.Pages-r.read)
	stored, pages := make([]*storedPage, n), make([]*raster.Image, n)
	switch {
	case n == 0:
		return nil, io.EOF
	case r.first != nil && r.model.first == nil:
		return nil, wire.Damaged("it names a model of a later version")
	case r.first != nil:
		r.read++
		pages[0], err = r.first.Decode(ctx, r.model.first)
		return pages, fromFirst(err)
	}
	for i := range stored {
		stored[i], r.next = r.next, nil
		if stored[i] == nil {
			if stored[i], err = r.load(); err != nil {
				return nil, err
			}
		}
		r.read++
	}
	return pages, parallel.Try(ctx, n, func(_, i int) (err error) {
		pages[i], err = stored[i].decode(ctx, r.model)
		return err
	})
}

func (p *storedPage) decode(ctx context.Context, model *Model) (m *raster.Image, err error) {
	if p.method() == pngMethod {
		m, err = decodePNG(p.pageHeader, p.data)
	} else if err = ram.Check(p.workingBytes()); err == nil {
		m = raster.New(p.width, p.height, p.channels, p.has(alphaFlag), p.depth)
	}
	if err != nil {
		return nil, err
	}
	m.MaxValue = p.white
	if m.UnmarshalMetadata(p.metadata) != nil || m.Validate() != nil {
		return nil, wire.Damaged("its metadata cannot be read")
	}
	switch p.method() {
	case lossyMethod:
		err = decodeLossy(ctx, model, m, p.data)
	case losslessMethod:
		err = decodeExactly(ctx, model.lossless, m, p.data)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

func init() { image.RegisterFormat("npi", magic, decodeImage, decodeConfig) }

func decodeImage(r io.Reader) (image.Image, error) {
	m, err := Decode(context.Background(), r, DecodeOptions{})
	if err == nil {
		m, err = m.Picture()
	}
	if err != nil {
		return nil, err
	}
	return m.ToImage(), nil
}

func decodeConfig(r io.Reader) (image.Config, error) {
	info, err := ReadInfo(r)
	if err != nil {
		return image.Config{}, err
	}
	pixel := raster.New(1, 1, 1+2*rangecoder.Count(info.Channels >= 3), info.Alpha, info.Depth).ToImage()
	return image.Config{ColorModel: pixel.ColorModel(), Width: info.Width, Height: info.Height}, nil
}
