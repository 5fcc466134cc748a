package codec

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/codec/internal/integer"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/train"
	"github.com/natprior/natprior/prior"
)

const batchSize = 256

// The highest learning rates. Those of the classes' scales, which move once in a
// step, are higher than the network's, which moves once in a batch.
const (
	networkRate = 3e-3
	priorRate   = 3e-3
	poolRate    = 2e-2
)

// A networkLearner fits a family's probabilities by maximum likelihood: its
// network, and its classes' prior scales and pooling weights.
type networkLearner struct {
	*draft
	*family
	// logPool has the logarithms of the pooling weights, which keeps them positive.
	logPool    kernel.Matrix
	gradients  [familyParts]kernel.Matrix
	optimizers [familyParts]*train.Optimizer
	// The values of the input and of each layer for a batch, and their gradients.
	values, slopes  [len(layers) + 1]kernel.Matrix
	priors          kernel.Matrix
	dScales, before []float32
	exponents       []int32
}

// asVector views a matrix as one row, which the optimizer gives plain Adam steps.
func asVector(m kernel.Matrix) kernel.Matrix { return kernel.View(1, len(m.Data), m.Data) }

// newNetworkLearner also adds random weights to the guessed ones.
func newNetworkLearner(d *draft, f *family, rng *rand.Rand) *networkLearner {
	l := &networkLearner{draft: d, family: f, logPool: d.of(f, poolPart).Clone(), dScales: make([]float32, d.dims)}
	l.priors, l.exponents = kernel.NewMatrix(1, d.dims), make([]int32, max(d.dims, f.outputs))
	for part, deviation := range [familyParts]float64{priorPart: 0.02, inputPart: 0.1, middlePart: 0.12, outputPart: 0.02} {
		for i := range d.of(f, part).Data {
			d.of(f, part).Data[i] += float32(deviation * rng.NormFloat64())
		}
	}
	for i, w := range l.logPool.Data {
		l.logPool.Data[i] = float32(math.Log2(float64(w) + 0.004))
	}
	for part := priorPart; part < familyParts; part++ {
		weights := d.of(f, part)
		l.gradients[part] = kernel.NewMatrix(weights.Rows, weights.Cols)
		if part == poolPart {
			weights = l.logPool
		}
		if part < inputPart {
			weights = asVector(weights)
		}
		l.optimizers[part] = train.NewOptimizer(prior.Array{Matrix: weights})
	}
	return l
}

func (l *networkLearner) state() (state []kernel.Matrix) {
	for _, o := range l.optimizers[priorPart:] {
		for _, a := range o.State() {
			state = append(state, a.Matrix)
		}
	}
	return state
}

// descend takes a step on one table and clears its gradient.
func (l *networkLearner) descend(part, step int, rate float64) {
	gradient, optimizer := l.gradients[part], l.optimizers[part]
	defer clear(gradient.Data)
	if part < inputPart {
		optimizer.Step(asVector(gradient), step, float32(rate))
		return
	}
	// Dead units leave directions with no gradient, in which the optimizer can leap.
	const longestStep = 4
	weights, limit := l.of(l.family, part).Data, float32(longestStep*rate)
	l.before = append(l.before[:0], weights...)
	optimizer.Step(gradient, step, float32(rate))
	kernel.Axpy(weights, l.before, -1)
	kernel.Clamp(weights, weights, -limit, limit)
	kernel.Axpy(weights, l.before, 1)
	kernel.Clamp(weights, weights, -maxWeight, maxWeight)
}

// learn passes once over the samples, and sets their scales.
func (l *networkLearner) learn(samples []*sample, rng *rand.Rand, rate float64, step int, batches *int) {
	if len(samples) == 0 {
		return
	}
	rng.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	count := (len(samples) + batchSize - 1) / batchSize
	for batch := range slices.Chunk(samples, (len(samples)+count-1)/count) {
		l.forward(batch)
		for i, s := range batch {
			l.judge(s, l.values[len(layers)].Row(i), l.slopes[len(layers)].Row(i))
		}
		l.back(batch)
		for part := neighboursPart; part < familyParts; part++ {
			l.descend(part, *batches, networkRate*rate*min(1, float64(*batches+1)/20))
		}
		*batches++
	}
	l.descend(priorPart, step, priorRate*rate)
	l.descend(poolPart, step, poolRate*rate)
	kernel.Clamp(l.logPool.Data, l.logPool.Data, -12, 1)
	pool := l.of(l.family, poolPart)
	for i := range pool.Rows {
		l.exp2(pool.Row(i), l.logPool.Row(i))
		clear(pool.Row(i)[:i%l.dims+1])
	}
}

// exp2 sets dst to 2^x as the coder computes it.
func (l *networkLearner) exp2(dst, x []float32) {
	for i, v := range x {
		l.exponents[i] = int32(v * (1 << logBits))
	}
	integer.Power(l.exponents[:padded(len(x))], l.exponents)
	for i := range x {
		dst[i] = float32(l.exponents[i]) / (1 << scaleBits)
	}
}

// forward is tile.look in floating point, for a batch.
func (l *networkLearner) forward(batch []*sample) {
	l.values[0].Resize(len(batch), l.features)
	for i, s := range batch {
		row := l.values[0].Row(i)
		for j, f := range s.features {
			row[j] = float32(f) / (1 << featureBits)
		}
	}
	for k, part := range layers {
		weights, out := l.of(l.family, part), &l.values[k+1]
		out.Resize(len(batch), weights.Cols)
		l.slopes[k+1].Resize(len(batch), weights.Cols)
		kernel.Mul(*out, l.values[k], weights)
		for i, s := range batch {
			if k == 0 {
				for _, row := range s.neighbours {
					kernel.Axpy(out.Row(i), l.of(l.family, neighboursPart).Row(int(row)), 1)
				}
			}
			out.Row(i)[0] = 1
		}
		if part != outputPart {
			kernel.Clamp(out.Data, out.Data, 0, maxHidden>>logBits)
		}
	}
}

func (l *networkLearner) back(batch []*sample) {
	for k, part := range slices.Backward(layers[:]) {
		slopes := l.slopes[k+1]
		for i := range batch {
			slopes.Row(i)[0] = 0
		}
		if part != outputPart {
			kernel.WherePositive(slopes.Data, slopes.Data, l.values[k+1].Data)
		}
		kernel.MulTA(l.gradients[part], l.values[k], slopes)
		if k > 0 {
			kernel.MulTB(l.slopes[k], slopes, l.of(l.family, part))
		}
	}
	for i, s := range batch {
		for _, row := range s.neighbours {
			kernel.Axpy(l.gradients[neighboursPart].Row(int(row)), l.slopes[1].Row(i), 1)
		}
	}
}

// judge sets slopes to the gradient of a sample's bits at the network's outputs.
func (l *networkLearner) judge(s *sample, out, slopes []float32) {
	clear(slopes)
	judgeFlag := func(at int, set bool) {
		slopes[at] = float32(1/(1+math.Exp2(-float64(out[at])))) - float32(flag(set))
	}
	judgeSymbol := func(at, n, symbol int) {
		logits, p := out[at:][:n], slopes[at:][:n]
		kernel.Affine(p, logits, 1, 8-slices.Max(logits))
		l.exp2(p, p)
		var total float32
		for _, w := range p {
			total += w
		}
		kernel.Scale(p, p, 1/total)
		p[symbol]--
	}
	if l.firstClass > 0 {
		judgeFlag(l.splitAt, s.split)
	}
	if s.split {
		return
	}
	for g, b := range s.blend[:s.plane] {
		judgeSymbol(l.blendAt+g*len(blends), len(blends), int(b))
	}
	judgeSymbol(l.classAt, l.family.classes, s.class)
	if judgeFlag(l.emptyAt+s.class, s.empty); s.empty {
		clear(s.scales)
		return
	}
	l.judgeValues(s, out[:l.Summary], slopes[:l.Summary])
}

// judgeValues takes each level as geometric, with half its scale as its mean.
func (l *networkLearner) judgeValues(s *sample, summary, slopes []float32) {
	weights, pool := l.ofClass(l.family, priorPart, s.class), l.ofClass(l.family, poolPart, s.class)
	dWeights, dPool := classRows(l.gradients[priorPart], l.family, s.class), classRows(l.gradients[poolPart], l.family, s.class)
	priors, d := l.priors, l.dScales
	kernel.MulVector(priors.Data, summary, weights)
	l.exp2(priors.Data, priors.Data)
	copy(s.scales, priors.Data)
	for j, value := range s.values {
		// An outlier pulls no harder than a value a few times its scale.
		const hardestPull = 6
		magnitude, scale := float32(abs(value)), s.scales[j]
		if d[j] = max((scale-magnitude)/(2+scale), -hardestPull) / scale; value != 0 {
			kernel.Axpy(s.scales, pool.Row(j), min(magnitude, maxPooled))
		}
	}
	// The gradient at a weight's logarithm has the weight as a factor too, which
	// Adam would take out again.
	for j, value := range s.values {
		if value != 0 {
			kernel.Axpy(dPool.Row(j), d, float32(min(abs(value), maxPooled)))
		}
	}
	kernel.Product(d, d, priors.Data)
	for k, z := range summary {
		kernel.Axpy(dWeights.Row(k), d, z)
		slopes[k] = kernel.Dot(weights.Row(k), d)
	}
}
