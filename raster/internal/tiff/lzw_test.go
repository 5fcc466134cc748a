package tiff

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/image/tiff/lzw"
)

// The sizes of random bytes reach each change of width, and a full table, at the very end.
func TestLZWAgreesWithAnotherDecoder(t *testing.T) {
	rng, e := rand.New(rand.NewPCG(1, 2)), new(lzwEncoder)
	for _, levels := range []int{1, 3, 256} {
		for _, around := range []int{20, 255, 770, 1810, 3950, 100_000} {
			for size := around - 19; size < around+20 && (around < 1e4 || size < around-17); size++ {
				plain := make([]byte, size)
				for i := range plain {
					plain[i] = byte(rng.IntN(levels))
				}
				stored := slices.Grow(e.append(nil, plain), lzwSlack)
				theirs, err := io.ReadAll(lzw.NewReader(bytes.NewReader(stored), lzw.MSB, 8))
				ours := make([]byte, size, size+lzwSlack)
				if err != nil || expandLZW(ours, stored) != nil || !bytes.Equal(theirs, plain) ||
					!bytes.Equal(ours, plain) {
					t.Fatalf("%d bytes of %d levels: %v", size, levels, err)
				}
			}
		}
	}
}
