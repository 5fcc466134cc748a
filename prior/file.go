package prior

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/ram"
)

// FormatVersion is the newest version of the model file that Read opens, and
// the one that Write writes. docs/model-file.md specifies it.
const FormatVersion = 1

const descriptionName = "model.json"

// architectures makes zero parameters of each architecture, by its name.
var architectures = map[string]func() Params{}

// register makes Read know an architecture.
func register(zero func() Params) { architectures[zero().architecture()] = zero }

// An Array is a named matrix of a model: struct{ Name string; Matrix }.
type Array = npy.Array

// header is the part of model.json that all architectures share.
type header struct {
	Info
	Conventions conventions `json:"conventions,omitzero"`
	Layout      Layout      `json:"layout,omitzero"`
}

// conventions name the way in which pixels become a model's inputs.
type conventions struct {
	PixelOrder string  `json:"pixel_order"`
	Colour     string  `json:"colour_transform"`
	FullScale  float64 `json:"full_scale"`
}

// planarConventions hold for every architecture that does not state its own.
var planarConventions = conventions{PixelOrder: "plane,row,column", Colour: "orthonormal-yuv", FullScale: 1}

func conventionsOf(p Params) conventions {
	if own, ok := p.(interface{ conventions() conventions }); ok {
		return own.conventions()
	}
	return planarConventions
}

// contents are what parameters put into a file.
type contents struct {
	sections []byte // members of a JSON object, each after a comma
	arrays   []Array
	others   []npy.Member
	err      error
}

// add puts value into model.json under name, and the arrays beside it.
func (c *contents) add(name string, value any, arrays ...Array) {
	text, err := json.Marshal(value)
	c.sections = fmt.Appendf(c.sections, ",%q:%s", name, text)
	c.arrays, c.err = append(c.arrays, arrays...), cmp.Or(c.err, err)
}

// A source is a file that parameters are read from.
type source struct {
	*npy.Archive
	layout   Layout
	sections map[string]json.RawMessage
}

// section decodes the member of model.json that has the name.
func (s *source) section(name string, value any) error {
	if err := json.Unmarshal(s.sections[name], value); err != nil {
		return fmt.Errorf("%q in %s: %w", name, descriptionName, err)
	}
	return nil
}

// checkRoom reports whether the file is large enough for so many complete sets
// of filters, before memory is taken for them.
func (s *source) checkRoom(sets int) error {
	if err := s.layout.Check(); err != nil {
		return err
	}
	if 4*int64(sets)*int64(s.layout.Dims())*int64(s.layout.Inputs()) > s.Size {
		return fmt.Errorf("its arrays are too small for %v", s.layout)
	}
	return nil
}

// A slot is where an array of a model belongs, and its shape.
type slot struct {
	name       string
	matrix     *Matrix
	rows, cols int // negative for any
}

// rowVector views x as a matrix of one row.
func rowVector(x []float32) Matrix { return kernel.View(1, len(x), x) }

// Write writes the model as a .prior file. Equal models give equal bytes. It
// refuses a model that fails Check or holds a value that is not finite.
func (m *Model) Write(w io.Writer) error {
	if err := m.Check(); err != nil {
		return err
	}
	h := header{Info: m.Info, Conventions: conventionsOf(m.Params), Layout: m.Layout()}
	h.Format, h.Architecture = FormatVersion, m.Params.architecture()
	var c contents
	m.Params.write(&c)
	common, err := json.Marshal(h)
	if err = cmp.Or(err, c.err); err != nil {
		return err
	}
	var text bytes.Buffer
	if err := json.Indent(&text, fmt.Appendf(common[:len(common)-1], "%s}\n", c.sections), "", " "); err != nil {
		return err
	}
	return npy.WriteArchive(w, descriptionName, text.Bytes(), c.arrays, c.others...)
}

// ReadFile reads the .prior file at path.
func ReadFile(path string) (*Model, error) {
	// Opening a pipe would wait for its other end.
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: a model must be a file, not a folder or a pipe", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := ram.Check(2 * float64(stat.Size())); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m, err := Read(file, stat.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// ErrNewer marks a sound model file that needs a later release of natprior.
var ErrNewer = errors.New("the model needs a newer natprior")

// Read reads a .prior file of size bytes.
func Read(r io.ReaderAt, size int64) (*Model, error) {
	m, err := read(r, size)
	if err != nil && !errors.Is(err, ErrNewer) {
		return nil, fmt.Errorf("not a model file, or a damaged one: %w", err)
	}
	return m, err
}

func read(r io.ReaderAt, size int64) (*Model, error) {
	archive, err := npy.OpenArchive(r, size)
	if err != nil {
		return nil, err
	}
	text, err := archive.Text(descriptionName)
	if err != nil {
		return nil, err
	}
	// Unmarshal goes on past fields of the wrong type, so a later format is
	// recognized whatever else it has changed.
	var h header
	from := &source{Archive: archive}
	err = cmp.Or(json.Unmarshal(text, &h), json.Unmarshal(text, &from.sections))
	zero := architectures[h.Architecture]
	switch {
	case h.Format > FormatVersion:
		return nil, fmt.Errorf("%w: it has format version %d, and this release reads up to %d",
			ErrNewer, h.Format, FormatVersion)
	case zero == nil && h.Architecture != "":
		return nil, fmt.Errorf("%w: its architecture %.40q is unknown", ErrNewer, h.Architecture)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", descriptionName, err)
	case h.Format < 1 || zero == nil:
		return nil, errors.New("the format version or the architecture is missing")
	}
	m := &Model{Info: h.Info, Params: zero()}
	from.layout = h.Layout
	if err := m.Params.read(from); err != nil {
		return nil, err
	}
	if h.Conventions != conventionsOf(m.Params) {
		return nil, errors.New("the pixel conventions are missing or unknown")
	}
	if err := m.Check(); err != nil {
		return nil, err
	}
	return m, nil
}
