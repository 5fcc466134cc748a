package synth

import (
	"context"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
)

const (
	// components is how many principal components of a material's planes are compared.
	components = 3
	// componentSamples is how many pixels they are found from.
	componentSamples = 16384
	// In a feature, the material's deviation is featureUnit, and the mean contour contourUnit.
	featureUnit, contourUnit = 32, 24
	// A contour is measured against those within surroundOctaves more of blur, so that an object
	// in the shade has as strong an outline as one in the sun.
	surroundOctaves = 3
)

// A feature describes a pixel by its principal components, and last by the strength of the contour there.
type feature [components + 1]int8

func (f feature) contour() int32 { return int32(f[components]) }

func (f feature) squaredDistance(g feature) int32 {
	a, b, c, d := int32(f[0])-int32(g[0]), int32(f[1])-int32(g[1]), int32(f[2])-int32(g[2]), int32(f[3])-int32(g[3])
	return a*a + b*b + c*c + d*d
}

// mismatch is the distance between the components.
func (f feature) mismatch(g feature) float32 {
	a, b, c := int32(f[0])-int32(g[0]), int32(f[1])-int32(g[1]), int32(f[2])-int32(g[2])
	return float32(math.Sqrt(float64(a*a + b*b + c*c)))
}

// A projection takes the planes of a material to its leading principal components, whose
// variances add up to 1 or less. Each layer has the same say, whatever its contrast.
type projection struct {
	planes  []matrix
	weights matrix // components x planes
	means   []float32
}

func (m *material) newProjection(ctx context.Context) (projection, error) {
	var p projection
	var samples [][]float32
	var scales []float32
	// Maps that are made from others have no say.
	layers := slices.DeleteFunc(slices.Clone(m.layers), func(l *layer) bool {
		return l.relief != nil || !slices.Contains(l.derived, nil)
	})
	for _, l := range layers {
		var variance float64
		for i, plane := range l.planes {
			values := sampleOf(plane, componentSamples)
			if l.derived[i] != nil || slices.Min(values) == slices.Max(values) {
				continue
			}
			mean := meanOf(values)
			kernel.Affine(values, values, 1, -mean)
			variance += kernel.SumOfSquares(values) / float64(len(values))
			p.planes, p.means, samples = append(p.planes, plane), append(p.means, mean), append(samples, values)
		}
		for len(scales) < len(samples) {
			scales = append(scales, float32(1/math.Sqrt(variance*float64(len(layers)))))
			values := samples[len(scales)-1]
			kernel.Scale(values, values, scales[len(scales)-1])
		}
	}
	n := len(samples)
	if n == 0 {
		return p, nil
	}
	covariance := make([]float64, n*n)
	for i := range covariance {
		covariance[i] = float64(kernel.Dot(samples[i/n], samples[i%n]))
	}
	_, axes, err := linalg.Eigen(ctx, covariance, n)
	if err != nil {
		return p, err
	}
	p.weights = linalg.RowRange(axes, 0, min(n, components))
	for _, row := range kernel.Rows(p.weights) {
		kernel.Product(row, row, scales)
	}
	return p, nil
}

// component sets dst to component k.
func (p projection) component(dst matrix, k int) {
	weights := p.weights.Row(k)
	eachRow(dst.Rows, dst.Cols, func(y int) {
		row := dst.Row(y)
		kernel.Fill(row, -kernel.Dot(weights, p.means))
		for i, plane := range p.planes {
			kernel.Axpy(row, plane.Row(y), weights[i])
		}
	})
}

// features are what the search sees of a material: those of each pixel, at two degrees of blur.
type features struct {
	width, height int
	components    int // that are in use
	fine, smooth  []feature
}

// newFeatures blurs the features for so many octaves.
func newFeatures(ctx context.Context, m *material, fineOctaves, smoothOctaves int) (*features, error) {
	p, err := m.newProjection(ctx)
	if err != nil {
		return nil, err
	}
	n := m.width * m.height
	f := &features{m.width, m.height, p.weights.Rows, make([]feature, n), make([]feature, n)}
	plane, scratch := kernel.NewMatrix(m.height, m.width), kernel.NewMatrix(m.height, m.width)
	contours := kernel.NewMatrix(m.height, m.width)
	store := func(k int, plane matrix, unit float32) {
		quantize(f.fine, k, plane, unit)
		blur(plane, scratch, fineOctaves, smoothOctaves)
		quantize(f.smooth, k, plane, unit)
	}
	for k := 0; k < f.components && ctx.Err() == nil; k++ {
		p.component(plane, k)
		blur(plane, scratch, 0, fineOctaves)
		addSquaredGradient(contours, plane)
		store(k, plane, featureUnit)
	}
	for i, v := range contours.Data {
		contours.Data[i] = float32(math.Sqrt(float64(v)))
	}
	mean := func() float32 { return max(meanOf(sampleOf(contours, componentSamples)), 1e-9) }
	kernel.Copy(plane, contours)
	blur(plane, scratch, 0, smoothOctaves+surroundOctaves)
	kernel.Quotient(contours.Data, contours.Data, plane.Data, mean()/2)
	store(components, contours, contourUnit/mean())
	return f, ctx.Err()
}

func quantize(features []feature, k int, plane matrix, unit float32) {
	eachRow(plane.Rows, plane.Cols, func(y int) {
		row, bytes := make([]float32, plane.Cols), make([]uint8, plane.Cols)
		kernel.Affine(row, plane.Row(y), unit, 128)
		kernel.Narrow(bytes, row, 1)
		to := features[y*plane.Cols:][:len(bytes)]
		for x, v := range bytes {
			to[x][k] = int8(v - 128)
		}
	})
}
