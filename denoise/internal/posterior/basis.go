package posterior

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

const (
	// In the second sweep a component's variance is ownEnergy times its energy in
	// the first estimate, plus pooledEnergy times its share of its pool's.
	ownEnergy, pooledEnergy = 0.7, 0.12
	// leastContrast is the least energy that a patch's signal is taken to have,
	// against that of the noise.
	leastContrast = 0.005
	// windowPower tapers a patch's weight towards its edges, as a power of a sine.
	windowPower = 0.33
	// minVariance keeps a frequency without noise from dividing by zero.
	minVariance = 1e-12
)

// A basis is an orthonormal basis of the patches of one plane, less their mean,
// with its densities.
type basis struct {
	filters  kernel.Matrix // components × pixels
	features kernel.Matrix // pixels × components, times the window
	// shares are the components' variances, as shares of their sum.
	shares []float32
	groups []group
	// cost is -2 log of a class's probability.
	cost float32
	// bank, unless nil, is the density of the first group, and frame then takes
	// the basis's place in the second sweep.
	bank  *bank
	frame *basis
}

// A group is the components [first, end), which share a density.
type group struct {
	first, end int
	rule       *rule // nil if the density is Gaussian
	// pool lists the components whose energies go with the group's, and share
	// is the sum of their shares.
	pool  []int
	share float32
}

// patchWindow returns the weight of a patch's estimate along one side.
func patchWindow(patch int) []float32 {
	w := make([]float32, patch)
	for i := range w {
		w[i] = float32(math.Pow(math.Sin(math.Pi*(float64(i)+0.5)/float64(patch)), windowPower))
	}
	return w
}

// newBasis returns a basis without groups. scales are the components' deviations.
func newBasis(filters kernel.Matrix, scales []float32, patch int) *basis {
	b := &basis{filters: filters, features: filters.Transpose()}
	window := patchWindow(patch)
	for k := range b.features.Rows {
		kernel.Scale(b.features.Row(k), b.features.Row(k), window[k/patch]*window[k%patch])
	}
	total := kernel.Norm(scales)
	for _, s := range scales {
		b.shares = append(b.shares, float32(max(math.Pow(float64(s)/total, 2), 1e-12)))
	}
	return b
}

// addGroup adds the next size components. A nil pool is the group itself.
func (b *basis) addGroup(size int, rule *rule, pool []int) {
	g := group{rule: rule, pool: pool}
	if len(b.groups) > 0 {
		g.first = b.groups[len(b.groups)-1].end
	}
	g.end = g.first + size
	for i := g.first; i < g.end && pool == nil; i++ {
		g.pool = append(g.pool, i)
	}
	for _, i := range g.pool {
		g.share += b.shares[i]
	}
	b.groups = append(b.groups, g)
}

// ruleOf returns the rule of a density, and adds it to rules if it is new.
func ruleOf(d prior.Density, rules map[prior.Density]*rule) *rule {
	if d = ruleFor(d); d.Family != prior.Gaussian && rules[d] == nil {
		rules[d] = newRule(d)
	}
	return rules[d]
}

// linearBasis prepares one of a linear model's orthogonal transforms. It adds
// the rules that it needs to rules.
func linearBasis(t prior.Transform, patch int, rules map[prior.Density]*rule) (*basis, error) {
	filters, scales, err := byFrequency(t, patch)
	if err != nil {
		return nil, err
	}
	b := newBasis(filters, scales, patch)
	for k, d := range t.Densities {
		var pool []int
		if t.Grid != nil && k < t.Grid.Cells {
			pool = t.Grid.Neighbours(k)
		}
		b.addGroup(d.Dims, ruleOf(d, rules), pool)
	}
	return b, nil
}

// A noisyBasis is a basis under noise of a given spectrum.
type noisyBasis struct {
	*basis
	variances []float32 // of the noise in each component
	// meanVariance is that of the noise along the constant patch of unit norm.
	meanVariance float32
	// snr is the mean of shares over variances.
	snr float32
	// trust is the factor on the energies of a first estimate.
	trust float32
	// These are the bank and the frame under the noise, if there are any.
	infer  inference
	second *noisyBasis
}

// breadth returns the share of the frequencies that noise fills: 1 if it is white.
func breadth(s *prior.Spectrum) float32 {
	mean, squares := float64(s.Variance())+minVariance, 0.0
	for _, v := range s {
		squares += math.Pow((float64(v)+minVariance)/mean, 2)
	}
	return float32(float64(len(s)) / squares)
}

func (b *basis) under(spectrum *prior.Spectrum, patch int, chroma bool) noisyBasis {
	n := noisyBasis{basis: b, variances: spectrum.Variances(b.filters, patch), meanVariance: spectrum[0] + minVariance}
	for i, share := range b.shares {
		n.variances[i] += minVariance
		n.snr += share / n.variances[i] / float32(len(b.shares))
	}
	// Correlated noise has few independent values in a patch, so much of it gets
	// through the first sweep. Chroma does better with the root of this factor.
	n.trust = breadth(spectrum)
	if chroma {
		n.trust = float32(math.Sqrt(float64(n.trust)))
	}
	if b.bank != nil {
		second := b.frame.under(spectrum, patch, chroma)
		n.infer, n.second = b.bank.under(n.variances), &second
	}
	return n
}

// A batch is a run of patches, one in each column, each scaled so that its
// noise has the plane's spectrum.
type batch struct {
	// noisy holds the patches, and then the changes to them times the window.
	noisy kernel.Matrix
	// guide holds the same patches of the first estimate, if there is one.
	guide  kernel.Matrix
	guided bool
	// kept receives the variance of the noise that is left in each patch.
	kept []float32
}

func (x *batch) resize(pixels, patches int, guided bool) {
	x.noisy.Resize(pixels, patches)
	x.guide.Resize(pixels, patches)
	x.guided, x.kept = guided, slices.Grow(x.kept[:0], patches)[:patches]
}

// A workspace is the memory for shrinking batches.
type workspace struct {
	u, energies, rows kernel.Matrix
	members           batch
	classes           []int
	bankSpace
}

// analyse sets w.u to the filters' responses to patches, and w.energies to their
// squares.
func (w *workspace) analyse(b noisyBasis, patches kernel.Matrix) {
	w.u.Resize(b.filters.Rows, patches.Cols)
	w.energies.Resize(b.filters.Rows, patches.Cols)
	kernel.Mul(w.u, b.filters, patches)
	kernel.Product(w.energies.Data, w.u.Data, w.u.Data)
}

// whiteEnergy sets dst to the mean, over the components [first, end), of their
// energies over the noise's.
func (w *workspace) whiteEnergy(dst []float32, b noisyBasis, first, end int) {
	clear(dst)
	for i := first; i < end; i++ {
		kernel.Axpy(dst, w.energies.Row(i), 1/(b.variances[i]*float32(end-first)))
	}
}

// contrast sets dst to the energy of each patch's signal, from energies that
// hold the given share of the noise.
func (w *workspace) contrast(dst []float32, b noisyBasis, noise float32) {
	w.whiteEnergy(dst, b, 0, w.u.Rows)
	kernel.Clamp(dst, dst, noise*(1+leastContrast), math.MaxFloat32)
	kernel.Affine(dst, dst, 1/b.snr, -noise/b.snr)
}

// shrink replaces the noisy patches by the changes that take them to their MAP
// estimates.
func (w *workspace) shrink(b noisyBasis, x batch) {
	w.rows.Resize(2, x.noisy.Cols)
	for j := range x.kept {
		x.kept[j] = b.meanVariance
	}
	if x.guided && b.second != nil {
		b = *b.second
	}
	if x.guided {
		w.shrinkGuided(b, x)
	} else {
		w.shrinkAlone(b, x)
	}
	kernel.Mul(x.noisy, b.features, w.u)
}

// shrinkAlone uses the fitted densities, at each patch's contrast.
func (w *workspace) shrinkAlone(b noisyBasis, x batch) {
	contrast, row := w.rows.Row(0), w.rows.Row(1)
	w.analyse(b, x.noisy)
	w.contrast(contrast, b, 1)
	for _, g := range b.groups {
		if g.first == 0 && b.infer != nil {
			w.shrinkJointly(b, x)
			continue
		}
		if g.rule == nil {
			for i := g.first; i < g.end; i++ {
				kernel.Scale(row, contrast, b.shares[i])
				kernel.Wiener(w.u.Row(i), x.kept, row, b.variances[i])
			}
			continue
		}
		var noise, snr float32
		for i := g.first; i < g.end; i++ {
			noise += b.variances[i]
			snr += b.shares[i] / (b.variances[i] * float32(g.end-g.first))
		}
		w.whiteEnergy(row, b, g.first, g.end)
		g.rule.gains.Cuts(row, x.kept, contrast, 1/g.rule.weight, snr/g.rule.weight, noise)
		for i := g.first; i < g.end; i++ {
			kernel.Product(w.u.Row(i), w.u.Row(i), row)
		}
	}
}

// shrinkGuided takes each component's variance from the guide. A sparse density
// is a mixture of Gaussians of many variances, so what remains is Gaussian.
func (w *workspace) shrinkGuided(b noisyBasis, x batch) {
	pooled, variance := w.rows.Row(0), w.rows.Row(1)
	w.analyse(b, x.guide)
	kernel.Mul(w.u, b.filters, x.noisy)
	for _, g := range b.groups {
		sum := w.energies.Row(g.pool[0])
		for _, i := range g.pool[1:] {
			kernel.Combine(pooled, sum, w.energies.Row(i), 1, 1)
			sum = pooled
		}
		for i := g.first; i < g.end; i++ {
			kernel.Combine(variance, w.energies.Row(i), sum, b.trust*ownEnergy,
				b.trust*pooledEnergy*b.shares[i]/g.share)
			kernel.Wiener(w.u.Row(i), x.kept, variance, b.variances[i])
		}
	}
}
