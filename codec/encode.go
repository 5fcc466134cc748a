package codec

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/raster"
)

// A Result describes a file or a page that has been written.
type Result struct {
	Bytes        int
	BitsPerPixel float64
	// PSNR is that of the decoded channels, in decibels, as [raster.PSNR] takes it. It is infinite if they are exact.
	PSNR float64
	// SSIMULACRA2 is measured only where it is the target, and in a dim image over the range in use.
	SSIMULACRA2 float64
	// Headroom is the decibels by which the peak of the PSNR lies above the range in use, and so flatters it. It is
	// set for lossy coding of a dim image: one of 16 bits that uses under a quarter of its full scale.
	Headroom float64
}

// Encode writes m as an .npi file. Alpha, metadata and pixels without data are kept exactly. Nothing is written
// unless the whole file is ready.
func Encode(ctx context.Context, w io.Writer, m *raster.Image, opts Options) (Result, error) {
	pages, err := NewWriter(w, raster.Stack{Pages: 1}, opts)
	if err != nil {
		return Result{}, err
	}
	return pages.WritePage(ctx, m)
}

// A Writer writes the pages of a file one after another, and holds none of them. It never seeks.
type Writer struct {
	opts  Options
	out   io.Writer
	stack raster.Stack
	// written counts pages, and checksum covers all their bytes.
	written  int
	checksum uint32
	metadata []byte // the last that was written
}

// NewWriter starts a file of stack.Pages pages, which is whole once the last has been written.
func NewWriter(w io.Writer, stack raster.Stack, opts Options) (_ *Writer, err error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	if stack.Pages < 1 || stack.Pages > maxPages {
		return nil, fmt.Errorf("a file holds 1 to %d pages, not %d", maxPages, stack.Pages)
	}
	if opts.Model == nil || opts.Lossless && opts.Model.lossless == nil {
		opts.Model, err = Builtin(DefaultModel)
	}
	return &Writer{opts: opts, out: w, stack: stack}, err
}

// Model returns the hash of the model that decoding will need.
func (w *Writer) Model() Hash { return w.opts.Model.Hash() }

// WritePage writes the next page, which it does not change. The first one's bytes include the start of the file.
func (w *Writer) WritePage(ctx context.Context, m *raster.Image) (Result, error) {
	results, err := w.WritePages(ctx, []*raster.Image{m})
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// WritePages is WritePage for several pages. It codes them side by side, which keeps the cores busy if they are
// small, and tells of the progress of the first alone. After an error the Writer is of no more use.
func (w *Writer) WritePages(ctx context.Context, pages []*raster.Image) (results []Result, _ error) {
	encoders, attempts := make([]*pageEncoder, len(pages)), make([]*attempt, len(pages))
	for i, m := range pages {
		switch err := m.Validate(); {
		case err != nil:
			return nil, err
		case m.Channels > maxChannels:
			return nil, fmt.Errorf("a page holds at most %d channels, not %d", maxChannels, m.Channels)
		case w.written == w.stack.Pages:
			return nil, errors.New("all pages have been written")
		}
		encoders[i] = &pageEncoder{Options: w.opts, source: m, header: headerOf(m)}
		if i > 0 {
			encoders[i].Progress = nil
		}
		if err := w.describe(encoders[i]); err != nil {
			return nil, err
		}
		w.written++
	}
	err := parallel.Try(ctx, len(pages), func(_, i int) (err error) {
		attempts[i], err = encoders[i].encode(ctx)
		return err
	})
	for i := 0; i < len(pages) && err == nil; i++ {
		w.checksum = crc32.Update(w.checksum, crc32.IEEETable, attempts[i].data)
		results = append(results, attempts[i].Result)
		_, err = w.out.Write(binary.LittleEndian.AppendUint32(attempts[i].data, w.checksum))
	}
	return results, err
}

// describe gives a page's encoder all but the samples.
func (w *Writer) describe(e *pageEncoder) error {
	if w.written == 0 {
		hash, format := w.Model(), w.suggestFormat(e.source)
		e.start = append(append([]byte(magic), FormatVersion), hash[:]...)
		e.start = wire.AppendNumbers(e.start, (w.stack.Pages-1)<<3|slices.Index(storedFormats, format))
		// A single page needs its stack only for the shape of an array, and for other FITS extensions.
		if w.stack.Pages > 1 || format != raster.PNG && format != raster.TIFF {
			stack, err := w.stack.MarshalBinary()
			if err != nil {
				return err
			}
			e.header.flags, e.sections = e.header.flags|stackFlag, wire.AppendSection(nil, pack(stack))
		}
	}
	metadata, err := e.source.MarshalMetadata()
	switch {
	case len(metadata) == 0:
		return err
	case bytes.Equal(metadata, w.metadata):
		e.header.flags |= sameMetadataFlag
	default:
		e.header.flags, e.sections = e.header.flags|metadataFlag, wire.AppendSection(e.sections, pack(metadata))
	}
	w.metadata = metadata
	return err
}

func (w *Writer) suggestFormat(m *raster.Image) raster.Format {
	switch {
	case slices.Index(storedFormats, w.opts.Source) > 1:
		return w.opts.Source
	case w.stack.HasOtherParts():
		return raster.FITS
	case w.stack.Pages > 1 || !isPicture(m):
		return raster.TIFF
	}
	for _, omitted := range omissions(m, raster.PNG) {
		if !slices.Contains(omissions(m, raster.TIFF), omitted) {
			return raster.TIFF
		}
	}
	return raster.PNG
}

// omissions names the metadata of a picture for which PNG or TIFF has no place.
func omissions(m *raster.Image, format raster.Format) []string {
	pixel := raster.New(1, 1, m.Channels, m.Alpha, m.Depth())
	pixel.NoData, pixel.Meta = m.NoData, m.Meta
	// Both formats hold any picture, and the writer cannot fail.
	omitted, _ := raster.Encode(io.Discard, &raster.File{Pages: []*raster.Image{pixel}, Format: format},
		raster.EncodeOptions{Format: format})
	return omitted
}

// isPicture reports whether PNG holds m's samples.
func isPicture(m *raster.Image) bool {
	return (m.Depth() == raster.Uint8 || m.Depth() == raster.Uint16) && (m.Channels == 1 || m.RGB())
}

// A pageEncoder codes one page.
type pageEncoder struct {
	Options
	source *raster.Image
	header pageHeader
	// start comes before the page, and sections between its header and its samples.
	start, sections []byte
}

// An attempt is a page, but for its checksum.
type attempt struct {
	Result
	data []byte
}

// attempt returns the page whose samples have been coded so.
func (e *pageEncoder) attempt(how method, samples []byte) *attempt {
	h := e.header
	h.flags |= int(how)
	body := wire.AppendSection(append(h.bytes(), e.sections...), samples)
	body = append(body, make([]byte, max(int(h.leastBytes())-len(body), 0))...)
	a := &attempt{data: wire.AppendSection(slices.Clone(e.start), body)}
	a.Bytes, a.PSNR = len(a.data)+crc32.Size, math.Inf(1)
	a.BitsPerPixel = 8 * float64(a.Bytes) / float64(h.width) / float64(h.height)
	return a
}

func smaller(a, b *attempt) *attempt {
	if b.Bytes < a.Bytes {
		return b
	}
	return a
}

func (e *pageEncoder) encode(ctx context.Context) (*attempt, error) {
	if e.Lossless {
		data, err := encodeExactly(ctx, e.Model.lossless, e.source, e.Progress)
		if err != nil {
			return nil, err
		}
		best := e.attempt(losslessMethod, data)
		if png := encodePNG(e.source, len(data)+int(e.header.leastBytes())); png != nil {
			best = smaller(best, e.attempt(pngMethod, png))
		}
		return best, nil
	}
	l, err := newLossyEncoder(ctx, e)
	switch {
	case err != nil:
		return nil, err
	case e.PSNR > 0:
		return l.reachPSNR(ctx, e.PSNR)
	case e.SSIMULACRA2 > 0:
		return l.reachScore(ctx, e.SSIMULACRA2)
	case e.BitsPerPixel > 0:
		return l.reachRate(ctx, e.BitsPerPixel)
	}
	best, err := l.try(ctx, l.settings.Step)
	if err != nil {
		return nil, err
	}
	// Text and graphics may take fewer bytes with every sample exact, and so may whatever is coded very finely.
	model := e.Model.lossless
	if 8*float64(best.Bytes) < fineBits*e.header.samples() {
		if !l.isDrawn() {
			return best, nil
		}
		model = nil
	}
	data, err := encodeExactly(ctx, model, e.source, nil)
	return smaller(e.attempt(losslessMethod, data), best), err
}

// fineBits is the bits for each sample from which lossless coding is worth trying.
const fineBits = 2.5
