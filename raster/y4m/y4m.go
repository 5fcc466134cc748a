// Package y4m reads and writes YUV4MPEG2 video, as mjpegtools define the format
// and ffmpeg extends it: a line of tags, then for each frame a line that starts
// with FRAME and the planes without compression, luma first.
package y4m

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster"
)

const (
	// Signature starts every stream.
	Signature = "YUV4MPEG2"
	// MaxSide limits the width and the height of a frame.
	MaxSide = 1 << 15
)

// ErrCutShort marks a stream that ends within a frame.
var ErrCutShort = errors.New("the video ends in the middle of a frame")

// A Header describes the frames of a stream.
type Header struct {
	Width, Height int
	Bits          int     // of a sample, from 8 to 16
	Rate          float64 // frames a second; zero if unknown
	Black, White  int     // the luma of each
	Interlaced    bool    // some frames hold two fields, taken at different times
}

// A Reader gives the frames of a stream one after another.
type Reader struct {
	Header
	Layout
	// Line is the stream's first line, which a stream of the same kind starts with.
	Line  string
	r     *bufio.Reader
	count int // frames read
}

// A Layout says what follows a frame's luma.
type Layout struct {
	// Planes is 0 for grey, 2 for Cb and Cr, and 3 with alpha.
	Planes int
	// They are narrower and lower by these factors.
	Across, Down int
	// FullRange says that the values from 0 to the largest are used, and not 16 to 235 or 240.
	FullRange bool
}

// Tag returns the value of the header's tag with that letter, or nothing.
func (v *Reader) Tag(letter byte) string {
	for _, tag := range strings.Fields(v.Line)[1:] {
		if tag[0] == letter {
			return tag[1:]
		}
	}
	return ""
}

// formats gives, for the start of each C tag, the planes that follow luma and
// by how much they are narrower and lower. A tag comes before its prefixes.
var formats = []struct {
	name                 string
	planes, across, down int
}{
	{"420jpeg", 2, 2, 2}, {"420mpeg2", 2, 2, 2}, {"420paldv", 2, 2, 2}, {"420", 2, 2, 2},
	{"411", 2, 4, 1}, {"422", 2, 2, 1}, {"440", 2, 1, 2}, {"444alpha", 3, 1, 1}, {"444", 2, 1, 1}, {"mono", 0, 1, 1},
}

// NewReader reads the header of a stream whose frames have at most maxPixels.
func NewReader(r *bufio.Reader, maxPixels int64) (*Reader, error) {
	line, err := r.ReadSlice('\n')
	switch {
	case !bytes.HasPrefix(line, []byte(Signature)):
		return nil, errors.New("not Y4M video")
	case err == io.EOF || err == bufio.ErrBufferFull:
		return nil, errors.New("broken Y4M video: its header does not end")
	case err != nil:
		return nil, err
	}
	v := &Reader{r: r, Line: string(line)}
	var format, oldFormat, levels string
	for _, tag := range strings.Fields(string(line[len(Signature):])) {
		switch value := tag[1:]; tag[0] {
		case 'W':
			v.Width, _ = strconv.Atoi(value)
		case 'H':
			v.Height, _ = strconv.Atoi(value)
		case 'C':
			format = value
		case 'I':
			v.Interlaced = value == "t" || value == "b" || value == "m"
		case 'F':
			var frames, seconds uint32
			if _, err := fmt.Sscanf(value, "%d:%d", &frames, &seconds); err == nil && seconds > 0 {
				v.Rate = float64(frames) / float64(seconds)
			}
		case 'X':
			switch key, value, _ := strings.Cut(value, "="); key {
			case "YSCSS":
				oldFormat = strings.ToLower(value)
			case "COLORRANGE":
				levels = value
			}
		}
	}
	switch {
	case min(v.Width, v.Height) < 1:
		return nil, errors.New("broken Y4M video: its header gives no size")
	case max(v.Width, v.Height) > MaxSide:
		return nil, fmt.Errorf("frames of %dx%d pixels exceed the limit of %d on a side", v.Width, v.Height, MaxSide)
	case int64(v.Width)*int64(v.Height) > maxPixels:
		return nil, fmt.Errorf("frames of %dx%d pixels: %w", v.Width, v.Height, raster.ErrTooLarge)
	}
	if err := v.setFormat(cmp.Or(format, oldFormat, "420"), levels); err != nil {
		return nil, err
	}
	return v, nil
}

// setFormat takes the values of the tags C and XCOLORRANGE.
func (v *Reader) setFormat(format, levels string) error {
	for _, f := range formats {
		depth, found := strings.CutPrefix(format, f.name)
		bits, err := strconv.Atoi(cmp.Or(strings.TrimPrefix(depth, "p"), "8"))
		if !found || err != nil || bits < 8 || bits > 16 {
			continue
		}
		v.Layout = Layout{Planes: f.planes, Across: f.across, Down: f.down}
		v.Bits, v.Black, v.White = bits, 16<<(bits-8), 235<<(bits-8)
		// Grey without a stated range is full range, as ffmpeg has it.
		if levels == "FULL" || levels != "LIMITED" && f.planes == 0 {
			v.Black, v.White, v.FullRange = 0, 1<<bits-1, true
		}
		return nil
	}
	return fmt.Errorf("Y4M video in the unknown pixel format %.20q: convert it with ffmpeg's -pix_fmt yuv420p", format)
}

// Next returns the luma of the next frame as it is stored, in 8 or 16 bits. After
// the last whole frame it returns io.EOF or [ErrCutShort].
func (v *Reader) Next() (*raster.Image, error) {
	f, err := v.NextFrame()
	if err != nil {
		return nil, err
	}
	if v.Bits == 8 {
		return &raster.Image{Width: v.Width, Height: v.Height, Channels: 1, U8: bytes.Clone(f.Data[:v.Width*v.Height])},
			nil
	}
	luma := raster.New(v.Width, v.Height, 1, false, raster.Uint16)
	_, err = binary.Decode(f.Data, binary.LittleEndian, luma.U16)
	return luma, err
}

// NextFrame is Next for the whole frame.
func (v *Reader) NextFrame() (*Frame, error) {
	if _, err := v.r.Peek(1); err != nil {
		return nil, err
	}
	frame, err := v.frame()
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return nil, ErrCutShort
	}
	v.count++
	return frame, err
}

func (v *Reader) frame() (*Frame, error) {
	line, err := v.r.ReadSlice('\n')
	if err != nil && err != bufio.ErrBufferFull {
		return nil, err
	}
	if err != nil || !bytes.HasPrefix(line, []byte("FRAME")) {
		return nil, fmt.Errorf("broken Y4M video: frame %d does not start where the header says", v.count+1)
	}
	f := &Frame{Header: v.Header, Layout: v.Layout, Line: string(line)}
	size, chroma := f.sampleBytes(), f.chromaSize()
	luma, rows := size*v.Width*v.Height, v.Planes*chroma.Y
	if err := ram.Check(float64(3 * luma)); err != nil {
		return nil, err
	}
	f.Data = make([]byte, luma+rows*size*chroma.X)
	// At an odd width and more than 8 bits, ffmpeg 5 drops a byte from each row of halved chroma.
	short := 0
	if size == 2 && v.Across == 2 && v.Width%2 == 1 {
		short = rows
	}
	if _, err := io.ReadFull(v.r, f.Data[:len(f.Data)-short]); err != nil || short == 0 {
		return f, err
	}
	if next, _ := v.r.Peek(len("FRAME")); len(next) > 0 && string(next) != "FRAME" {
		_, err := io.ReadFull(v.r, f.Data[len(f.Data)-short:])
		return f, err
	}
	for y, n := rows-1, size*chroma.X; y >= 0; y-- {
		row := f.Data[luma+y*n:][:n]
		copy(row, f.Data[luma+y*(n-1):][:n-1])
		copy(row[n-2:], row[max(n-4, 0):]) // the last sample repeats the one before it
	}
	return f, nil
}
