package lossy

import (
	"image"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/rangecoder"
)

// A Tuning says which errors count: in what colours a picture is coded, and how the step varies
// with frequency and from place to place.
type Tuning struct {
	// colours has the shares of red, green and blue in each plane.
	colours [3][3]float32
	// gains make errors in JPEG's Y, Cb and Cr count as they would in those planes.
	gains [3]float32
	// leastJPEGStep is the mean step of a JPEG's low frequencies, in the picture's, from which its blocks gain more
	// than its planes lose.
	leastJPEGStep float32
	// curves has the logarithm of each plane's step at the frequencies 1/256, 1/128 and so on up to 1.
	curves [3][9]float32
	// following says how far each plane's step follows the tile's map of steps, from 0 to 1.
	following [3]float32
}

// knotSpacing is the number of a class's units of frequency in an octave.
const knotSpacing = 16

// Varies reports whether tiles have a map of steps.
func (t *Tuning) Varies() bool { return t.following[0] != 0 }

// logStep returns the logarithm of a plane's step at a frequency.
func (t *Tuning) logStep(plane int, frequency int8) float32 {
	knot, share := max(frequency, 0)/knotSpacing, float32(max(frequency, 0)%knotSpacing)/knotSpacing
	curve := &t.curves[plane]
	return curve[knot] + float32(share*(curve[knot+1]-curve[knot]))
}

// A quantizer has the step of each function of a class, relative to the node's.
type quantizer struct {
	steps, inverse []float32
	// gains are the steps times the gains of the pooling weights.
	gains []float32
	// lastWeight is the weight of an error in the last functions.
	lastWeight float32
}

func (t *tile) quantizer(v *view, class int) *quantizer {
	if all := t.quantizers[t.plane][v.level]; all != nil && all[class].steps != nil {
		return &all[class]
	}
	return t.newQuantizer(v, class)
}

func (t *tile) newQuantizer(v *view, class int) *quantizer {
	all := &t.quantizers[t.plane][v.level]
	if *all == nil {
		*all = make([]quantizer, v.Bases())
	}
	c, q, n := &v.classes[class], &(*all)[class], v.Functions
	memory := make([]float32, 3*n)
	q.steps, q.inverse, q.gains = memory[:n], memory[n:2*n], memory[2*n:]
	for j, frequency := range c.frequencies {
		q.steps[j] = exact.Exp2(t.tuning.logStep(t.plane, frequency))
		q.inverse[j], q.gains[j] = 1/q.steps[j], q.steps[j]*c.poolGains[j]
	}
	for _, inverse := range q.inverse[n-GroupSize:] {
		q.lastWeight += inverse * inverse / GroupSize
	}
	return q
}

// A stepMap has the logarithm of the step, in thirds of an octave, for each square of stepSide pixels.
type stepMap struct {
	cols   int
	thirds []int8
}

const (
	stepSide  = 32
	maxThirds = 12
)

func (m *stepMap) resize(size image.Point) {
	m.cols = (size.X + stepSide - 1) / stepSide
	m.thirds = append(m.thirds[:0], make([]int8, m.cols*((size.Y+stepSide-1)/stepSide))...)
}

// predict returns what is expected of entry i, and by how much its neighbours differ.
func (m *stepMap) predict(i int) (expected, spread int) {
	var left, above, corner int
	switch x := i % m.cols; {
	case i == 0:
	case i < m.cols:
		return int(m.thirds[i-1]), 1
	case x == 0:
		return int(m.thirds[i-m.cols]), 1
	default:
		left, above, corner = int(m.thirds[i-1]), int(m.thirds[i-m.cols]), int(m.thirds[i-m.cols-1])
	}
	low, high := min(left, above), max(left, above)
	return min(max((3*(left+above)-2*corner+2)>>2, low), high), min(high-low, 3)
}

func (m *stepMap) code(c *rangecoder.Coder) {
	var chances [4]rangecoder.Magnitudes
	for i, thirds := range m.thirds {
		expected, spread := m.predict(i)
		m.thirds[i] = int8(min(max(expected+c.Signed(&chances[spread], int(thirds)-expected), -maxThirds), maxThirds))
	}
}

// stepAt returns a node's step, from the map in the middle of each of its quarters.
func (t *tile) stepAt(n node) float32 {
	if !t.tuning.Varies() {
		return 1
	}
	side, sum := t.Cell<<n.level, 0
	for quarter := range 4 {
		x, y := n.x*t.Cell+(1+quarter%2*2)*side/4, n.y*t.Cell+(1+quarter/2*2)*side/4
		sum += int(t.steps.thirds[y/stepSide*t.steps.cols+x/stepSide])
	}
	return exact.Exp2(float32(sum) / 12 * t.tuning.following[t.plane])
}
