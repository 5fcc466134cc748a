package analysis

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/internal/spectral"
	"gonum.org/v1/gonum/stat"
)

// leastPower stands for none, so that logarithms and ratios are finite.
const leastPower = 1e-100

// A PowerCurve is power against rising frequency, in cycles a pixel or a frame.
// White noise has its variance at every frequency, with full scale 1.
type PowerCurve struct {
	Frequency []float64 `json:"frequency"`
	Power     []float64 `json:"power"`
}

// binFrequency returns the cycles a pixel, across and down, of a bin of a square FFT.
func binFrequency(bin, side int) (x, y float64) {
	return float64(spectral.Signed(bin%side, side)) / float64(side),
		float64(spectral.Signed(bin/side, side)) / float64(side)
}

// ringMeans averages a square power spectrum over orientation, in rings at 1 to
// side/2 cycles a side. A ring's frequency is the mean of its bins'.
func ringMeans(power []float64, side int) PowerCurve {
	c, bins := PowerCurve{make([]float64, side/2), make([]float64, side/2)}, make([]float64, side/2)
	for bin, p := range power {
		f := math.Hypot(binFrequency(bin, side))
		if ring := int(f*float64(side)+0.5) - 1; ring >= 0 && ring < side/2 {
			c.Frequency[ring] += f
			c.Power[ring] += p
			bins[ring]++
		}
	}
	for ring, n := range bins {
		c.Frequency[ring], c.Power[ring] = c.Frequency[ring]/n, max(c.Power[ring]/n, leastPower)
	}
	return c
}

// at joins the points by power laws. Beyond its ends the curve is level.
func (c PowerCurve) at(frequency float64) float64 {
	i, _ := slices.BinarySearch(c.Frequency, frequency)
	if i == 0 || i == len(c.Power) {
		return c.Power[max(0, i-1)]
	}
	part := math.Log(frequency/c.Frequency[i-1]) / math.Log(c.Frequency[i]/c.Frequency[i-1])
	return c.Power[i-1] * math.Pow(c.Power[i]/c.Power[i-1], part)
}

// between returns the points from one frequency to another. It allows for a ring
// lying a little beside its nominal frequency.
func (c PowerCurve) between(low, high float64) PowerCurve {
	slack := c.Frequency[0] / 5
	first, _ := slices.BinarySearch(c.Frequency, low-slack)
	end, _ := slices.BinarySearch(c.Frequency, high+slack)
	return PowerCurve{c.Frequency[first:max(first, end)], c.Power[first:max(first, end)]}
}

// A powerLaw is the least-squares line through log power against log frequency.
type powerLaw struct {
	slope, intercept float64
	// leverage is the summed square of log frequency about its mean, to which the
	// slope's precision is proportional.
	leverage float64
	line     PowerCurve // its two ends
}

// powerLaw needs two points or more.
func (c PowerCurve) powerLaw() (law powerLaw) {
	x, y := valuesOf(c.Frequency, math.Log), valuesOf(c.Power, math.Log)
	law.intercept, law.slope = stat.LinearRegression(x, y, nil, false)
	law.leverage = stat.PopVariance(x, nil) * float64(len(x))
	law.line.Frequency = []float64{c.Frequency[0], c.Frequency[len(x)-1]}
	law.line.Power = valuesOf(law.line.Frequency, func(f float64) float64 {
		return math.Exp(law.intercept + law.slope*math.Log(f))
	})
	return law
}

func (c PowerCurve) series(name string) figure.Series {
	return figure.Series{Name: name, X: c.Frequency, Y: c.Power}
}

// powerPlot has logarithmic axes, of power against cycles a unit.
func powerPlot(title, unit string, series ...figure.Series) figure.Plot {
	return figure.Plot{Title: title, XLabel: "cycles a " + unit, YLabel: "power",
		LogX: true, LogY: true, Series: series}
}

// logPowerSheet shows the logarithms of powers, from black for the least to white
// for the greatest.
func logPowerSheet(power []float64, width int) mosaic.Sheet {
	logs := valuesOf(power, func(p float64) float64 { return math.Log(max(p, leastPower)) })
	middle, patch := (slices.Min(logs)+slices.Max(logs))/2, make([]float32, len(logs))
	for i, v := range logs {
		patch[i] = float32(v - middle)
	}
	return mosaic.Sheet{Patches: [][]float32{patch}, Width: width, Height: len(power) / width}
}

// withZeroInMiddle moves the first bin of a square FFT to row and column side/2.
func withZeroInMiddle[T any](bins []T, side int) []T {
	moved := make([]T, len(bins))
	for i, v := range bins {
		moved[(i/side+side/2)%side*side+(i+side/2)%side] = v
	}
	return moved
}
