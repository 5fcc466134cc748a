package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// probes is the number of places along each side at which a frame is looked at.
	probes = 48
	// A cut changes the picture by cutChange, which is 1 between unrelated frames,
	// and by cutRatio times as much as any but one of the cutReach steps on each
	// side. Lower values would take fast movement for cuts.
	cutChange, cutRatio, cutReach = 0.25, 2.5, 4
	// Images are no clip if most steps change them by unrelatedChange. Photographs
	// that share no more than a bright sky change by about 0.7.
	unrelatedChange = 0.6
	// A bar is darker than barLevel, and flat to within barSteps stored levels,
	// which allows for the ringing of compression.
	barLevel, barSteps = 0.1, 3.5
	// barMargin is the pixels beside a bar that are dropped too, since its edge is blurred.
	barMargin = 4
)

// A clip is what is known of a sequence of frames besides their pixels.
type clip struct {
	name         string
	rate         float64
	gain, offset float32 // from stored values to luminance
	size         image.Point
	hash         hash.Hash

	glimpse  []float64         // of the last frame
	changes  []float64         // of each frame from the one before
	pictures []image.Rectangle // of each frame, within its black bars
	shots    []shot
}

// A shot is the frames between two cuts, and the area that is not black in all.
type shot struct {
	first, end int
	picture    image.Rectangle
}

func newClip(name string) *clip { return &clip{name: name, gain: 1, hash: sha256.New()} }

// probe returns the i-th of the places along a side.
func probe(i, side int) int { return (2*i + 1) * side / (2 * probes) }

// watch takes note of the next frame.
func (c *clip) watch(frame Image) {
	pixel := [][]float32{{0}}
	at := func(x, y int) float64 {
		frame.ReadRow(pixel, x, y)
		if !(math.Abs(float64(pixel[0][0])) < maxValue) {
			return 0
		}
		return float64(pixel[0][0]*c.gain + c.offset)
	}
	c.size = frame.Bounds().Max
	picture := withinBars(c.size, at, float64(frame.Step*c.gain))
	glimpse := make([]float64, probes*probes)
	for i := range glimpse {
		glimpse[i] = at(probe(i%probes, c.size.X), probe(i/probes, c.size.Y))
	}
	_ = binary.Write(c.hash, binary.LittleEndian, glimpse) // a hash takes anything
	// Bars are the same on both sides of a cut, and would hide it.
	var before, now []float64
	for i, v := range c.glimpse {
		if image.Pt(probe(i%probes, c.size.X), probe(i/probes, c.size.Y)).In(
			picture.Union(c.pictures[len(c.pictures)-1])) {
			before, now = append(before, v), append(now, glimpse[i])
		}
	}
	c.glimpse, c.changes, c.pictures = glimpse, append(c.changes, unlikeness(before, now)), append(c.pictures, picture)
}

// unlikeness is var(a-b) / (var a + var b): 0 if only the brightness differs,
// and 1 for unrelated pictures.
func unlikeness(a, b []float64) float64 {
	if len(a) < 2 {
		return 0
	}
	if sum := stat.Variance(a, nil) + stat.Variance(b, nil); sum > 0 {
		return 1 - 2*stat.Covariance(a, b, nil)/sum
	}
	return 0
}

// unrelated reports whether most frames have nothing in common with the one before.
func (c *clip) unrelated() bool {
	steps := slices.Sorted(slices.Values(c.changes[1:]))
	return len(steps) > 0 && steps[(len(steps)-1)/2] > unrelatedChange
}

// withinBars returns the frame less the flat black rows and columns at its edges.
func withinBars(size image.Point, at func(x, y int) float64, step float64) image.Rectangle {
	r, black := image.Rectangle{Max: size}, at(0, 0)
	if math.Abs(black) > barLevel {
		return r
	}
	bar := func(x, y, width, height int) bool {
		for i := range probes {
			if math.Abs(at(x+probe(i, width), y+probe(i, height))-black) > barSteps*step {
				return false
			}
		}
		return true
	}
	for !r.Empty() && bar(0, r.Min.Y, size.X, 1) {
		r.Min.Y++
	}
	for !r.Empty() && bar(0, r.Max.Y-1, size.X, 1) {
		r.Max.Y--
	}
	for !r.Empty() && bar(r.Min.X, r.Min.Y, 1, r.Dy()) {
		r.Min.X++
	}
	for !r.Empty() && bar(r.Max.X-1, r.Min.Y, 1, r.Dy()) {
		r.Max.X--
	}
	return r
}

// findShots divides the clip at its cuts.
func (c *clip) findShots() {
	for t, picture := range c.pictures {
		if t == 0 || c.cutBefore(t) {
			c.shots = append(c.shots, shot{first: t})
		}
		last := &c.shots[len(c.shots)-1]
		last.end, last.picture = t+1, last.picture.Union(picture)
	}
	for i, s := range c.shots {
		inner := s.picture
		inner.Min.X += barMargin * min(1, inner.Min.X)
		inner.Min.Y += barMargin * min(1, inner.Min.Y)
		inner.Max.X -= barMargin * min(1, c.size.X-inner.Max.X)
		inner.Max.Y -= barMargin * min(1, c.size.Y-inner.Max.Y)
		c.shots[i].picture = inner.Intersect(s.picture)
	}
}

func (c *clip) cutBefore(t int) bool {
	if c.changes[t] < cutChange {
		return false
	}
	// One neighbour may be large too, as the other end of a flash or a short shot is.
	around := slices.Concat(c.changes[max(1, t-cutReach):t], c.changes[t+1:min(len(c.changes), t+1+cutReach)])
	slices.Sort(around)
	return len(around) >= 2 && c.changes[t] > cutRatio*around[len(around)-2]
}
