package lossy

import (
	"errors"
	"fmt"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/prior"
)

// The kinds of plane, each with its own classes.
const (
	Luma = iota
	Chroma
	Kinds
)

// Limits on a model's shape.
const (
	maxBlock  = 64
	MaxLevels = 5
	maxWidth  = 1024
	maxCopies = 16
)

// Widths of the networks' inputs beside their energies.
const (
	contextFeatures  = 32
	proposalFeatures = 16
)

// A Layout says how large the tables of a model are, and what is where.
type Layout struct {
	prior.Coding2Shape
	// Families are by kind, then by level: a block of level ℓ has the side Cell·2^ℓ.
	Families [Kinds][]*Family
	// symbols counts those of all levels, by kind.
	symbols [Kinds]int
	levels  int
}

// A Family is the classes for one kind of plane and one size of block.
//
// A block names a symbol: twice the number of its class, plus one if it is transposed.
type Family struct {
	prior.BlockShape
	Kind, Level, Side int
	// Prefix starts the names of its tables.
	Prefix string
	// Pixels and Border are the padded lengths of a core and of a border. A block has Scales: one for
	// each function, then one for the flag before each group of them.
	Pixels, Border, Scales int
	// Symbols are numbered from firstSymbol among all of the kind.
	Symbols, firstSymbol int
	// The outputs of both networks start with the symbols' logits. The context network goes on with
	// those of each guide's blend, and then with a summary for each orientation. The first value
	// of those is also the logit of a split.
	BlendAt, SummaryAt int
	Context, Proposal  NetworkShape
}

// A NetworkShape describes a network. It takes the logarithms of the magnitudes of Energies linear
// filters on its Inputs and of some Features. Two layers of rectified units follow, of which the first
// also adds some rows of an embedding.
type NetworkShape struct {
	Prefix                                                 string
	Inputs, Energies, Features, Embedding, Hidden, Outputs int
}

// Bases counts the classes of both sorts.
func (f *Family) Bases() int { return f.Classes + f.Copies }

// IsCopy reports whether a symbol's block is predicted from an earlier place.
func (f *Family) IsCopy(symbol int) bool { return symbol/2 >= f.Classes }

// NewLayout checks a shape and lays it out.
func NewLayout(s prior.Coding2Shape) (*Layout, error) {
	l := &Layout{Coding2Shape: s, levels: len(s.Blocks[Luma])}
	if outside(l.levels, 1, MaxLevels) || len(s.Blocks[Chroma]) != l.levels ||
		outside(s.Cell, 2, maxBlock>>(l.levels-1)) {
		return nil, fmt.Errorf("blocks must have 1 to %d sizes, from 2 to %d pixels", MaxLevels, maxBlock)
	}
	if !isWidth(s.Summary) || outside(s.Confidence, 0, 1000) {
		return nil, errors.New("the summary or the confidence is impossible")
	}
	for kind, name := range []string{"luma", "chroma"} {
		for level, b := range s.Blocks[kind] {
			f := &Family{BlockShape: b, Kind: kind, Level: level, Side: s.Cell << level, firstSymbol: l.symbols[kind]}
			if !f.isPossible() {
				return nil, fmt.Errorf("%s blocks of side %d have an impossible shape", name, f.Side)
			}
			f.Prefix, f.Symbols = fmt.Sprint(name, f.Side, "_"), 2*f.Bases()
			f.Pixels, f.Border = exact.Padded(b.Core*b.Core), exact.Padded(2*b.Lines*b.Arm)
			f.Scales = b.Functions + exact.Padded(b.Functions/GroupSize)
			f.BlendAt = exact.Padded(f.Symbols)
			f.SummaryAt = f.BlendAt + kind*maxGuides*BlendSymbols
			l.Families[kind], l.symbols[kind] = append(l.Families[kind], f), l.symbols[kind]+f.Symbols
		}
		for _, f := range l.Families[kind] {
			f.Context = NetworkShape{f.Prefix + "context_", f.Border, f.Energies, contextFeatures,
				l.embeddingRows(kind), f.Hidden, f.SummaryAt + 2*s.Summary}
			f.Proposal = NetworkShape{f.Prefix + "proposal_", f.Pixels + f.Border, f.Energies, proposalFeatures,
				0, f.Hidden, f.BlendAt + exact.Lanes}
		}
	}
	return l, nil
}

func outside(n, low, high int) bool { return n < low || n > high }
func isWidth(n int) bool            { return !outside(n, 1, maxWidth) && n%exact.Lanes == 0 }

func (f *Family) isPossible() bool {
	if outside(f.Core, 2, f.Side) || f.Side%f.Core != 0 || f.Side/f.Core&(f.Side/f.Core-1) != 0 {
		return false
	}
	return !outside(f.Functions, 1, exact.Padded(f.Core*f.Core)) && f.Functions%exact.Lanes == 0 &&
		!outside(f.Lines, 1, f.Core) && !outside(f.Arm, f.Core+2, 3*f.Core) && f.Arm%2 == 0 &&
		!outside(f.Classes, 1, prior.MaxClasses) && !outside(f.Copies, 0, maxCopies) &&
		isWidth(f.Energies) && isWidth(f.Hidden)
}

// poolStart returns the first column that is stored of row j of a pooling table. Those up to j
// are zero.
func poolStart(j int) int { return j &^ (exact.Lanes - 1) }

// poolOffset returns where row j of a pooling table is stored.
func (f *Family) poolOffset(j int) int {
	start := poolStart(j)
	return j*(f.Scales-start) + start*(start+exact.Lanes)/2
}
