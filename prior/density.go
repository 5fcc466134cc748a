package prior

import (
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// A Family is a form of density. Below, r is the norm of a group of q
// components, and the width b follows from the standard deviation.
type Family string

// The families.
const (
	Gaussian            Family = "gaussian"             // exp(-(r/b)²)
	Laplace             Family = "laplace"              // exp(-r/b)
	Logistic            Family = "logistic"             // cosh(r/b)^-2, for q = 1 only
	GeneralizedGaussian Family = "generalized-gaussian" // exp(-(r/b)^Shape)
	PowerLaw            Family = "power-law"            // (1 + r/b)^-(Shape+q+2)
	Student             Family = "student"              // (1 + (r/b)²)^-((Shape+q)/2)
)

// ShapeRange returns the least and the greatest Shape of the family, which are
// both zero if it has none. Within them a density is bounded and has a variance.
func (f Family) ShapeRange() (low, high float64) {
	switch f {
	case GeneralizedGaussian:
		return 0.15, 8
	case PowerLaw:
		return 0.05, 200
	case Student:
		return 2.05, 200
	}
	return 0, 0
}

// A Density is a spherically symmetric density of a group of components. With
// one component it is an ordinary symmetric density.
type Density struct {
	Family Family  `json:"family"`
	Dims   int     `json:"dims"`           // q, the number of components
	Scale  float64 `json:"scale"`          // standard deviation of each component
	Shape  float64 `json:"shape,omitzero"` // smaller is sparser
}

// Check reports whether d is a density.
func (d Density) Check() error {
	low, high := d.Family.ShapeRange()
	known := high > 0 || d.Family == Gaussian || d.Family == Laplace || d.Family == Logistic && d.Dims == 1
	if !known || d.Dims < 1 || d.Dims > MaxInputs || !usableScale(d.Scale) || !(d.Shape >= low && d.Shape <= high) {
		return fmt.Errorf("impossible density: %.40q of %d components with scale %g and shape %g",
			d.Family, d.Dims, d.Scale, d.Shape)
	}
	return nil
}

// usableScale reports whether s and 1/s are both positive float32 numbers.
func usableScale(s float64) bool { return s > 1e-37 && s < 1e37 }

func lgamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

// A Curve is a density with its constants worked out, as a function of the
// norm r of the group: log p = peak - Penalty(r).
type Curve struct {
	family Family  // Gaussian and Laplace appear as GeneralizedGaussian
	width  float64 // b
	power  float64 // the exponent in the family's formula, without its sign
	peak   float64
}

// Curve prepares d for evaluation.
func (d Density) Curve() Curve {
	q, a := float64(d.Dims), d.Shape
	c := Curve{family: d.Family}
	var logIntegral float64 // of r^(q-1) exp(-penalty) over r > 0, for b = 1
	switch d.Family {
	case Logistic:
		c.width = math.Sqrt(12) / math.Pi
	case PowerLaw:
		c.width, c.power = math.Sqrt(a*(a+1)/(q+1)), a+q+2
		logIntegral = lgamma(q) + lgamma(a+2) - lgamma(a+q+2)
	case Student:
		c.width, c.power = math.Sqrt(a-2), (a+q)/2
		logIntegral = lgamma(q/2) + lgamma(a/2) - lgamma((a+q)/2) - math.Ln2
	default:
		switch d.Family {
		case Gaussian:
			a = 2
		case Laplace:
			a = 1
		}
		c.family, c.power = GeneralizedGaussian, a
		c.width = math.Sqrt(q) * math.Exp((lgamma(q/a)-lgamma((q+2)/a))/2)
		logIntegral = lgamma(q/a) - math.Log(a)
	}
	c.width *= d.Scale
	logSphere := math.Ln2 + q/2*math.Log(math.Pi) - lgamma(q/2)
	c.peak = -logSphere - logIntegral - q*math.Log(c.width)
	return c
}

// Log returns the natural logarithm of the density at a point whose norm is |r|.
func (c Curve) Log(r float64) float64 { return c.peak - c.Penalty(math.Abs(r)) }

// Penalty returns how far Log falls from zero to a norm r, which is not negative.
func (c Curve) Penalty(r float64) float64 {
	t := r / c.width
	switch {
	case c.family == Logistic:
		return 2 * (t + math.Log1p(math.Exp(-2*t)) - math.Ln2)
	case c.family == PowerLaw:
		return c.power * math.Log1p(t)
	case c.family == Student:
		return c.power * math.Log1p(t*t)
	case c.power == 2:
		return t * t
	}
	return math.Exp(c.power * math.Log(t))
}

// Slope is the derivative of Penalty.
func (c Curve) Slope(r float64) float64 {
	t := r / c.width
	switch c.family {
	case Logistic:
		return 2 * math.Tanh(t) / c.width
	case PowerLaw:
		return c.power / (1 + t) / c.width
	case Student:
		return 2 * c.power * t / (1 + t*t) / c.width
	}
	return c.power * math.Pow(t, c.power-1) / c.width
}

// checkDensities reports whether the groups cover exactly n components.
func checkDensities(densities []Density, n int) error {
	covered := 0
	for _, d := range densities {
		if err := d.Check(); err != nil {
			return err
		}
		covered += d.Dims
	}
	if covered != n {
		return fmt.Errorf("the densities cover %d components, but there are %d", covered, n)
	}
	return nil
}

// groupLogDensity returns the function that sums the log densities of
// consecutive groups of responses.
func groupLogDensity(densities []Density) func(responses []float32) float64 {
	curves := make([]Curve, len(densities))
	for i, d := range densities {
		curves[i] = d.Curve()
	}
	return func(responses []float32) (sum float64) {
		for i, d := range densities {
			sum += curves[i].Log(kernel.Norm(responses[:d.Dims]))
			responses = responses[d.Dims:]
		}
		return sum
	}
}
