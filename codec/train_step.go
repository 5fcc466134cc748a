package codec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

const (
	// cropsPerStep is also the most cores that a step can keep busy.
	cropsPerStep = 8
	// Classes are refitted about refits times, but at least every longestPeriod
	// steps.
	refits        = 100
	longestPeriod = 16
	// Learning rates fall to zero over this last share of the run.
	decayShare = 0.7
	// tallyMemory is what is left of the counts of levels after a step.
	tallyMemory = 0.98
)

// A trainer improves a draft by coding crops with it.
type trainer struct {
	*draft
	trainerState
	crops *cropper
	// model is the draft as it was last rounded.
	model     *Model
	searchers []*searcher
	harvests  [cropsPerStep]harvest
	learners  []*learner
	tallies   [kinds]kernel.Matrix // contexts × buckets
	// usage counts each class lately, and handicaps has what that adds to its bits.
	usage, handicaps [kinds]kernel.Matrix
}

// trainerState is what a checkpoint holds beside the arrays.
type trainerState struct {
	Seed           uint64
	Step, Steps    int
	Budget         float64
	DCT, Symmetric bool
	Images         []string
	// Cost is a running mean of the encoder's cost for a pixel.
	Cost float64
	// Batches counts the steps of each family's network.
	Batches [kinds * maxLevels]int
}

// A sample is one node as the encoder coded it.
type sample struct {
	plane int
	choice
	features, neighbours []int32
	// A block has its target, and the scales that the draft gives its values.
	target, scales []float32
}

// A harvest is what coding one crop gives.
type harvest struct {
	samples      [kinds][maxLevels][]sample
	tally        [kinds][contexts][unaryChances + 1]int32
	integers     []int32
	floats       []float32
	cost, pixels float64
}

// A learner fits one family.
type learner struct {
	kind, level int
	network     *networkLearner
	classes     *classLearner
}

func newTrainer(crops *cropper, state trainerState) *trainer {
	t := &trainer{draft: newDraft(trainedShape), trainerState: state, crops: crops, searchers: make([]*searcher, cropsPerStep)}
	rng := rand.New(rand.NewPCG(0, 1))
	for level := 1; level < t.levels; level++ {
		enlarge := t.matrices[t.enlarge[level]]
		kernel.MulTA(enlarge, linalg.LineCosines(t.Block), linalg.LineCosines(t.Block<<level).Slice(0, t.Block, 0, enlarge.Cols))
		kernel.Scale(enlarge.Data, enlarge.Data, float32(math.Exp2(float64(level)/2)))
	}
	cosines, _ := prior.DCT(t.Block, 1) // the shape is valid
	for kind := range kinds {
		t.guessOdds(kind)
		t.tallies[kind] = kernel.NewMatrix(contexts, unaryChances+1)
		t.usage[kind], t.handicaps[kind] = kernel.NewMatrix(1, t.classes[kind]), kernel.NewMatrix(1, t.classes[kind])
		for level := range t.levels {
			f := &t.families[kind][level]
			t.guessNetwork(f)
			for class := range f.classes {
				t.guessClass(f, class, linearFunctions(&cosines.Params.(*prior.Linear).Orthogonal[0]))
			}
			t.learners = append(t.learners, &learner{kind, level, newNetworkLearner(t.draft, f, rng), newClassLearner(t.draft, f, state.DCT)})
		}
	}
	t.publish(true)
	return t
}

// publish rounds the draft into the model that the next crops are coded with.
func (t *trainer) publish(refitted bool) {
	model := newModel(t.layout, t.round())
	if !refitted {
		model.analysis = t.model.analysis
	}
	t.model = model
}

func (t *trainer) arrays() (arrays []prior.Array) {
	all := slices.Concat(t.matrices, t.tallies[:], t.usage[:], t.handicaps[:])
	for _, l := range t.learners {
		all = slices.Concat(all, l.network.state(), l.classes.state())
	}
	for i, m := range all {
		arrays = append(arrays, prior.Array{Name: fmt.Sprint("array", i), Matrix: m})
	}
	return arrays
}

// period returns the number of steps between refits of the classes.
func (t *trainer) period() int { return min(max(t.Steps/refits, 2), longestPeriod) }

// random returns stream number i of the present step.
func (t *trainer) random(i int) *rand.Rand {
	return rand.New(rand.NewPCG(t.Seed, uint64(t.Step)<<32+uint64(i)))
}

// openSteps returns how many of the steps are open-loop.
func (t *trainer) openSteps() int { return max(1, int(openShare*float64(t.Steps))) }

func (t *trainer) step() {
	open := t.Step < t.openSteps()
	parallel.For(cropsPerStep, func(worker, i int) {
		h, s, rng := &t.harvests[i], t.searcher(worker), t.random(i)
		if h.reset(); !open {
			h.reap(s, t.crops.draw(t.model, rng))
			return
		}
		for range openCrops {
			h.glean(s, t.crops.draw(t.model, rng), rng)
		}
	})
	refit := open || (t.Step+1)%t.period() == 0
	parallel.For(len(t.learners), func(_, i int) {
		l := t.learners[i]
		var samples []*sample
		for h := range t.harvests {
			for j := range t.harvests[h].samples[l.kind][l.level] {
				samples = append(samples, &t.harvests[h].samples[l.kind][l.level][j])
			}
		}
		if open {
			t.learnOpen(l, samples)
		} else {
			t.learnClosed(i, samples, refit)
		}
	})
	if t.Step++; !open {
		t.countLevels()
		var cost, pixels float64
		for i := range t.harvests {
			cost, pixels = cost+t.harvests[i].cost, pixels+t.harvests[i].pixels
		}
		t.Cost += (cost/pixels - t.Cost) / float64(min(t.Step-t.openSteps(), 100))
	}
	t.publish(refit)
}

// What is left of a class's moments after a refit: little at first, when classes
// change fast, and at the end of the open loop as much as after it.
const firstMemory, lastMemory = 0.4, 0.95

func (t *trainer) learnOpen(l *learner, samples []*sample) {
	if t.Step == 0 {
		l.classes.seed(samples)
	}
	l.classes.observe(samples, t.model.analysis().forward[l.kind], true)
	left := 1 - float64(t.Step+1)/float64(t.openSteps())
	l.classes.refit(true, 0, float32(lastMemory-(lastMemory-firstMemory)*left*left))
}

func (t *trainer) learnClosed(i int, samples []*sample, refit bool) {
	l, step := t.learners[i], t.Step-t.openSteps()
	progress := float64(step) / float64(t.Steps-t.openSteps())
	rate := min(1, (1-progress)/decayShare)
	l.network.learn(samples, t.random(cropsPerStep+i), rate, step, &t.Batches[i])
	l.classes.observe(samples, t.model.analysis().forward[l.kind], false)
	t.balance(&t.families[l.kind][l.level], samples, progress)
	if refit {
		l.classes.refit(false, float32(math.Sqrt(rate)), lastMemory)
	}
}

// balance keeps rare classes alive while they learn. Left alone, a class that is
// used a little less is fitted worse and priced higher, until it is not used.
func (t *trainer) balance(f *family, samples []*sample, progress float64) {
	usage, total := t.usage[f.kind].Data[f.firstClass:][:f.classes], float32(f.classes)
	kernel.Scale(usage, usage, usageMemory)
	for _, s := range samples {
		if !s.split {
			usage[s.class]++
		}
	}
	for _, u := range usage {
		total += u
	}
	strength := balanceStrength * float32(max(0, 1-progress/balanceShare))
	for class, u := range usage {
		relative := log2((u + 1) * float32(f.classes) / total)
		t.handicaps[f.kind].Data[f.firstClass+class] = strength * min(relative, relative/2)
	}
}

const (
	// usageMemory is what is left of the counts of classes after a step.
	usageMemory = 0.7
	// A class used half as often as the mean is at first cheaper by balanceStrength
	// bits. That falls to nothing over balanceShare of the closed loop.
	balanceStrength = 1.2
	balanceShare    = 0.9
)

// searcher returns a worker's searcher, set to the present model.
func (t *trainer) searcher(worker int) *searcher {
	if t.searchers[worker] == nil {
		t.searchers[worker] = newSearcher(t.model)
	}
	s := t.searchers[worker]
	s.Model, s.analysis, s.effort = t.model, t.model.analysis(), thorough
	s.handicaps = [kinds][]float32{t.handicaps[luma].Data, t.handicaps[chroma].Data}
	return s
}

func (h *harvest) reset() {
	for kind := range h.samples {
		for level, samples := range h.samples[kind] {
			h.samples[kind][level] = samples[:0]
		}
		clear(h.tally[kind][:])
	}
	h.integers, h.floats, h.cost = h.integers[:0], h.floats[:0], 0
}

// reap codes the encoder's image, which is one tile, and keeps every node.
func (h *harvest) reap(s *searcher, e *encoder) {
	s.tally, s.watch = &h.tally, func(v *view, c *choice) {
		kept := sample{plane: s.plane, choice: *c, features: keep(&h.integers, v.features), neighbours: keep(&h.integers, v.neighbours)}
		if !c.split {
			s.load(v)
			s.blendTarget(c.blend)
			kept.values, kept.target = keep(&h.integers, c.values), keep(&h.floats, s.target.Data)
			kept.scales = keep(&h.floats, s.target.Data[:s.dims])
			squares, _ := s.errors(v.node)
			h.cost += float64(squares)
		}
		h.samples[v.kind][v.level] = append(h.samples[v.kind][v.level], kept)
	}
	s.setSource(&e.header, e.source, e.source.Bounds())
	bits := 8 * len(s.encode())
	h.cost, h.pixels = h.cost+bitCost*float64(bits), float64(len(s.samples[0]))
	s.tally, s.watch = nil, nil
}

// keep returns a copy of values at the end of an arena.
func keep[T int32 | float32](arena *[]T, values []T) []T {
	*arena = append(*arena, values...)
	return (*arena)[len(*arena)-len(values):]
}

// countLevels sets the odds to those seen lately, with the guess as a prior.
func (t *trainer) countLevels() {
	const guessWeight = 4
	for kind, tally := range t.tallies {
		kernel.Scale(tally.Data, tally.Data, tallyMemory)
		for context := range contexts {
			counts, past := tally.Row(context), 0.0
			for bucket := unaryChances; bucket >= 0; bucket-- {
				for h := range t.harvests {
					counts[bucket] += float32(t.harvests[h].tally[kind][context][bucket])
				}
				if bucket < unaryChances {
					guess := guessedOdds(context, bucket)
					odds := (past + guessWeight*guess/(1+guess)) / (float64(counts[bucket]) + guessWeight/(1+guess))
					t.matrices[t.odds[kind]].Row(context)[bucket] = float32(min(max(math.Log2(odds), -12), 12))
				}
				past += float64(counts[bucket])
			}
		}
	}
}
