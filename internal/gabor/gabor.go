// Package gabor draws Gabor functions and gratings, and fits them to patches.
package gabor

import "math"

// A Function is exp(-u²/Across² - v²/Along²) cos(2π Frequency u + Phase), where
//
//	u = (x-X) sin Angle + (y-Y) cos Angle
//	v = (x-X) cos Angle - (y-Y) sin Angle
//
// for column x and row y. Angle 0 gives horizontal stripes, which turn
// anticlockwise as it grows. Phase 0 is even and -π/2 is odd.
type Function struct {
	X         float64 `json:"x"`
	Y         float64 `json:"y"`
	Angle     float64 `json:"angle"`
	Frequency float64 `json:"frequency"` // in cycles a pixel
	Phase     float64 `json:"phase"`
	// Across and Along are the envelope's widths across and along the stripes.
	Across float64 `json:"across"`
	Along  float64 `json:"along"`
}

// Grating returns the function without an envelope, centred on a square patch.
func Grating(side int, angle, frequency, phase float64) Function {
	centre := float64(side-1) / 2
	return Function{centre, centre, angle, frequency, phase, math.Inf(1), math.Inf(1)}
}

// Draw sets a square patch, row by row, to the function's values.
func (g Function) Draw(patch []float32, side int) {
	g.each(side, func(i int, _, _, even, _ float64) { patch[i] = float32(even) })
}

// DrawPair is Draw for the function, and for the one with sin in place of cos.
func (g Function) DrawPair(cos, sin []float32, side int) {
	g.each(side, func(i int, _, _, c, s float64) { cos[i], sin[i] = float32(c), float32(s) })
}

// faint is the exponent past which the envelope counts as zero, which also keeps
// slow denormal numbers out of products.
const faint = 20

// each visits the pixels with their coordinates, and the envelope times the cosine
// and the sine of the wave.
func (g Function) each(side int, visit func(i int, u, v, cos, sin float64)) {
	sinA, cosA := math.Sincos(g.Angle)
	w, perU, perV := 2*math.Pi*g.Frequency, 1/(g.Across*g.Across), 1/(g.Along*g.Along)
	stepSin, stepCos := math.Sincos(w * sinA)
	for y := range side {
		u, v := -g.X*sinA+(float64(y)-g.Y)*cosA, -g.X*cosA-(float64(y)-g.Y)*sinA
		sin, cos := math.Sincos(w*u + g.Phase)
		for x := range side {
			var envelope float64
			if e := u*u*perU + v*v*perV; e == 0 {
				envelope = 1
			} else if e < faint {
				envelope = math.Exp(-e)
			}
			visit(y*side+x, u, v, envelope*cos, envelope*sin)
			u, v, sin, cos = u+sinA, v+cosA, sin*stepCos+cos*stepSin, cos*stepCos-sin*stepSin
		}
	}
}
