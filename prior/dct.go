package prior

import (
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
)

// Typical DCT coefficients of photographs: the standard deviation of a grey
// coefficient at frequency f, in cycles per pixel, is dctScale * f^-dctSlope.
const (
	dctScale  = 0.0085
	dctSlope  = 1.2
	dctShape  = 0.4  // of the generalized Gaussian
	dctChroma = 0.25 // a chroma coefficient against a grey one
)

// DCT returns the discrete cosine transform as a linear model, with densities
// typical of photographs. It has learned nothing, and serves as a baseline.
func DCT(patch, planes int) (*Model, error) {
	layout := Layout{Patch: patch, Planes: planes}
	if err := layout.Check(); err != nil {
		return nil, err
	}
	pixels := layout.Pixels()
	filters := linalg.Cosines(patch).Slice(1, pixels, 0, pixels)
	l := &Linear{Layout: layout, Mean: make([]float32, layout.Inputs())}
	l.Filters, l.Components = kernel.NewMatrix(layout.Dims(), layout.Inputs()), layout.Dims()
	for p := range planes {
		gain := dctChroma
		if p == 0 {
			gain = math.Sqrt(float64(planes))
		}
		plane := Transform{Filters: filters, Components: filters.Rows}
		for k := 1; k < pixels; k++ {
			copy(l.Filters.Row(p*filters.Rows + k - 1)[p*pixels:], filters.Row(k-1))
			frequency := math.Hypot(float64(k/patch), float64(k%patch)) / float64(2*patch)
			scale := gain * dctScale * math.Pow(frequency, -dctSlope)
			plane.Densities = append(plane.Densities, Density{GeneralizedGaussian, 1, scale, dctShape})
		}
		l.Densities = append(l.Densities, plane.Densities...)
		l.Orthogonal = append(l.Orthogonal, plane)
	}
	l.Basis = l.Filters.Transpose()
	return &Model{Info: Info{Kind: KindDCT}, Params: l}, nil
}
