// Package wire reads and writes the numbers and sections of which an .npi file is made.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// ErrDamaged marks a file that was cut short or altered.
var ErrDamaged = errors.New("the file is damaged")

// Damaged returns ErrDamaged with a cause.
func Damaged(cause string) error { return fmt.Errorf("%w: %s", ErrDamaged, cause) }

// AppendNumbers appends unsigned LEB128 varints.
func AppendNumbers(data []byte, numbers ...int) []byte {
	for _, n := range numbers {
		data = binary.AppendUvarint(data, uint64(n))
	}
	return data
}

// AppendSection appends a section: its length, then its bytes.
func AppendSection(data, section []byte) []byte {
	return append(AppendNumbers(data, len(section)), section...)
}

// AppendFloat appends a little-endian float64.
func AppendFloat(data []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
}

// A Parser reads what those functions append. After a failure it returns the least that it may.
type Parser struct {
	// Data is what has not been read.
	Data   []byte
	Failed bool
}

// Number reads a number that must lie from low to high.
func (p *Parser) Number(low, high int) int {
	n := p.Wide()
	if p.Failed = p.Failed || n < uint64(low) || n > uint64(high); p.Failed {
		return low
	}
	return int(n)
}

// Wide reads a number of up to 64 bits.
func (p *Parser) Wide() uint64 {
	n, used := binary.Uvarint(p.Data)
	if p.Failed = p.Failed || used <= 0; p.Failed {
		return 0
	}
	p.Data = p.Data[used:]
	return n
}

// Take reads n bytes.
func (p *Parser) Take(n int) (taken []byte) {
	if p.Failed = p.Failed || n > len(p.Data); p.Failed {
		return nil
	}
	taken, p.Data = p.Data[:n:n], p.Data[n:]
	return taken
}

// Section reads a section.
func (p *Parser) Section() []byte { return p.Take(p.Number(0, math.MaxInt)) }

// Float reads a float that must be finite.
func (p *Parser) Float() float64 {
	data := p.Take(8)
	if p.Failed {
		return 0
	}
	v := math.Float64frombits(binary.LittleEndian.Uint64(data))
	if p.Failed = math.IsNaN(v) || math.IsInf(v, 0); p.Failed {
		return 0
	}
	return v
}

// Finish reports whether all the data has been read without a failure. what names the data.
func (p *Parser) Finish(what string) error {
	if p.Failed || len(p.Data) > 0 {
		return Damaged(what + " cannot be read")
	}
	return nil
}
