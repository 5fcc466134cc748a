package y4m

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster"
)

func readAll(stream string) (h Header, frames []*raster.Image, err error) {
	v, err := NewReader(bufio.NewReader(strings.NewReader(stream)), 1<<16)
	if err != nil {
		return h, nil, err
	}
	for {
		frame, err := v.Next()
		if err == io.EOF {
			return v.Header, frames, nil
		} else if err != nil {
			return v.Header, frames, err
		}
		frames = append(frames, frame)
	}
}

// Frames have 5x3 pixels. The last two sizes are the short ones of ffmpeg 5.
func TestPixelFormats(t *testing.T) {
	for _, c := range []struct {
		tags                      string
		bytes, bits, black, white int
	}{
		{"", 27, 8, 16, 235}, {"C420", 27, 8, 16, 235}, {"C420mpeg2 XYSCSS=420MPEG2", 27, 8, 16, 235}, {
			"C420paldv", 27, 8, 16, 235,
		},
		{"C420jpeg XCOLORRANGE=FULL", 27, 8, 0, 255}, {"C411", 27, 8, 16, 235}, {"C422", 33, 8, 16, 235}, {
			"XYSCSS=422", 33, 8, 16, 235,
		},
		{"C444", 45, 8, 16, 235}, {"C444alpha", 60, 8, 16, 235}, {"Cmono", 15, 8, 0, 255}, {
			"Cmono XCOLORRANGE=LIMITED", 15, 8, 16, 235,
		},
		{"C420p9", 54, 9, 32, 470}, {"C422p10", 66, 10, 64, 940}, {"C444p16 XCOLORRANGE=FULL", 90, 16, 0, 65535},
		{"Cmono12", 30, 12, 0, 4095}, {"Cmono16", 30, 16, 0, 65535}, {"XYSCSS=420P10", 54, 10, 64, 940},
		{"C420p10", 50, 10, 64, 940}, {"C422p12", 60, 12, 256, 3760},
	} {
		rest := strings.Repeat("\n", c.bytes-2)
		h, frames, err := readAll("YUV4MPEG2 W5 H3 F30000:1001 Ip A1:1 " + c.tags + "\nFRAME\n\x00\x00" +
			rest + "FRAME Itpp Xa=b\n\x07\x01" + rest)
		if want := (Header{5, 3, c.bits, 30000.0 / 1001, c.black, c.white, false}); err != nil ||
			h != want || len(frames) != 2 {
			t.Errorf("%q: %d frames of %+v, %v; want 2 of %+v", c.tags, len(frames), h, err, want)
		} else if last := frames[1]; c.bits == 8 && last.U8[0] != 7 || c.bits > 8 && last.U16[0] != 0x107 {
			t.Errorf("%q: the second frame is %v%v", c.tags, last.U8, last.U16)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	for stream, want := range map[string]string{
		"":                            "not Y4M",
		"YUV4MPEG2 W2 H2":             "does not end",
		"YUV4MPEG2 W2 H-2\n":          "no size",
		"YUV4MPEG2 W99999999999 H1\n": "limit",
		"YUV4MPEG2 W300 H300\n":       raster.ErrTooLarge.Error(),
		"YUV4MPEG2 W2 H2 C420p32\n":   "pixel format",
		"YUV4MPEG2 W1 H1 Cmono\nFRAME\nabFRAME\nc": "frame 2",
	} {
		if _, _, err := readAll(stream); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", stream, err, want)
		}
	}
}

func TestEveryCutKeepsTheWholeFrames(t *testing.T) {
	const header, frame = "YUV4MPEG2 W2 H2 F0:0 It\n", "FRAME\nyyyyuv"
	for n := range 3 * len(frame) {
		h, frames, err := readAll(header + strings.Repeat(frame, 3)[:n])
		if len(frames) != n/len(frame) || errors.Is(err, ErrCutShort) != (n%len(frame) != 0) ||
			h.Rate != 0 || !h.Interlaced {
			t.Errorf("%d bytes: %d frames of %+v, %v", n, len(frames), h, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add("YUV4MPEG2 W2 H2 F25:1 Ip A1:1 C420jpeg XCOLORRANGE=FULL\nFRAME\nyyyyuvFRAME Xa\nyyyyuv")
	f.Add("YUV4MPEG2 W3 H1 It XYSCSS=411P10\nFRAME\nyyyyyyuuvv")
	f.Add("YUV4MPEG2 W1 H1 Cmono16\nFRAME\nyy")
	f.Fuzz(func(t *testing.T, stream string) {
		h, frames, _ := readAll(stream)
		for _, frame := range frames {
			if frame.Validate() != nil || frame.Width != h.Width || frame.Height != h.Height || h.Black >= h.White ||
				!(h.Rate >= 0 && h.Rate < 1<<32) {
				t.Fatalf("a frame of %dx%d pixels under %+v", frame.Width, frame.Height, h)
			}
		}
		if len(frames)*h.Width*h.Height > len(stream) {
			t.Fatalf("%d frames of %+v from %d bytes", len(frames), h, len(stream))
		}
	})
}
