package analysis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"gonum.org/v1/gonum/floats"
)

const (
	// DefaultColourPatch is the side of colour patches in [MeasurePCA].
	DefaultColourPatch = 12
	// The first repeatedAxes eigenvectors are found again in so many resamplings,
	// within the span of the first resampledAxes: those beyond differ too much in
	// variance to mix with them.
	resamplings, repeatedAxes, resampledAxes = 10, 100, 160
	// An eigenvector with less than pureColour of its energy on one axis is mixed.
	pureColour = 0.6
	// shownEigenvectors is the most that are drawn.
	shownEigenvectors = 18 * 18
)

// PCAOptions are the settings of [MeasurePCA].
type PCAOptions struct {
	PatchOptions
	// Grey measures luminance. Otherwise the patches are in colour if at least half
	// the images are.
	Grey bool
}

// PCA is the principal components of patches.
type PCA struct {
	PatchCount
	// NeighbourCorrelation is that of pixels side by side or one above the other,
	// and LeastCorrelation the lowest of any pixel with the central one. Each is
	// given for luminance before and after a patch's mean is removed.
	NeighbourCorrelation     float64 `json:"neighbour_correlation"`
	NeighbourCorrelationNoDC float64 `json:"neighbour_correlation_no_dc"`
	LeastCorrelation         float64 `json:"least_correlation"`
	LeastCorrelationNoDC     float64 `json:"least_correlation_no_dc"`
	// QuarterVariance is the share of the variance in the first quarter of the dimensions.
	QuarterVariance float64 `json:"quarter_variance"`
	// Eigenvalues fall. Those that are zero but for rounding are left out.
	Eigenvalues []float64 `json:"eigenvalues"`
	// Repeatability is, for each of the first 100 eigenvectors, the mean absolute
	// cosine with that of the same rank in resamplings of the patches.
	Repeatability []float64 `json:"repeatability"`
	// Colours are by falling variance, and Colour names that of each eigenvector, or
	// "mixed". Both are empty for grey patches.
	Colours []ColourVariance `json:"colours,omitempty"`
	Colour  []string         `json:"colour,omitempty"`
	// Eigenvectors has one in each row, with the planes of a patch.
	Eigenvectors prior.Matrix `json:"-"`

	layout        prior.Layout
	before, after []float64 // correlations with the centre
}

// A ColourVariance is the part that one axis of colour space has in a PCA.
type ColourVariance struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"` // of all variance
	// Eigenvectors counts those of this colour. First is the rank of the first, from 1.
	Eigenvectors int `json:"eigenvectors"`
	First        int `json:"first,omitzero"`
}

// MeasurePCA finds the principal components of grey patches without their means, or
// of colour patches with theirs.
func MeasurePCA(ctx context.Context, set *dataset.Set, opts PCAOptions) (*PCA, error) {
	x, layout, err := opts.drawInColour(ctx, set)
	if err != nil {
		return nil, err
	}
	side := layout.Patch
	p := &PCA{PatchCount: PatchCount{side, x.Rows}, layout: layout, before: centreCorrelations(x, side)}
	centred := x
	if layout.Planes == 3 {
		p.layout, centred = layout.Geometry().Layout(), x.Slice(0, x.Rows, 0, side*side).Clone()
	}
	removeMeans(centred, prior.Layout{Patch: side, Planes: 1})
	p.after = centreCorrelations(centred, side)
	p.NeighbourCorrelation, p.LeastCorrelation = aroundCentre(p.before, side, 1), slices.Min(p.before)
	p.NeighbourCorrelationNoDC, p.LeastCorrelationNoDC = aroundCentre(p.after, side, 1), slices.Min(p.after)

	if p.Eigenvectors, p.Eigenvalues, err = estimate.PrincipalAxes(ctx, x, p.layout); err != nil {
		return nil, err
	}
	p.QuarterVariance = floats.Sum(p.Eigenvalues[:min(x.Cols/4, len(p.Eigenvalues))]) / floats.Sum(p.Eigenvalues)
	if layout.Planes == 3 {
		p.sortColours()
	}
	p.Repeatability, err = repeatability(ctx, x, p.Eigenvectors, opts.Seed)
	return p, err
}

// drawInColour draws again if the images turn out to be grey, which have larger patches.
func (o PCAOptions) drawInColour(ctx context.Context, set *dataset.Set) (prior.Matrix, prior.Layout, error) {
	if !o.Grey {
		x, layout, err := o.draw(ctx, set, PatchCount{DefaultColourPatch, DefaultPatches}, 0)
		if err != nil || layout.Planes == 3 || o.Patch != 0 {
			return x, layout, err
		}
	}
	return o.draw(ctx, set, PatchCount{DefaultPatch, DefaultPatches}, 1)
}

// repeatability resamples the patches with replacement. Along their own principal
// axes, the eigenvectors to be found again are the unit vectors.
func repeatability(ctx context.Context, x, axes prior.Matrix, seed uint64) ([]float64, error) {
	n, rng := min(resampledAxes, axes.Rows), rand.New(rand.NewPCG(seed, 2))
	scores, drawn := kernel.NewMatrix(x.Rows, n), kernel.NewMatrix(x.Rows, n)
	kernel.MulTB(scores, x, axes.Slice(0, n, 0, axes.Cols))
	cosines := make([]float64, min(repeatedAxes, n))
	for range resamplings {
		for i := range drawn.Rows {
			copy(drawn.Row(i), scores.Row(rng.IntN(x.Rows)))
		}
		again, _, err := estimate.PrincipalAxes(ctx, drawn, prior.Layout{Columns: n})
		if err != nil {
			return nil, err
		}
		for k := range min(len(cosines), again.Rows) {
			cosines[k] += math.Abs(float64(again.Row(k)[k])) / resamplings
		}
	}
	return cosines, nil
}

// sortColours names the planes of a patch, R+G+B, R-B and R-2G+B, by the usual words.
func (p *PCA) sortColours() {
	p.Colours = []ColourVariance{{Name: "luminance"}, {Name: "blue-yellow"}, {Name: "red-green"}}
	pixels, total := p.Patch*p.Patch, floats.Sum(p.Eigenvalues)
	for k, vector := range kernel.Rows(p.Eigenvectors) {
		p.Colour = append(p.Colour, "mixed")
		for i := range p.Colours {
			c, share := &p.Colours[i], kernel.SumOfSquares(vector[i*pixels:][:pixels])
			c.Share += share * p.Eigenvalues[k] / total
			if share >= pureColour {
				p.Colour[k], c.Eigenvectors, c.First = c.Name, c.Eigenvectors+1, cmp.Or(c.First, k+1)
			}
		}
	}
	slices.SortStableFunc(p.Colours, func(a, b ColourVariance) int { return cmp.Compare(b.Share, a.Share) })
}

// Facts implements [Result].
func (p *PCA) Facts() []Fact {
	var f facts
	n := len(p.Eigenvalues)
	f.add("eigenvalues", "%d, from %.3g to %.3g; the first quarter has %.1f%% of the variance",
		n, p.Eigenvalues[0], p.Eigenvalues[n-1], 100*p.QuarterVariance)
	f.add("neighbours", "correlate at %.3f, and at %.3f without the patch's mean",
		p.NeighbourCorrelation, p.NeighbourCorrelationNoDC)
	f.add("any pixels", "correlate at %.3f or more, and at %.3f or more without it",
		p.LeastCorrelation, p.LeastCorrelationNoDC)
	var ranks []string
	for _, k := range slices.Compact([]int{1, min(10, n), len(p.Repeatability)}) {
		ranks = append(ranks, fmt.Sprintf("%.2f for eigenvector %d", p.Repeatability[k-1], k))
	}
	f.add("repeatability", "%s", strings.Join(ranks, ", "))
	for _, c := range p.Colours {
		first := ""
		if c.First > 0 {
			first = fmt.Sprint(", from rank ", c.First)
		}
		f.add(c.Name, "%.1f%% of the variance; %d eigenvectors%s", 100*c.Share, c.Eigenvectors, first)
	}
	return append(f, p.fact())
}

// Pictures implements [Result].
func (p *PCA) Pictures() []Picture {
	ranks := countFromOne(len(p.Eigenvalues))
	values := figure.Plot{Title: "Eigenvalues", XLabel: "rank", YLabel: "variance", LogX: true, LogY: true}
	for _, c := range p.Colours {
		s := figure.Series{Name: c.Name, Style: figure.Points}
		for k, name := range p.Colour {
			if name == c.Name {
				s.X, s.Y = append(s.X, ranks[k]), append(s.Y, p.Eigenvalues[k])
			}
		}
		values.Series = append(values.Series, s)
	}
	values.Series = append(values.Series, figure.Series{X: ranks, Y: p.Eigenvalues})
	side := p.Patch
	offsets, row := centreOffsets(side), side/2*side
	return append(plotPictures("pca", 3, values,
		figure.Plot{Title: "Correlation along a row", XLabel: "pixels from the centre",
			YLabel: "correlation", Series: []figure.Series{
				{Name: "with DC", X: offsets, Y: p.before[row:][:side]}, {Name: "without", X: offsets,
					Y: p.after[row:][:side]}}, YMin: -1, YMax: 1, LegendBelow: true},
		figure.Plot{Title: "Repeatability", XLabel: "rank", YLabel: "mean cosine", YMax: 1, Series: []figure.Series{
			{Style: figure.Points, X: ranks[:len(p.Repeatability)], Y: p.Repeatability}}},
	), sheetPicture("eigenvectors", sheetOf(p.layout,
		p.Eigenvectors.Slice(0, min(shownEigenvectors, len(ranks)), 0, p.Eigenvectors.Cols))))
}
