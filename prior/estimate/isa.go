package estimate

import (
	"errors"
	"fmt"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

const defaultSubspace = 4

func init() {
	register(prior.KindISA, linearKind(kind{
		takes: []*Setting{{Name: "subspace", Usage: "`N` components in each subspace",
			Default: fmt.Sprint(defaultSubspace)}},
		defaults: Options{Subspace: defaultSubspace},
		check:    func(o Options) error { return checkGroupDensity(o, o.Subspace != 1) },
		pooling:  func(r *run, n int) pooling { return subspaces(min(r.Subspace, n)) },
		unmix: func(r *run, z matrix) (matrix, error) {
			o := newObjective(z, kernel.LogCosh, nil)
			return r.unmixPooled(z, o, o, mildAnnealing)
		},
	}))
}

func checkGroupDensity(o Options, grouped bool) error {
	if o.Density == prior.Logistic && grouped {
		return errors.New("the logistic density is for single components, not for subspaces")
	}
	return nil
}
