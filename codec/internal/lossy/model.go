package lossy

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/prior"
)

// A Model holds the tables of a prior.Coding2, by their meaning. It is safe for concurrent use.
type Model struct {
	*Layout
	Filters []*prior.Stack
	tables  [Kinds][]*familyTables
	// odds has eight times the logarithm of each chance's first odds, by kind.
	odds [Kinds][]int8
}

type familyTables struct {
	*Family
	context, proposal network
	classes           []class
	// enlarge has orthonormal rows that interpolate a line of the core, and enlargeT is its transpose.
	enlarge, enlargeT []float32
}

// A class is a predictor and a basis, with the sizes that its coefficients are expected to have.
type class struct {
	// predictor takes a border to coefficients, and basis takes coefficients times norms to a core.
	predictor, basis exact.Matrix
	norms            []float32
	// frequencies say where each function lies on a curve of steps.
	frequencies []int8
	// Before any coefficient is known, the scales are 2^(priorBias + summary prior) + carry |prediction|.
	prior            exact.Matrix
	priorBias, carry []float32
	// Magnitude j adds itself, times poolGains[j], times row j of pool to the scales.
	pool      []int8
	poolGains []float32

	// forward is what only an encoder needs.
	once    sync.Once
	forward *forwardTables
}

type network struct {
	NetworkShape
	filters        exact.Matrix
	embedding      []int8
	embeddingGains []float32
	layers         [3]exact.Matrix
	biases         [3][]float32
}

// LayerNames are those of a network's layers, whose biases end in _bias.
var LayerNames = [3]string{"input", "middle", "output"}

// A form is the way in which a table is stored.
type form int

const (
	floats    form = iota
	byColumns      // an exact.Matrix
	byRows         // bytes row by row, and a gain for each row
	asBasis        // the pairs of an exact.Matrix, a gain for each row, and a frequency for each row
	asPool         // byRows, with each row from its poolStart
	asOdds         // bytes that count eighths
)

// A part describes a table that holds count matrices.
type part struct {
	name              string
	form              form
	count, rows, cols int
	family            *Family
}

// sizes returns the bytes and the floats that one matrix takes.
func (p part) sizes() (bytes, gains int) {
	switch n := p.rows * p.cols; p.form {
	case floats:
		return 0, n
	case byColumns:
		return n, p.cols
	case byRows:
		return n, p.rows
	case asBasis:
		return n + p.rows, p.rows
	case asPool:
		return p.family.poolOffset(p.rows), p.rows
	default:
		return n, 0
	}
}

// NewModel readies c, which must not be changed afterwards. It ignores tables that it does not know.
func NewModel(c *prior.Coding2) (*Model, error) {
	layout, err := NewLayout(c.Coding2Shape)
	if err != nil {
		return nil, err
	}
	byName := map[string]prior.PackedTable{}
	for _, t := range c.Tables {
		byName[t.Name] = t
	}
	layout.eachPart(func(p part) {
		t := byName[p.name]
		bytes, gains := p.sizes()
		if len(t.Bytes) != p.count*bytes || len(t.Floats) != p.count*gains || slices.ContainsFunc(t.Floats, isWild) {
			err = cmp.Or(err, fmt.Errorf("table %s is missing, or has the wrong size or range", p.name))
		}
	})
	for _, filter := range c.Filters {
		if reachOf(filter.Shape()) > maxReach {
			err = cmp.Or(err, fmt.Errorf("a post-filter sees further than %d pixels", maxReach))
		}
	}
	if err != nil {
		return nil, err
	}
	m := &Model{Layout: layout, Filters: c.Filters}
	m.bind(func(name string, i, count int) ([]int8, []float32) {
		t := byName[name]
		bytes, gains := len(t.Bytes)/count, len(t.Floats)/count
		return t.Bytes[i*bytes:][:bytes], t.Floats[i*gains:][:gains]
	})
	return m, nil
}

// isWild keeps every sum that a decoder takes finite.
func isWild(v float32) bool { return !(exact.Abs(v) <= 256) }

// OddsName returns the name of the table of a kind's first odds.
func OddsName(kind int) string { return []string{"luma_odds", "chroma_odds"}[kind] }

func (l *Layout) eachPart(visit func(part)) {
	for kind, families := range l.Families {
		visit(part{OddsName(kind), asOdds, 1, Contexts, Buckets, nil})
		for _, f := range families {
			add := func(name string, form form, count, rows, cols int) {
				if rows > 0 {
					visit(part{name, form, count, rows, cols, f})
				}
			}
			for _, n := range []NetworkShape{f.Context, f.Proposal} {
				add(n.Prefix+"filters", byColumns, 1, n.Inputs, n.Energies)
				add(n.Prefix+"embedding", byRows, 1, n.Embedding, n.Hidden)
				widths := []int{n.Energies + n.Features, n.Hidden, n.Hidden, n.Outputs}
				for i, layer := range LayerNames {
					add(n.Prefix+layer, byColumns, 1, widths[i], widths[i+1])
					add(n.Prefix+layer+"_bias", floats, 1, 1, widths[i+1])
				}
			}
			if f.Core < f.Side {
				add(f.Prefix+"enlarge", floats, 1, f.Core, f.Side)
			}
			add(f.Prefix+"predictor", byColumns, f.Classes, f.Border, f.Functions)
			add(f.Prefix+"basis", asBasis, f.Bases(), f.Functions, f.Pixels)
			add(f.Prefix+"prior", byColumns, f.Bases(), l.Summary, f.Scales)
			add(f.Prefix+"prior_bias", floats, f.Bases(), 1, f.Scales)
			add(f.Prefix+"carry", floats, f.Bases(), 1, f.Functions)
			add(f.Prefix+"pool", asPool, f.Bases(), f.Functions, f.Scales)
		}
	}
}

// A tableSource returns matrix i of the count in a table.
type tableSource func(name string, i, count int) ([]int8, []float32)

func (m *Model) bind(get tableSource) {
	for kind, families := range m.Families {
		m.odds[kind], _ = get(OddsName(kind), 0, 1)
		for _, f := range families {
			t := &familyTables{Family: f, classes: make([]class, f.Bases())}
			t.context, t.proposal = bindNetwork(f.Context, get), bindNetwork(f.Proposal, get)
			if f.Core < f.Side {
				_, t.enlarge = get(f.Prefix+"enlarge", 0, 1)
				t.enlargeT = make([]float32, len(t.enlarge))
				for i, v := range t.enlarge {
					t.enlargeT[i%f.Side*f.Core+i/f.Side] = v
				}
			}
			for k := range t.classes {
				t.classes[k].bind(f, k, get)
			}
			m.tables[kind] = append(m.tables[kind], t)
		}
	}
}

func bindNetwork(shape NetworkShape, get tableSource) network {
	n := network{NetworkShape: shape}
	n.filters.Pairs, n.filters.Gains = get(n.Prefix+"filters", 0, 1)
	n.embedding, n.embeddingGains = get(n.Prefix+"embedding", 0, 1)
	for i, layer := range LayerNames {
		n.layers[i].Pairs, n.layers[i].Gains = get(n.Prefix+layer, 0, 1)
		_, n.biases[i] = get(n.Prefix+layer+"_bias", 0, 1)
	}
	return n
}

func (c *class) bind(f *Family, k int, get tableSource) {
	if k < f.Classes {
		c.predictor.Pairs, c.predictor.Gains = get(f.Prefix+"predictor", k, f.Classes)
	}
	basis, norms := get(f.Prefix+"basis", k, f.Bases())
	c.basis, c.norms = exact.Matrix{Pairs: basis, Gains: ones[:f.Pixels]}, norms
	c.frequencies = basis[f.Functions*f.Pixels:]
	c.prior.Pairs, c.prior.Gains = get(f.Prefix+"prior", k, f.Bases())
	_, c.priorBias = get(f.Prefix+"prior_bias", k, f.Bases())
	_, c.carry = get(f.Prefix+"carry", k, f.Bases())
	c.pool, c.poolGains = get(f.Prefix+"pool", k, f.Bases())
}

// longest is the length of the longest vector of any model.
const longest = 1 << 16

// These are never written.
var (
	zeros [longest]float32
	ones  = slices.Repeat([]float32{1}, 2*maxBlock*maxBlock)
)

// A workspace holds the values inside a network.
type workspace struct {
	input, hidden []float32
	words         exact.Vector
}

// run sets out to the outputs for the inputs x, the features and the rows of the embedding.
func (n *network) run(out []float32, x *exact.Vector, features []float32, rows []int32, w *workspace) {
	input, hidden := w.input[:n.Energies+n.Features], w.hidden[:n.Hidden]
	n.filters.Mul(input, zeros[:], x, exact.NoFloor)
	copy(input[n.Energies:], features)
	exact.LogMagnitude(input, input)
	w.words.Set(input)
	base := n.biases[0]
	for _, row := range rows {
		exact.AddBytes(hidden, base, n.embedding[int(row)*n.Hidden:][:n.Hidden], n.embeddingGains[row])
		base = hidden
	}
	n.layers[0].Mul(hidden, base, &w.words, 0)
	w.words.Set(hidden)
	n.layers[1].Mul(hidden, n.biases[1], &w.words, 0)
	w.words.Set(hidden)
	n.layers[2].Mul(out, n.biases[2], &w.words, exact.NoFloor)
}
