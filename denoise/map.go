package denoise

import "github.com/natprior/natprior/prior"

// mapPasses is passesOf for a linear model or a mixture.
func mapPasses(model *prior.Model, planes int) (func() pass, error) {
	shrinker, err := prior.NewShrinker(model, planes)
	if err != nil {
		return nil, err
	}
	return func() pass { return shrinker.NewPass() }, nil
}
