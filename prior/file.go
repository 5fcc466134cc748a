package prior

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/natprior/natprior/internal/npy"
)

// FormatVersion is the newest version of the model file that Read opens, and
// the one that Write writes. docs/model-file.md specifies it.
const FormatVersion = 1

const (
	descriptionName      = "model.json"
	linearArchitecture   = "linear/1"
	mixtureArchitecture  = "mixture/1"
	stackArchitecture    = "stack/1"
	codingArchitecture   = "coding/1"
	textureArchitecture  = "texture/1"
	featuresArchitecture = "features/1"
)

// An Array is a named matrix of a model: struct{ Name string; Matrix }.
type Array = npy.Array

// description is the content of model.json.
type description struct {
	Info
	Conventions conventions `json:"conventions,omitzero"`
	Layout      Layout      `json:"layout,omitzero"`
	Linear      *Linear     `json:"linear,omitempty"`
	Mixture     *Mixture    `json:"mixture,omitempty"`
	Stack       *StackShape `json:"stack,omitempty"`
	Coding      *Coding     `json:"coding,omitempty"`
	Texture     *Texture    `json:"texture,omitempty"`
	Features    *Features   `json:"features,omitempty"`
}

// conventions name the way in which pixels become a model's inputs.
type conventions struct {
	PixelOrder string  `json:"pixel_order"`
	Colour     string  `json:"colour_transform"`
	FullScale  float64 `json:"full_scale"`
}

// conventions returns the only conventions that such a model can have.
func (d *description) conventions() conventions {
	if d.Layout.Columns > 0 {
		return conventions{}
	}
	if d.Texture != nil {
		return conventions{PixelOrder: "row,column,plane", Colour: "premultiplied", FullScale: 1}
	}
	return conventions{PixelOrder: "plane,row,column", Colour: "orthonormal-yuv", FullScale: 1}
}

// Write writes the model as a .prior file. Equal models give equal bytes. It
// refuses a model that fails Check or holds a value that is not finite.
func (m *Model) Write(w io.Writer) error {
	if err := m.Check(); err != nil {
		return err
	}
	d := description{Info: m.Info, Layout: m.Layout(), Linear: m.Linear, Mixture: m.Mixture, Coding: m.Coding, Texture: m.Texture, Features: m.Features}
	d.Format, d.Conventions = FormatVersion, d.conventions()
	var arrays []Array
	var tables []npy.Bytes
	switch {
	case m.Linear != nil:
		d.Architecture, arrays = linearArchitecture, m.Linear.arrays()
	case m.Mixture != nil:
		d.Architecture, arrays = mixtureArchitecture, m.Mixture.arrays()
	case m.Coding != nil:
		d.Architecture = codingArchitecture
		arrays, tables = m.Coding.arrays()
		if filter := m.Coding.Filter; filter != nil {
			d.Stack, arrays = &filter.Shape, append(arrays, filter.Arrays()...)
		}
	case m.Texture != nil:
		d.Architecture, arrays = textureArchitecture, m.Texture.arrays()
	case m.Features != nil:
		d.Architecture, arrays = featuresArchitecture, m.Features.arrays()
	default:
		d.Architecture, d.Stack, arrays = stackArchitecture, &m.Stack.Shape, m.Stack.Arrays()
	}
	text, err := json.MarshalIndent(d, "", " ")
	if err != nil {
		return err
	}
	return npy.WriteArchive(w, descriptionName, append(text, '\n'), arrays, tables...)
}

// ReadFile reads the .prior file at path.
func ReadFile(path string) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: a model must be a file, not a folder or a pipe", path)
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
	var d description
	err = json.Unmarshal(text, &d)
	known := []string{linearArchitecture, mixtureArchitecture, stackArchitecture, codingArchitecture, textureArchitecture, featuresArchitecture, ""}
	switch {
	case d.Format > FormatVersion:
		return nil, fmt.Errorf("%w: it has format version %d, and this release reads up to %d", ErrNewer, d.Format, FormatVersion)
	case !slices.Contains(known, d.Architecture):
		return nil, fmt.Errorf("%w: its architecture %.40q is unknown", ErrNewer, d.Architecture)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", descriptionName, err)
	case d.Format < 1 || d.Conventions != d.conventions():
		return nil, errors.New("the format version or the pixel conventions are missing or unknown")
	}
	m := &Model{Info: d.Info}
	switch {
	case d.Architecture == linearArchitecture && d.Linear != nil:
		m.Linear, err = d.Linear, d.Linear.load(archive, d.Layout)
	case d.Architecture == mixtureArchitecture && d.Mixture != nil:
		m.Mixture, err = d.Mixture, d.Mixture.load(archive, d.Layout)
	case d.Architecture == codingArchitecture && d.Coding != nil:
		m.Coding, err = d.Coding, d.Coding.load(archive, d.Stack)
	case d.Architecture == textureArchitecture && d.Texture != nil:
		m.Texture, err = d.Texture, d.Texture.load(archive)
	case d.Architecture == featuresArchitecture && d.Features != nil:
		m.Features, err = d.Features, d.Features.load(archive, d.Layout)
	case d.Architecture == stackArchitecture && d.Stack != nil:
		if m.Stack, err = NewStack(*d.Stack); err == nil {
			err = archive.Fill(m.Stack.Arrays())
		}
	}
	if err == nil {
		err = m.Check()
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}
