// Package posterior denoises by the maximum of a posterior, under a linear model
// or a mixture. docs/map-denoising.md describes the method.
package posterior

import (
	"context"
	"fmt"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
)

// A Shrinker is a linear model or a mixture made ready for denoising. It takes
// only the shapes and proportions of the densities from the model. Their common
// scale comes from each patch, so the unit of intensity does not matter.
type Shrinker struct {
	patch int
	// planes has, for each plane of an image, one basis or one for each class.
	planes [][]*basis
}

// New prepares a model for images of one or three planes. A grey model
// serves for every plane, and a colour model's luma for a grey image.
func New(m *prior.Model, planes int) (*Shrinker, error) {
	layout := m.Layout()
	if m.Linear == nil && m.Mixture == nil {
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
