package denoise

import (
	"image"
	"math"
	"sync"

	"github.com/natprior/natprior/denoise/internal/posterior"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/stack"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/raster"
)

// A method readies a model for a job, and returns what makes each worker's pass.
type method func(*job) (newPass func() pass, err error)

// A pass denoises one tile after another with some kind of model.
type pass interface {
	Plan(size image.Point, tile image.Rectangle)
	// denoise works on the next band of the planned tile. That is all of it, unless the job slides.
	denoise(band image.Rectangle, read tiling.Source)
	// change sets row to a share of what that does to a plane from (x, y) on.
	change(row []float32, r *reader, plane, x, y int, share float32)
}

var defaultModel = sync.OnceValues(func() (*prior.Model, error) { return builtin.Load("default") })

// isBlind reports whether a model has an estimator of its own. Nil stands for the default, which has.
func isBlind(model *prior.Model) bool {
	if model == nil {
		return true
	}
	_, ok := model.Params.(*prior.BlindStack)
	return ok
}

// estimatorOf returns the stack whose estimator serves a model.
func estimatorOf(model *prior.Model) (*prior.BlindStack, error) {
	if model != nil && isBlind(model) {
		return model.Params.(*prior.BlindStack), model.Check()
	}
	model, err := defaultModel()
	if err != nil {
		return nil, err
	}
	return model.Params.(*prior.BlindStack), nil
}

func methodOf(model *prior.Model) (_ method, err error) {
	if model == nil {
		if model, err = defaultModel(); err != nil {
			return nil, err
		}
	}
	if err := model.Check(); err != nil {
		return nil, err
	}
	switch params := model.Params.(type) {
	case *prior.BlindStack:
		return blindMethod(params.Weights(), isLarge(params)), nil
	case *prior.Stack:
		return func(j *job) (func() pass, error) {
			network := params.Weights().Network(j.source.Channels)
			program := network.Compile(nn.Options{Precision: j.source.precisionFor(0), Sliding: true})
			j.slides = true
			return toldPasses(j, func() toldPass { return network.NewPass(program) }), nil
		}, nil
	}
	return func(j *job) (func() pass, error) {
		shrinker, err := posterior.New(model, j.source.Channels)
		return toldPasses(j, func() toldPass { return shrinker.NewPass() }), err
	}, nil
}

// blindMethod makes a second, mirrored pass under white noise if it is to be thorough.
func blindMethod(blind *stack.Blind, thorough bool) method {
	return func(j *job) (func() pass, error) {
		network := blind.Network(j.source.Channels, j.field.white)
		// Sums are measured in deep images, not in those of 8 bits.
		if j.source.Depth() != raster.Uint8 && !j.Shrunk {
			network.Refit()
		}
		program := network.Compile(nn.Options{Precision: j.precision(), Sliding: true})
		j.slides = true
		var raise [stack.CodeWidth]float32
		for i := range stack.Variances {
			factor, _ := j.strength(min(i/stack.Bands, j.source.Channels-1))
			raise[i] = stack.Encode(factor*factor) - stack.Encode(1)
		}
		newPass := func() pass {
			return &blindPass{Pass: network.NewPass(program), input: network.Code, field: j.field, raise: raise[:]}
		}
		if thorough && j.field.white {
			return func() pass { return &mirroredPass{straight: newPass(), mirrored: newPass()} }, nil
		}
		return newPass, nil
	}
}

type blindPass struct {
	*stack.Pass
	input *nn.Node
	field *field
	raise []float32 // is added to the field's code
	code  tiling.Map
}

func (p *blindPass) denoise(band image.Rectangle, read tiling.Source) {
	p.Slide(band)
	p.Fill(read)
	p.code.Reshape(p.Needs(p.input), stack.CodeWidth)
	for y := p.code.Rect.Min.Y; y < p.code.Rect.Max.Y; y++ {
		for x := p.code.Rect.Min.X; x < p.code.Rect.Max.X; x++ {
			kernel.Combine(p.code.At(x, y), nearest(&p.field.code, x, y), p.raise, 1, 1)
		}
	}
	p.Set(p.input, p.code)
	p.Run()
}

func (p *blindPass) change(row []float32, _ *reader, plane, x, y int, share float32) {
	difference(row, p.Estimate(plane), p.Noisy(plane), x, y, share)
}

// A toldPass is that of a model which is told one spectrum and a factor for each place, and works
// in units of the noise: a plain stack, or a density.
type toldPass interface {
	Plan(size image.Point, tile image.Rectangle)
	Fill(tiling.Source)
	Tell(*stack.Spectra, stack.Precision)
	Run()
	Noisy(plane int) tiling.Map
	Estimate(plane int) tiling.Map
}

// maxChange is the most that such a model may move a value, in deviations of its noise. It has
// never seen a clean picture, and can then do little more harm than the noise did.
const maxChange = 6

// maxPrecision bounds the factor between the noise's mean variance and that at a place.
const maxPrecision = 1 << 12

type scaledPass struct {
	toldPass
	field     *field
	spectra   *stack.Spectra
	deviation float32
}

func toldPasses(j *job, newPass func() toldPass) func() pass {
	variance := j.field.variance()
	spectra := j.field.spectra(1 / variance)
	for _, level := range spectra {
		for c := range level {
			factor, _ := j.strength(c)
			kernel.Scale(level[c][:], level[c][:], float32(factor*factor))
		}
	}
	return func() pass { return &scaledPass{newPass(), j.field, &spectra, float32(math.Sqrt(variance))} }
}

func (p *scaledPass) denoise(band image.Rectangle, read tiling.Source) {
	if plain, ok := p.toldPass.(*stack.PlainPass); ok {
		plain.Slide(band)
	}
	p.Fill(func(planes [][]float32, x, y int) {
		read(planes, x, y)
		for _, row := range planes {
			kernel.Scale(row, row, 1/p.deviation)
		}
	})
	if p.field.deviations.Rect == oneCell {
		p.Tell(p.spectra, nil)
	} else {
		p.Tell(p.spectra, p.precision)
	}
	p.Run()
}

func (p *scaledPass) precision(level int, m *tiling.Map) {
	step := stack.PatchGrid(level).Step
	cell := func(i int) int { return tiling.FloorDiv(i*step+step/2, stack.Cell) }
	for y := m.Rect.Min.Y; y < m.Rect.Max.Y; y++ {
		row := m.Row(y - m.Rect.Min.Y)
		for i := range row {
			ratio := p.deviation / nearest(&p.field.deviations, cell(m.Rect.Min.X+i), cell(y))[0]
			row[i] = min(ratio*ratio, maxPrecision)
		}
	}
}

func (p *scaledPass) change(row []float32, r *reader, plane, x, y int, share float32) {
	difference(row, p.Estimate(plane), p.Noisy(plane), x, y, p.deviation)
	limit := maxChange * float32(math.Sqrt(float64(p.spectra[0][plane].Variance())))
	deviations := r.deviationRow(x, y, len(row))
	kernel.Quotient(row, row, deviations, 0)
	kernel.Clamp(row, row, -limit, limit)
	kernel.Product(row, row, deviations)
	kernel.Scale(row, row, share)
}
