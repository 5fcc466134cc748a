package synth

import (
	"context"
	"image"
	"math"
	"math/cmplx"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

const (
	// phaseStiffness is what a piece pays for its error of phase, against what that error adds to its
	// mismatch. Higher keeps rows straighter, and leaves less choice of pieces.
	phaseStiffness = 1.0
	// A pattern is stretched to fit a tile if it would otherwise be off by more than leastDrift pixels
	// at the edge, unless that changes a frequency by more than maxStretch.
	leastDrift, maxStretch = 0.5, 0.5
)

// A repeat is a wave of a regular exemplar, which all pieces keep in phase.
type repeat struct {
	frequency complex128 // in cycles a pixel
	share     float32    // of the exemplar's variance
	// origin is a place in the exemplar that is in phase with the result's corner.
	origin image.Point
}

// cost is that of a piece whose place in the exemplar is so far from that in the result, against the
// mismatch of unrelated places.
func (r repeat) cost(shift image.Point) float32 {
	miss := dot(r.frequency, complex(float64(shift.X-r.origin.X), float64(shift.Y-r.origin.Y)))
	miss = 2 * math.Pi * (miss - math.RoundToEven(miss))
	return phaseStiffness * r.share * float32(miss*miss) / 2
}

// findRepeats returns the main waves of a material, or nil if it is not regular.
func (m *material) findRepeats(ctx context.Context) (repeats []repeat, err error) {
	p, err := m.newProjection(ctx)
	if err != nil || p.weights.Rows == 0 {
		return nil, err
	}
	plane := kernel.NewMatrix(m.height, m.width)
	p.component(plane, 0)
	levels, err := newPyramid(asPicture(plane), prior.MaxTextureLevels)
	if err != nil {
		return nil, err
	}
	levels, waves := levels.regular(guidedPeriod)
	_, deviation := levels[len(levels)-1].moments()
	for _, i := range mainWaves(waves) {
		f := frequency(waves[i]) / complex(math.Ldexp(1, len(levels)-1), 0)
		repeats = append(repeats, repeat{frequency: f, share: power(waves[i]) / (deviation[0] * deviation[0])})
	}
	return repeats, nil
}

// fitRepeats stretches a material as little as makes its waves repeat a whole number of times on a tile,
// and returns them as they then are. It keeps the material at least so many pixels wide and high.
func (m *material) fitRepeats(repeats []repeat, width, height, least int) []repeat {
	if repeats == nil {
		return nil
	}
	var waves []prior.Wave
	for _, r := range repeats {
		waves = append(waves, prior.Wave{X: real(r.frequency), Y: imag(r.frequency)})
	}
	fitted, drift := slices.Clone(repeats), 0.0
	for i, cycles := range wholeCycles(waves, float64(width), float64(height)) {
		fitted[i].frequency = complex(real(cycles)/float64(width), imag(cycles)/float64(height))
		change := (fitted[i].frequency - repeats[i].frequency) / complex(cmplx.Abs(repeats[i].frequency), 0)
		if cmplx.Abs(change) > maxStretch {
			return nil
		}
		drift = max(drift, math.Abs(real(change))*float64(width), math.Abs(imag(change))*float64(height))
	}
	if drift < leastDrift {
		return fitted
	}
	// A place p comes from the one at which both waves have the phases that they are to have at p.
	a, b := repeats[0].frequency, repeats[0].frequency*1i
	newA, newB := fitted[0].frequency, fitted[0].frequency*1i*complex(cmplx.Abs(a/fitted[0].frequency), 0)
	if len(repeats) > 1 {
		b, newB = repeats[1].frequency, fitted[1].frequency
	}
	source := func(p complex128) complex128 {
		return 1i * (a*complex(dot(newB, p), 0) - b*complex(dot(newA, p), 0)) / complex(cross(a, b), 0)
	}
	if !m.stretch(source(1), source(1i), least) {
		return nil
	}
	return fitted
}

// stretch resamples a material about its centre, so that the next pixel to the right and that below lie at
// the given distances in the present one. It does nothing if a side would have less than least pixels.
func (m *material) stretch(right, down complex128, least int) bool {
	w, h := float64(m.width-1), float64(m.height-1)
	across, along := w/cmplx.Abs(right), h/cmplx.Abs(down)
	fit := min(w/(across*math.Abs(real(right))+along*math.Abs(real(down))),
		h/(across*math.Abs(imag(right))+along*math.Abs(imag(down))))
	if !(min(across, along)*fit >= float64(least)) {
		return false
	}
	width, height := int(across*fit)+1, int(along*fit)+1
	source := func(x, y int) complex128 {
		return complex(w/2, h/2) + right*complex(float64(2*x-width+1)/2, 0) + down*complex(float64(2*y-height+1)/2, 0)
	}
	for n, l := range m.layers {
		for i, plane := range l.planes {
			sample := catmullRom
			if n > 0 && isFlat(plane) { // labels have no values in between
				sample = nearest
			}
			l.planes[i] = kernel.NewMatrix(height, width)
			low, high := rangeOf(plane)
			eachRow(height, 16*width, func(y int) {
				row := l.planes[i].Row(y)
				for x := range row {
					row[x] = min(max(sample(plane, source(x, y)), low), high)
				}
			})
		}
	}
	if m.unknown != nil {
		unknown := make([]bool, width*height)
		for i := range unknown {
			at := source(i%width, i/width) + (0.5 + 0.5i)
			unknown[i] = m.unknown[int(imag(at))*m.width+int(real(at))]
		}
		m.unknown = unknown
	}
	m.width, m.height = width, height
	return true
}

func nearest(plane matrix, at complex128) float32 {
	return plane.Row(int(imag(at) + 0.5))[int(real(at)+0.5)]
}

// catmullRom interpolates a plane at a point.
func catmullRom(plane matrix, at complex128) float32 {
	cubic := func(v [4]float32, t float32) float32 {
		return v[1] + t/2*(v[2]-v[0]+t*(2*v[0]-5*v[1]+4*v[2]-v[3]+t*(3*(v[1]-v[2])+v[3]-v[0])))
	}
	x, y := int(real(at)), int(imag(at))
	var across, down [4]float32
	for j := range down {
		row := plane.Row(inside(y+j-1, plane.Rows, false))
		for i := range across {
			across[i] = row[inside(x+i-1, len(row), false)]
		}
		down[j] = cubic(across, float32(real(at)-float64(x)))
	}
	return cubic(down, float32(imag(at)-float64(y)))
}
