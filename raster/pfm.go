package raster

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

func decodePFM(data []byte) (*File, error) {
	r := bytes.NewReader(data)
	var magic string
	var width, height int32
	var scale float64
	if _, err := fmt.Fscan(r, &magic, &width, &height, &scale); err != nil || width < 1 || height < 1 {
		return nil, ErrNotImage
	}
	channels := map[string]int{"Pf": 1, "PF": 3}[magic]
	if _, err := r.ReadByte(); err != nil || channels == 0 || r.Len()/4/channels/int(width) < int(height) {
		return nil, fmt.Errorf("%w PFM: it ends early", ErrBroken)
	}
	var order binary.ByteOrder = binary.BigEndian
	if scale < 0 {
		order = binary.LittleEndian
	}
	m := New(int(width), int(height), channels, false, Float32)
	for y := m.Height - 1; y >= 0; y-- {
		if err := binary.Read(r, order, m.F32[y*m.Width*channels:][:m.Width*channels]); err != nil {
			return nil, err
		}
	}
	return &File{Pages: []*Image{m}, Format: PFM, Lossless: true}, nil
}

func encodePFM(w io.Writer, m *Image) error {
	_, err := fmt.Fprintf(w, "%s\n%d %d\n-1.0\n", map[int]string{1: "Pf", 3: "PF"}[m.Channels], m.Width, m.Height)
	for y := m.Height - 1; y >= 0 && err == nil; y-- {
		err = binary.Write(w, binary.LittleEndian, m.F32[y*m.Width*m.Channels:][:m.Width*m.Channels])
	}
	return err
}
