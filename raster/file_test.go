package raster

import (
	"bytes"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	m := New(13, 12, 3, false, Uint8)
	for i := range m.U8 {
		m.U8[i] = uint8(i * 7)
	}
	for _, format := range []Format{PNG, PFM} {
		var buf bytes.Buffer
		if _, err := Encode(&buf, &File{Pages: []*Image{m}}, EncodeOptions{Format: format}); err != nil {
			t.Fatal(err)
		}
		f, err := Decode(&buf, DecodeOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(f.Pages[0].Convert(Uint8).U8, m.U8) {
			t.Errorf("%v changed the samples", format)
		}
	}
}
