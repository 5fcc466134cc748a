package icc

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"
)

var be = binary.BigEndian

// testProfiles describe, in each kind of table, inks that are linear in Lab: black takes L from 100
// to 0, and magenta takes L to 50 and a to 60.
func testProfiles() map[string][]byte {
	values := func(size int, unit float64, v ...float64) (data []byte) {
		for _, x := range v {
			data = append(data, be.AppendUint16(nil, uint16(math.Round(x*unit)))[2-size:]...)
		}
		return data
	}
	var corners, ramp []float64
	for i := range 16 {
		magenta, light := float64(i>>2&1), float64(1-i&1)
		corners = append(corners, light*(1-magenta/2), (128+60*magenta*light)/255, 128.0/255)
	}
	for i := range 256 {
		ramp = append(ramp, float64(i)/255)
	}
	head := func(kind string) []byte { return append([]byte(kind), 0, 0, 0, 0, 4, 3, 2, 0) }
	line := values(2, 65535, 0, 1)
	power := be.AppendUint32([]byte("para\x00\x00\x00\x00\x00\x00\x00\x00"), 1<<16)
	points := append([]byte("curv\x00\x00\x00\x00\x00\x00\x00\x02"), line...)
	profiles := map[string][]byte{
		"lut8": slices.Concat(head("mft1"), make([]byte, 36), slices.Repeat(values(1, 255, ramp...), 4),
			values(1, 255, corners...), slices.Repeat(values(1, 255, ramp...), 3)),
		"lut16": slices.Concat(head("mft2"), make([]byte, 36), []byte{0, 2, 0, 2}, slices.Repeat(line, 4),
			values(2, 0xff00, corners...), slices.Repeat(line, 3)),
		"lutAToB": slices.Concat(head("mAB "), []byte{3: 32, 15: 96, 19: 32}, power, points, power, points,
			[]byte{2, 2, 2, 2, 16: 2, 19: 0}, values(2, 65535, corners...)),
	}
	for name, tag := range profiles {
		header := make([]byte, 128)
		copy(header[16:], "CMYKLab ")
		profiles[name] = slices.Concat(header, []byte{0, 0, 0, 1, 'A', '2', 'B', '0', 0, 0, 0, 144, 0, 0, 0, 0}, tag)
	}
	return profiles
}

// The colours are those that Little CMS gives for these values of Lab.
func TestInksGiveTheSRGBOfTheirLab(t *testing.T) {
	for name, profile := range testProfiles() {
		k := NewInks(profile)
		if k == nil || NewInks(profile[:len(profile)-1]) != nil {
			t.Fatalf("%s: a sound profile was refused, or a short one taken", name)
		}
		for inks, want := range map[[4]float64][3]float64{
			{}: {255, 255, 255}, {3: 1}: {}, {0.7, 0, 0.2, 0.5}: {119, 119, 119}, {1: 1}: {206, 63, 122},
		} {
			for c, got := range k.RGB(inks) {
				if math.Abs(255*got-want[c]) > 1.5 {
					t.Errorf("%s: %v has %.1f in channel %d, not %v", name, inks, 255*got, c, want[c])
				}
			}
		}
	}
}

func FuzzInks(f *testing.F) {
	for _, profile := range testProfiles() {
		f.Add(profile, 0.3, 1.0)
	}
	f.Fuzz(func(t *testing.T, profile []byte, a, b float64) {
		if k := NewInks(profile); k != nil {
			if rgb := k.RGB([4]float64{a, b, 1 - a, a * b}); !(slices.Min(rgb[:]) >= 0 && slices.Max(rgb[:]) <= 1) {
				t.Error(rgb)
			}
		}
	})
}
