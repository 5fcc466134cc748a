package spectral

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// amplitudeFloor is the least amplitude of a causal filter, as a share of the
// greatest. A lower one stops more noise, and makes the filter ring for longer.
const amplitudeFloor = 0.01

const (
	// TemporalCutoff is the usual cutoff for video: 7 Hz at 25 frames a second.
	TemporalCutoff = 0.28
	// TemporalTaps span 400 ms at that rate. More follow the design more closely,
	// and need longer shots.
	TemporalTaps = 11
)

// interpolate returns the value at a frequency of a curve whose values are evenly
// spaced from 0 to 1/2 cycles a sample. Beyond that it is the last.
func interpolate(curve []float64, frequency float64) float64 {
	last := len(curve) - 1
	whole, part := math.Modf(min(2*frequency, 1) * float64(last))
	return (1-part)*curve[int(whole)] + part*curve[min(int(whole)+1, last)]
}

// WhiteningGain is the amplitude of the filter that whitens a signal and stops its
// noise: power^(-1/2) times the Wiener gain (power - noise)/power.
func WhiteningGain(power, noise float64) float64 {
	if power <= noise {
		return 0
	}
	return (power - noise) / (power * math.Sqrt(power))
}

// CausalWhitener returns the taps h of the filter y(t) = Σ h[k] x(t-k) that has the
// amplitude WhiteningGain and the least delay. power is that of CoursePower, and flat
// noise is taken to make up half of it at the cutoff. At most
// 2(len(power)-1) taps exist; fewer keep the gain for what does not change. They
// are all zero if nothing stands above the noise.
func CausalWhitener(power []float64, cutoff float64, taps int) []float64 {
	noise, amplitude := interpolate(power, cutoff)/2, make([]float64, len(power))
	for k, p := range power {
		amplitude[k] = WhiteningGain(p, noise)
	}
	h := minimumPhase(amplitude)
	h = h[:min(taps, len(h))]
	floats.AddConst((amplitude[0]-floats.Sum(h))/float64(len(h)), h)
	return h
}

// minimumPhase folds the cepstrum of an amplitude onto the positive lags, which
// makes the phase the Hilbert transform of the log amplitude.
func minimumPhase(amplitude []float64) []float64 {
	n, floor := 2*(len(amplitude)-1), amplitudeFloor*slices.Max(amplitude)
	fft, x, h := NewFFT(n), make([]complex128, n), make([]float64, n)
	if floor == 0 {
		return h
	}
	for k := range x {
		x[k] = complex(math.Log(max(amplitude[min(k, n-k)], floor)), 0)
	}
	fft.Inverse(x)
	for lag := 1; lag < n/2; lag++ {
		x[lag], x[n-lag] = 2*x[lag], 0
	}
	fft.Forward(x)
	for k, v := range x {
		x[k] = cmplx.Exp(v)
	}
	fft.Inverse(x)
	for k, v := range x {
		h[k] = real(v)
	}
	return h
}
