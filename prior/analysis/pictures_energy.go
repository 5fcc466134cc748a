package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior"
)

const (
	// The sheet of pools shows this many filters of this many pools.
	shownMembers, shownPools = 6, 96
	// responseSide is the least number of frequencies along a side of a response.
	responseSide = 32
)

// energyPictures returns what is drawn of an energy or a field besides its filters.
func energyPictures(m *prior.Model, f *prior.Features) []Picture {
	u, err := unitsOf(m)
	if err != nil || f.Form != prior.FormEnergy && f.Form != prior.FormField {
		return nil
	}
	weights := figure.Series{Style: figure.Points}
	for rank, k := range byFallingValue(f.Weights.Row(0)) {
		weights.X, weights.Y = append(weights.X, float64(rank+1)), append(weights.Y, float64(f.Weights.Row(0)[k]))
	}
	pictures := plotPictures("weights", 1, figure.Plot{Title: "weights of the energy's terms", XLabel: "rank",
		YLabel: "weight", LogY: true, Series: []figure.Series{weights}})
	switch {
	case f.Form == prior.FormField:
		gains := u.gains(max(responseSide, u.Patch))
		side := int(math.Sqrt(float64(gains.Cols)))
		pictures = append(pictures, sheetPicture("responses",
			mosaic.Sheet{Width: side, Height: side, Patches: kernel.Rows(gains)}))
	case f.Coupling.Rows > 0:
		pictures = append(pictures, sheetPicture("pools", u.poolSheet(f)))
	}
	return pictures
}

// byFallingValue returns the indices of values, that of the largest first.
func byFallingValue(values []float32) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}

// poolSheet has a group for each of the weightiest pools, with its strongest
// filters. A filter's contrast is the root of its weight over that of the first.
func (u units) poolSheet(f *prior.Features) mosaic.Sheet {
	members, pools := min(shownMembers, u.filters.Rows), byFallingValue(f.Weights.Row(0))
	shown := kernel.NewMatrix(members*min(shownPools, len(pools)), u.filters.Cols)
	for i := range shown.Rows / members {
		pooling := f.Coupling.Row(pools[i])
		order := byFallingValue(pooling)
		for j, k := range order[:members] {
			filter := u.filters.Row(k)
			if peak := max(slices.Max(filter), -slices.Min(filter)); peak > 0 && pooling[k] > 0 {
				kernel.Scale(shown.Row(i*members+j), filter,
					float32(math.Sqrt(float64(pooling[k]/pooling[order[0]])))/peak)
			}
		}
	}
	sheet := sheetOf(u.Layout, shown)
	sheet.Group, sheet.Limit = members, 1
	return sheet
}

// gains returns a row for each filter, with the gain of its first plane at n × n
// frequencies.
func (u units) gains(n int) prior.Matrix {
	side, gains := u.Geometry().Side, kernel.NewMatrix(u.filters.Rows, n*n)
	for k, row := range kernel.Rows(gains) {
		for i, power := range spectral.FilterPower(u.filters.Row(k)[:side*side], side, n) {
			row[i] = float32(math.Sqrt(float64(power)))
		}
	}
	return gains
}

// pools says how large the pools of two layers are, and how alike their filters.
func (f *facts) pools(m *prior.Model, pooling prior.Matrix) {
	sizes := make([]float64, pooling.Rows)
	for i, row := range kernel.Rows(pooling) {
		var sum float64
		for _, v := range row {
			sum += float64(v)
		}
		sizes[i] = sum * sum / max(kernel.SumOfSquares(row), math.SmallestNonzeroFloat64)
	}
	f.add("pools", "%d, each of %s filters in effect", pooling.Rows, spread(sizes))
	u, err := unitsOf(m)
	if err != nil || u.Geometry().Side == 0 || pooling.Cols < 2 {
		return
	}
	places := u.filters.Clone()
	kernel.Product(places.Data, places.Data, places.Data)
	tuning, anyTuning := pooledLikeness(u.gains(u.Geometry().Side), pooling)
	place, anyPlace := pooledLikeness(places, pooling)
	f.add("pooled pairs", "correlate by %.2f in frequency response and %.2f in place; all pairs by %.2f and %.2f",
		tuning, place, anyTuning, anyPlace)
}

// pooledLikeness returns the mean correlation between two different rows of
// profiles, which it changes: with the pair k, l weighted by Σ π[i][k] π[i][l], and
// with all pairs alike.
func pooledLikeness(profiles, pooling prior.Matrix) (pooled, all float64) {
	for _, row := range kernel.Rows(profiles) {
		prior.Layout{Columns: len(row), Planes: 1}.RemoveDC(row)
		kernel.Scale(row, row, float32(1/max(kernel.Norm(row), 1e-30)))
	}
	n := profiles.Rows
	likeness, together := linalg.Mul(profiles, profiles.Transpose()), linalg.Mul(pooling.Transpose(), pooling)
	total := math.SmallestNonzeroFloat64
	for k := range n {
		for l, c := range likeness.Row(k)[:k] {
			weight := float64(together.Row(k)[l])
			pooled, total, all = pooled+weight*float64(c), total+weight, all+float64(c)
		}
	}
	return pooled / total, all / float64(n*(n-1)/2)
}
