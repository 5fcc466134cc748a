package prior_test

import (
	"bytes"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

var record = flag.Bool("record", false, "record the results of the frozen models")

// frozenSigma is the deviation of the noise in noisy.png, in 255ths.
const frozenSigma = 15

// frozenTolerance is in nats, 8-bit levels or deviations. It allows for
// processors that round differently.
const frozenTolerance = 0.01

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// frozen returns the paths of the frozen models, and their input.
func frozen(t testing.TB) (paths []string, noisy *raster.Image) {
	paths, _ = filepath.Glob("testdata/frozen/*.prior")
	if len(paths) < 24 {
		t.Fatalf("only these models are left: %q", paths)
	}
	file, err := raster.ReadFile("testdata/frozen/noisy.png", raster.DecodeOptions{})
	check(t, err)
	return paths, file.Pages[0].Convert(raster.Float32)
}

func TestFrozenModelsGiveTheirRecordedResults(t *testing.T) {
	paths, noisy := frozen(t)
	for _, path := range paths {
		name := strings.TrimSuffix(path, ".prior")
		t.Run(filepath.Base(name), func(t *testing.T) {
			m, err := prior.ReadFile(path)
			check(t, err)
			results := resultsOf(t, m, noisy)
			if *record {
				var file bytes.Buffer
				check(t, npy.WriteArchive(&file, "model.txt", []byte(filepath.Base(path)), results))
				check(t, os.WriteFile(name+".npz", file.Bytes(), 0o666))
			}
			file, err := os.ReadFile(name + ".npz")
			check(t, err)
			recorded, err := npy.OpenArchive(bytes.NewReader(file), int64(len(file)))
			check(t, err)
			for _, got := range results {
				want := kernel.NewMatrix(got.Rows, got.Cols)
				check(t, recorded.Fill([]prior.Array{{Name: got.Name, Matrix: want}}))
				var worst float64
				for i, v := range want.Data {
					worst = max(worst, math.Abs(float64(got.Data[i]-v)))
				}
				t.Logf("%s differs by up to %.2g", got.Name, worst)
				if !(worst <= frozenTolerance) {
					t.Fail()
				}
			}
		})
	}
}

// resultsOf returns all that the model can say about the picture.
func resultsOf(t *testing.T, m *prior.Model, noisy *raster.Image) (results []prior.Array) {
	add := func(name string, cols int, values []float32) {
		results = append(results, prior.Array{Name: name, Matrix: kernel.View(len(values)/cols, cols, values)})
	}
	layout := m.Layout()
	// Any values will do as patches, once they have no mean.
	patches := kernel.View(32, layout.Inputs(), slices.Clone(noisy.F32))
	for i := range patches.Rows {
		layout.RemoveDC(patches.Row(i))
	}
	switch f := m.Params.(type) {
	case *prior.Stack:
		add("correlated", noisy.Width, underCorrelatedNoise(f, noisy))
	case *prior.BlindStack:
		return blindResults(t, f.Weights(), noisy)
	case *prior.Features:
		s, err := m.Responses(patches)
		check(t, err)
		if f.Filters.Rows > 0 {
			add("responses", s.Cols, s.Data)
		} else { // inference pins down what the responses rebuild, more than each of them
			rebuilt := kernel.NewMatrix(s.Rows, f.Basis.Rows)
			kernel.MulTB(rebuilt, s, f.Basis)
			add("rebuilt", rebuilt.Cols, rebuilt.Data)
		}
		if !slices.Contains([]prior.Kind{prior.KindOvercomplete, prior.KindEnergy, prior.KindMRF}, m.Kind) {
			return results
		}
	default:
		nats, err := m.LogLikelihood(patches)
		check(t, err)
		var values []float32
		for _, v := range nats {
			values = append(values, float32(v))
		}
		add("log_likelihood", 1, values)
	}
	if layout.Columns > 0 {
		return results
	}
	for channels, img := range []*raster.Image{noisy.Grey(), noisy} {
		out, err := denoise.Image(t.Context(), img, denoise.Options{Model: m, Noise: denoise.WhiteNoise(frozenSigma)})
		check(t, err)
		kernel.Scale(out.F32, out.F32, 255)
		add([]string{"grey", "colour"}[channels], out.Width*out.Channels, out.F32)
	}
	return results
}

// blindResults returns what the estimator finds, and what both sets of weights make of that.
func blindResults(t *testing.T, blind *stack.Blind, noisy *raster.Image) []prior.Array {
	size, e := noisy.Bounds().Size(), blind.Estimator(noisy.Channels)
	maps, err := nn.Evaluate(t.Context(), []*nn.Node{e.Code, e.Verdicts}, size, kernel.Float32, func() nn.Feed {
		return func(pass *nn.Pass) { new(stack.EstimatorFeeder).Feed(e, pass, size, noisy.ReadRow) }
	})
	check(t, err)
	results := []prior.Array{{Name: "code", Matrix: maps[0].Matrix}, {Name: "verdicts", Matrix: maps[1].Matrix}}
	for i, name := range []string{"general", "white"} {
		network := blind.Network(noisy.Channels, i == 1)
		pass := network.NewPass(network.Compile(nn.Options{}))
		pass.Plan(size, noisy.Bounds())
		pass.Fill(noisy.ReadRow)
		pass.Set(network.Code, maps[0])
		pass.Run()
		estimate := pass.Estimate(0)
		luma := estimate.View(noisy.Bounds()).Clone()
		kernel.Scale(luma.Data, luma.Data, 255)
		results = append(results, prior.Array{Name: name, Matrix: luma})
	}
	return results
}

// underCorrelatedNoise reaches the weights that white noise leaves unused. The
// spectra are given, so that the result does not depend on their estimator.
func underCorrelatedNoise(model *prior.Stack, noisy *raster.Image) (values []float32) {
	var planes []kernel.Matrix
	var spectra stack.Spectra
	for c := range noisy.Channels {
		plane := kernel.NewMatrix(noisy.Height, noisy.Width)
		for i := range plane.Data {
			plane.Data[i] = noisy.F32[i*noisy.Channels+c] * 255 / frozenSigma
		}
		planes = append(planes, plane)
		for level := range spectra {
			var spectrum prior.Spectrum
			for k := range spectrum {
				spectrum[k] = 8 / float32((4+k/8+k%8)*(1+c)*(1+level))
			}
			spectra[level] = append(spectra[level], spectrum)
		}
	}
	network := model.Weights().Network(len(planes))
	pass := network.NewPass(network.Compile(nn.Options{}))
	pass.Plan(noisy.Bounds().Size(), noisy.Bounds())
	pass.Fill(tiling.Planes(planes))
	pass.Tell(&spectra, nil)
	pass.Run()
	for c := range planes {
		estimate := pass.Estimate(c)
		values = append(values, estimate.View(noisy.Bounds()).Clone().Data...)
	}
	return values
}
