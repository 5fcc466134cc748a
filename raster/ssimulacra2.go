package raster

import (
	"errors"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// ErrNoScore marks images for which SSIMULACRA2 is not defined.
var ErrNoScore = errors.New("SSIMULACRA2 needs a grey or RGB image of at least 8x8 pixels")

// SSIMULACRA2 returns how b looks beside the original a, by version 2.1 of Jon Sneyers's
// measure. 100 is equal, 90 cannot be told apart, 70 is high quality, 50 medium and 30 low;
// scores have no lower limit. Samples are taken as sRGB, whatever the images' profiles. The
// arguments are those of [PSNR]. Pixels that either image lacks are black in both.
func SSIMULACRA2(a, b *Image, peak float64) (float64, error) {
	p, err := newPair(a, b, peak)
	if err != nil {
		return 0, err
	}
	width, height := p.a.Width, p.a.Height
	if min(width, height) < smallestScale || a.Channels != 1 && !a.RGB() {
		return 0, ErrNoScore
	}
	ratio := p.unitB / p.unitA
	rows := [2]linearRows{
		linearRowsOf(p.a, Range{p.black, p.black + p.peak}, p.missing),
		linearRowsOf(p.b, Range{p.black * ratio, (p.black + p.peak) * ratio}, p.missing),
	}
	count := 1
	for side := min(width, height); count < maxScales && side >= smallestScale; side = (side + 1) / 2 {
		count++
	}
	scales := make([]scaleErrors, count)
	for s := range scales {
		scales[s], rows = compareScale(rows, width, height, weightsAt(s, count))
		width, height = (width+1)/2, (height+1)/2
	}
	return ssimulacra2Score(scales), nil
}

const (
	maxScales     = 6
	smallestScale = 8
)

// linearRows sets the three rows of rgb to the pixels from (x, y) of an image, in linear light. It
// may use up spare, which has the same shape.
type linearRows func(rgb, spare kernel.Matrix, x, y int)

func linearRowsOf(m *Image, levels Range, missing *Mask) linearRows {
	// Below its knee the sRGB curve is a straight line.
	const knee, slope = 0.04045, 1 / 12.92
	return func(rgb, spare kernel.Matrix, x, y int) {
		m.ReadRowIn(levels, kernel.Rows(rgb)[:m.Channels], x, y)
		for i, why := range missing.Row(x, y) {
			for c := 0; why != Present && i < rgb.Cols && c < m.Channels; c++ {
				rgb.Row(c)[i] = 0
			}
		}
		v, toe := rgb.Data[:m.Channels*rgb.Cols], spare.Data[:m.Channels*rgb.Cols]
		kernel.Clamp(toe, v, 0, knee)
		kernel.Clamp(v, v, knee, 1)
		kernel.Affine(v, v, 1/1.055, 0.055/1.055)
		raise(v, 2.4)
		kernel.Affine(toe, toe, slope, -knee*slope)
		kernel.Axpy(v, toe, 1)
		for c := m.Channels; c < 3; c++ {
			copy(rgb.Row(c), v)
		}
	}
}

// raise takes positive values to a power.
func raise(v []float32, power float32) {
	kernel.Log2(v, v, 0)
	kernel.Scale(v, v, power)
	kernel.Exp2(v, v, 100)
}

// The responses of the long, medium and short cones in JPEG XL, and the light that each adds.
var cones = kernel.View(3, 3, []float32{
	0.30, 0.622, 0.078,
	0.23, 0.692, 0.078,
	0.24342268924547819, 0.20476744424496821, 0.55180986650955360,
})

const coneBias = 0.0037930732552754493

// toXYB turns linear RGB into JPEG XL's red-green, luma and blue-yellow, each from about 0 to 1.
func toXYB(rgb, spare kernel.Matrix) {
	kernel.Mul(spare, cones, rgb)
	kernel.Affine(spare.Data, spare.Data, 1, coneBias)
	raise(spare.Data, 1.0/3)
	x, y, b := rgb.Row(0), rgb.Row(1), rgb.Row(2)
	kernel.Combine(x, spare.Row(0), spare.Row(1), 7, -7)
	kernel.Combine(y, spare.Row(0), spare.Row(1), 0.5, 0.5)
	kernel.Combine(b, spare.Row(2), y, 1, -1)
	kernel.Affine(x, x, 1, 0.42)
	kernel.Affine(y, y, 1, float32(0.01-math.Cbrt(coneBias)))
	kernel.Affine(b, b, 1, 0.55)
}

// weightsAt returns the weights at one of so many scales. As in the reference program, an image
// with fewer than six scales takes the weights in their order, without gaps.
func weightsAt(scale, scales int) (weights scaleErrors) {
	for c := range weights {
		weights[c] = ssimulacra2Weights[c*scales+scale]
	}
	return weights
}

func ssimulacra2Score(scales []scaleErrors) float64 {
	var sum float64
	for s, errors := range scales {
		for c, weights := range weightsAt(s, len(scales)) {
			for i, weight := range weights {
				sum += weight * errors[c][i]
			}
		}
	}
	sum *= 0.9562382616834844
	sum *= 2.326765642916932 + sum*(-0.020884521182843837+sum*6.248496625763138e-05)
	return 100 - 10*math.Pow(sum, 0.6276336467831387)
}

// ssimulacra2Weights has the published weights, for X, Y and B at each scale from the finest.
var ssimulacra2Weights = [3 * maxScales]planeErrors{
	{0, 0.000737660671, 0, 0, 0.000779348168, 0},
	{0, 0.000437115573, 0, 1.10417264, 0.000662848341, 0.000152316328},
	{0, 0.00164064375, 0, 1.84224555, 11.4411726, 0},
	{0.000798910944, 0.000176816438, 0, 1.87875950, 10.9490699, 0},
	{0.000728934699, 0.967793708, 0, 0.000140034243, 0.998176698, 0.000319497559},
	{0.000455099211, 0, 0, 0.00136487662, 0, 0},

	{0, 0, 0, 7.46689033, 0, 17.4458340},
	{0.000623560163, 0, 0, 6.68367815, 0.000377244080, 1.02788994},
	{225.205153, 0, 0, 19.2132382, 0.00114015246, 0.00123775564},
	{176.393176, 0, 0, 24.4330100, 0.285208026, 0.000448543692},
	{0, 0, 0, 34.7790634, 44.8356253, 0},
	{0, 0, 0, 0, 0, 0},

	{0, 0.000868055657, 0, 0, 0, 0},
	{0, 0.000531319187, 0, 0.000165338142, 0, 0},
	{0, 0, 0, 0.000417917180, 0.00172908282, 0},
	{0.00208270058, 0, 0, 8.82698276, 23.1924334, 0},
	{95.1080499, 0.986397803, 0.983438279, 0.00122864050, 171.266726, 0.980785887},
	{0, 0, 0, 0.000513006459, 0, 0.000108540579},
}
