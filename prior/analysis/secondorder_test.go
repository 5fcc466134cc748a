package analysis

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
	"pgregory.net/rapid"
)

// plantedField returns frames of Gaussian noise with a given power, which is zero
// at the spatial frequency zero.
func plantedField(
	width, height, frames int, seed uint64, power func(x, y, t float64) float64,
) (images []*raster.Image) {
	rng, x := rand.New(rand.NewPCG(seed, 7)), make([]complex128, width*height*frames)
	fft := spectral.NewFFT(frames, height, width)
	frequency := func(k, n int) float64 { return float64(spectral.Signed(k%n, n)) / float64(n) }
	for i := range x {
		if i%(width*height) > 0 {
			p := power(frequency(i, width), frequency(i/width, height), frequency(i/width/height, frames))
			x[i] = complex(rng.NormFloat64(), rng.NormFloat64()) * complex(math.Sqrt(p*float64(len(x))), 0)
		}
	}
	fft.Inverse(x)
	for t := range frames {
		m := raster.New(width, height, 1, false, raster.Float32)
		for i := range m.F32 {
			m.F32[i] = float32(0.5 + real(x[t*width*height+i]))
		}
		images = append(images, m)
	}
	return images
}

func powerLawImage(width, height int, seed uint64, slope float64) *raster.Image {
	return plantedField(width, height, 1, seed, func(x, y, _ float64) float64 {
		return 1e-4 * math.Pow(math.Hypot(x, y), slope)
	})[0]
}

func wantWithin(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4g, want %.4g ± %g", what, got, want, tolerance)
	}
}

// wantFinite fails on an error, and on numbers that JSON cannot hold.
func wantFinite(t rapid.TB, result Result, err error) {
	t.Helper()
	if err == nil {
		_, err = json.Marshal(result)
	}
	if err != nil {
		t.Fatal(err)
	}
	result.Facts()
	result.Pictures()
}

func TestSlopesOfPowerLaws(t *testing.T) {
	for _, slope := range []float64{0, -2, -3} {
		// A cut from a larger field does not wrap around. The small image is far stronger.
		large, small := powerLawImage(320, 320, 1, slope), powerLawImage(70, 90, 2, slope)
		kernel.Scale(small.F32, small.F32, 2)
		large = large.Crop(large.Bounds().Inset(20))
		for i := 0; i < len(large.F32); i += 1009 {
			large.F32[i] = float32(math.NaN())
		}
		s, err := MeasureSlopes(t.Context(), dataset.SetOf(large, small), SpectrumOptions{})
		wantFinite(t, s, err)
		wantWithin(t, "the slope of the large image", s.Images[0].PowerSlope, slope, 0.12)
		wantWithin(t, "the amplitude slope of the set", s.AmplitudeSlope, slope/2, 0.12)
		wantWithin(t, "its tile", float64(s.Images[0].Tile), 256, 0)
		wantWithin(t, "the power at 0.2", s.spectrum.at(0.2)/(2.5e-4*math.Pow(0.2, slope)), 1, 0.25)
	}
}

func TestStripesShowInSpectrumAndCorrelation(t *testing.T) {
	// Smooth along the diagonal that rises to the right, where y falls.
	set := dataset.SetOf(plantedField(96, 96, 1, 1, func(x, y, _ float64) float64 {
		return 1e-5 / (0.001 + (x-y)*(x-y) + 0.05*(x+y)*(x+y))
	})...)
	s, err := MeasureSpectrum(t.Context(), set, SpectrumOptions{Tile: 32})
	wantFinite(t, s, err)
	if !strings.Contains(s.Facts()[2].Value, " 45°") {
		t.Errorf("orientation: %s", s.Facts()[2].Value)
	}
	a, err := MeasureAnisotropy(t.Context(), set, PatchOptions{Patch: 10, Samples: 5000})
	wantFinite(t, a, err)
	wantWithin(t, "the angle of the highest correlation", a.PeakAngle, 45, 5)
}

// markovImage has the correlation across^|dx| down^|dy|.
func markovImage(side int, across, down float64) *raster.Image {
	line := func(r, f float64) float64 { return (1 - r*r) / math.Pow(cmplx.Abs(1-cmplx.Rect(r, 2*math.Pi*f)), 2) }
	return plantedField(side, side, 1, 3, func(x, y, _ float64) float64 {
		return 0.01 * line(across, x) * line(down, y)
	})[0]
}

func TestSecondOrderStatisticsOfAMarkovField(t *testing.T) {
	set, opts := dataset.SetOf(markovImage(160, 0.8, 0.5)), PatchOptions{Patch: 6, Samples: 6000}
	a, err := MeasureAnisotropy(t.Context(), set, opts)
	wantFinite(t, a, err)
	wantWithin(t, "the horizontal correlation at 2 pixels", a.Horizontal, 0.64, 0.04)
	wantWithin(t, "the vertical one", a.Vertical, 0.25, 0.04)

	p, err := MeasurePCA(t.Context(), set, PCAOptions{PatchOptions: opts})
	wantFinite(t, p, err)
	wantWithin(t, "the neighbours' correlation", p.NeighbourCorrelation, 0.65, 0.03)
	wantWithin(t, "the repeatability of the first eigenvector", p.Repeatability[0], 1, 0.02)
	if len(p.Eigenvalues) != 35 || p.LeastCorrelationNoDC >= 0 || p.Colours != nil {
		t.Errorf("%d eigenvalues, least correlation %.2f, colours %v",
			len(p.Eigenvalues), p.LeastCorrelationNoDC, p.Colours)
	}
}

func TestPCAOrdersPlantedColours(t *testing.T) {
	m := raster.New(64, 64, 3, false, raster.Float32)
	for k, colour := range [][3]float32{{4, 4, 4}, {0.5, 0, -0.5}, {1, -2, 1}} {
		for i, v := range powerLawImage(64, 64, uint64(k), 0).F32 {
			kernel.Axpy(m.F32[3*i:][:3], colour[:], v)
		}
	}
	p, err := MeasurePCA(t.Context(), dataset.SetOf(m), PCAOptions{PatchOptions: PatchOptions{Patch: 4, Samples: 2000}})
	wantFinite(t, p, err)
	for i, want := range []ColourVariance{{"luminance", 48 / 54.5, 16, 1}, {"red-green", 6 / 54.5, 16, 17},
		{"blue-yellow", 0.5 / 54.5, 16, 33}} {
		got := p.Colours[i]
		wantWithin(t, "the share of "+want.Name, got.Share, want.Share, 0.02)
		got.Share = want.Share
		if got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	// White noise has no eigenvectors of its own.
	wantWithin(t, "the repeatability", p.Repeatability[7], 0.4, 0.35)
}

// Components of an isotropic field come by frequency, so a grating at f is kept
// by the share πf² of them.
func TestAliasingAndWhiteningOfAPowerLaw(t *testing.T) {
	set := dataset.SetOf(powerLawImage(256, 256, 1, -2))
	a, err := MeasureAliasing(t.Context(), set, PatchOptions{Patch: 12, Samples: 8000})
	wantFinite(t, a, err)
	wantWithin(t, "the share that halves period 4", a.Period4.HalfLost, 1-math.Pi/16, 0.05)
	wantWithin(t, "the share that halves the checkerboard", a.Checkerboard.HalfLost, 0, 0.05)

	w, err := MeasureWhitening(t.Context(), set, WhiteningOptions{PatchOptions: PatchOptions{Samples: 8000}})
	wantFinite(t, w, err)
	wantWithin(t, "the noise", w.Noise/(1e-4/0.09/2), 1, 0.1)
	wantWithin(t, "the similarity of rows", w.ShiftSimilarity, 1, 0.02)
	for _, f := range []float64{0.125, 0.19, 0.3} {
		wantWithin(t, "the power after the symmetric filter", w.Symmetric.Filtered.at(f), 1, 0.15)
		wantWithin(t, "the power after the noise-aware filter", w.NoiseAware.Filtered.at(f),
			math.Pow(1-f*f/0.18, 2), 0.08)
	}
	if w.Symmetric.Surround > -0.05 || w.NoiseAware.Surround > -0.05 {
		t.Errorf("the surrounds are %.2f and %.2f", w.Symmetric.Surround, w.NoiseAware.Surround)
	}
}

func TestHybridsHaveTheAmplitudesAndPhasesOfTheirParents(t *testing.T) {
	transform := func(x []float32, s *PhaseSwap) []complex128 {
		c := make([]complex128, len(x))
		for i, v := range x {
			c[i] = complex(float64(v), 0)
		}
		spectral.NewFFT(s.Height, s.Width).Forward(c)
		return c
	}
	property.Check(t, func(r *rapid.T) {
		side := rapid.IntRange(2, 12)
		a := powerLawImage(side.Draw(r, "w"), side.Draw(r, "h"), 1, -2)
		b := powerLawImage(side.Draw(r, "w"), side.Draw(r, "h"), 2, 0)
		s, err := SwapPhases(t.Context(), dataset.Image{Image: a}, dataset.Image{Image: b})
		wantFinite(r, s, err)
		for i, h := range s.Hybrids {
			amplitudes, phases := transform(s.parents[i].Data, s), transform(s.parents[1-i].Data, s)
			for k, got := range transform(h.Image.F32, s) {
				if want := cmplx.Rect(cmplx.Abs(amplitudes[k]), cmplx.Phase(phases[k])); cmplx.Abs(got-want) > 1e-4 {
					r.Fatalf("bin %d of hybrid %d is %v, want %v", k, i, got, want)
				}
			}
		}
	})
}

func TestSpaceTimeFindsAPlantedLaw(t *testing.T) {
	measure := func(power func(fs, ft float64) float64) *SpaceTime {
		frames := plantedField(64, 64, 64, 1, func(x, y, t float64) float64 { return power(math.Hypot(x, y), t) })
		s, err := MeasureSpaceTime(t.Context(), dataset.ClipsOf(frames), SpaceTimeOptions{Patch: 32, Frames: 32})
		wantFinite(t, s, err)
		return s
	}
	moving := measure(func(fs, ft float64) float64 { return 1e-6 * math.Pow(fs, -3.7) / (1 + ft*ft/(fs*fs)) })
	wantWithin(t, "the exponent", moving.Exponent, -3.7, 0.2)
	separable := measure(func(fs, ft float64) float64 { return 1e-6 / (fs * fs) / (0.01 + ft*ft) })
	if separable.SeparableErrorHigh > 1.5 || moving.SeparableErrorHigh < 4 {
		t.Errorf("the separable fit is off by %.1f dB, and for motion by %.1f",
			separable.SeparableErrorHigh, moving.SeparableErrorHigh)
	}
}

func TestTemporalWhiteningOfAnAutoregression(t *testing.T) {
	power := func(f float64) float64 { return 1e-4 / math.Pow(cmplx.Abs(1-cmplx.Rect(0.7, 2*math.Pi*f)), 2) }
	clips := dataset.ClipsOf(plantedField(32, 32, 60, 1, func(_, _, t float64) float64 { return power(t) }))
	w, err := MeasureTemporalWhitening(t.Context(), clips, TemporalWhiteningOptions{Samples: 5000, Cutoff: 10})
	wantFinite(t, w, err)
	wantWithin(t, "the frames", float64(w.Frames), 32, 0)
	for _, f := range []float64{0.1, 0.2, 0.4} {
		wantWithin(t, "the filtered power", w.Filtered.at(f), math.Pow(1-power(0.4)/2/power(f), 2), 0.08)
	}
	if w.Taps[0] < -w.Taps[1] || w.Taps[1] >= 0 {
		t.Errorf("the taps are %.2f", w.Taps)
	}
}

func TestStillVideoIsRefused(t *testing.T) {
	clips := dataset.ClipsOf(slices.Repeat([]*raster.Image{powerLawImage(16, 16, 1, -2)}, 10))
	_, spaceTime := MeasureSpaceTime(t.Context(), clips, SpaceTimeOptions{})
	_, whitening := MeasureTemporalWhitening(t.Context(), clips, TemporalWhiteningOptions{Samples: 10})
	if !errors.Is(spaceTime, errStillVideo) || !errors.Is(whitening, errStillVideo) {
		t.Errorf("the errors are %v and %v", spaceTime, whitening)
	}
}

func TestSpectraOfAnySizeAreFinite(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		frames := plantedField(rapid.IntRange(8, 20).Draw(r, "w"), rapid.IntRange(8, 20).Draw(r, "h"),
			rapid.IntRange(8, 18).Draw(r, "frames"), 1,
			func(_, _, _ float64) float64 { return 1e-3 })
		s, err := MeasureSpectrum(t.Context(), dataset.SetOf(frames[:2]...),
			SpectrumOptions{Tile: rapid.IntRange(8, 20).Draw(r, "tile")})
		wantFinite(r, s, err)
		v, err := MeasureSpaceTime(t.Context(), dataset.ClipsOf(frames), SpaceTimeOptions{Samples: 2})
		wantFinite(r, v, err)
		w, err := MeasureTemporalWhitening(t.Context(), dataset.ClipsOf(frames), TemporalWhiteningOptions{Samples: 20})
		wantFinite(r, w, err)
	})
}

func TestSpectraDoNotDependOnThreads(t *testing.T) {
	frames := plantedField(40, 40, 16, 1, func(x, y, _ float64) float64 { return 1e-5 / (x*x + y*y) })
	measure := func(threads int) (*Spectrum, *SpaceTime) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		s, err := MeasureSpectrum(t.Context(), dataset.SetOf(frames...), SpectrumOptions{Tile: 16})
		wantFinite(t, s, err)
		v, err := MeasureSpaceTime(t.Context(), dataset.ClipsOf(frames), SpaceTimeOptions{Patch: 16})
		wantFinite(t, v, err)
		return s, v
	}
	s1, v1 := measure(1)
	s3, v3 := measure(3)
	if !reflect.DeepEqual(s1, s3) || !reflect.DeepEqual(v1, v3) {
		t.Error("the results differ")
	}
	if err := v1.Pictures()[1].Write(io.Discard); err != nil {
		t.Error(err)
	}
}

func BenchmarkSpectrum(b *testing.B) {
	m := powerLawImage(1024, 1024, 1, -2)
	for b.Loop() {
		if _, err := MeasureSpectrum(b.Context(), dataset.SetOf(m), SpectrumOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSpaceTime(b *testing.B) {
	clips := dataset.ClipsOf(plantedField(80, 80, 64, 1, func(_, _, _ float64) float64 { return 1e-3 }))
	for b.Loop() {
		if _, err := MeasureSpaceTime(b.Context(), clips, SpaceTimeOptions{Samples: 100}); err != nil {
			b.Fatal(err)
		}
	}
}
