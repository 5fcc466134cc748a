package raster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/fits"
	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/jpeg"
	"github.com/natprior/natprior/raster/internal/packed"
)

// MaxMetadata limits the bytes of marshalled metadata.
const MaxMetadata = 1 << 30

// records are a sequence of fields: each a letter, the length of its content as
// an unsigned varint, and that content. docs/metadata-format.md lists them.
type records []byte

func (r *records) add(letter byte, content []byte) {
	*r = append(binary.AppendUvarint(append(*r, letter), uint64(len(content))), content...)
}

func (r *records) addIf(condition bool, letter byte, content []byte) {
	if condition {
		r.add(letter, content)
	}
}

var errRecords = fault.In("metadata", fault.Broken("a record is invalid"))

// each passes the records to use, which reports whether it found one valid.
func (r records) each(use func(letter byte, content []byte) bool) error {
	if len(r) > MaxMetadata {
		return errRecords
	}
	for len(r) > 0 {
		size, n := binary.Uvarint(r[1:])
		if n <= 0 || size > uint64(len(r)-1-n) {
			return errRecords
		}
		end := 1 + n + int(size)
		if !use(r[0], r[1+n:end:end]) {
			return errRecords
		}
		r = r[end:]
	}
	return nil
}

func (r records) checked() ([]byte, error) {
	if len(r) > MaxMetadata {
		return nil, fmt.Errorf("the metadata takes more than %d MB", MaxMetadata>>20)
	}
	return r, nil
}

func packInts(values ...int) (data []byte) {
	for _, v := range values {
		data = binary.AppendUvarint(data, uint64(v))
	}
	return data
}

// unpackInts returns nil unless all are from 0 to 2^31.
func unpackInts(data []byte) (values []int) {
	for len(data) > 0 {
		v, n := binary.Uvarint(data)
		if n <= 0 || v > math.MaxInt32 {
			return nil
		}
		values, data = append(values, int(v)), data[n:]
	}
	return values
}

func packFloats(values ...float64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // cannot fail
	return data
}

func unpackFloat(data []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(data)) }

// blobs returns the parts of the metadata that are plain bytes, by their letters.
func (m *Metadata) blobs() map[byte]*[]byte {
	return map[byte]*[]byte{
		'P': &m.ICC, 'E': &m.EXIF, 'X': &m.XMP, 'x': &m.native.extendedXMP, 'I': &m.IPTC, 'R': &m.native.photoshop,
	}
}

// MarshalMetadata returns all that m has besides its size, its samples and
// their MaxValue: Meta with the parts that are private to a format, NoData and
// Bands. It holds no preview. An image without any of these gives no bytes. The
// form is fixed, and docs/metadata-format.md describes it.
func (m *Image) MarshalMetadata() ([]byte, error) {
	var r records
	meta := m.Meta.withoutPreviews(new(omissions))
	n, res := meta.native, meta.Resolution
	r.addIf(m.Bands, 'b', nil)
	r.addIf(n.planar, 'p', nil)
	if m.NoData != nil {
		r.add('N', packFloats(*m.NoData))
	}
	r.addIf(meta.Orientation > 0 && meta.Orientation <= 8, 'O', []byte{byte(meta.Orientation)})
	r.addIf(res.known(), 'D', append(packFloats(res.X, res.Y), byte(res.Unit)))
	r.addIf(meta.Bayer != "", 'B', []byte(meta.Bayer))
	for _, letter := range []byte("PEXxIR") {
		r.addIf(len(*meta.blobs()[letter]) > 0, letter, *meta.blobs()[letter])
	}
	for _, comment := range meta.Comments {
		r.add('C', []byte(comment))
	}
	r.addIf(meta.Stack != "", 'S', []byte(meta.Stack))
	r.addIf(n.secondStack != "", 's', []byte(n.secondStack))
	for _, c := range slices.Concat(n.pngColour, n.pngChunks) {
		r.add('G', append([]byte(c.name), c.data...))
	}
	for _, s := range n.jpegSegments {
		r.add('J', append([]byte{s.Marker}, s.Data...))
	}
	if n.tiff != nil {
		r.add('t', n.tiff.pack())
	}
	if len(n.tiffFields.Fields) > 0 {
		r.add('T', ifd.Layout{Order: n.tiffFields.Order}.Encode(n.tiffFields))
	}
	r.addIf(n.fits != nil, 'F', []byte(strings.Join(n.fits, "")))
	return r.checked()
}

// UnmarshalMetadata is the inverse of MarshalMetadata, for an image that has its
// channels already. It keeps parts of data, and its errors wrap [ErrBroken].
func (m *Image) UnmarshalMetadata(data []byte) error {
	out := *m
	out.Meta, out.NoData, out.Bands = Metadata{}, nil, false
	if err := records(data).each(out.setRecord); err != nil {
		return err
	}
	*m = out
	return nil
}

func (m *Image) setRecord(letter byte, data []byte) (valid bool) {
	meta := &m.Meta
	switch {
	case letter == 'b':
		m.Bands = true
	case letter == 'N' && len(data) == 8:
		m.NoData = new(unpackFloat(data))
	case letter == 'O' && len(data) == 1 && data[0] <= 8:
		meta.Orientation = int(data[0])
	case letter == 'D' && len(data) == 17 && Unit(data[16]) <= Centimetre:
		meta.Resolution = Resolution{unpackFloat(data), unpackFloat(data[8:]), Unit(data[16])}
	case letter == 'B' && Bayer(data).valid() && m.Channels == 1:
		meta.Bayer = Bayer(data)
	case letter == 'C':
		meta.Comments = append(meta.Comments, string(data))
	case letter == 'S':
		meta.Stack = string(data)
	case strings.IndexByte("PEXxIR", letter) >= 0:
		*meta.blobs()[letter] = data
	default:
		return meta.native.setRecord(letter, data)
	}
	return true
}

func (n *native) setRecord(letter byte, data []byte) (valid bool) {
	switch {
	case letter == 'p':
		n.planar = true
	case letter == 's':
		n.secondStack = string(data)
	case letter == 'G' && len(data) >= 4 && isPNGColour(string(data[:4])):
		n.pngColour = append(n.pngColour, pngChunk{string(data[:4]), data[4:]})
	case letter == 'G' && len(data) >= 4 && isCopyable(string(data[:4])):
		n.pngChunks = append(n.pngChunks, pngChunk{string(data[:4]), data[4:]})
	case letter == 'J' && len(data) > 0 && len(data) <= 1+jpeg.MaxSegment && data[0]&0xf0 == jpeg.APP0:
		n.jpegSegments = append(n.jpegSegments, jpeg.Segment{Marker: data[0], Data: data[1:]})
	case letter == 't':
		n.tiff = unpackOrigin(data)
		return n.tiff != nil
	case letter == 'T':
		dir, link := ifd.Parse(data)
		n.tiffFields = dir.Pick(isPortable)
		return link != 0
	case letter == 'F' && len(data)%fits.CardSize == 0:
		n.fits = nil
		for card := range slices.Chunk(data, fits.CardSize) {
			n.fits = append(n.fits, string(card))
		}
		return !slices.ContainsFunc(n.fits, fits.IsEnd)
	default:
		return false
	}
	return true
}

// The flags of a packed tiffOrigin.
const (
	floatFlag = 1 << iota
	signedFlag
	bigEndianFlag
	compressedFlag
	mislabelledFlag
	taggedAlphaFlag
)

func (o *tiffOrigin) pack() []byte {
	flags := 0
	for flag, set := range map[int]bool{
		floatFlag: o.encoding.Float, signedFlag: o.encoding.Signed, bigEndianFlag: o.encoding.Order == binary.BigEndian,
		compressedFlag: o.compressed, mislabelledFlag: o.mislabelled, taggedAlphaFlag: o.taggedAlpha,
	} {
		if set {
			flags |= flag
		}
	}
	data := packInts(flags, o.encoding.Bits, o.photometric)
	for _, v := range o.colourMap {
		data = binary.AppendUvarint(data, uint64(uint16(v)))
	}
	return data
}

func unpackOrigin(data []byte) *tiffOrigin {
	v := unpackInts(data)
	if len(v) < 3 || v[1] < 1 || v[1] > 32 && v[1] != 64 {
		return nil
	}
	has := func(flag int) bool { return v[0]&flag != 0 }
	o := &tiffOrigin{
		encoding: packed.Encoding{Bits: v[1], Float: has(floatFlag), Signed: has(signedFlag),
			Order: binary.LittleEndian},
		compressed: has(compressedFlag), photometric: v[2], mislabelled: has(mislabelledFlag),
		taggedAlpha: has(taggedAlphaFlag),
	}
	if o.encoding.Signed && !o.encoding.Whole() {
		return nil
	}
	if has(bigEndianFlag) {
		o.encoding.Order = binary.BigEndian
	}
	for _, value := range v[3:] {
		o.colourMap = append(o.colourMap, int64(value))
	}
	return o
}

// MarshalBinary returns the stack in the form of [Image.MarshalMetadata], with
// the shape of its arrays and the other extensions of a FITS file.
func (s Stack) MarshalBinary() ([]byte, error) {
	var r records
	r.add('n', packInts(s.Pages, int(s.source)))
	r.addIf(s.varied, 'v', packFloats(s.bytes))
	for _, axis := range s.Axes {
		r.add('a', packInts(int(axis.Kind), axis.Size))
	}
	for _, p := range s.places {
		r.add('l', packInts(p.Time, p.Depth, p.Channel, p.Position, p.Index))
	}
	for _, p := range s.parts {
		if p.other == nil {
			r.add('A', append([]byte(p.array.element+" "+p.array.letters+" "), packInts(p.array.shape...)...))
			continue
		}
		content, err := io.ReadAll(io.NewSectionReader(p.other, 0, min(p.other.Size(), int64(MaxMetadata+1-len(r)))))
		if err != nil {
			return nil, err
		}
		r.add('U', content)
	}
	return r.checked()
}

// UnmarshalBinary is the inverse of MarshalBinary. Its errors wrap [ErrBroken].
func (s *Stack) UnmarshalBinary(data []byte) error {
	var out Stack
	if err := records(slices.Clone(data)).each(out.setRecord); err != nil {
		return err
	}
	pages := 0
	for _, p := range out.parts {
		if p.other == nil {
			pages += pagesIn(p.array.grid())
		}
	}
	fits := (out.Axes == nil || pagesIn(out.Axes) == out.Pages) && (out.places == nil || len(out.places) == out.Pages)
	if out.Pages < 1 || !fits || out.parts != nil && pages != out.Pages {
		return errRecords
	}
	*s = out
	return nil
}

func (s *Stack) setRecord(letter byte, data []byte) (valid bool) {
	if letter == 'U' {
		s.parts = append(s.parts, part{other: sectionOf(data)})
		return true
	}
	switch v := unpackInts(data); {
	case letter == 'n' && len(v) == 2 && v[0] <= fault.MaxPages:
		s.Pages, s.source = v[0], Format(v[1]).known()
	case letter == 'v' && len(data) == 8:
		s.varied, s.bytes = true, unpackFloat(data)
	case letter == 'a' && len(v) == 2 && v[0] < 128 && tifffileLetters[AxisKind(v[0])] != "" && v[1] > 0:
		s.Axes = append(s.Axes, Axis{AxisKind(v[0]), v[1]})
	case letter == 'l' && len(v) == 5:
		s.places = append(s.places, Place{v[0], v[1], v[2], v[3], v[4]})
	case letter == 'A':
		a, err := unpackArray(string(data))
		s.parts = append(s.parts, part{array: a})
		return err == nil
	default:
		return false
	}
	return true
}

func unpackArray(text string) (a array, err error) {
	a.element, text, _ = strings.Cut(text, " ")
	a.letters, text, _ = strings.Cut(text, " ")
	a.shape = unpackInts([]byte(text))
	if len(a.shape) != len(a.letters) || slices.Contains(a.shape, 0) || a.element != "" && !npy.Known(a.element) {
		return a, errors.New("invalid array")
	}
	return a, CheckAxes(a.letters)
}
