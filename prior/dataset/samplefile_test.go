package dataset

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func npyFile[T any](t *testing.T, descr, fortran, shape string, values []T) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
	var order binary.ByteOrder = binary.LittleEndian
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	data, _ := binary.Append(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s", len(header), header), order, values)
	path := filepath.Join(t.TempDir(), "x.npy")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadSamples(t *testing.T) {
	for _, c := range []struct {
		path           string
		limit, dropped int
	}{
		{npyFile(t, "<f4", "False", "2, 2", []float32{1, -2, 3, 4}), 0, 0},
		{npyFile(t, "<f2", "False", "2, 2", []uint16{0x3c00, 0xc000, 0x4200, 0x4400}), 9, 0},
		{npyFile(t, ">i2", "True", "2, 2", []int16{1, 3, -2, 4}), 0, 0},
		{npyFile(t, "<f8", "False", "3, 2", []float64{1, -2, 0, math.NaN(), 3, 4}), 0, 1},
		{npyFile(t, "|i1", "False", "4, 2", []int8{1, -2, 9, 9, 3, 4, 9, 9}), 2, 0},
		{npyFile(t, "<i8", "True", "4, 2", []int64{1, 9, 3, 9, -2, 9, 4, 9}), 2, 0},
	} {
		x, dropped, err := ReadSamples(c.path, c.limit)
		if err != nil || dropped != c.dropped || x.Rows != 2 || !slices.Equal(x.Data, []float32{1, -2, 3, 4}) {
			t.Errorf("read %v, dropped %d, error %v", x, dropped, err)
		}
	}
	for want, path := range map[string]string{
		"3 axes":          npyFile(t, "<f4", "False", "1, 1, 1", []float32{1}),
		"cut short":       npyFile(t, "<f4", "False", "2000000000, 4000", []float32{1}),
		"save the array":  npyFile(t, "|O", "False", "1, 1", []float32{1}),
		"each sample a":   npyFile(t, "|u1", "False", "1, 5000", make([]uint8, 5000)),
		"every row holds": npyFile(t, "<f8", "False", "1, 1", []float64{math.Inf(1)}),
	} {
		if _, _, err := ReadSamples(path, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReadSamples(f *testing.F) {
	for _, header := range []string{
		"{'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }",
		"{'descr': '>i2', 'fortran_order': True, 'shape': (4, 3), }",
		"{'descr': '<f2', 'fortran_order': False, 'shape': (2, 6), }",
	} {
		f.Add(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s%024d", len(header), header, 123), uint8(2))
	}
	path := filepath.Join(f.TempDir(), "samples.npy")
	f.Fuzz(func(t *testing.T, data []byte, limit uint8) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		x, _, err := ReadSamples(path, int(limit))
		if err == nil && (x.Rows < 1 || x.Rows*x.Cols > len(data) || !Finite(x.Data[:x.Rows*x.Cols])) {
			t.Errorf("got %d x %d values from %d bytes", x.Rows, x.Cols, len(data))
		}
	})
}
