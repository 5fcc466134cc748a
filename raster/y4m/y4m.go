// Package y4m reads the luma of YUV4MPEG2 video, as mjpegtools define the format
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
	r     *bufio.Reader
	rest  int // samples that follow a frame's luma
	short int // bytes that ffmpeg may leave out of them
	count int // frames read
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
	v := &Reader{r: r}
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
		v.rest = f.planes * ((v.Width + f.across - 1) / f.across) * ((v.Height + f.down - 1) / f.down)
		// At an odd width and more than 8 bits, ffmpeg 5 drops a byte from each row of halved chroma.
		if bits > 8 && f.across == 2 && v.Width%2 == 1 {
			v.short = f.planes * ((v.Height + f.down - 1) / f.down)
		}
		v.Bits, v.Black, v.White = bits, 16<<(bits-8), 235<<(bits-8)
		// Grey without a stated range is full range, as ffmpeg has it.
		if levels == "FULL" || levels != "LIMITED" && f.planes == 0 {
			v.Black, v.White = 0, 1<<bits-1
		}
		return nil
	}
	return fmt.Errorf("Y4M video in the unknown pixel format %.20q: convert it with ffmpeg's -pix_fmt yuv420p", format)
}

// Next returns the luma of the next frame as it is stored, in 8 or 16 bits. After
// the last whole frame it returns io.EOF or [ErrCutShort].
func (v *Reader) Next() (*raster.Image, error) {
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

func (v *Reader) frame() (*raster.Image, error) {
	line, err := v.r.ReadSlice('\n')
	if err != nil && err != bufio.ErrBufferFull {
		return nil, err
	}
	if err != nil || !bytes.HasPrefix(line, []byte("FRAME")) {
		return nil, fmt.Errorf("broken Y4M video: frame %d does not start where the header says", v.count+1)
	}
	size, pixels := (v.Bits+7)/8, v.Width*v.Height
	if err := ram.Check(float64(size * size * pixels)); err != nil {
		return nil, err
	}
	luma := make([]byte, size*pixels)
	if _, err := io.ReadFull(v.r, luma); err != nil {
		return nil, err
	}
	if err := v.skipChroma(size * v.rest); err != nil {
		return nil, err
	}
	if size == 1 {
		return &raster.Image{Width: v.Width, Height: v.Height, Channels: 1, U8: luma}, nil
	}
	frame := raster.New(v.Width, v.Height, 1, false, raster.Uint16)
	_, err = binary.Decode(luma, binary.LittleEndian, frame.U16)
	return frame, err
}

func (v *Reader) skipChroma(size int) error {
	if _, err := v.r.Discard(size - v.short); err != nil || v.short == 0 {
		return err
	}
	if next, _ := v.r.Peek(len("FRAME")); len(next) == 0 || string(next) == "FRAME" {
		return nil
	}
	_, err := v.r.Discard(v.short)
	return err
}
