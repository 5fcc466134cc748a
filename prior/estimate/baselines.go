package estimate

import (
	"errors"

	"github.com/natprior/natprior/prior"
)

func init() {
	register(prior.KindPCA,
		linearKind(kind{defaults: Options{Density: prior.Gaussian}, largeBlocks: true, allDims: true}))
	register(prior.KindSpherical, linearKind(kind{
		check:   func(o Options) error { return checkGroupDensity(o, true) },
		pooling: func(_ *run, n int) pooling { return subspaces(n) },
	}))
	register(prior.KindDCT, kind{
		learn: (*run).dct, takes: []*Setting{densitySetting}, likelihood: true, input: singleImages,
		check: func(o Options) error {
			if o.Dims != 0 {
				return errors.New("the DCT is fixed: it takes no dimension reduction")
			}
			return nil
		},
	})
}

// dct fits densities to the cosine basis.
func (r *run) dct(data matrix, layout prior.Layout) (prior.Params, error) {
	if layout.Planes == 0 {
		return nil, errors.New("the DCT needs image patches, not plain samples")
	}
	if err := r.chooseDims(data.Rows, layout, layout.Dims()); err != nil {
		return nil, err
	}
	x := r.centre(data, layout)
	m, err := prior.DCT(layout.Patch, layout.Planes)
	if err != nil {
		return nil, err
	}
	l := m.Params.(*prior.Linear)
	l.Transform = r.describe(l.Filters, x.project(l.Filters), l.Patch, r.noise)
	for p := range l.Orthogonal {
		l.Orthogonal[p].Densities = l.Densities[p*(l.Pixels()-1):][:l.Pixels()-1]
	}
	return l, nil
}
