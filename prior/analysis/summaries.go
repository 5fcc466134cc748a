package analysis

import (
	"slices"

	"github.com/natprior/natprior/internal/figure"
)

// valuesOf returns a value for each item.
func valuesOf[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

func asFloat64s(x []float32) []float64 {
	return valuesOf(x, func(v float32) float64 { return float64(v) })
}

// medianOf returns the median of the items' values, or zero if there are none.
func medianOf[T any](items []T, value func(T) float64) float64 {
	values := valuesOf(items, value)
	slices.Sort(values)
	if len(values) == 0 {
		return 0
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// meanOf returns the mean of the items' values, or zero if there are none.
func meanOf[T any](items []T, value func(T) float64) (mean float64) {
	for _, item := range items {
		mean += value(item)
	}
	return mean / float64(max(1, len(items)))
}

// shareOf returns the share of the items that pass a test, or zero if there are none.
func shareOf[T any](items []T, test func(T) bool) float64 {
	return meanOf(items, func(item T) float64 {
		if test(item) {
			return 1
		}
		return 0
	})
}

// Shares are a histogram: the share of the values in each of equal bins from Low to
// High. The outer bins take the values beyond them too.
type Shares struct {
	Low    float64   `json:"low"`
	High   float64   `json:"high"`
	Shares []float64 `json:"shares"`
}

func sharesOf(values []float64, low, high float64, bins int) Shares {
	h := Shares{low, high, make([]float64, bins)}
	for _, v := range values {
		var bin int
		if at := (v - low) / (high - low) * float64(bins); at > 0 {
			bin = int(min(at, float64(bins-1)))
		}
		h.Shares[bin] += 1 / float64(len(values))
	}
	return h
}

// series draws each bin at its full width.
func (h Shares) series(name string) figure.Series {
	s, width := figure.Series{Name: name, Style: figure.Histogram}, (h.High-h.Low)/float64(len(h.Shares))
	for i, share := range h.Shares {
		left := h.Low + float64(i)*width
		s.X, s.Y = append(s.X, left, left, left+width, left+width), append(s.Y, 0, share, share, 0)
	}
	return s
}

// plot draws a histogram of units.
func (h Shares) plot(label string) figure.Plot {
	return figure.Plot{XLabel: label, YLabel: "share of units", Series: []figure.Series{h.series("")}}
}
