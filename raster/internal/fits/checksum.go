package fits

import (
	"encoding/binary"
	"strconv"
	"strings"
)

// A Sum adds what is written to it as big-endian 32-bit words, in ones' complement.
type Sum struct {
	total uint64
	bytes int
}

func (s *Sum) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if s.bytes%4 != 0 || len(rest) < 4 {
			s.total += uint64(rest[0]) << (24 - 8*(s.bytes%4))
			s.bytes, rest = s.bytes+1, rest[1:]
			continue
		}
		total, words := uint64(s.value()), rest[:min(len(rest), 1<<30)&^3]
		for i := 0; i+4 <= len(words); i += 4 {
			total += uint64(binary.BigEndian.Uint32(words[i : i+4]))
		}
		s.total, rest = total, rest[len(words):]
	}
	return len(p), nil
}

func (s Sum) value() uint32 {
	for s.total>>32 != 0 {
		s.total = s.total>>32 + uint64(uint32(s.total))
	}
	return uint32(s.total)
}

// WithChecksums returns the header with DATASUM and CHECKSUM for data that has the given sum.
func (h Header) WithChecksums(data Sum) Header {
	h = h.With(Card("DATASUM", strconv.FormatUint(uint64(data.value()), 10)))
	h = append(h.Without("CHECKSUM"), Card("CHECKSUM", strings.Repeat("0", 16)))
	all := Sum{total: uint64(data.value())}
	_, _ = all.Write(h.Bytes()) // cannot fail
	return h.With(Card("CHECKSUM", encodeChecksum(^all.value())))
}

// encodeChecksum returns 16 letters and digits that add v to a header's sum when
// they replace zeros in column 12 and on (appendix J of the standard).
func encodeChecksum(v uint32) string {
	isPunctuation := func(c byte) bool { return c > '9' && c < 'A' || c > 'Z' && c < 'a' }
	var text [16]byte
	for i := range 4 {
		b := byte(v >> (24 - 8*i))
		parts := [4]byte{'0' + b/4 + b%4, '0' + b/4, '0' + b/4, '0' + b/4}
		for k := 0; k < 4; k += 2 {
			for isPunctuation(parts[k]) || isPunctuation(parts[k+1]) {
				parts[k]++
				parts[k+1]--
			}
		}
		for k, c := range parts {
			text[(4*k+i+1)%16] = c
		}
	}
	return string(text[:])
}
