package restore

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/spectral"
)

// filters are a blur A on a torus, and what follows from it for a weight ρ.
type filters struct {
	*spectral.Torus
	// blur is A and back is Aᵀ.
	blur, back spectral.Response
	// power is the blur's squared gain.
	power []float32
	// These are Aᵀ (A Aᵀ + ρ)⁻¹, ρ (A Aᵀ + ρ)⁻¹, and about the latter's inverse.
	inverse, precision, conditioner spectral.Response
}

func newFilters(k *Kernel, size image.Point) *filters {
	f := &filters{Torus: spectral.NewTorus(size.X, size.Y)}
	f.blur = f.responseOf(k)
	spectrum := func() []float32 { return make([]float32, len(f.blur.Re)) }
	f.back = spectral.Response{Re: f.blur.Re, Im: spectrum()}
	f.inverse = spectral.Response{Re: spectrum(), Im: spectrum()}
	f.power, f.precision.Re, f.conditioner.Re = spectrum(), spectrum(), spectrum()
	kernel.Scale(f.back.Im, f.blur.Im, -1)
	kernel.Product(f.power, f.blur.Re, f.blur.Re)
	kernel.AddProduct(f.power, f.blur.Im, f.blur.Im)
	return f
}

func (f *filters) bounds() image.Rectangle { return image.Rect(0, 0, f.Width, f.Height) }

func (f *filters) newPlane() []float32 { return make([]float32, f.Width*f.Height) }

// index returns the place of any point in a plane of the torus.
func (f *filters) index(p image.Point) int { return wrap(p.Y, f.Height)*f.Width + wrap(p.X, f.Width) }

func wrap(i, n int) int { return (i%n + n) % n }

func (f *filters) responseOf(k *Kernel) spectral.Response {
	impulse := f.newPlane()
	for i, w := range k.weights.Data {
		impulse[f.index(k.offset(i))] += w
	}
	return f.Response(impulse)
}

// setWeight makes the filters for ρ, which is multiplied at each frequency by shape unless that is nil.
func (f *filters) setWeight(rho float64, shape []float32) {
	weight, sum := f.precision.Re, f.conditioner.Re
	kernel.Fill(weight, float32(rho))
	if shape != nil {
		kernel.Product(weight, weight, shape)
	}
	kernel.Combine(sum, f.power, weight, 1, 1)
	kernel.Quotient(f.inverse.Re, f.back.Re, sum, 0)
	kernel.Quotient(f.inverse.Im, f.back.Im, sum, 0)
	kernel.Quotient(f.precision.Re, weight, sum, 0)
	kernel.Fill(f.conditioner.Re, 1)
	kernel.Quotient(f.conditioner.Re, f.conditioner.Re, f.precision.Re, float32(rho))
}
