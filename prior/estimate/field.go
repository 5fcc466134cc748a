package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/prior"
)

const (
	// fieldCrops is the usual number of crops, each of which holds hundreds of patches.
	fieldCrops = 12_000
	// maxFieldPatch leaves the largest crop pixels that all their filters cover.
	maxFieldPatch = 21
	// fieldFilters is the most filters that a field gets unless asked. More
	// denoise a little better, and slower in proportion.
	fieldFilters = 48
	// fieldSteps is the length of the schedule, and partCrops the number of crops in
	// a part of a batch. More of either give cleaner filters.
	fieldSteps, partCrops = 1000, 3
	// fieldNoise is the deviation of the noise that is added, over that of a
	// patch's pixels. Less makes the field better against weak noise, and worse
	// against strong noise.
	fieldNoise = 0.55
	// fieldTurn is about the length of a step of a filter, and fieldStart the
	// filter's first length, for pixels in units of that noise.
	fieldTurn, fieldStart = 0.08, 0.7
)

func init() {
	register(prior.KindMRF, kind{
		learn: (*run).field, takes: []*Setting{componentsSetting}, defaults: Options{Patch: 7, Samples: fieldCrops},
		input: singleImages, descends: true, crop: func(patch int) int { return min(5*patch-3, 64) },
	})
}

// field learns log p(I) = -Σ α[k] log(1 + (w[k] * I)²) - log Z, summed over every
// place, for images I with some noise, from crops x of them. The filters are r.Patch
// pixels wide, and sum to zero.
func (r *run) field(x matrix, layout prior.Layout) (prior.Params, error) {
	switch {
	case layout.Planes != 1:
		return nil, fmt.Errorf("a random field learns from grey crops of single images, not from %v: "+
			"give it a folder of images, or use the kind energy", layout)
	case r.Dims != 0:
		return nil, errors.New("a random field is not whitened, so it takes no number of dimensions: " +
			"its filters are counted as components")
	case r.Patch > maxFieldPatch:
		return nil, fmt.Errorf("a random field's filters can be at most %d pixels wide: use a smaller patch",
			maxFieldPatch)
	case layout.Patch < 2*r.Patch-1:
		return nil, fmt.Errorf("filters of %d pixels need crops of at least %d, not %v", r.Patch, 2*r.Patch-1, layout)
	}
	small := prior.Layout{Patch: r.Patch, Planes: 1}
	noise := fieldNoise * patchDeviation(x, layout.Patch, small)
	if !(noise > 1/maxValue && noise < maxValue) {
		return nil, errors.New("the images are flat, or their values too large or too small for float32 arithmetic")
	}
	r.Components = cmp.Or(r.Components, min(fieldFilters, small.Dims()))
	cosines := linalg.RowRange(linalg.Cosines(r.Patch), 1, small.Inputs())
	start := r.randomFilters(r.Components, small.Dims())
	root := math.Sqrt(float64(small.Dims()))
	values, err := r.adam(fieldSteps, []parameter{
		{start: linalg.Scaled(float32(fieldStart/root), start), rate: fieldTurn / root},
		logWeights(r.Components, 0.5/(fieldStart*fieldStart*float64(r.Components))),
	}, func() partGradient {
		return (&fieldMatching{crops: x, side: layout.Patch, patch: r.Patch, gain: float32(1 / noise),
			cosines: cosines, random: r.random}).gradient
	})
	if err != nil {
		return nil, err
	}
	return &prior.Features{Layout: small, Form: prior.FormField, Mean: make([]float32, small.Inputs()),
		Filters: linalg.Scaled(float32(1/noise), linalg.Mul(values[0], cosines)),
		Weights: weightsOf(values[1]), Noise: noise}, nil
}

// patchDeviation returns the root mean square of the crops' patches, each less its mean.
func patchDeviation(crops matrix, side int, layout prior.Layout) float64 {
	patch, across, sum := kernel.NewMatrix(layout.Patch, layout.Patch), side/layout.Patch, 0.0
	for _, crop := range kernel.Rows(crops) {
		for i := range across * across {
			y, x := i/across*layout.Patch, i%across*layout.Patch
			kernel.Copy(patch, kernel.View(side, side, crop).Slice(y, y+layout.Patch, x, x+layout.Patch))
			layout.RemoveDC(patch.Data)
			sum += kernel.SumOfSquares(patch.Data)
		}
	}
	return math.Sqrt(sum / float64(crops.Rows*across*across*layout.Inputs()))
}

// A fieldMatching is score matching on crops with white noise ε of variance 1
// added. There the mean of ΔE is that of ε·∇E, so J = |∇E - ε|²/2 up to a
// constant, with no second derivative. The sum is over the inner pixels, whose
// gradient does not depend on what lies outside the crop.
type fieldMatching struct {
	matching
	crops       matrix
	side, patch int
	gain        float32 // takes crops to units of the noise
	cosines     matrix  // the filters are sums of these rows
	random      func(purpose string) *rand.Rand

	w, dw, dCrop matrix // the filters, and their gradient over the part and over a crop
	bend         matrix // α G″(s)
	crop         matrix // rows of scratch
}

// gradient takes the filters' coefficients and log α.
func (m *fieldMatching) gradient(gradients, values []matrix, n int) (value float64) {
	weights, rng, inner := weightsOf(values[1]).Data, m.random(fmt.Sprint("noise ", n)), m.side-2*(m.patch-1)
	for _, a := range []*matrix{&m.w, &m.dw, &m.dCrop} {
		a.Resize(len(weights), m.cosines.Cols)
	}
	kernel.Mul(m.w, values[0], m.cosines)
	clear(m.dw.Data)
	clear(gradients[1].Data)
	for i := range partCrops {
		value += m.addCrop(gradients[1].Data, weights, m.crops.Row((n*partCrops+i)%m.crops.Rows), rng)
	}
	kernel.MulTB(gradients[0], m.dw, m.cosines)
	return perSample(value, gradients, partCrops*inner*inner)
}

// addCrop returns the sum of J over a crop, and adds its gradient to dw and dLogs.
func (m *fieldMatching) addCrop(dLogs, weights, crop []float32, rng *rand.Rand) float64 {
	m.crop.Resize(4, len(crop))
	// miss starts as -ε.
	noisy, miss := m.crop.Row(0), m.crop.Row(1)
	for i := range miss {
		miss[i] = float32(rng.NormFloat64())
	}
	kernel.Combine(noisy, crop, miss, m.gain, -1)
	m.unfold(&m.x, noisy)
	m.respond(m.w, &m.bend)
	// With q = 1/(1 + s²), G' is 2 s q and G″ is 4 q² - 2 q.
	q, slope := m.crop.Row(2)[:m.x.Cols], m.crop.Row(3)[:m.x.Cols]
	for k, weight := range weights {
		f := m.f.Row(k)
		kernel.Product(f, m.s.Row(k), m.s.Row(k))
		kernel.Logarithm(q, slope, f, 1)
		kernel.Combine(m.bend.Row(k), slope, q, -4*weight, -2*weight)
		kernel.Scale(q, q, 2*weight)
		kernel.Product(f, m.s.Row(k), q)
	}
	m.score(m.w)
	for j, row := range kernel.Rows(m.e) {
		kernel.Axpy(miss[m.offset(j):][:len(row)], row, 1)
	}
	for y, row := range kernel.Rows(kernel.View(m.side, m.side, miss)) {
		if edge := m.patch - 1; y < edge || y >= m.side-edge {
			clear(row)
		} else {
			clear(row[:edge])
			clear(row[m.side-edge:])
		}
	}
	m.unfold(&m.e, miss)
	kernel.Mul(m.d, m.w, m.e)
	for k := range weights {
		dLogs[k] += kernel.Dot(m.d.Row(k), m.f.Row(k))
	}
	kernel.Product(m.d.Data, m.d.Data, m.bend.Data)
	m.filterGradient(m.dCrop)
	kernel.Axpy(m.dw.Data, m.dCrop.Data, 1)
	return kernel.SumOfSquares(miss) / 2
}

// offset returns the place of a patch's pixel j in a crop, from that of its first.
func (m *fieldMatching) offset(j int) int { return j/m.patch*m.side + j%m.patch }

// unfold sets the columns of dst to all patches of a crop. Some of them run over
// the end of a row into the next, but those hold no inner pixel.
func (m *fieldMatching) unfold(dst *matrix, crop []float32) {
	pixels := m.patch * m.patch
	dst.Resize(pixels, len(crop)-m.offset(pixels-1))
	for j := range pixels {
		copy(dst.Row(j), crop[m.offset(j):])
	}
}
