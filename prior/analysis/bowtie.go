package analysis

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
)

// A joint histogram has jointBins bins for each response, binsPerDeviation to a
// deviation, and zero between the middle two.
const jointBins, binsPerDeviation = 32, 4

// A jointHistogram counts pairs of standardized responses. The outer bins take the
// values beyond them too.
type jointHistogram struct {
	counts [jointBins][jointBins]float64 // by the first, and then the second
	// energies are the sums of the second's squares, by the first.
	totals, energies [jointBins]float64
}

// closestPartners counts each unit's responses with those of the unit that is most
// correlated with it.
func closestPartners(c code, pairs []unitPair, correlation func(unitPair) float64) *jointHistogram {
	partners, best := make([]int, c.Rows), slices.Repeat([]float64{math.Inf(-1)}, c.Rows)
	for _, p := range pairs {
		for _, end := range [...]unitPair{p, {p.j, p.i}} {
			if r := correlation(p); r > best[end.i] {
				partners[end.i], best[end.i] = end.j, r
			}
		}
	}
	bin := func(s float32) int { return min(max(int(s*binsPerDeviation+jointBins/2), 0), jointBins-1) }
	h := new(jointHistogram)
	for i, partner := range partners {
		if c.deviations[i] == 0 {
			continue
		}
		second := c.Row(partner)
		for t, s := range c.Row(i) {
			h.counts[bin(s)][bin(second[t])]++
			h.totals[bin(s)]++
			h.energies[bin(s)] += float64(second[t] * second[t])
		}
	}
	return h
}

// deviation returns that of the second response where the first's magnitude lies
// between two limits, or zero if it never does.
func (h *jointHistogram) deviation(low, high float64) float64 {
	var total, energy float64
	for b := range jointBins {
		if magnitude := math.Abs(float64(b)+0.5-jointBins/2) / binsPerDeviation; magnitude > low && magnitude < high {
			total, energy = total+h.totals[b], energy+h.energies[b]
		}
	}
	return math.Sqrt(energy / max(1, total))
}

// widening is [Dependence.BowTie], or zero if there is no such ratio.
func (h *jointHistogram) widening() float64 {
	if quiet := h.deviation(0, 0.5); quiet > 0 {
		return h.deviation(1.5, jointBins) / quiet
	}
	return 0
}

// plot shows the second response's histogram in each column, scaled to a peak of 1.
func (h *jointHistogram) plot(name string) figure.Plot {
	const inner = jointBins - 2
	m := figure.Map{Values: make([]float64, inner*inner), Columns: inner, High: 1}
	for first := range inner {
		column := h.counts[1+first][1 : 1+inner]
		for second, count := range column {
			m.Values[(inner-1-second)*inner+first] = count / max(1, slices.Max(column))
		}
	}
	return figure.Plot{Title: "bow-tie, " + name, XLabel: "unit, ±3.75 deviations", YLabel: "closest partner", Map: m}
}
