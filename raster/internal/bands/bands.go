// Package bands encodes an image in bands of rows, on every processor, and
// keeps only a few encoded bands in memory.
package bands

import (
	"io"

	"github.com/natprior/natprior/internal/parallel"
)

// bandBytes trades the compression lost at each cut against memory and idle
// processors.
const bandBytes = 1 << 19

// Rows returns the number of rows in a band, for rows of the given size.
func Rows(rowBytes int) int { return max(1, bandBytes/rowBytes) }

// bandsPerWorker trades memory against waiting for the slowest band.
const bandsPerWorker = 8

// An Encoder appends band number i to dst.
type Encoder func(dst []byte, i int) []byte

// Write writes bands 0 to n-1 in order, each in one call of w.Write. Each
// goroutine gets an Encoder of its own from start.
func Write(w io.Writer, n int, start func() Encoder) error {
	encoders := make([]Encoder, parallel.Workers(n))
	for i := range encoders {
		encoders[i] = start()
	}
	encoded := make([][]byte, bandsPerWorker*len(encoders))
	for first := 0; first < n; first += len(encoded) {
		wave := encoded[:min(len(encoded), n-first)]
		parallel.For(len(wave), func(worker, i int) { wave[i] = encoders[worker](wave[i][:0], first+i) })
		for _, band := range wave {
			if _, err := w.Write(band); err != nil {
				return err
			}
		}
	}
	return nil
}
