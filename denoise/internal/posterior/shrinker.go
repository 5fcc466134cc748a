// Package posterior denoises by the maximum of a posterior, under a linear model,
// a mixture, an overcomplete model or a random field. docs/map-denoising.md
// describes the method.
package posterior

import (
	"context"
	"fmt"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

// A Shrinker is a model made ready for denoising. It takes only the shapes and
// proportions of the densities from the model. Their common scale comes from each
// patch, or in a field from the noise, so the unit of intensity does not matter.
type Shrinker struct {
	patch int
	// planes has, for each plane of an image, one basis or one for each class.
	// Under a field it has none.
	planes [][]*basis
	field  *prior.Features
}

// New prepares a model for images of one or three planes. A grey model
// serves for every plane, and a colour model's luma for a grey image.
func New(m *prior.Model, planes int) (*Shrinker, error) {
	layout := m.Layout()
	features, _ := m.Params.(*prior.Features)
	if !m.HasLikelihood() && !denoises(features) {
		return nil, fmt.Errorf("%w: a %s model cannot denoise", prior.ErrKind, m.Kind)
	}
	if layout.Planes == 0 {
		return nil, fmt.Errorf("%w: a model of %v cannot denoise images", prior.ErrKind, layout)
	}
	s, rules := &Shrinker{patch: layout.Patch}, map[prior.Density]*rule{}
	for p := range planes {
		if p >= layout.Planes {
			s.planes = append(s.planes, s.planes[0])
			continue
		}
		switch params := m.Params.(type) {
		case *prior.Features:
			if params.Form == prior.FormField {
				s.planes, s.field = append(s.planes, nil), params
				continue
			}
			b, err := bankBasis(params, p, rules)
			if err != nil {
				return nil, err
			}
			s.planes = append(s.planes, []*basis{b})
		case *prior.Linear:
			b, err := linearBasis(params.Orthogonal[p], layout.Patch, rules)
			if err != nil {
				return nil, err
			}
			s.planes = append(s.planes, []*basis{b})
		case *prior.Mixture:
			classes := make([]*basis, len(params.Classes))
			err := parallel.Try(context.Background(), len(classes), func(_, k int) (err error) {
				classes[k], err = classBasis(params.Classes[k], layout, p)
				return err
			})
			if err != nil {
				return nil, err
			}
			s.planes = append(s.planes, classes)
		}
	}
	return s, nil
}

// denoises reports whether there are features, and of a form that has a method here.
func denoises(f *prior.Features) bool {
	if f == nil || f.Front != nil && (f.Front.Expansion != prior.Plain || f.Front.Basis.Rows == 0) {
		return false
	}
	return f.Form == prior.FormSparse || f.Form == prior.FormField || f.Form == prior.FormEnergy && f.Coupling.Rows == 0
}
