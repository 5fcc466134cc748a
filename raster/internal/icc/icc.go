// Package icc makes the simplest ICC profiles: a power law, and for colour three
// primaries. They carry a colour space into formats that have no other way to
// name it. It also reads the profiles of CMYK, to turn that into sRGB.
package icc

import (
	"encoding/binary"
	"math"
)

// Chromaticities holds CIE x and y of white, red, green and blue.
type Chromaticities [4][2]float64

// The standard spaces.
var (
	SRGB      = Chromaticities{{0.3127, 0.3290}, {0.64, 0.33}, {0.30, 0.60}, {0.15, 0.06}}
	AdobeRGB  = Chromaticities{{0.3127, 0.3290}, {0.64, 0.33}, {0.21, 0.71}, {0.15, 0.06}}
	DisplayP3 = Chromaticities{{0.3127, 0.3290}, {0.68, 0.32}, {0.265, 0.69}, {0.15, 0.06}}
	BT2020    = Chromaticities{{0.3127, 0.3290}, {0.708, 0.292}, {0.17, 0.797}, {0.131, 0.046}}
)

// AdobeGamma is the exponent of Adobe RGB. SRGBCurve stands in the place of an
// exponent for sRGB's curve, which has a straight foot.
const (
	AdobeGamma = 563.0 / 256
	SRGBCurve  = -1.0
)

type vector [3]float64

// A matrix holds its columns.
type matrix [3]vector

// d50 is the white of the profile connection space, and bradford gives the cone
// responses in which other whites are adapted to it.
var (
	d50      = vector{0.9642, 1, 0.8249}
	bradford = matrix{{0.8951, -0.7502, 0.0389}, {0.2664, 1.7135, -0.0685}, {-0.1614, 0.0367, 1.0296}}
)

func (m matrix) times(v vector) (out vector) {
	for i := range out {
		out[i] = m[0][i]*v[0] + m[1][i]*v[1] + m[2][i]*v[2]
	}
	return out
}

func (m matrix) determinant() (sum float64) {
	for i := range 3 {
		sum += m[0][i] * (m[1][(i+1)%3]*m[2][(i+2)%3] - m[1][(i+2)%3]*m[2][(i+1)%3])
	}
	return sum
}

// solve uses Cramer's rule.
func (m matrix) solve(v vector) (out vector) {
	for i := range out {
		swapped := m
		swapped[i] = v
		out[i] = swapped.determinant() / m.determinant()
	}
	return out
}

// colorants returns the XYZ of full red, green and blue, adapted to D50.
func (c Chromaticities) colorants() (m matrix) {
	for i, p := range c[1:] {
		m[i] = vector{p[0], p[1], 1 - p[0] - p[1]}
	}
	x, y := c[0][0], c[0][1]
	white := vector{x / y, 1, (1 - x - y) / y}
	shares, from, to := m.solve(white), bradford.times(white), bradford.times(d50)
	for i := range m {
		cones := bradford.times(m[i])
		for k := range cones {
			cones[k] *= shares[i] * to[k] / from[k]
		}
		m[i] = bradford.solve(cones)
	}
	return m
}

// Space returns the data colour space that a profile names, such as "RGB ",
// "GRAY" or "CMYK".
func Space(profile []byte) string {
	if len(profile) < 20 {
		return ""
	}
	return string(profile[16:20])
}

// New returns a version 2 display profile in which light is the sample to the
// power gamma. It returns nil for values that describe no colour space.
func New(name string, grey bool, gamma float64, c Chromaticities) []byte {
	if !(gamma > 0.1 && gamma < 10) && gamma != SRGBCurve {
		return nil
	}
	be := binary.BigEndian
	curve := newCurve(gamma)
	// After the ASCII name come empty Unicode and Macintosh ones.
	description := append(be.AppendUint32([]byte("desc\x00\x00\x00\x00"), uint32(len(name)+1)), name...)
	description = append(description, make([]byte, 1+8+3+67)...)
	type tag struct {
		name string
		data []byte
	}
	tags := []tag{{"desc", description}, {"cprt", []byte("text\x00\x00\x00\x00No copyright\x00")}, {"wtpt", xyz(d50)}}
	space := "RGB "
	if grey {
		space, tags = "GRAY", append(tags, tag{"kTRC", curve})
	} else {
		for i, v := range c.colorants() {
			if !(math.Abs(v[0])+math.Abs(v[1])+math.Abs(v[2]) < 100) {
				return nil
			}
			tags = append(tags, tag{"rgb"[i:i+1] + "XYZ", xyz(v)}, tag{"rgb"[i:i+1] + "TRC", curve})
		}
	}
	profile := be.AppendUint32(make([]byte, 128), uint32(len(tags)))
	copy(profile[8:], "\x02\x10\x00\x00mntr"+space+"XYZ \x07\xd0\x00\x01\x00\x01\x00\x00\x00\x00\x00\x00acsp")
	copy(profile[68:], xyz(d50)[8:])
	var data []byte
	for _, t := range tags {
		profile = be.AppendUint32(append(profile, t.name...), uint32(132+12*len(tags)+len(data)))
		profile = be.AppendUint32(profile, uint32(len(t.data)))
		data = append(append(data, t.data...), make([]byte, -len(t.data)&3)...)
	}
	profile = append(profile, data...)
	be.PutUint32(profile, uint32(len(profile)))
	return profile
}

func newCurve(gamma float64) []byte {
	be, curve := binary.BigEndian, []byte("curv\x00\x00\x00\x00")
	if gamma != SRGBCurve {
		return be.AppendUint16(be.AppendUint32(curve, 1), uint16(math.Round(256*gamma)))
	}
	const points = 256
	curve = be.AppendUint32(curve, points)
	for i := range points {
		v := float64(i) / (points - 1)
		light := v / 12.92
		if v > 0.04045 {
			light = math.Pow((v+0.055)/1.055, 2.4)
		}
		curve = be.AppendUint16(curve, uint16(math.Round(math.MaxUint16*light)))
	}
	return curve
}

func xyz(v vector) []byte {
	data := []byte("XYZ \x00\x00\x00\x00")
	for _, x := range v {
		data = binary.BigEndian.AppendUint32(data, uint32(int32(math.Round(x*65536))))
	}
	return data
}
