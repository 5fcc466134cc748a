package learn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/codec/internal/lossless"
	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/codec/internal/rangecoder"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/train"
	"github.com/natprior/natprior/prior"
)

const (
	// cropsPerStep is also the most cores that coding can keep busy.
	cropsPerStep = 8
	// Classes are refitted about refits times, but at least every longestPeriod steps.
	refits, longestPeriod = 100, 16

	// The first steps are open-loop: they code nothing, but give each block of the source the class that makes
	// it sparsest. So no class is priced out before it has learned.
	openShare, mostOpenSteps = 0.15, 150
	// What is left of a class's moments after a refit: little at first, when classes change fast, and at the
	// end of the open loop as much as after it.
	firstMemory, lastMemory = 0.4, 0.95
)

// The highest learning rates.
const contextRate, proposalRate = 4e-3, 3e-3

// A trainer improves a draft by coding crops with it. It is a train.Job.
type trainer struct {
	*lossy.Draft
	crops        *cropper
	families     []*familyLearner
	tallies      [lossy.Kinds]kernel.Matrix // contexts × buckets
	handicaps    [lossy.Kinds][][]float32
	filters      []*prior.Stack
	descents     []*train.Descent[uint64] // of the filters
	exact        *lossless.Model
	exactDescent *train.Descent[lossless.Planes]
	// cost is a running mean of the encoder's cost for a pixel.
	cost kernel.Matrix
	// err is set once the draft is no model any more. Later steps do nothing.
	err error

	recorders [cropsPerStep]lossy.Recorder // by worker
	records   [cropsPerStep]record
	coded     [cropsPerStep]*lossy.Crop
}

// A familyLearner fits all of one family.
type familyLearner struct {
	*classLearner
	context  *fitter[sample]
	proposal *fitter[lossy.Proposal]
	// usage counts each class lately.
	usage kernel.Matrix
}

// A record is what coding one crop gives.
type record struct {
	samples   [lossy.Kinds][lossy.MaxLevels][]sample
	proposals [lossy.Kinds][lossy.MaxLevels][]lossy.Proposal
	tally     lossy.Tally
	integers  arena[int32]
	floats    arena[float32]
	bytes     arena[uint8]
}

// An arena holds copies of slices.
type arena[T int32 | float32 | uint8] []T

func (a *arena[T]) keep(values []T) []T {
	*a = append(*a, values...)
	return (*a)[len(*a)-len(values):]
}

func newTrainer(crops *cropper, shape Shape, opts Options) *trainer {
	layout, _ := lossy.NewLayout(shape.Coding2Shape) // it is a constant
	t := &trainer{Draft: lossy.NewDraft(layout), crops: crops, cost: kernel.NewMatrix(1, 1)}
	for kind, families := range t.Families {
		t.tallies[kind] = kernel.NewMatrix(lossy.Contexts, lossy.Buckets+1)
		countLevels(t.Tables[lossy.OddsName(kind)], t.tallies[kind], nil)
		for _, f := range families {
			t.handicaps[kind] = append(t.handicaps[kind], make([]float32, f.Symbols))
			t.families = append(t.families, &familyLearner{
				classLearner: newClassLearner(t.Draft, f, opts.DCT), usage: kernel.NewMatrix(1, f.Bases()),
				context:  newFitter(contextTask(f, t.Summary), t.Tables, contextRate, opts.Seed),
				proposal: newFitter(proposalTask(f), t.Tables, proposalRate, opts.Seed),
			})
		}
	}
	for _, shape := range shape.Filters {
		filter, _ := prior.NewStack(shape) // it is a constant
		t.filters = append(t.filters, filter)
		t.descents = append(t.descents, newFilterDescent(filter, t.coded[:], opts.Seed))
	}
	t.exact = lossless.NewModel(rand.New(rand.NewPCG(opts.Seed, 0)))
	t.exactDescent = newLosslessDescent(t.exact, crops, opts.Planes)
	return t
}

// State returns everything that a step changes.
func (t *trainer) State() (state []npy.Array) {
	add := func(matrices ...kernel.Matrix) {
		for _, m := range matrices {
			state = append(state, npy.Array{Name: fmt.Sprint("array", len(state)), Matrix: m})
		}
	}
	addArrays := func(arrays []npy.Array) {
		for _, a := range arrays {
			add(a.Matrix)
		}
	}
	add(t.cost, t.tallies[lossy.Luma], t.tallies[lossy.Chroma])
	for kind := range lossy.Kinds {
		add(kernel.View(lossy.Contexts, lossy.Buckets, t.Tables[lossy.OddsName(kind)]))
	}
	for _, f := range t.families {
		add(append(f.state(), f.usage)...)
		addArrays(slices.Concat(f.context.descent.State(), f.proposal.descent.State()))
	}
	for _, d := range t.descents {
		addArrays(d.State())
	}
	addArrays(t.exactDescent.State())
	return state
}

// coding returns the draft as it stands.
func (t *trainer) coding() *prior.Coding2 {
	for _, f := range t.families {
		f.context.descent.Refresh()
		f.proposal.descent.Refresh()
	}
	c := t.Round()
	c.Filters, c.Tables = t.filters, append(c.Tables, t.exact.Table())
	return c
}

// random returns stream number i of a step.
func random(c train.Clock, i int) *rand.Rand {
	return rand.New(rand.NewPCG(c.Seed, uint64(c.Step)<<32+uint64(i)))
}

// Step codes some crops, and fits everything to what the encoder made of them.
func (t *trainer) Step(c train.Clock) (stage string, objective float64) {
	if t.err != nil {
		return "failed", 0
	}
	t.exactDescent.Step(c)
	open := max(1, min(int(openShare*float64(c.Steps)), mostOpenSteps))
	if c.Step < open {
		t.stepOpen(c, open)
		return "classes", 0
	}
	c.Step, c.Steps = c.Step-open, c.Steps-open
	t.stepClosed(c)
	return "coding", float64(t.cost.Data[0])
}

// Rehearse takes a step of a run whose classes and networks have had no time to learn.
func (t *trainer) Rehearse(n int) {
	if n == 0 {
		t.stepOpen(train.Clock{Steps: 1}, 1)
	}
	t.stepClosed(train.Clock{Step: 8 * n, Steps: 8*n + 64})
}

// eachCrop runs work on the step's crops, with a recorder that fills the crop's record.
func (t *trainer) eachCrop(
	c train.Clock,
	work func(i int, r *lossy.Recorder, m *lossy.Model, p lossy.Picture, s lossy.Settings, rng *rand.Rand),
) {
	model, err := lossy.NewModel(t.coding())
	if err != nil {
		t.err = err
		return
	}
	parallel.For(cropsPerStep, func(worker, i int) {
		r, rec, rng := &t.recorders[worker], &t.records[i], random(c, i)
		picture, settings := t.crops.draw(rng).job(rng)
		rec.start(r, settings.Drawn)
		r.Handicaps = &t.handicaps
		work(i, r, model, picture, settings, rng)
	})
}

// start empties the record, and has r fill it.
func (rec *record) start(r *lossy.Recorder, drawn bool) {
	for kind := range lossy.Kinds {
		for level := range lossy.MaxLevels {
			rec.samples[kind][level] = rec.samples[kind][level][:0]
			rec.proposals[kind][level] = rec.proposals[kind][level][:0]
		}
	}
	rec.tally, rec.integers, rec.floats, rec.bytes = lossy.Tally{}, rec.integers[:0], rec.floats[:0], rec.bytes[:0]
	keep := rec.floats.keep
	r.Tally = &rec.tally
	r.Node = func(f *lossy.Family, n *lossy.Node) {
		s := sample{drawn: drawn, Node: lossy.Node{
			Border: keep(n.Border), Features: keep(n.Features), Neighbours: rec.integers.keep(n.Neighbours),
			Split: n.Split,
		}}
		if !n.Split {
			s.Symbol, s.Groups, s.Blend = n.Symbol, n.Groups, rec.bytes.keep(n.Blend)
			s.Target, s.Steps = keep(n.Target), n.Steps
			s.Predicted, s.Values, s.scales = keep(n.Predicted), keep(n.Values), keep(n.Values)
		}
		rec.samples[f.Kind][f.Level] = append(rec.samples[f.Kind][f.Level], s)
	}
	r.Proposal = func(f *lossy.Family, p *lossy.Proposal) {
		rec.proposals[f.Kind][f.Level] = append(rec.proposals[f.Kind][f.Level], lossy.Proposal{
			Input: keep(p.Input), Features: p.Features, Priors: keep(p.Priors), Symbol: p.Symbol, Split: p.Split,
		})
	}
}

// gather returns the samples and the proposals of a family from all records.
func (t *trainer) gather(f *lossy.Family) (samples []*sample, proposals []*lossy.Proposal) {
	for r := range t.records {
		for i := range t.records[r].samples[f.Kind][f.Level] {
			samples = append(samples, &t.records[r].samples[f.Kind][f.Level][i])
		}
		for i := range t.records[r].proposals[f.Kind][f.Level] {
			proposals = append(proposals, &t.records[r].proposals[f.Kind][f.Level][i])
		}
	}
	return samples, proposals
}

func (t *trainer) stepOpen(c train.Clock, steps int) {
	t.eachCrop(train.Clock{Seed: ^c.Seed, Step: c.Step},
		func(_ int, r *lossy.Recorder, m *lossy.Model, p lossy.Picture, s lossy.Settings, rng *rand.Rand) {
			s.Tuning = lossy.PSNR
			r.Survey(m, p, s, rng)
		})
	parallel.For(len(t.families), func(_, i int) {
		f := t.families[i]
		samples, _ := t.gather(f.Family)
		// The first three rounds of samples are seeded, as they were sorted by classes that knew nothing.
		if c.Step < min(3, steps) {
			f.seed(samples)
		}
		f.observe(samples, true)
		left := 1 - float64(c.Step+1)/float64(steps)
		if (steps-1-c.Step)%max(steps/20, 1) == 0 || c.Step == 2 {
			f.refit(true, 0, float32(lastMemory-0.15-(lastMemory-firstMemory)*left*left))
		}
	})
}

// extraDoubt is added to the search's while the proposals are young, and to one crop of each step for good, so
// that they do not only confirm themselves.
const extraDoubt = 4

func (t *trainer) stepClosed(c train.Clock) {
	for _, f := range t.families {
		f.balance(t.handicaps[f.Kind][f.Level], c)
	}
	t.eachCrop(c, func(i int, r *lossy.Recorder, m *lossy.Model, p lossy.Picture, s lossy.Settings, _ *rand.Rand) {
		if i == 0 {
			s.Effort++
		}
		r.Discount = discount * float32(max(0, 1-(1-c.Left())/discountShare))
		t.coded[i] = r.Encode(m, p, s, extraDoubt*float32(rangecoder.Count(c.Step < 20)))
	})
	if t.err != nil {
		return
	}
	period := min(max(c.Steps/refits, 2), longestPeriod)
	parallel.For(len(t.families), func(_, i int) {
		f, rng := t.families[i], random(c, cropsPerStep+i)
		samples, proposals := t.gather(f.Family)
		f.context.learn(samples, c, rng)
		f.proposal.learn(proposals, c, rng)
		f.observe(samples, false)
		f.count(samples)
		if (c.Step+1)%period == 0 {
			f.refit(false, float32(math.Sqrt(min(1, c.Left()/0.7))), lastMemory)
		}
	})
	for kind, tally := range t.tallies {
		var counts []*[lossy.Contexts][lossy.Buckets + 1]int32
		for i := range t.records {
			counts = append(counts, &t.records[i].tally[kind])
		}
		countLevels(t.Tables[lossy.OddsName(kind)], tally, counts)
	}
	for _, d := range t.descents {
		for i := range filterSteps {
			d.Step(subStep(c, i, filterSteps))
		}
	}
	for _, crop := range t.coded {
		t.cost.Data[0] += (float32(crop.Cost) - t.cost.Data[0]) / float32(cropsPerStep*min(c.Step+1, 100))
	}
}

// Large blocks learn only where they are used, and are used only once they have learned. So at first they
// get a discount, which falls to nothing over discountShare of the closed loop.
const discount, discountShare = 0.1, 0.5

const (
	// usageMemory is what is left of the counts of classes after a step.
	usageMemory = 0.8
	// A class used half as often as the mean is at first cheaper by balanceStrength bits. That falls to
	// nothing over balanceShare of the closed loop.
	balanceStrength, balanceShare = 0.8, 0.9
)

func (f *familyLearner) count(samples []*sample) {
	kernel.Scale(f.usage.Data, f.usage.Data, usageMemory)
	for _, s := range samples {
		if !s.Split {
			f.usage.Data[s.Symbol/2]++
		}
	}
}

// balance keeps rare classes alive while they learn. Left alone, a class that is used a little less is fitted
// worse and priced higher, until it is not used.
func (f *familyLearner) balance(handicaps []float32, c train.Clock) {
	usage, total := f.usage.Data[:f.Classes], float32(f.Classes)
	for _, u := range usage {
		total += u
	}
	strength := balanceStrength * float32(max(0, 1-(1-c.Left())/balanceShare))
	for class, u := range usage {
		relative := rangecoder.Log2((u + 1) * float32(f.Classes) / total)
		kernel.Fill(handicaps[2*class:][:2], strength*min(relative, relative/2))
	}
}
