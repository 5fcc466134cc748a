package v1

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/v1/integer"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

// The kinds of plane, each with its own classes.
const (
	luma = iota
	chroma
	kinds
)

// Limits on a model's shape.
const (
	maxBlock  = 64
	maxLevels = 4
	maxWidth  = 512
	maxStates = 8
)

// layout says which tables a model of some shape has, and what is where.
type layout struct {
	prior.CodingShape
	// coded is the number of coefficients in a block, and dims that number
	// padded to whole vectors.
	coded, dims int
	// A border has two lines of topArm samples and two of leftArm.
	topArm, leftArm, border int
	features                int
	levels                  int
	families                [kinds][]family
	// classes counts those of all sizes, by kind.
	classes [kinds]int
	parts   []part
	// The indices of parts: by kind, and by level from 1.
	odds    [kinds]int
	enlarge [maxLevels]int
}

// A family is the classes for one kind of plane and one size of block, with
// the network that tells which of them to expect.
type family struct {
	kind int
	// classes are numbered from firstClass among all of the kind.
	classes, firstClass int
	// Its tables are parts[firstPart:][:familyParts].
	firstPart int
	// Where each group of the network's outputs starts. The summary comes first.
	splitAt, classAt, emptyAt, blendAt, outputs int
}

// The tables of a family. The first four have a run of rows for each class.
const (
	predictorPart  = iota // border × dims: pixels from border samples
	basisPart             // dims × dims: a function in each row
	priorPart             // summary × dims: log scales from the network's summary
	poolPart              // dims × dims: what a coefficient adds to later scales
	neighboursPart        // the network: a row for each choice of a neighbour
	inputPart
	middlePart
	outputPart
	familyParts
)

var layers = [...]int{inputPart, middlePart, outputPart}

// A part describes one table, whose integers are its values times 2^shift.
type part struct {
	name              string
	rows, cols, shift int
	triangular, layer bool
}

// Fixed-point formats, in bits after the point.
const (
	pixelBits   = 6 // a decoded sample, in quantizer steps
	weightBits  = 12
	basisBits   = 14
	enlargeBits = 10
	featureBits = 10
	logBits     = 8  // hidden units, logits and log scales; logarithms are to base 2
	scaleBits   = 12 // scales and the weights of symbols
	oddsBits    = 3
)

func padded(n int) int {
	return (n + integer.Lanes - 1) / integer.Lanes * integer.Lanes
}

func checkShape(s prior.CodingShape) error {
	outside := func(n, low, high int) bool { return n < low || n > high }
	badClasses := func(n int) bool { return outside(n, 1, prior.MaxClasses) }
	badState := func(next [2]int) bool { return min(next[0], next[1]) < 0 || max(next[0], next[1]) >= len(s.Trellis) }
	switch levels := len(s.Classes[luma]); {
	case outside(levels, 1, maxLevels) || len(s.Classes[chroma]) != levels || outside(s.Block, 2, maxBlock>>(levels-1)):
		return fmt.Errorf("blocks must have 1 to %d sizes, from 2 to %d pixels", maxLevels, maxBlock)
	case slices.ContainsFunc(slices.Concat(s.Classes[:]...), badClasses):
		return fmt.Errorf("each size of block needs 1 to %d classes", prior.MaxClasses)
	case outside(s.Hidden, 1, maxWidth) || s.Hidden != padded(s.Hidden) || outside(s.Summary, 1, maxWidth):
		return errors.New("the networks have an impossible width")
	case outside(len(s.Trellis), 1, maxStates) || slices.ContainsFunc(s.Trellis, badState):
		return errors.New("the quantizer has impossible states")
	case outside(s.Confidence, 1, maxSeen):
		return errors.New("the confidence is impossible")
	}
	return nil
}

// newLayout lays out a shape that has passed checkShape.
func newLayout(s prior.CodingShape) *layout {
	n := s.Block
	l := &layout{CodingShape: s, coded: n * n, dims: padded(n * n), topArm: 2*n + 2,
		leftArm: n + n/2, levels: len(s.Classes[luma])}
	l.border, l.features = 2*l.topArm+2*l.leftArm, (cellFeatures+borderFeatures(n)+1)&^1
	add := func(name string, rows, cols, shift int) int {
		l.parts = append(l.parts, part{name: name, rows: rows, cols: cols, shift: shift})
		return len(l.parts) - 1
	}
	for level := 1; level < l.levels; level++ {
		l.enlarge[level] = add(fmt.Sprint("enlarge", n<<level), n, padded(n<<level), enlargeBits)
	}
	for kind, name := range []string{"luma", "chroma"} {
		l.odds[kind] = add(name+"_odds", contexts, unaryChances, oddsBits)
		for _, classes := range s.Classes[kind] {
			f := family{kind: kind, classes: classes, firstClass: l.classes[kind], splitAt: s.Summary}
			f.classAt = f.splitAt + 1
			f.emptyAt = f.classAt + classes
			f.blendAt = f.emptyAt + classes
			f.outputs = padded(f.blendAt + kind*maxGuides*len(blends))
			l.families[kind], l.classes[kind] = append(l.families[kind], f), l.classes[kind]+classes
		}
		for level := range l.families[kind] {
			f, prefix := &l.families[kind][level], fmt.Sprint(name, n<<level, "_")
			f.firstPart = add(prefix+"predictor", f.classes*l.border, l.dims, weightBits)
			add(prefix+"basis", f.classes*l.dims, l.dims, basisBits)
			add(prefix+"prior", f.classes*s.Summary, l.dims, weightBits)
			pool := add(prefix+"pool", f.classes*l.dims, l.dims, scaleBits)
			l.parts[pool].triangular = true
			add(prefix+"neighbours", l.neighbourRows(kind), s.Hidden, weightBits)
			add(prefix+"input", l.features, s.Hidden, weightBits)
			add(prefix+"middle", s.Hidden, s.Hidden, weightBits)
			add(prefix+"output", s.Hidden, f.outputs, weightBits)
			for _, part := range layers {
				l.parts[f.firstPart+part].layer = true
			}
		}
	}
	return l
}

// A draft is a model's tables in floating point, in the order of the parts.
type draft struct {
	*layout
	matrices []kernel.Matrix
}

func newDraft(shape prior.CodingShape) *draft {
	d := &draft{layout: newLayout(shape)}
	for _, p := range d.parts {
		d.matrices = append(d.matrices, kernel.NewMatrix(p.rows, p.cols))
	}
	return d
}

func (d *draft) of(f *family, part int) kernel.Matrix { return d.matrices[f.firstPart+part] }

// ofClass returns one class's rows of a table.
func (d *draft) ofClass(f *family, part, class int) kernel.Matrix {
	return classRows(d.of(f, part), f, class)
}

func classRows(m kernel.Matrix, f *family, class int) kernel.Matrix {
	rows := m.Rows / f.classes
	return m.Slice(class*rows, (class+1)*rows, 0, m.Cols)
}

// round returns the draft in integers.
func (d *draft) round() *prior.Coding {
	c := &prior.Coding{CodingShape: d.CodingShape}
	for i, p := range d.parts {
		t := roundTable(d.matrices[i], p.shift)
		c.Tables = append(c.Tables, prior.Table{
			Name: p.name, Triangular: p.triangular, Rows: t.Rows, Cols: t.Cols, Gain: t.Gain, Data: t.Data,
		})
	}
	return c
}

// roundTable gives the same result on every machine: no sum has a product in it.
func roundTable(m kernel.Matrix, shift int) integer.Table {
	t := integer.Table{Rows: m.Rows, Cols: m.Cols, Gain: make([]int32, m.Rows), Data: make([]int8, m.Rows*m.Cols)}
	unit := float64(int(1) << shift)
	for i := range m.Rows {
		var peak uint32 // magnitudes are ordered as their bits are
		for _, v := range m.Row(i) {
			peak = max(peak, math.Float32bits(v)&^(1<<31))
		}
		gain := max(1, math.Ceil(float64(math.Float32frombits(peak))*unit/math.MaxInt8))
		t.Gain[i] = int32(gain)
		row, factor := t.Data[i*m.Cols:][:m.Cols], unit/gain
		for j, v := range m.Row(i) {
			row[j] = int8(math.RoundToEven(float64(v) * factor))
		}
	}
	return t
}
