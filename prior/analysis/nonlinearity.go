package analysis

import (
	"context"
	"math"
	"sort"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
)

const (
	// The bins of |s| end at the squares of multiples of 1/binsPerRoot, so that they
	// are narrow at the peak and wide in the tail.
	binsPerRoot, magnitudeBins = 4, 16
	// leastCount is the number of samples from which a bin's logarithm is steady.
	leastCount = 20
)

// A UnitNonlinearity is the optimal measure of sparseness h(u) = log p(√u) of one
// unit, whose response s has variance 1 and the density p.
type UnitNonlinearity struct {
	// U and H are the points of h, from the bins of a histogram that are well filled.
	U []float64 `json:"u"`
	H []float64 `json:"h"`
	// Convexity is the share of these points at which the slope rises.
	Convexity float64 `json:"convexity"`
	// Exponent is the α of the density exp(-|s/b|^α) with the same mean |s|: 2 for a
	// Gaussian, and 1 for h = -√u.
	Exponent float64 `json:"exponent"`
	// PowerLaw is the same for (a + |s|)^-(α+3). It is at most 200, which stands for a
	// Laplace density or one with lighter tails.
	PowerLaw float64 `json:"power_law"`

	shares []float64 // of the samples, at each point
}

// Misfits are the mean distances in nats, over units and samples, between h and the
// logarithms of densities of variance 1.
type Misfits struct {
	Gaussian float64 `json:"gaussian"`  // h = -u
	LogCosh  float64 `json:"log_cosh"`  // the logistic density
	Sqrt     float64 `json:"sqrt"`      // the Laplace density
	Exponent float64 `json:"exponent"`  // with each unit's own
	PowerLaw float64 `json:"power_law"` // likewise
}

// Nonlinearity is the result of [MeasureNonlinearity].
type Nonlinearity struct {
	Samples int `json:"samples"`
	// Convexity is the units' mean. Chance, as for Gaussian responses, gives a half.
	Convexity      float64 `json:"convexity"`
	MedianExponent float64 `json:"median_exponent"`
	MedianPowerLaw float64 `json:"median_power_law"`
	// PeakedShare is the share of units with an exponent below 1.
	PeakedShare float64 `json:"peaked_share"`
	Misfits     Misfits `json:"misfits"`
	// Units leaves out those that are constant.
	Units []UnitNonlinearity `json:"units"`
}

// MeasureNonlinearity reads the optimal measure of sparseness from the histogram of
// each unit's responses to the rows of x.
func MeasureNonlinearity(
	ctx context.Context, m *prior.Model, x prior.Matrix, _ ResponseOptions,
) (*Nonlinearity, error) {
	c, err := modelCode(m, x)
	if err != nil {
		return nil, err
	}
	rows := c.varying()
	units := make([]UnitNonlinearity, len(rows))
	parallel.For(len(rows), func(_, i int) { units[i] = nonlinearityOf(rows[i]) })
	misfit := func(family prior.Family) float64 {
		return meanOf(units, func(u UnitNonlinearity) float64 { return u.misfit(family) })
	}
	return &Nonlinearity{
		Samples: x.Rows, Units: units,
		Convexity:      meanOf(units, func(u UnitNonlinearity) float64 { return u.Convexity }),
		MedianExponent: medianOf(units, func(u UnitNonlinearity) float64 { return u.Exponent }),
		MedianPowerLaw: medianOf(units, func(u UnitNonlinearity) float64 { return u.PowerLaw }),
		PeakedShare:    shareOf(units, func(u UnitNonlinearity) bool { return u.Exponent < 1 }),
		Misfits: Misfits{misfit(prior.Gaussian), misfit(prior.Logistic), misfit(prior.Laplace),
			misfit(prior.GeneralizedGaussian), misfit(prior.PowerLaw)},
	}, ctx.Err()
}

func nonlinearityOf(s []float32) (n UnitNonlinearity) {
	var counts, energies [magnitudeBins + 1]float64
	for _, v := range s {
		magnitude := math.Abs(float64(v))
		b := min(magnitudeBins, int(binsPerRoot*math.Sqrt(magnitude)))
		counts[b], energies[b] = counts[b]+1, energies[b]+magnitude*magnitude
	}
	for b, count := range counts[:magnitudeBins] {
		share, width := count/float64(len(s)), float64(2*b+1)/(binsPerRoot*binsPerRoot)
		if count >= leastCount {
			n.U, n.H = append(n.U, energies[b]/count), append(n.H, math.Log(share/(2*width)))
			n.shares = append(n.shares, share)
		}
	}
	var rises []bool
	for i := 2; i < len(n.U); i++ {
		rises = append(rises, (n.H[i]-n.H[i-1])/(n.U[i]-n.U[i-1]) > (n.H[i-1]-n.H[i-2])/(n.U[i-1]-n.U[i-2]))
	}
	n.Convexity = shareOf(rises, func(rises bool) bool { return rises })

	// (E|s|)² is Γ(2/α)² / (Γ(1/α) Γ(3/α)) in one family, and α / (2α + 2) in the other.
	const resolution = 1000
	square := math.Pow(meanMagnitude(s), 2)
	low, high := prior.GeneralizedGaussian.ShapeRange()
	n.Exponent = low + float64(sort.Search(int(resolution*(high-low)), func(i int) bool {
		a := low + float64(i)/resolution
		return math.Pow(math.Gamma(2/a), 2)/(math.Gamma(1/a)*math.Gamma(3/a)) >= square
	}))/resolution
	low, high = prior.PowerLaw.ShapeRange()
	n.PowerLaw = min(max(2*square/max(0, 1-2*square), low), high)
	return n
}

func (n UnitNonlinearity) misfit(family prior.Family) (mean float64) {
	shape := map[prior.Family]float64{prior.GeneralizedGaussian: n.Exponent, prior.PowerLaw: n.PowerLaw}[family]
	curve := prior.Density{Family: family, Dims: 1, Scale: 1, Shape: shape}.Curve()
	for i, u := range n.U {
		mean += n.shares[i] / floats.Sum(n.shares) * math.Abs(n.H[i]-curve.Log(math.Sqrt(u)))
	}
	return mean
}

// Facts implements [Result].
func (n *Nonlinearity) Facts() []Fact {
	var f facts
	f.add("responses", "%d units that vary, on %d samples", len(n.Units), n.Samples)
	f.add("convexity", "the slope of h rises at %.0f%% of its points (chance 50%%)", 100*n.Convexity)
	f.add("exponent", "%s; below 1, more peaked than -sqrt(u), in %.0f%%", spread(n.exponents()), 100*n.PeakedShare)
	f.add("power law", "median exponent %.3g", n.MedianPowerLaw)
	m := n.Misfits
	f.add("misfit, nats", "-u %.2f, log cosh %.2f, -sqrt(u) %.2f, fitted exponent %.2f, power law %.2f",
		m.Gaussian, m.LogCosh, m.Sqrt, m.Exponent, m.PowerLaw)
	return f
}

func (n *Nonlinearity) exponents() []float64 {
	return valuesOf(n.Units, func(u UnitNonlinearity) float64 { return u.Exponent })
}

// Pictures returns the points of h beside the usual choices, and the exponents.
func (n *Nonlinearity) Pictures() []Picture {
	const shown, reach = 64, 16
	points := figure.Series{Name: "measured", Style: figure.Points}
	for i := 0; i < len(n.Units); i += 1 + (len(n.Units)-1)/shown {
		points.X, points.Y = append(points.X, n.Units[i].U...), append(points.Y, n.Units[i].H...)
	}
	u := valuesOf(floats.Span(make([]float64, 100), 0, math.Sqrt(reach)), func(s float64) float64 { return s * s })
	usual := func(name string, family prior.Family) figure.Series {
		curve := prior.Density{Family: family, Dims: 1, Scale: 1}.Curve()
		return figure.Series{Name: name, X: u,
			Y: valuesOf(u, func(u float64) float64 { return curve.Log(math.Sqrt(u)) })}
	}
	return plotPictures("nonlinearity", 2, figure.Plot{XLabel: "u = s²", YLabel: "h(u) = log p(s)",
		XMax: reach, YMin: -8, YMax: 2,
		Series: []figure.Series{points, usual("-sqrt(u)", prior.Laplace), usual("-log cosh", prior.Logistic),
			usual("Gaussian", prior.Gaussian)}},
		sharesOf(n.exponents(), 0, 2.5, 50).plot("exponent: 1 for -sqrt(u), 2 if Gaussian"))
}
