// Package spool holds bytes that must wait: a few in memory, and any more in a
// temporary file.
package spool

import (
	"bytes"
	"io"
	"os"
)

// inMemory trades memory against the need for a temporary file.
const inMemory = 4 << 20

// A Spool keeps what is written to it until Close. The zero value is empty.
type Spool struct {
	memory []byte
	file   *os.File
	size   int64
}

func (s *Spool) Write(p []byte) (n int, err error) {
	s.size += int64(len(p))
	if s.size <= inMemory {
		s.memory = append(s.memory, p...)
		return len(p), nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "natprior-"); err != nil {
			return 0, err
		}
		// Where an open file can lose its name, not even a crash leaves it behind.
		_ = os.Remove(s.file.Name())
		if _, err = s.file.Write(s.memory); err != nil {
			return 0, err
		}
		s.memory = nil
	}
	return s.file.Write(p)
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Reader returns what has been written so far.
func (s *Spool) Reader() *io.SectionReader {
	if s.file != nil {
		return io.NewSectionReader(s.file, 0, s.size)
	}
	return io.NewSectionReader(bytes.NewReader(s.memory), 0, s.size)
}

// Close frees the bytes, and leaves the Spool empty.
func (s *Spool) Close() (err error) {
	if s.file != nil {
		err = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
	*s = Spool{}
	return err
}
