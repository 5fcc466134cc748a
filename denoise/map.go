package denoise

import (
	"fmt"

	"github.com/natprior/natprior/prior"
)

func mapPasses(model *prior.Model, planes int) (func() pass, error) {
	return nil, fmt.Errorf("a %s model cannot denoise %d channels", model.Kind, planes)
}
