package analysis

import (
	"context"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
)

// A KeptGrating says how much of a grating the leading principal components hold.
type KeptGrating struct {
	// HalfLost and Removed are the shares of the dimensions that must be dropped to
	// take away half of the grating's energy, and nine tenths of it.
	HalfLost float64 `json:"half_lost"`
	Removed  float64 `json:"removed"`
	// Kept[n] is the share of its energy in the first n components.
	Kept []float64 `json:"kept"`
}

// Aliasing is what dropping principal components does to the finest gratings. Their
// stripes are vertical, or oblique at the same period.
type Aliasing struct {
	PatchCount
	Checkerboard   KeptGrating `json:"checkerboard"`
	Period2        KeptGrating `json:"period_2"`
	Period2Oblique KeptGrating `json:"period_2_oblique"`
	Period4        KeptGrating `json:"period_4"`
	Period4Oblique KeptGrating `json:"period_4_oblique"`
}

type aliasingProbe struct {
	*KeptGrating
	name string
	x, y float64 // cycles a pixel
}

func (a *Aliasing) probes() []aliasingProbe {
	const diagonal = math.Sqrt2 / 2
	return []aliasingProbe{
		{&a.Checkerboard, "checkerboard", 0.5, 0.5},
		{&a.Period2, "period 2", 0.5, 0},
		{&a.Period2Oblique, "period 2, oblique", diagonal / 2, diagonal / 2},
		{&a.Period4, "period 4", 0.25, 0},
		{&a.Period4Oblique, "period 4, oblique", diagonal / 4, diagonal / 4},
	}
}

// MeasureAliasing projects gratings on the principal components of grey patches
// without their means.
func MeasureAliasing(ctx context.Context, set *dataset.Set, opts PatchOptions) (*Aliasing, error) {
	x, layout, err := opts.draw(ctx, set, PatchCount{DefaultPatch, DefaultPatches}, 1)
	if err != nil {
		return nil, err
	}
	removeMeans(x, layout)
	axes, _, err := estimate.PrincipalAxes(ctx, x, layout)
	if err != nil {
		return nil, err
	}
	a, grating := &Aliasing{PatchCount: PatchCount{layout.Patch, x.Rows}}, make([]float32, x.Cols)
	for _, p := range a.probes() {
		for i := range grating {
			grating[i] = float32(math.Cos(2 * math.Pi * (p.x*float64(i%a.Patch) + p.y*float64(i/a.Patch))))
		}
		layout.RemoveDC(grating)
		energy := kernel.SumOfSquares(grating)
		// What lies where the patches do not vary comes with the last dimension.
		p.Kept = make([]float64, x.Cols+1)
		for k := range x.Cols - 1 {
			p.Kept[k+1] = p.Kept[k]
			if k < axes.Rows {
				along := float64(kernel.Dot(axes.Row(k), grating))
				p.Kept[k+1] = min(1, p.Kept[k]+along*along/energy)
			}
		}
		p.Kept[x.Cols] = 1
		dropped := func(kept float64) float64 {
			n, _ := slices.BinarySearch(p.Kept, kept)
			return 1 - float64(n-1)/float64(x.Cols)
		}
		p.HalfLost, p.Removed = dropped(0.5), dropped(0.1)
	}
	return a, nil
}

// Facts implements [Result].
func (a *Aliasing) Facts() []Fact {
	var f facts
	for _, p := range a.probes() {
		f.add(p.name, "half is lost by dropping %.0f%% of the dimensions, nine tenths by %.0f%%",
			100*p.HalfLost, 100*p.Removed)
	}
	return append(f, a.fact())
}

// Pictures implements [Result].
func (a *Aliasing) Pictures() []Picture {
	plot := figure.Plot{XLabel: "share of the dimensions that is kept",
		YLabel: "share of the grating's energy that is kept", YMax: 1.3}
	for _, p := range a.probes() {
		shares := valuesOf(countFromOne(len(p.Kept)), func(n float64) float64 {
			return (n - 1) / float64(len(p.Kept)-1)
		})
		plot.Series = append(plot.Series, figure.Series{Name: p.name, X: shares, Y: p.Kept})
	}
	return plotPictures("aliasing", 1, plot)
}
