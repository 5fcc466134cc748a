package prior

import (
	"fmt"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"gonum.org/v1/gonum/floats"
)

// MaxClasses limits the classes of a mixture.
const MaxClasses = 1024

// A Mixture says that each patch comes from one of several classes.
type Mixture struct {
	Layout `json:"-"`
	// Mean has length Inputs. It is zero for image patches.
	Mean    []float32 `json:"-"`
	Classes []Class   `json:"classes"`
	Observed
}

// A Class is a multivariate Student density: a Gaussian whose overall scale
// varies from patch to patch, with heavy tails.
type Class struct {
	// Weight is the probability of the class.
	Weight float64 `json:"weight"`
	// Freedom is the degrees of freedom, above 2.
	Freedom float64 `json:"freedom"`
	// Filters holds Dims orthonormal rows of length Inputs: the principal axes.
	Filters Matrix `json:"-"`
	// Scales holds the standard deviation along each axis.
	Scales []float32 `json:"-"`
}

// Density returns the density of the responses divided by their Scales.
func (c Class) Density() Density {
	return Density{Family: Student, Dims: len(c.Scales), Scale: 1, Shape: c.Freedom}
}

func init() { register(func() Params { return new(Mixture) }) }

func (*Mixture) architecture() string { return "mixture/1" }

func (m *Mixture) write(to *contents) { to.add("mixture", m, m.arrays()...) }

func (m *Mixture) arrays() []Array {
	arrays := []Array{{Name: "mean", Matrix: rowVector(m.Mean)}}
	for k, c := range m.Classes {
		arrays = append(arrays,
			Array{Name: fmt.Sprint("filters_", k), Matrix: c.Filters},
			Array{Name: fmt.Sprint("scales_", k), Matrix: rowVector(c.Scales)})
	}
	return m.Observed.addTo(arrays)
}

func (m *Mixture) read(from *source) error {
	if err := from.section("mixture", m); err != nil {
		return err
	}
	if err := from.checkRoom(len(m.Classes)); err != nil {
		return err
	}
	m.Layout, m.Mean = from.layout, make([]float32, from.layout.Inputs())
	for k := range m.Classes {
		m.Classes[k].Filters, m.Classes[k].Scales = kernel.NewMatrix(m.Dims(), m.Inputs()), make([]float32, m.Dims())
	}
	m.Observed.allocate(len(m.Classes))
	return from.Fill(m.arrays())
}

func (m *Mixture) check() error {
	if err := m.Layout.Check(); err != nil {
		return err
	}
	if len(m.Classes) < 1 || len(m.Classes) > MaxClasses || len(m.Mean) != m.Inputs() {
		return fmt.Errorf("impossible mixture of %d classes", len(m.Classes))
	}
	var total float64
	for k, c := range m.Classes {
		sound := c.Weight > 0 && c.Filters.Rows == m.Dims() && c.Filters.Cols == m.Inputs() && len(c.Scales) == m.Dims()
		for _, s := range c.Scales {
			sound = sound && usableScale(float64(s))
		}
		if !sound {
			return fmt.Errorf("class %d has an impossible weight, shape or scale", k)
		}
		if !orthonormal(c.Filters, m.Planes) {
			return fmt.Errorf("the axes of class %d are not orthonormal", k)
		}
		if err := c.Density().Check(); err != nil {
			return err
		}
		total += c.Weight
	}
	if math.Abs(total-1) > 1e-4 {
		return fmt.Errorf("the weights of the classes sum to %g, not 1", total)
	}
	return m.Observed.check(len(m.Classes))
}

// logJoint returns log p(patch, class) for every patch and class, patch by patch.
func (m *Mixture) logJoint(patches Matrix) []float64 {
	whiteners, offsets := make([]Matrix, len(m.Classes)), make([]float64, len(m.Classes))
	for k, c := range m.Classes {
		whiteners[k], offsets[k] = c.Filters.Transpose(), math.Log(c.Weight)
		for j, s := range c.Scales {
			offsets[k] -= math.Log(float64(s))
			for i := range c.Filters.Cols {
				whiteners[k].Row(i)[j] /= s
			}
		}
	}
	joint := make([]float64, patches.Rows*len(m.Classes))
	eachBlock(patches, m.Mean, func(first int, block Matrix) {
		white := kernel.NewMatrix(block.Rows, m.Dims())
		for k, c := range m.Classes {
			kernel.Mul(white, block, whiteners[k])
			curve := c.Density().Curve()
			for i := range block.Rows {
				joint[(first+i)*len(m.Classes)+k] = offsets[k] + curve.Log(kernel.Norm(white.Row(i)))
			}
		}
	})
	return joint
}

func (m *Mixture) logLikelihood(patches Matrix) []float64 {
	joint, nats := m.logJoint(patches), make([]float64, patches.Rows)
	for i := range nats {
		nats[i] = floats.LogSumExp(joint[i*len(m.Classes):][:len(m.Classes)])
	}
	return nats
}

func (m *Mixture) learnedDensities() (densities []Density, _ *Observed) {
	for _, c := range m.Classes {
		densities = append(densities, c.Density())
	}
	return densities, &m.Observed
}

func (m *Mixture) observe(samples Matrix) {
	joint, members := m.logJoint(samples), make([][]float32, len(m.Classes))
	for i := range samples.Rows {
		k := floats.MaxIdx(joint[i*len(m.Classes):][:len(m.Classes)])
		members[k] = append(members[k], samples.Row(i)...)
	}
	for k, c := range m.Classes {
		responses := respond(kernel.View(len(members[k])/samples.Cols, samples.Cols, members[k]), m.Mean, c.Filters)
		for i := range responses.Rows {
			var energy float64
			for j, v := range responses.Row(i) {
				energy += float64(v/c.Scales[j]) * float64(v/c.Scales[j])
			}
			m.count(k, energy/float64(responses.Cols))
		}
	}
}
