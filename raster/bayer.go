package raster

import (
	"fmt"
	"strings"
)

// Bayer names the colour filters of a sensor's mosaic: those of the first two
// stored pixels, and of the two below them. It is empty for any other image.
type Bayer string

// The patterns.
const (
	RGGB Bayer = "RGGB"
	BGGR Bayer = "BGGR"
	GRBG Bayer = "GRBG"
	GBRG Bayer = "GBRG"
)

// ParseBayer accepts the name of a pattern in either case.
func ParseBayer(name string) (Bayer, error) {
	if b := Bayer(strings.ToUpper(strings.TrimSpace(name))); b.valid() {
		return b, nil
	}
	return "", fmt.Errorf("a Bayer pattern is RGGB, BGGR, GRBG or GBRG, not %q", name)
}

func (b Bayer) valid() bool { return b == RGGB || b == BGGR || b == GRBG || b == GBRG }

// Colour returns the filter of pixel (x, y): 0 for red, 1 for green, 2 for blue.
func (b Bayer) Colour(x, y int) int { return strings.IndexByte("RGB", b.filter(x, y)) }

func (b Bayer) filter(x, y int) byte { return b[2*(y&1)+x&1] }

// moved returns the pattern of an image whose first pixel was pixel (x, y).
func (b Bayer) moved(x, y int, transposed bool) Bayer {
	if !b.valid() {
		return b
	}
	right, below := b.filter(x+1, y), b.filter(x, y+1)
	if transposed {
		right, below = below, right
	}
	return Bayer([]byte{b.filter(x, y), right, below, b.filter(x+1, y+1)})
}
