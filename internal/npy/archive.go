package npy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/natprior/natprior/internal/kernel"
)

// Limits on an archive, checked before anything is unpacked.
const (
	maxArchive   = 4 << 30   // bytes in all members
	maxText      = 256 << 20 // bytes of JSON: room for the hashes of ten million images
	maxExpansion = 100       // unpacked over packed size; weights hardly compress at all
)

// An Array is a named matrix.
type Array struct {
	Name string
	kernel.Matrix
}

// A Member is an array that an archive stores in its own way: Bytes or Halves.
type Member interface {
	name() string
	write(io.Writer) error
}

func (a Array) name() string { return a.Name }

func (a Array) write(w io.Writer) error {
	if err := checkFinite(a); err != nil {
		return err
	}
	return Write(w, a.Matrix)
}

// WriteArchive writes a zip archive of one text and one NAME.npy per array.
// Members are not compressed and have a fixed date, so that equal contents give
// equal bytes. A value that is not finite is an error.
func WriteArchive(w io.Writer, textName string, text []byte, arrays []Array, others ...Member) error {
	archive := zip.NewWriter(w)
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
	}
	member, err := create(textName)
	if err != nil {
		return err
	}
	if _, err := member.Write(text); err != nil {
		return err
	}
	var members []Member
	for _, a := range arrays {
		members = append(members, a)
	}
	for _, m := range append(members, others...) {
		if member, err = create(m.name() + ".npy"); err != nil {
			return err
		}
		if err := m.write(member); err != nil {
			return err
		}
	}
	return archive.Close()
}

func checkFinite(a Array) error {
	for i := range a.Rows {
		for _, v := range a.Row(i) {
			if v-v != 0 {
				return fmt.Errorf("array %s holds a value that is not finite", a.Name)
			}
		}
	}
	return nil
}

// An Archive is an open zip archive of arrays.
type Archive struct {
	Size    int64 // bytes in all members, unpacked
	members map[string]*zip.File
}

// OpenArchive reads the directory of an archive of size bytes.
func OpenArchive(r io.ReaderAt, size int64) (*Archive, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, errors.New("it is cut short, or is not a zip archive")
	}
	a := &Archive{members: map[string]*zip.File{}}
	room := uint64(min(maxArchive, maxExpansion*size))
	for _, member := range archive.File {
		if member.UncompressedSize64 > room {
			return nil, fmt.Errorf("%.40q claims an impossible size", member.Name)
		}
		room -= member.UncompressedSize64
		a.Size += int64(member.UncompressedSize64)
		a.members[member.Name] = member
	}
	return a, nil
}

// read passes a member to use, and then verifies its checksum.
func (a *Archive) read(name string, use func(r io.Reader, size int64) error) error {
	member := a.members[name]
	if member == nil {
		return fmt.Errorf("%s is missing", name)
	}
	r, err := member.Open()
	if err == nil {
		defer r.Close()
		err = use(r, int64(member.UncompressedSize64))
	}
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Text returns the contents of a member.
func (a *Archive) Text(name string) (text []byte, err error) {
	err = a.read(name, func(r io.Reader, size int64) error {
		if size > maxText {
			return errors.New("too long")
		}
		text, err = io.ReadAll(r)
		return err
	})
	return text, err
}

// Has reports whether there is an array NAME.npy.
func (a *Archive) Has(name string) bool { return a.members[name+".npy"] != nil }

// Matrix returns the array NAME.npy, which must be float32 or float16, and finite.
func (a *Archive) Matrix(name string) (kernel.Matrix, error) {
	return a.matrixInto(nil, name)
}

// matrixInto is Matrix that uses buffer if it is large enough.
func (a *Archive) matrixInto(buffer []float32, name string) (kernel.Matrix, error) {
	m := kernel.Matrix{Data: buffer}
	err := a.read(name+".npy", func(r io.Reader, size int64) error {
		h, err := ReadHeader(r, size)
		if err != nil {
			return err
		}
		if h.Type != "<f4" && h.Type != "<f2" || h.Fortran {
			return errors.New("not little-endian float32 or float16 in C order")
		}
		m.Resize(h.Rows, h.Cols)
		return Values(r, h, m.Data)
	})
	if err != nil {
		return kernel.Matrix{}, err
	}
	return m, checkFinite(Array{name, m})
}

// Fill reads each array into the matrix that it already has.
func (a *Archive) Fill(arrays []Array) error {
	var buffer []float32
	for _, array := range arrays {
		m, err := a.matrixInto(buffer, array.Name)
		if err != nil {
			return err
		}
		if m.Rows != array.Rows || m.Cols != array.Cols {
			return fmt.Errorf("array %s is %d x %d, but should be %d x %d",
				array.Name, m.Rows, m.Cols, array.Rows, array.Cols)
		}
		kernel.Copy(array.Matrix, m)
		buffer = m.Data
	}
	return nil
}
