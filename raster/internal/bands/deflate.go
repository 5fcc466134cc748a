package bands

import (
	"bytes"

	"github.com/klauspost/compress/flate"
)

// ZlibHeader starts a zlib stream, and FinalBlock ends its deflate data.
const (
	ZlibHeader = "\x78\x01"
	FinalBlock = "\x03\x00"
)

// Searching for repeats takes several times as long as Huffman coding alone,
// and in photographs it finds none worth having. A Deflater searches only if
// that leaves at most searchShare of the bytes in one of a few probes.
const (
	searchLevel = 5
	searchShare = 0.92
	// quickShare replaces searchShare in a Deflater that is Quick.
	quickShare = 0.4
	probes     = 3
	probeBytes = 1 << 13
)

// A Deflater compresses bands of prediction residuals. The zero value is ready.
type Deflater struct {
	// Quick saves the search for data that is nearly all repeats.
	Quick           bool
	huffman, search *flate.Writer
}

// Append appends src to dst as whole deflate blocks, none of them final.
func (d *Deflater) Append(dst, src []byte) []byte {
	if d.huffman == nil {
		// NewWriter fails only for an unknown level.
		d.huffman, _ = flate.NewWriter(nil, flate.HuffmanOnly)
		d.search, _ = flate.NewWriter(nil, searchLevel)
	}
	share, count := searchShare, probes
	if d.Quick {
		share, count = quickShare, 1
	}
	for i := range count {
		probe := src[len(src)*i/probes:]
		probe = probe[:min(len(probe), probeBytes)]
		plain := deflate(d.huffman, dst, probe)
		dst = plain[:len(dst)]
		if float64(len(deflate(d.search, dst, probe))-len(dst)) < share*float64(len(plain)-len(dst)) {
			return deflate(d.search, dst, src)
		}
	}
	return deflate(d.huffman, dst, src)
}

func deflate(w *flate.Writer, dst, src []byte) []byte {
	// Writing to a bytes.Buffer cannot fail.
	out := bytes.NewBuffer(dst)
	w.Reset(out)
	_, _ = w.Write(src)
	_ = w.Flush()
	return out.Bytes()
}
