package codec

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/natprior/natprior/codec/internal/integer"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
)

// A Hash identifies everything in a model that decoding depends on.
type Hash [8]byte

// String returns the hash as 16 hexadecimal digits.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// A Model is a prior made ready for coding. It is safe for concurrent use.
type Model struct {
	*layout
	coding *prior.Coding
	tables []integer.Table
	// networks has the layers of each family, by kind and level.
	networks [kinds][maxLevels][len(layers)]integer.Words
	hash     func() Hash
	// analysis is what only the encoder needs.
	analysis func() *analysis
}

// NewModel readies a model that [Train] made, or an ICA, ISA, PCA, topographic,
// DCT or mixture model of images. The model must not be changed afterwards.
func NewModel(m *prior.Model) (*Model, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	coding, ok := m.Params.(*prior.Coding)
	if !ok {
		var err error
		if coding, err = derive(m); err != nil {
			return nil, err
		}
	}
	if err := checkShape(coding.CodingShape); err != nil {
		return nil, fmt.Errorf("the coding model is damaged: %w", err)
	}
	l := newLayout(coding.CodingShape)
	if len(coding.Tables) != len(l.parts) {
		return nil, errors.New("the coding model is damaged: it has the wrong number of tables")
	}
	for i, p := range l.parts {
		t := &coding.Tables[i]
		if t.Name != p.name || t.Rows != p.rows || t.Cols != p.cols || t.Triangular != p.triangular || p.layer && slices.Max(t.Gain) > integer.MaxWordGain {
			return nil, fmt.Errorf("the coding model is damaged: table %s is missing, or has the wrong size or range", p.name)
		}
	}
	return newModel(l, coding), nil
}

func newModel(l *layout, coding *prior.Coding) *Model {
	m := &Model{layout: l, coding: coding}
	for _, t := range coding.Tables {
		m.tables = append(m.tables, integer.Table{Rows: t.Rows, Cols: t.Cols, Gain: t.Gain, Data: t.Data})
	}
	for kind, families := range l.families {
		for level := range families {
			for i, part := range layers {
				m.networks[kind][level][i] = m.of(&families[level], part).Words()
			}
		}
	}
	m.hash = sync.OnceValue(func() Hash { return hashOf(coding) })
	m.analysis = sync.OnceValue(func() *analysis { return newAnalysis(m) })
	return m
}

// Hash returns the hash by which a file names the model that it needs.
func (m *Model) Hash() Hash { return m.hash() }

func (m *Model) table(part int) *integer.Table { return &m.tables[part] }

func (m *Model) of(f *family, part int) *integer.Table { return m.table(f.firstPart + part) }

func hashOf(c *prior.Coding) Hash {
	sum := sha256.New()
	write := func(values ...int) {
		for _, v := range values {
			sum.Write(binary.LittleEndian.AppendUint32(nil, uint32(v)))
		}
	}
	write(c.Block, len(c.Classes[luma]))
	write(c.Classes[luma]...)
	write(c.Classes[chroma]...)
	write(c.Hidden, c.Summary, c.Confidence, len(c.Trellis))
	for _, next := range c.Trellis {
		write(next[:]...)
	}
	// Writing to a hash cannot fail.
	for _, t := range c.Tables {
		_ = binary.Write(sum, binary.LittleEndian, t.Gain)
		sum.Write(unsafe.Slice((*byte)(unsafe.Pointer(&t.Data[0])), len(t.Data)))
	}
	if c.Filter != nil {
		write(c.Filter.Shape().Hidden, len(c.Filter.Shape().Stages))
		for _, s := range c.Filter.Shape().Stages {
			write(s.Level, s.Offset[0], s.Offset[1], int(flag(s.Guided)), s.Luma, s.Chroma, len(s.Dilations))
			write(s.Dilations...)
		}
		for _, a := range c.Filter.Arrays() {
			_ = binary.Write(sum, binary.LittleEndian, a.Data)
		}
	}
	return Hash(sum.Sum(nil))
}

// DefaultModel names the built-in model that is used when none is given.
const DefaultModel = "coding"

// released has every built-in model that files may have been written with.
// Entries are never removed or changed.
var released = []struct {
	name string
	load func() (*Model, error)
}{
	{DefaultModel, loadOnce(DefaultModel)},
	{"dct", loadOnce("dct")},
	{"dct-matched", loadOnce("dct-matched")},
	{"ica", loadOnce("ica")},
	{"isa", loadOnce("isa")},
}

func loadOnce(name string) func() (*Model, error) {
	return sync.OnceValues(func() (*Model, error) {
		m, err := builtin.Load(name)
		if err != nil {
			return nil, err
		}
		return NewModel(m)
	})
}

// Builtin returns the built-in model "coding", "dct", "dct-matched", "ica" or
// "isa".
func Builtin(name string) (*Model, error) {
	for _, r := range released {
		if r.name == name {
			return r.load()
		}
	}
	return nil, fmt.Errorf("no built-in model that compresses is named %q", name)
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
	for _, r := range released {
		if m, err := r.load(); err == nil && m.Hash() == needed {
			return m, nil
		}
	}
	return nil, missing
}
