package v1

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/natprior/natprior/codec/internal/v1/integer"
	"github.com/natprior/natprior/prior"
)

// A Model is a prior made ready for coding. It is safe for concurrent use.
type Model struct {
	*layout
	coding *prior.Coding
	tables []integer.Table
	// networks has the layers of each family, by kind and level.
	networks [kinds][maxLevels][len(layers)]integer.Words
}

// NewModel readies a model of the architecture coding/1, or an ICA, ISA, PCA, topographic,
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
		if t.Name != p.name || t.Rows != p.rows || t.Cols != p.cols || t.Triangular != p.triangular ||
			p.layer && slices.Max(t.Gain) > integer.MaxWordGain {
			return nil, fmt.Errorf("the coding model is damaged: table %s is missing, or has the wrong size or range",
				p.name)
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
	return m
}

// Hash returns the hash by which a file names the model that it needs.
func (m *Model) Hash() [8]byte { return hashOf(m.coding) }

// Coding returns the model's tables, which have been checked.
func (m *Model) Coding() *prior.Coding { return m.coding }

func (m *Model) table(part int) *integer.Table { return &m.tables[part] }

func (m *Model) of(f *family, part int) *integer.Table { return m.table(f.firstPart + part) }

func hashOf(c *prior.Coding) [8]byte {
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
	return [8]byte(sum.Sum(nil))
}
