package codec

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"sync"
	"unsafe"

	"github.com/natprior/natprior/codec/internal/lossless"
	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	v1 "github.com/natprior/natprior/codec/internal/v1"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
)

// A Hash identifies everything in a model that decoding depends on.
type Hash [8]byte

// String returns the hash as 16 hexadecimal digits.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// A Model is a prior made ready for coding. It is safe for concurrent use.
type Model struct {
	hash  func() Hash
	lossy func() (*lossy.Model, error)
	// lossless is nil for a model that was not trained for it, and first for one that format version 1 does not know.
	lossless *lossless.Model
	first    *v1.Model
}

// NewModel readies a model that [Train] made, in this release or an earlier one, or an ICA, ISA, PCA, topographic,
// DCT or mixture model of images. The model must not be changed afterwards.
func NewModel(m *prior.Model) (*Model, error) {
	coding, ok := m.Params.(*prior.Coding2)
	if !ok {
		first, err := v1.NewModel(m)
		if err != nil {
			return nil, err
		}
		return &Model{
			first: first, hash: sync.OnceValue(func() Hash { return first.Hash() }),
			lossy: sync.OnceValues(func() (*lossy.Model, error) {
				migrated, err := lossy.Migrate(first.Coding())
				return migrated, damagedModel(err)
			}),
		}, nil
	}
	if err := m.Check(); err != nil {
		return nil, err
	}
	blocks, err := lossy.NewModel(coding)
	if err != nil {
		return nil, damagedModel(err)
	}
	pixels, err := lossless.ModelOf(coding)
	if err != nil {
		return nil, damagedModel(err)
	}
	return &Model{
		hash: sync.OnceValue(func() Hash { return hashOf(coding) }), lossless: pixels,
		lossy: func() (*lossy.Model, error) { return blocks, nil },
	}, nil
}

func damagedModel(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the coding model is damaged: %w", err)
}

// Hash returns the hash by which a file names the model that it needs.
func (m *Model) Hash() Hash { return m.hash() }

func hashOf(c *prior.Coding2) Hash {
	sum := sha256.New()
	// Writing to a hash cannot fail.
	write := func(values ...int) {
		for _, v := range values {
			_ = binary.Write(sum, binary.LittleEndian, uint32(v))
		}
	}
	write(c.Cell, c.Summary, c.Confidence, len(c.Blocks[0]))
	for _, levels := range c.Blocks {
		for _, b := range levels {
			write(b.Core, b.Functions, b.Lines, b.Arm, b.Classes, b.Copies, b.Energies, b.Hidden)
		}
	}
	for _, t := range c.Tables {
		write(len(t.Name), len(t.Bytes), len(t.Floats))
		sum.Write([]byte(t.Name))
		sum.Write(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(t.Bytes))), len(t.Bytes)))
		_ = binary.Write(sum, binary.LittleEndian, t.Floats)
	}
	for _, filter := range c.Filters {
		write(filter.Shape().Hidden, len(filter.Shape().Stages))
		for _, s := range filter.Shape().Stages {
			write(s.Level, s.Offset[0], s.Offset[1], rangecoder.Count(s.Guided), s.Luma, s.Chroma, len(s.Dilations))
			write(s.Dilations...)
		}
		for _, a := range filter.Arrays() {
			_ = binary.Write(sum, binary.LittleEndian, a.Data)
		}
	}
	return Hash(sum.Sum(nil))
}

// DefaultModel names the built-in model that is used when none is given.
const DefaultModel = "coding"

// A releasedModel is built in, and its hash is known without loading it.
type releasedModel struct {
	name, hash string
	load       func() (*Model, error)
}

// released has every built-in model that files may have been written with. No hash is ever removed.
var released = []releasedModel{
	newReleased(DefaultModel, "2a5a85fa81b4b00f"),
	newReleased("dct-matched", "a09583d69c1892d6"),
	newReleased("dct", "06d7f5949bf27f80"),
	newReleased("ica", "f2a5a53be051e054"),
	newReleased("isa", "9a91c57df8549e8d"),
	newReleased("coding-1", "2634ed60c5d0e967"),
	newReleased("dct-matched-1", "7545b49ee13ce876"),
}

func newReleased(name, hash string) releasedModel {
	return releasedModel{name, hash, sync.OnceValues(func() (*Model, error) {
		stored, err := builtin.Load(name)
		if err != nil {
			return nil, err
		}
		m, err := NewModel(stored)
		if err == nil {
			known, _ := hex.DecodeString(hash) // it is a constant
			m.hash = func() Hash { return Hash(known) }
		}
		return m, err
	})}
}

// Builtin returns the built-in model "coding", "dct-matched", "dct", "ica" or "isa", or "coding-1" or
// "dct-matched-1", which were those of format version 1.
func Builtin(name string) (*Model, error) {
	for _, r := range released {
		if r.name == name {
			return r.load()
		}
	}
	return nil, fmt.Errorf("no built-in model that compresses is named %q", name)
}

// BuiltinName returns the name of the built-in model that has the hash, or "" if none has.
func (h Hash) BuiltinName() string {
	for _, r := range released {
		if r.hash == h.String() {
			return r.name
		}
	}
	return ""
}

// A ModelError says that a file was written with a model that is not at hand.
type ModelError struct {
	Needed Hash
	// Given is the hash of the model that was offered, if any.
	Given *Hash
}

func (e *ModelError) Error() string {
	if e.Given != nil {
		return fmt.Sprintf("it needs the model with hash %v, but the model given has hash %v", e.Needed, *e.Given)
	}
	return fmt.Sprintf("it needs the model with hash %v, which is not built in", e.Needed)
}

// findModel returns given, or else the built-in model, with the needed hash.
func findModel(needed Hash, given *Model) (*Model, error) {
	missing := &ModelError{Needed: needed}
	if given != nil {
		if missing.Given = new(given.Hash()); *missing.Given == needed {
			return given, nil
		}
	}
	if name := needed.BuiltinName(); name != "" {
		return Builtin(name)
	}
	return nil, missing
}
