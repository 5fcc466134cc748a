package v1

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/v1/integer"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

// This file and derive_basis.go turn a linear or mixture model into a coding
// model. Files name the result by its hash, so it must come out the same on every
// machine and in every release: the constants are part of the format, only
// operations that IEEE 754 defines exactly are used, and every product goes
// through times, which keeps the compiler from fusing it with a sum.

func times(a, b float64) float64 { return float64(a * b) }

// roughLog is log2 with a straight line for each octave.
func roughLog(x float64) float64 {
	return times(float64(int64(math.Float32bits(float32(x)))-127<<23), 0x1p-23)
}

// derivedConfidence lets the guessed probabilities give way quickly.
const derivedConfidence = 12

func derive(m *prior.Model) (*prior.Coding, error) {
	shape := m.Layout()
	if shape.Patch == 0 || !m.HasLikelihood() {
		return nil, fmt.Errorf("%w: this %s model cannot compress images", prior.ErrKind, m.Kind)
	}
	classes := 1
	mixture, mixed := m.Params.(*prior.Mixture)
	if mixed {
		classes = len(mixture.Classes)
	}
	d := newDraft(prior.CodingShape{
		Block: shape.Patch, Classes: [kinds][]int{{classes}, {classes}}, Hidden: integer.Lanes, Summary: 2,
		Trellis: eightStates, Confidence: derivedConfidence,
	})
	for kind := range kinds {
		f, plane := &d.families[kind][0], min(kind, shape.Planes-1)
		d.guessOdds(kind)
		d.guessNetwork(f)
		if linear, ok := m.Params.(*prior.Linear); ok {
			d.guessClass(f, 0, linearFunctions(&linear.Orthogonal[plane]))
			continue
		}
		parallel.For(classes, func(_, class int) {
			d.guessClass(f, class, mixtureFunctions(&mixture.Classes[class], plane, shape.Pixels()))
			d.of(f, outputPart).Row(0)[f.classAt+class] = float32(max(roughLog(mixture.Classes[class].Weight), -20))
		})
	}
	return d.round(), nil
}

// guessedOdds returns the odds that a level is past a bucket, given that it has
// reached it: those of a geometric distribution with a heavier tail.
func guessedOdds(context, bucket int) float64 {
	bin, odd := context/(2*runBins), context/runBins%2
	mean := math.Ldexp(float64(9+2*(bin%4)), bin/4+firstOctave-4)
	if odd == 1 && bucket == 0 {
		mean = times(mean, 2)
	}
	start, extra := bucketStart(bucket)
	return (mean + times(0.06, float64(start))) / float64(int(1)<<extra)
}

func (d *draft) guessOdds(kind int) {
	for context := range contexts {
		for bucket := range unaryChances {
			d.matrices[d.odds[kind]].Row(context)[bucket] = float32(roughLog(guessedOdds(context, bucket)))
		}
	}
}

// guessNetwork passes the logarithm of the activity nearby through unit 1 of
// each layer to the summary and to the flag for an empty block.
func (d *draft) guessNetwork(f *family) {
	d.of(f, inputPart).Row(nearbyFeature)[1] = 1 << (featureBits - logBits)
	d.of(f, middlePart).Row(1)[1] = 1
	bias, slope := d.of(f, outputPart).Row(0), d.of(f, outputPart).Row(1)
	slope[1] = 1
	fill(bias[f.emptyAt:][:f.classes], float32(3+f.kind))
	fill(slope[f.emptyAt:][:f.classes], -1.5)
	for i := range f.kind * maxGuides * len(blends) {
		bias[f.blendAt+i] = float32(6 * flag(i%len(blends) == int(noBlend)))
	}
}

// guessClass fills in a class from functions of zero mean. The constant goes
// first, then they follow from the largest deviation down.
func (d *draft) guessClass(f *family, class int, functions []function) {
	coarse := func(x float64) int { return int(math.Float32bits(float32(x)) >> 16) }
	slices.SortStableFunc(functions, func(a, b function) int {
		return cmp.Compare(coarse(b.deviation), coarse(a.deviation))
	})
	functions = slices.Insert(functions, 0, function{
		values: constant(d.coded), deviation: times(1.25, functions[0].deviation),
	})
	basis, scales, pool := d.ofClass(f, basisPart, class), d.ofClass(f, priorPart, class), d.ofClass(f, poolPart, class)
	for j := range functions {
		fn := &functions[j]
		fn.describe(d.Block)
		fn.deviation = max(fn.deviation, times(functions[0].deviation, 0x1p-8))
		for i, v := range fn.values {
			basis.Row(j)[i] = float32(min(max(v, -1), 1))
		}
		// The later a coefficient, the more of its scale comes from the earlier.
		share, relative := times(0.75, float64(j))/float64(j+3), roughLog(fn.deviation/functions[0].deviation)
		scales.Row(0)[j] = float32(0.4 + times(1.6, relative) + roughLog(1-share))
		scales.Row(1)[j] = float32(0.37 - times(0.1, relative))
		likeness, total := make([]float64, j), 0.0
		for i := range likeness {
			likeness[i] = fn.likeness(&functions[i])
			total += likeness[i]
		}
		for i, l := range likeness {
			pool.Row(i)[j] = float32(times(times(share, l/total), fn.deviation/functions[i].deviation))
		}
	}
	d.guessPredictor(d.ofClass(f, predictorPart, class))
}

// guessPredictor predicts a separable first-order Markov field.
func (d *draft) guessPredictor(predictor kernel.Matrix) {
	const correlation = 0.8
	n, down := d.Block, 1.0
	for y := range n {
		down = times(down, correlation)
		across := 1.0
		for x := range n {
			across = times(across, correlation)
			predictor.Row(2 + x)[y*n+x] = float32(down)
			predictor.Row(2*d.topArm + y)[y*n+x] = float32(across)
			predictor.Row(1)[y*n+x] = float32(-times(down, across))
		}
	}
}
