package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/codec/internal/exact"
	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
)

// A sample is a node as the encoder coded it.
type sample struct {
	lossy.Node
	// drawn says that it could have been a copy.
	drawn bool
	// scales are those that the draft gives its values, in their steps.
	scales []float32
}

// contextTask is to predict all that a file says of a node, by maximum likelihood.
func contextTask(f *lossy.Family, summary int) task[sample] {
	g, k, n := newGraph(), f.Functions, f.Scales
	out := g.network(f.Context, differences(f, 0))
	class, prior, pool := g.input(1), g.input(2), g.input(2)
	predicted, magnitudes, none := g.input(k), g.input(k), g.input(n-k)
	bank := func(name string, size int, start nn.Start, l link) *nn.Node {
		return g.bank(f.Prefix+name, f.Bases()*size, start, l)
	}
	logs := g.Add(g.Select(out, prior, bank("prior", summary*n, nn.Normal(0.3), slowed(0.25)), summary, n),
		g.Embed(class, bank("prior_bias", n, startPrior(f), slowed(1)), n))
	carried := g.Multiply(g.Embed(class, bank("carry", k, nn.FirstRow(-4), positive), k), predicted)
	pooled := g.Select(magnitudes, pool, bank("pool", k*n, startPool(f), causal(f)), k, n)
	scales := g.Add(g.Add(g.Exp2(logs, 20), g.Join(carried, none)), pooled)

	fill := func(s *sample, rows [][]float32) {
		copy(rows[0], s.Border)
		copy(rows[1], s.Features)
		kernel.Fill(rows[2], -1)
		for i, row := range s.Neighbours {
			rows[2][i] = float32(row)
		}
		class := float32(-1)
		if !s.Split {
			class = float32(s.Symbol / 2)
		}
		rows[3][0], rows[4][0], rows[5][0], rows[4][1] = class, class, class, float32(f.SummaryAt+s.Symbol%2*summary)
		for j, p := range s.Predicted {
			rows[6][j], rows[7][j] = exact.Abs(p), exact.Abs(s.Values[j])*s.Steps[j]
		}
	}
	return task[sample]{g, []*nn.Node{out, scales}, fill, func(s *sample, outputs, gradients [][]float32) float32 {
		bits := s.judgeSymbols(f, outputs[0], gradients[0])
		if !s.Split {
			bits += s.judgeValues(f, outputs[1], gradients[1])
		}
		return bits
	}}
}

func (s *sample) judgeSymbols(f *lossy.Family, out, slopes []float32) (bits float32) {
	if f.Level > 0 {
		bits, slopes[f.SummaryAt] = judgeFlag(out[f.SummaryAt], s.Split)
	}
	if s.Split {
		return bits
	}
	for g, b := range s.Blend {
		at := f.BlendAt + g*lossy.BlendSymbols
		bits += judgeSymbol(slopes[at:][:lossy.BlendSymbols], out[at:][:lossy.BlendSymbols], int(b))
	}
	symbols := 2 * (f.Classes + f.Copies*rangecoder.Count(s.drawn))
	return bits + judgeSymbol(slopes[:symbols], out[:symbols], s.Symbol)
}

// hardestPull keeps an outlier from pulling harder than a value a few times its scale.
const hardestPull = 6

// judgeValues takes each level as geometric, with half its scale as its mean. A flag is set as often as
// such a level is above zero.
func (s *sample) judgeValues(f *lossy.Family, scales, slopes []float32) (bits float32) {
	for j, step := range s.Steps {
		s.scales[j] = scales[j]/step + 1e-6
	}
	for j, value := range s.Values[:s.Groups*lossy.GroupSize] {
		m, scale := exact.Abs(value), s.scales[j]
		slopes[j] = max((scale-m)/(2+scale), -hardestPull) / (scale * s.Steps[j])
		bits += rangecoder.Log2(1 + scale/2)
		if m > 0 {
			bits += 1 + m/2*rangecoder.Log2(1+2/scale)
		}
	}
	for group := range min(s.Groups+1, f.Functions/lossy.GroupSize) {
		scale := scales[f.Functions+group] + 1e-6
		cost, slope := judgeFlag(rangecoder.Log2(lossy.FlagGain*scale/2), group < s.Groups)
		bits, slopes[f.Functions+group] = bits+cost, slope/scale
	}
	return bits
}

// differences starts filters as differences of samples that lie near each other in a core of so many
// pixels, or else in the border that follows it.
func differences(f *lossy.Family, pixels int) nn.Start {
	return func(m kernel.Matrix, rng *rand.Rand) {
		nn.Normal(0.02)(m, rng)
		for j := range m.Cols {
			from, offsets := rng.IntN(f.Core+1)+rng.IntN(2)*f.Lines*f.Arm+1, []int{1, 2, f.Arm - 1, f.Arm, f.Arm + 1}
			if pixels > 0 {
				from, offsets = rng.IntN(f.Core*(f.Core-1)), []int{1, f.Core - 1, f.Core, f.Core + 1}
			}
			m.Row(from)[j] += 2
			m.Row(min(from+offsets[rng.IntN(len(offsets))], m.Rows-1))[j] -= 2
		}
	}
}

func startPrior(f *lossy.Family) nn.Start {
	return func(m kernel.Matrix, _ *rand.Rand) {
		for i := range m.Data {
			j := i % f.Scales
			if j >= f.Functions {
				j = (j - f.Functions) * lossy.GroupSize
			}
			m.Data[i] = 1 - float32(math.Log2(float64(j+1)))
		}
	}
}

// poolPlace returns the coefficient before which an element of a pooling table adds to a scale, and the one
// whose magnitude it adds.
func poolPlace(f *lossy.Family, i int) (to, from int) {
	to, from = i%f.Scales, i/f.Scales%f.Functions
	if to >= f.Functions {
		to = (to - f.Functions) * lossy.GroupSize
	}
	return to, from
}

func startPool(f *lossy.Family) nn.Start {
	return func(m kernel.Matrix, _ *rand.Rand) {
		for i := range m.Data {
			to, from := poolPlace(f, i)
			m.Data[i] = rangecoder.Log2(0.9 * float32(from+2) / float32((to+2)*(to+2)))
		}
	}
}

// causal is positive for a pooling table, in which a magnitude adds only to later scales.
func causal(f *lossy.Family) link {
	mask := make([]float32, f.Functions*f.Scales)
	for i := range mask {
		to, from := poolPlace(f, i)
		mask[i] = float32(rangecoder.Count(to > from && to < f.Functions))
	}
	return func(parameter, free []float32) {
		positive(parameter, free)
		for class := range slices.Chunk(parameter, len(mask)) {
			kernel.Product(class, class, mask)
		}
	}
}

// proposalTask is to foresee what the search will find.
func proposalTask(f *lossy.Family) task[lossy.Proposal] {
	g := newGraph()
	out := g.network(f.Proposal, differences(f, f.Pixels))
	out = g.Add(out, g.input(out.Width))
	fill := func(p *lossy.Proposal, rows [][]float32) {
		copy(rows[0], p.Input)
		copy(rows[1], p.Features[:])
		copy(rows[2], p.Priors)
	}
	judge := func(p *lossy.Proposal, outputs, gradients [][]float32) (bits float32) {
		if f.Level > 0 {
			bits, gradients[0][f.BlendAt] = judgeFlag(outputs[0][f.BlendAt], p.Split)
			gradients[0][f.BlendAt] *= splitWeight
		}
		if p.Symbol >= 0 {
			bits += judgeSymbol(gradients[0][:2*f.Classes], outputs[0][:2*f.Classes], p.Symbol)
		}
		return bits
	}
	return task[lossy.Proposal]{g, []*nn.Node{out}, fill, judge}
}

// splitWeight is how much more a bit about the split is worth to the search than one about the symbol.
const splitWeight = 3

// tallyMemory is what is left of the counts of levels after a step.
const tallyMemory = 0.99

// countLevels adds new counts to the tally, and sets the odds to those seen lately, with a guess as the prior.
func countLevels(odds []float32, tally kernel.Matrix, counts []*[lossy.Contexts][lossy.Buckets + 1]int32) {
	const guessWeight = 4
	kernel.Scale(tally.Data, tally.Data, tallyMemory)
	for context := range lossy.Contexts {
		row, past := tally.Row(context), float32(0)
		for bucket := lossy.Buckets; bucket >= 0; bucket-- {
			for _, c := range counts {
				row[bucket] += float32(c[context][bucket])
			}
			if row[bucket] < 1e-6 {
				row[bucket] = 0
			}
			if bucket < lossy.Buckets {
				guess := lossy.GuessOdds(context, bucket)
				seen := (past + guessWeight*guess/(1+guess)) / (row[bucket] + guessWeight/(1+guess))
				odds[context*lossy.Buckets+bucket] = min(max(rangecoder.Log2(seen), -12), 12)
			}
			past += row[bucket]
		}
	}
}
