package synth

import "math"

const (
	// normalSamples is how many pixels decide whether an image is a normal map.
	normalSamples = 4096
	// Its vectors miss unit length by at most lengthShare of how far they tilt, plus lengthSlack for
	// rounding. That allows for JPEG and resizing, but not for a photograph of something lilac.
	lengthShare, lengthSlack = 0.25, 0.006
	// maxTilt bounds the slope of their mean.
	maxTilt = 0.25
)

// A normalEncoding says that a component of a tangent-space normal is scale times a plane's value
// plus offset. Which way y points makes no difference, since pieces are moved but never turned.
type normalEncoding struct{ scale, offset float32 }

// findNormals returns the encoding of a layer that is a normal map, and otherwise nil.
func findNormals(l *layer) *normalEncoding {
	if l.like.Channels != 3 || len(l.colours()) != 3 || l.premultiplied {
		return nil
	}
	x, y, z := sampleOf(l.planes[0], normalSamples), sampleOf(l.planes[1], normalSamples),
		sampleOf(l.planes[2], normalSamples)
	span, low := float32(l.levels.Span()/l.like.FullScale()), float32(l.levels.Low/l.like.FullScale())
	// Components are stored from black to white, or in floats as they are.
	for _, e := range []normalEncoding{{2 * span, 2*low - 1}, {span, low}} {
		meanX, meanY, meanZ := e.decode(meanOf(x)), e.decode(meanOf(y)), e.decode(meanOf(z))
		var miss, tilt float64
		for i := range x {
			nx, ny, nz := e.decode(x[i]), e.decode(y[i]), e.decode(z[i])
			miss += math.Abs(math.Sqrt(float64(nx*nx+ny*ny+nz*nz)) - 1)
			tilt += math.Hypot(float64(nx-meanX), float64(ny-meanY))
		}
		if miss < lengthShare*tilt+lengthSlack*float64(len(x)) && miss < lengthShare/2*float64(len(x)) &&
			float32(math.Hypot(float64(meanX), float64(meanY))) < maxTilt*meanZ {
			return &e
		}
	}
	return nil
}

func (e normalEncoding) decode(v float32) float32 { return e.scale*v + e.offset }

// normalize gives the vectors in the first three rows unit length.
func (e normalEncoding) normalize(rows [][]float32) {
	for i := range rows[0] {
		x, y, z := e.decode(rows[0][i]), e.decode(rows[1][i]), e.decode(rows[2][i])
		length := float32(math.Sqrt(float64(x*x + y*y + z*z)))
		if length == 0 {
			z, length = 1, 1
		}
		for c, v := range [...]float32{x, y, z} {
			rows[c][i] = (v/length - e.offset) / e.scale
		}
	}
}
