package estimate

import (
	"fmt"

	"github.com/natprior/natprior/prior"
)

func (r *run) trainTemporal(*Clips) (*prior.Model, error) {
	return nil, fmt.Errorf("the kind %s cannot be learned", r.Kind)
}
