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
	if m.Linear == nil && m.Mixture == nil && !denoises(m.Features) {
		return nil, fmt.Errorf("a %s model cannot denoise: `natprior train FOLDER --for denoise -o MODEL` makes one that can", m.Kind)
	}
	if layout.Planes == 0 {
		what := fmt.Sprintf("a %s model", m.Kind)
		if layout.Columns > 0 {
			what = fmt.Sprint("a model of ", layout)
		}
		return nil, fmt.Errorf("%s cannot denoise images: `natprior train FOLDER -o MODEL --for denoise` makes one that can", what)
	}
	s, rules := &Shrinker{patch: layout.Patch}, map[prior.Density]*rule{}
	for p := range planes {
		switch {
		case p >= layout.Planes:
			s.planes = append(s.planes, s.planes[0])
		case m.Features != nil && m.Features.Form == prior.FormField:
			s.planes, s.field = append(s.planes, nil), m.Features
		case m.Features != nil:
			b, err := bankBasis(m.Features, p, rules)
			if err != nil {
				return nil, err
			}
			s.planes = append(s.planes, []*basis{b})
		case m.Linear != nil:
			b, err := linearBasis(m.Linear.Orthogonal[p], layout.Patch, rules)
			if err != nil {
				return nil, err
			}
			s.planes = append(s.planes, []*basis{b})
		default:
			classes := make([]*basis, len(m.Mixture.Classes))
			err := parallel.Try(context.Background(), len(classes), func(_, k int) (err error) {
				classes[k], err = classBasis(m.Mixture.Classes[k], layout, p)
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
