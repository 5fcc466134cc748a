package denoise

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/raster"
)

// A field is the noise at each place of a source, in the source's units. Its maps lie on
// stack.CodeGrid, and go on past their edges, so one of a single cell is the same everywhere.
type field struct {
	planes int
	// unit is the source's span, as a share of full scale.
	unit       float64
	code       tiling.Map
	deviations tiling.Map // over all planes and frequencies
	// variances has the mean over the image for each plane and band.
	variances                 [stack.Variances]float32
	estimated, clipped, white bool
	// brightness has the deviation at some brightnesses, for reports.
	brightness []knot
}

// A knot is a brightness and the deviation of the noise there, both as shares of full scale.
type knot struct{ brightness, deviation float64 }

var oneCell = image.Rect(0, 0, 1, 1)

// whiteField returns white noise of the given deviation.
func whiteField(s *source, deviation float64) *field {
	code := tiling.NewMap(oneCell, stack.CodeWidth)
	kernel.Fill(code.Data[:stack.Variances], stack.Encode(deviation*deviation))
	f := newField(s, code, oneCell)
	f.clipped, f.white = true, true
	return f
}

// newField summarizes a code over the given cells.
func newField(s *source, code tiling.Map, cells image.Rectangle) *field {
	f := &field{planes: s.Channels, unit: s.span.Span() / s.FullScale(), code: code,
		deviations: tiling.NewMap(cells, 1)}
	shares := kernel.NewMatrix(stack.CodeWidth, nn.Lanes)
	for c := range f.planes {
		for k := range len(stack.Spectrum{}) {
			shares.Row(c*stack.Bands + stack.BandOf(0, k))[0] += 1 / float32(f.planes*len(stack.Spectrum{}))
		}
	}
	variances, totals := kernel.NewMatrix(cells.Dx(), stack.CodeWidth), kernel.NewMatrix(cells.Dx(), nn.Lanes)
	sums := make([]float32, stack.CodeWidth)
	for y := cells.Min.Y; y < cells.Max.Y; y++ {
		stack.DecodeAll(variances.Data, code.Run(y, cells.Min.X, cells.Max.X))
		clear(sums)
		kernel.AddRows(sums, variances.Data)
		kernel.Axpy(f.variances[:], sums, 1/float32(cells.Dx()*cells.Dy()))
		kernel.Mul(totals, variances, shares)
		row := f.deviations.Row(y - cells.Min.Y)
		for x := range row {
			row[x] = float32(math.Sqrt(float64(totals.Data[x*nn.Lanes])))
		}
	}
	return f
}

// precisionFor returns the precision that the models' products need under noise of some deviation.
// The errors of rounding their factors stay below those of 8 bits, and far below strong noise.
func (s *source) precisionFor(deviation float64) kernel.Precision {
	const strong = 2. / 255
	if s.Depth() == raster.Uint8 || deviation > strong {
		return kernel.Reduced
	}
	return kernel.Float32
}

// precision returns that for the least noise in the field.
func (j *job) precision() kernel.Precision {
	return j.source.precisionFor(float64(slices.Min(j.field.deviations.Data)))
}

// clippedLogit is the verdict from which noise counts as clipped. It is below even odds, since the
// verdict matters only where samples do lie on the ends of the range, which the estimator hardly sees.
const clippedLogit = -1

// estimateField returns what a stack's estimator finds in a source, and whether it takes the
// channels to be unrelated.
func estimateField(ctx context.Context, s *source, blind *stack.Blind) (_ *field, unrelated bool, _ error) {
	e := blind.Estimator(s.Channels)
	maps, err := nn.Evaluate(ctx, []*nn.Node{e.Code, e.Verdicts}, s.size(), s.precisionFor(0), func() nn.Feed {
		var feeder stack.EstimatorFeeder
		r := reader{source: s}
		return func(pass *nn.Pass) { feeder.Feed(e, pass, s.size(), r.read) }
	})
	if err != nil {
		return nil, false, err
	}
	var f *field
	cells, verdicts := stack.CodeGrid.Under(s.Bounds()), maps[1].Data
	if verdicts[stack.White] > 0 {
		f = whiteField(s, math.Sqrt(stack.Decode(stack.WhiteLevel(&maps[0], cells))))
	} else {
		f = newField(s, maps[0], cells)
	}
	f.estimated, f.clipped, f.brightness = true, verdicts[stack.Clipped] > clippedLogit, f.byBrightness(s)
	return f, s.Channels > 1 && verdicts[stack.Unrelated] > 0, nil
}

// sampledCells is the most cells that a summary looks at one by one.
const sampledCells = 4096

// eachSample visits cells that are spread over the image.
func (f *field) eachSample(visit func(x, y int, deviation float32)) {
	all := f.deviations
	step := 1 + int(math.Sqrt(float64(len(all.Data))/sampledCells))
	for y := min(step/2, all.Rows-1); y < all.Rows; y += step {
		for x := min(step/2, all.Cols-1); x < all.Cols; x += step {
			visit(x, y, all.Row(y)[x])
		}
	}
}

// typicalDeviation returns that of the noisier half of the image, so that borders do not count.
func (f *field) typicalDeviation() float32 {
	var deviations []float32
	f.eachSample(func(_, _ int, deviation float32) { deviations = append(deviations, deviation) })
	slices.Sort(deviations)
	return deviations[len(deviations)*2/3]
}

func (f *field) byBrightness(s *source) (knots []knot) {
	const ranges = 8
	var cells []knot
	var buffer rowBuffer
	f.eachSample(func(x, y int, deviation float32) {
		x, y = x*stack.Cell, min(y*stack.Cell+stack.Cell/2, s.Height-1)
		s.readChannels(buffer.get(s.Channels, min(stack.Cell, s.Width-x)), x, y)
		var mean float64
		for _, v := range buffer.memory.Data {
			mean += float64(v) / float64(len(buffer.memory.Data))
		}
		cells = append(cells, knot{s.span.Low/s.FullScale() + mean*f.unit, float64(deviation) * f.unit})
	})
	slices.SortFunc(cells, func(a, b knot) int { return int(math.Copysign(1, a.brightness-b.brightness)) })
	for part := range slices.Chunk(cells, (len(cells)+ranges-1)/ranges) {
		var k knot
		for _, cell := range part {
			k.brightness += cell.brightness / float64(len(part))
			k.deviation += cell.deviation * cell.deviation / float64(len(part))
		}
		knots = append(knots, knot{k.brightness, math.Sqrt(k.deviation)})
	}
	return knots
}

// spectra returns the mean spectra, times scale.
func (f *field) spectra(scale float64) (spectra stack.Spectra) {
	for level := range spectra {
		spectra[level] = make([]stack.Spectrum, f.planes)
		for c := range spectra[level] {
			for k := range spectra[level][c] {
				v := float64(f.variances[c*stack.Bands+stack.BandOf(level, k)])
				spectra[level][c][k] = float32(v * scale / float64(int(1)<<(2*level)))
			}
		}
	}
	return spectra
}

// variance returns the mean over all samples.
func (f *field) variance() (v float64) {
	for _, spectrum := range f.spectra(1)[0] {
		v += float64(spectrum.Variance()) / float64(f.planes)
	}
	return v
}

// meanOver returns the field's mean spectrum at every place of another source.
func (f *field) meanOver(s *source) *field {
	code, gain := tiling.NewMap(oneCell, stack.CodeWidth), f.unit*s.FullScale()/s.span.Span()
	for i, v := range f.variances {
		code.Data[i] = stack.Encode(float64(v) * gain * gain)
	}
	other := newField(s, code, oneCell)
	other.estimated, other.clipped, other.white = true, f.clipped, f.white
	return other
}
