package icc

import (
	"encoding/binary"
	"math"
	"slices"
)

// Inks turns CMYK into sRGB by a profile's perceptual table, with its darkest colour as black.
type Inks struct {
	// Amounts of ink pass through before, the table, after, the matrix and last, in this order.
	before, after, last []curve
	table               table
	matrix              [3][4]float64

	// The result is Lab or XYZ, in which 1 is stored as unit.
	lab   bool
	unit  float64
	black float64 // the Y of all inks together
}

// NewInks returns nil unless the profile describes CMYK by a sound table: a lut8Type, lut16Type
// or lutAToBType of ICC.1:2022.
func NewInks(profile []byte) *Inks {
	tag := findTag(profile, "A2B0")
	if Space(profile) != "CMYK" || len(tag) < 52 || tag[8] != 4 || tag[9] != 3 {
		return nil
	}
	k := &Inks{matrix: [3][4]float64{{0: 1}, {1: 1}, {2: 1}}, lab: string(profile[20:24]) == "Lab ", unit: 1}
	switch string(tag[:4]) {
	case "mft1":
		k.readLUT(tag[48:], int(tag[10]), 1, 256, 256)
	case "mft2":
		k.readLUT(tag[52:], int(tag[10]), 2, number(tag, 48, 2), number(tag, 50, 2))
		k.unit = 0xff00 / 65535.0
	case "mAB ":
		k.readAToB(tag)
	}
	if !k.lab {
		k.unit = 0x8000 / 65535.0
	}
	if k.before == nil || k.table.values == nil || k.after == nil || k.last == nil {
		return nil
	}
	const lightestBlack = 0.184 // L = 50
	k.black = min(k.xyz([4]float64{1, 1, 1, 1})[1], lightestBlack)
	return k
}

// RGB returns the sRGB of amounts of cyan, magenta, yellow and black. All run from 0 to 1.
func (k *Inks) RGB(inks [4]float64) (rgb [3]float64) {
	xyz := k.xyz(inks)
	for i := range xyz {
		xyz[i] = (xyz[i] - k.black*d50[i]) / (1 - k.black)
	}
	for i, light := range toLinearRGB.times(xyz) {
		rgb[i] = encodeSRGB.at(light)
	}
	return rgb
}

var (
	toLinearRGB = func() matrix {
		m := SRGB.colorants()
		return matrix{m.solve(vector{0: 1}), m.solve(vector{1: 1}), m.solve(vector{2: 1})}
	}()
	encodeSRGB = sampled(func(light float64) float64 {
		if light <= 0.0031308 {
			return 12.92 * light
		}
		return 1.055*math.Pow(light, 1/2.4) - 0.055
	})
)

func (k *Inks) xyz(inks [4]float64) (v vector) {
	for i, c := range k.before {
		inks[i] = c.at(inks[i])
	}
	stored := k.table.at(inks)
	for i, c := range k.after {
		stored[i] = c.at(stored[i])
	}
	for i, m := range k.matrix {
		v[i] = k.last[i].at(m[0]*stored[0]+m[1]*stored[1]+m[2]*stored[2]+m[3]) / k.unit
	}
	if !k.lab {
		return v
	}
	y := (100*v[0] + 16) / 116
	for i, f := range (vector{y + (255*v[1]-128)/500, y, y - (255*v[2]-128)/200}) {
		v[i] = d50[i] * f * f * f
		if f < 6.0/29 {
			v[i] = d50[i] * (f - 4.0/29) * 108 / 841
		}
	}
	return v
}

// readLUT reads curves of so many entries around a table, all with values of size bytes.
func (k *Inks) readLUT(data []byte, points, size, entriesBefore, entriesAfter int) {
	curves := func(at, count, entries int) []curve {
		if entries < 2 {
			return nil
		}
		return slices.Collect(slices.Chunk(curve(fractions(data, at, count*entries, size)), entries))
	}
	k.before, k.last = curves(0, 4, entriesBefore), identities
	k.table = readTable(data, 4*entriesBefore*size, [4]int{points, points, points, points}, size)
	k.after = curves((4*entriesBefore+len(k.table.values))*size, 3, entriesAfter)
}

func (k *Inks) readAToB(tag []byte) {
	table := number(tag, 24, 4)
	points := [4]int{number(tag, table, 1), number(tag, table+1, 1), number(tag, table+2, 1), number(tag, table+3, 1)}
	k.before, k.after = readCurves(tag, number(tag, 28, 4), 4), identities
	k.table, k.last = readTable(tag, table+20, points, number(tag, table+16, 1)), readCurves(tag, number(tag, 12, 4), 3)
	if at := number(tag, 20, 4); at != 0 {
		k.after = readCurves(tag, at, 3)
	}
	for i, at := 0, number(tag, 16, 4); i < 3 && at != 0; i++ {
		k.matrix[i] = [4]float64{fixed(tag, at+12*i), fixed(tag, at+12*i+4), fixed(tag, at+12*i+8),
			fixed(tag, at+36+4*i)}
	}
}

// findTag returns a profile from the start of a tag on, or nil.
func findTag(profile []byte, name string) []byte {
	for i, at := 0, 132; i < number(profile, 128, 4) && at+12 <= len(profile); i, at = i+1, at+12 {
		if start := number(profile, at+4, 4); string(profile[at:at+4]) == name && start < len(profile) {
			return profile[start:]
		}
	}
	return nil
}

// number returns a big-endian count or offset of size bytes. It is 0 past the end of data.
func number(data []byte, at, size int) (n int) {
	const largest = 1 << 20
	for i := 0; i < size && at+size <= len(data); i++ {
		n = min(n, largest)<<8 | int(data[at+i])
	}
	return n
}

// fixed returns an s15Fixed16Number, or 0 past the end of data.
func fixed(data []byte, at int) float64 {
	if at+4 > len(data) {
		return 0
	}
	return float64(int32(binary.BigEndian.Uint32(data[at:]))) / 65536
}

// fractions returns count values of one or two bytes, from 0 to 1, or nil if data lacks them.
func fractions(data []byte, at, count, size int) []float32 {
	if size < 1 || size > 2 || at > len(data) || count > (len(data)-at)/size {
		return nil
	}
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(number(data, at+i*size, size)) / float32(int(1)<<(8*size)-1)
	}
	return values
}
