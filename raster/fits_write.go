package raster

import (
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/natprior/natprior/raster/internal/fits"
	"github.com/natprior/natprior/raster/internal/packed"
	"github.com/natprior/natprior/raster/internal/spool"
)

// A fitsWriter writes a unit for each array of pages, and copies the units between them.
type fitsWriter struct {
	*Writer
	parts   []part // of the source, still to be written
	started bool

	// These are for the present unit.
	data    *arrayWriter
	header  fits.Header
	samples fitsSamples
	// A header with checksums can only be written once its data is known.
	waiting *spool.Spool
	sum     fits.Sum
}

func (w *Writer) fitsWriter() pageWriter {
	f := &fitsWriter{Writer: w, waiting: new(spool.Spool)}
	if w.stack.source == FITS || w.stack.source == GzipFITS {
		f.parts = w.stack.parts
	}
	w.held = append(w.held, f.waiting)
	return f.writePage
}

func (f *fitsWriter) writePage(m *Image) error {
	if f.data == nil {
		if err := cmp.Or(f.copyOthers(), f.startUnit(m)); err != nil {
			return err
		}
	}
	if f.samples.scaled() {
		m = f.samples.stored(m)
	} else if m.Depth().Float() && m.NoData != nil {
		m = m.mapped(m.Depth(), func(v float64) float64 { return v })
	}
	if err := f.data.writePage(m); err != nil || !f.data.done() {
		return err
	}
	return f.endUnit()
}

func (f *fitsWriter) copyOthers() error {
	for ; len(f.parts) > 0 && f.parts[0].other != nil; f.parts = f.parts[1:] {
		if f.opts.Strip {
			continue
		}
		other := f.parts[0].other
		if _, err := io.Copy(f.out, io.NewSectionReader(other, 0, other.Size())); err != nil {
			return err
		}
		if _, err := f.out.Write(make([]byte, fits.Padding(other.Size()))); err != nil {
			return err
		}
		f.started = true
	}
	return nil
}

func (f *fitsWriter) startUnit(m *Image) error {
	a := arrayOf(f.grid(), m, true)
	if len(f.parts) > 0 {
		a, f.parts = f.parts[0].array, f.parts[1:]
		if !a.holds(m) {
			a = arrayOf(a.grid(), m, true)
		}
	} else if f.stack.varied {
		a = arrayOf(nil, m, true)
	}
	f.describe(m, a)
	f.data, f.started = &arrayWriter{array: a, out: f.out, encoding: f.samples.encoding}, true
	if f.checksums() {
		f.sum, f.data.out = fits.Sum{}, io.MultiWriter(f.waiting, &f.sum)
		return nil
	}
	_, err := f.out.Write(f.header.Bytes())
	return err
}

func (f *fitsWriter) checksums() bool { return f.header.Has("CHECKSUM") || f.header.Has("DATASUM") }

func (f *fitsWriter) endUnit() error {
	if f.checksums() {
		if _, err := f.out.Write(f.header.WithChecksums(f.sum).Bytes()); err != nil {
			return err
		}
		if _, err := io.Copy(f.out, f.waiting.Reader()); err != nil {
			return err
		}
	}
	_, err := f.out.Write(make([]byte, fits.Padding(int64(f.data.samples())*int64(f.samples.encoding.Size(1)))))
	f.data = nil
	return cmp.Or(err, f.waiting.Close(), f.copyOthers())
}

// describe sets the header and the samples of a unit that starts with m.
func (f *fitsWriter) describe(m *Image, a array) {
	h := m.Meta.native.fits
	bits, shape, err := h.Layout("")
	if h != nil && (err != nil || !slices.Contains(shape, m.Width) || !slices.Contains(shape, m.Height)) {
		f.omit("the FITS header (it describes an image of another size)")
		h = nil
	}
	if f.samples = newFITSSamples(h, bits); h == nil || !f.samples.scaled() || f.samples.depth() != m.Depth() {
		h, bits = f.describeSamples(h, m)
	}
	switch {
	case m.Meta.Orientation == flipped:
		h = h.With(fits.Card("ROWORDER", "BOTTOM-UP"))
	case bottomUp(h), slices.Contains([]Format{PNG, JPEG, TIFF, WebP, BMP, HEIC, AVIF, CameraRAW}, f.stack.source):
		h = h.With(fits.Card("ROWORDER", "TOP-DOWN"))
	}
	if m.Channels == 1 && m.Meta.Bayer != fitsBayer(h, m.Height) {
		h = h.Without("BAYERPAT", "XBAYROFF", "YBAYROFF")
		if m.Meta.Bayer != "" {
			// Moving a pattern twice by the same rows restores it.
			stated := fitsBayer(h.With(fits.Card("BAYERPAT", string(m.Meta.Bayer))), m.Height)
			h = h.With(fits.Card("BAYERPAT", string(stated)))
		}
	}
	h = h.Without("DATAMIN", "DATAMAX", "DATAMEAN").ForImage(!f.started, bits, a.shape)
	if !f.started && f.stack.Pages > pagesIn(a.grid()) {
		h = h.With(fits.Card("EXTEND", true))
	}
	f.header = append(h, fits.History(cmp.Or(f.opts.History, "Written by natprior"))...)
}

// describeSamples stores m's samples in their own type, and returns BITPIX.
func (f *fitsWriter) describeSamples(h fits.Header, m *Image) (fits.Header, int) {
	depth := m.Depth()
	e := packed.Encoding{Bits: depth.Bits(), Float: depth.Float(), Signed: depth.Signed(), Order: binary.BigEndian}
	zero := 0.0
	if e.FlipSign = !e.Float && e.Signed == (e.Bits == 8); e.FlipSign {
		zero = signOffset(e.Bits)
	}
	f.samples = fitsSamples{encoding: e, scale: 1}
	if zero != 0 || h.Has("BSCALE") || h.Has("BZERO") {
		h = h.With(fits.Card("BSCALE", 1)).With(fits.Card("BZERO", zero))
	}
	if e.Float {
		return h.Without("BLANK"), -e.Bits
	}
	if v := m.NoData; v != nil && *v == math.Round(*v) && *v >= depths[depth].low && *v <= depth.largest() {
		return h.With(fits.Card("BLANK", *v-zero)), e.Bits
	}
	return h.Without("BLANK"), e.Bits
}

// stored turns physical values back into the samples that they were read from.
func (s fitsSamples) stored(m *Image) *Image {
	out := m.info().shell()
	out.storeOf(depthFor(s.encoding)).allocate(m.store().length())
	out.NoData = s.blank
	out.setMapped(m, func(v float64) float64 { return (v - s.zero) / s.scale })
	return out
}

// strippedFITS keeps the cards that say what the samples mean.
func strippedFITS(h fits.Header) fits.Header {
	return slices.DeleteFunc(slices.Clone(h), func(card string) bool {
		key := fits.Key(card)
		return !fits.IsStructural(key) &&
			!slices.Contains([]string{"BSCALE", "BZERO", "BLANK", "BUNIT", "EXTNAME", "EXTVER"}, key)
	})
}
