package raster

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/tiff"
)

// MetaMorph's STK and Zeiss's LSM are TIFF with the stack described in private
// tags. Those hold offsets and cannot be copied, so what they say about axes
// and scale is put in ImageJ's terms.

type microscopeStack struct {
	axes     []Axis
	meaning  sampleMeaning
	unlisted bool
	// A pixel's width and height and the distance of slices, in units. Zero is unknown.
	width, height, spacing float64
	unit                   string
}

func readMicroscopeTags(p tiff.Page) (s microscopeStack, ok bool) {
	le := binary.LittleEndian
	if planes := p.Dir.Fields[ifd.MetaMorphPlane]; planes.Type == ifd.Rational {
		s = microscopeStack{meaning: asMeasurements, unlisted: true, spacing: p.Dir.Ratio(ifd.MetaMorphPlane)}
		s.axes = []Axis{{DepthAxis, len(planes.Data) / 8}}
		if s.spacing == 0 {
			s.axes[0].Kind = TimeAxis
		}
		s.readCalibration(p)
		return s, true
	}
	info := p.Dir.Fields[ifd.LSMInfo].Data
	if len(info) < 64 {
		return s, false
	}
	microns := func(at int) float64 { return 1e6 * math.Float64frombits(le.Uint64(info[at:])) }
	s = microscopeStack{meaning: asBands, width: microns(40), height: microns(48), spacing: microns(56), unit: "micron"}
	s.axes = []Axis{{TimeAxis, max(1, int(int32(le.Uint32(info[24:]))))},
		{DepthAxis, max(1, int(int32(le.Uint32(info[16:]))))}}
	return s, true
}

// readCalibration reads MetaMorph's settings, which are pairs of a number and a
// value or its offset. Their tag counts pairs as if they were single values.
func (s *microscopeStack) readCalibration(p tiff.Page) {
	const calibrated, width, height, unit, longestUnit = 3, 4, 5, 6, 32
	le, field, settings := binary.LittleEndian, p.Dir.Fields[ifd.MetaMorph], map[uint32]int64{}
	for pair := range slices.Chunk(p.BytesAt(field.Offset, 2*int64(len(field.Data)&^3)), 8) {
		settings[le.Uint32(pair)] = int64(le.Uint32(pair[4:]))
	}
	x, y, name := p.BytesAt(settings[width], 8), p.BytesAt(settings[height], 8), p.BytesAt(settings[unit], 4)
	if settings[calibrated] == 0 || min(settings[width], settings[height], settings[unit]) == 0 ||
		len(x)+len(y)+len(name) < 20 {
		return
	}
	name, _, _ = bytes.Cut(p.BytesAt(settings[unit]+4, int64(min(le.Uint32(name), longestUnit))), []byte{0})
	s.width, s.height = float64(le.Uint32(x))/float64(le.Uint32(x[4:])), float64(le.Uint32(y))/float64(le.Uint32(y[4:]))
	s.unit = strings.Join(strings.Fields(strings.ToValidUTF8(string(name), "u")), " ")
}

// describe puts the stack's axes and scale in the metadata of its first page.
func (s microscopeStack) describe(meta *Metadata) {
	meta.Stack, _ = imageJDescription(withoutUnitAxes(s.axes))
	if r := (Resolution{1 / s.width, 1 / s.height, NoUnit}); r.known() && s.unit != "" {
		meta.Resolution, meta.Stack = r, meta.Stack+"unit="+s.unit+"\n"
	}
	if s.spacing > 0 {
		meta.Stack += fmt.Sprintf("spacing=%g\n", s.spacing)
	}
}
