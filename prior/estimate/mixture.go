package estimate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func init() {
	register(prior.KindMixture, kind{
		learn: (*run).mixture, likelihood: true, defaults: Options{Samples: 2 * DefaultSamples},
		takes: []*Setting{gainControlSetting, keepMeanSetting,
			{Name: "classes", Usage: "`N` bases", Default: fmt.Sprint(defaultClasses), most: prior.MaxClasses}},
	})
}

const (
	defaultClasses = 16
	// firstSamples is the number of samples for each class and dimension that
	// the fit starts on.
	firstSamples = 10
	// classSamples is the least number of samples for each class and dimension.
	classSamples = 4
	// mixtureTolerance is how much looser the tolerance is for a mixture, whose
	// objective is a log-likelihood and creeps down long after it matters.
	mixtureTolerance = 30
	// leastResponsibility leaves a sample out of the classes that hardly explain
	// it, which makes the M step as cheap as that of one class.
	leastResponsibility = 1e-3
	// roundSamples is the weight, in samples, of the round density that each
	// class is drawn towards so that it cannot collapse.
	roundSamples = 2
	// maxMixtureValues bounds the size of the classes' bases, to 1 GB.
	maxMixtureValues = 1 << 28
)

// A mixtureFit is expectation-maximization for a mixture of Student densities of
// white samples z. The phase's matrices are the classes' scatter matrices, and
// its values their weights and then their degrees of freedom.
type mixtureFit struct {
	*phase
	z matrix
	// For each class and sample: zᵀ scatter⁻¹ z, and the class's probability.
	distances, responsibilities matrix
}

func (f *mixtureFit) weights() []float64  { return f.Values[:len(f.matrices)] }
func (f *mixtureFit) freedoms() []float64 { return f.Values[len(f.matrices):] }

// student returns the density in n dimensions whose scatter is the identity.
func student(n int, freedom float64) prior.Density {
	return prior.Density{Family: prior.Student, Dims: n, Scale: math.Sqrt(freedom / (freedom - 2)), Shape: freedom}
}

// seed makes each class a round density with the contrast of a random sample,
// stretched along that sample.
func (f *mixtureFit) seed(classes int) {
	n := f.z.Cols
	for k := range classes {
		sample, scatter := linalg.RowRange(f.z, k, k+1), kernel.NewMatrix(n, n)
		kernel.MulTA(scatter, sample, sample)
		linalg.AddDiagonal(scatter, float32(1e-4+linalg.Trace(scatter)/float64(n)))
		f.matrices = append(f.matrices, scatter)
	}
	f.Values = slices.Concat(slices.Repeat([]float64{1 / float64(classes)}, classes),
		slices.Repeat([]float64{4}, classes))
}

// expect sets the distances and responsibilities, and returns the mean negative
// log-likelihood for each dimension.
func (f *mixtureFit) expect(r *run) (float64, error) {
	n, classes := f.z.Cols, len(f.matrices)
	whiteners, offsets, curves := make([]matrix, classes), make([]float64, classes), make([]prior.Curve, classes)
	err := parallel.Try(r.ctx, classes, func(_, k int) error {
		var factors mat.Cholesky
		var inverse mat.TriDense
		if !factors.Factorize(mat.NewSymDense(n, linalg.ToDense(f.matrices[k]).RawMatrix().Data)) ||
			inverse.InverseTri(factors.RawU()) != nil {
			return errors.New("a class of the mixture collapsed: use more samples, or fewer classes or dimensions")
		}
		whiteners[k], offsets[k] = linalg.FromDense(&inverse), math.Log(f.weights()[k])-factors.LogDet()/2
		curves[k] = student(n, f.freedoms()[k]).Curve()
		return nil
	})
	if err != nil {
		return 0, err
	}
	f.distances.Resize(classes, f.Samples)
	f.responsibilities.Resize(classes, f.Samples)
	const blockRows = 384
	sums := make([]float64, (f.Samples+blockRows-1)/blockRows)
	scratch := make([]matrix, parallel.Workers(len(sums)))
	err = parallel.Try(r.ctx, len(sums), func(worker, job int) error {
		first := job * blockRows
		block := linalg.RowRange(f.z, first, min(f.Samples, first+blockRows))
		for k, whitener := range whiteners {
			upperEnergies(f.distances.Row(k)[first:], block, whitener, &scratch[worker])
		}
		joint := make([]float64, classes)
		for i := first; i < first+block.Rows; i++ {
			for k := range joint {
				joint[k] = offsets[k] + curves[k].Log(math.Sqrt(float64(f.distances.Row(k)[i])))
			}
			highest := floats.Max(joint)
			for k, v := range joint {
				joint[k] = 0
				if v > highest-20 {
					joint[k] = math.Exp(v - highest)
				}
			}
			total := floats.Sum(joint)
			for k, v := range joint {
				f.responsibilities.Row(k)[i] = float32(v / total)
			}
			sums[job] -= highest + math.Log(total)
		}
		return nil
	})
	return floats.Sum(sums) / float64(f.Samples*n), err
}

// upperEnergies sets dst to the energy of each row of x u, for an upper
// triangular u, most of whose zeros it passes over.
func upperEnergies(dst []float32, x, u matrix, scratch *matrix) {
	const tile = 16
	scratch.Resize(x.Rows, u.Cols)
	// The first tile is the narrow one, because it is also the shallowest.
	for right := u.Cols; right > 0; right -= tile {
		left := max(0, right-tile)
		kernel.Mul(scratch.Slice(0, x.Rows, left, right), x.Slice(0, x.Rows, 0, right), u.Slice(0, right, left, right))
	}
	for i := range x.Rows {
		dst[i] = kernel.Dot(scratch.Row(i), scratch.Row(i))
	}
}

// maximize fits each class to the samples that it is responsible for. The
// distances were measured in dims dimensions.
func (f *mixtureFit) maximize(dims int) {
	n := f.z.Cols
	parallel.For(len(f.matrices), func(_, k int) {
		distances, h := f.distances.Row(k), new(histogram)
		var members []int
		for i, share := range f.responsibilities.Row(k) {
			if share > leastResponsibility {
				members = append(members, i)
				h.add(float64(distances[i]), float64(share))
			}
		}
		f.weights()[k] = 1 + floats.Sum(h.weights[:])
		if f.weights()[k] < 3 {
			return
		}
		// The best scale and tails for the present shape, and then the shape.
		d := h.fit(prior.Student, dims, 0)
		unit := math.Pow(d.Scale/student(dims, d.Shape).Scale, 2)
		scatter, block, total := kernel.NewMatrix(n, n), kernel.NewMatrix(256, n), 0.0
		for batch := range slices.Chunk(members, block.Rows) {
			for j, i := range batch {
				weight := float64(f.responsibilities.Row(k)[i]) * (d.Shape + float64(dims)) /
					(d.Shape + float64(distances[i])/unit)
				kernel.Scale(block.Row(j), f.z.Row(i), float32(math.Sqrt(weight)))
				total += weight
			}
			kernel.MulTAAdd(scatter, linalg.RowRange(block, 0, len(batch)), linalg.RowRange(block, 0, len(batch)))
		}
		scatter = linalg.Scaled(float32(1/total), scatter)
		linalg.AddDiagonal(scatter,
			float32(linalg.Trace(scatter)/float64(n)*max(roundSamples/f.weights()[k], 1e-5)+1e-12))
		f.matrices[k], f.freedoms()[k] = scatter, d.Shape
	})
	floats.Scale(1/floats.Sum(f.weights()), f.weights())
}

// converge alternates the two steps in a new phase.
func (f *mixtureFit) converge(r *run, name string, start func(*phase)) (err error) {
	plan := schedule{all: f.z.Rows, tolerance: mixtureTolerance * r.Tolerance}
	f.phase, err = r.begin(name, start, func(p *phase) bool {
		return plan.holds(p) && p.square(f.z.Cols) && len(p.matrices) == r.Classes && len(p.Values) == 2*r.Classes &&
			slices.Min(p.Values) > 0 && slices.Min(p.Values[r.Classes:]) > 2
	})
	if err != nil {
		return err
	}
	for !f.Done {
		if err := r.pause(f.phase); err != nil {
			return err
		}
		objective, err := f.expect(r)
		if err != nil {
			return err
		}
		f.maximize(f.z.Cols)
		plan.advance(f.phase, f.fall(objective), r.Steps)
	}
	return nil
}

// mixture learns a mixture of Student densities.
func (r *run) mixture(data matrix, layout prior.Layout) (prior.Params, error) {
	x, learn, p, err := r.prepare(data, layout, layout.Dims())
	if err != nil {
		return nil, err
	}
	if err := r.chooseClasses(layout); err != nil {
		return nil, err
	}
	// Each class has a scatter matrix, a whitener and its axes, and two numbers for each sample.
	if err := checkMemory(r.Classes*(3*x.Cols*x.Cols+2*x.Rows)+x.Rows*x.Cols, "classes"); err != nil {
		return nil, err
	}
	f := &mixtureFit{z: learn.project(linalg.RowRange(p.scaled(-1), 0, r.Dims))}
	err = f.converge(r, "mixture", func(start *phase) {
		f.phase = start
		f.Samples = schedule{first: firstSamples * r.Classes * r.Dims, all: x.Rows}.start()
		f.seed(r.Classes)
	})
	if err == nil && (r.GainControl || r.Dims < layout.Dims()) {
		// The classes that were found go on to describe the samples as they are.
		if r.GainControl {
			if p, err = principalComponents(r.ctx, x, layout); err != nil {
				return nil, err
			}
		}
		if _, err = f.expect(r); err != nil {
			return nil, err
		}
		f.z = x.project(p.scaled(-1))
		err = f.converge(r, "completing the mixture", func(start *phase) {
			start.Samples, start.Values = f.Samples, slices.Clone(f.Values)
			start.matrices = slices.Repeat([]matrix{linalg.Identity(f.z.Cols)}, r.Classes)
			f.phase = start
			f.maximize(r.Dims)
			f.Samples = x.Rows
		})
	}
	if err != nil {
		return nil, err
	}
	m := &prior.Mixture{Layout: layout, Mean: x.mean, Classes: make([]prior.Class, r.Classes)}
	err = parallel.Try(r.ctx, r.Classes, func(_, k int) (err error) {
		m.Classes[k], err = f.class(r, k, p, layout)
		return err
	})
	slices.SortStableFunc(m.Classes, func(a, b prior.Class) int { return cmp.Compare(b.Weight, a.Weight) })
	return m, err
}

// class undoes the whitening of class k, and finds its principal axes.
func (f *mixtureFit) class(r *run, k int, p pca, layout prior.Layout) (prior.Class, error) {
	c := prior.Class{Weight: f.weights()[k], Freedom: f.freedoms()[k]}
	variances, axes, err := p.unwhiten(r.ctx, linalg.Scaled(float32(c.Freedom/(c.Freedom-2)), f.matrices[k]))
	if err != nil {
		return c, err
	}
	c.Filters = axes
	noise := r.noise.in(c.Filters, layout.Patch)
	if noise != nil {
		// Noise also thins the tails: it adds variance but no excess kurtosis,
		// which is 6/(freedom-4).
		signal := max(0, 1-floats.Sum(noise)/floats.Sum(variances))
		c.Freedom = min(c.Freedom, 4+(c.Freedom-4)*signal*signal)
	}
	for i, v := range variances {
		deviation := math.Sqrt(v)
		if noise != nil {
			deviation = denoised(deviation, noise[i])
		}
		c.Scales = append(c.Scales, float32(deviation))
	}
	return c, nil
}

// chooseClasses checks the number of classes against the data, or picks it.
func (r *run) chooseClasses(layout prior.Layout) error {
	bySamples, bySize := max(1, r.Samples/(classSamples*r.Dims)), maxMixtureValues/(layout.Inputs()*layout.Inputs())
	switch r.Classes = cmp.Or(r.Classes, min(defaultClasses, bySamples, bySize)); {
	case r.Classes > bySize:
		return fmt.Errorf("a mixture of %v can have at most %d classes", layout, bySize)
	case r.Classes > bySamples:
		return fmt.Errorf("%d samples are too few for %d classes in %d dimensions: use more samples, "+
			"or at most %d classes", r.Samples, r.Classes, r.Dims, bySamples)
	}
	return nil
}
