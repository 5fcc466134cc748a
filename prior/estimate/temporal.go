package estimate

import "github.com/natprior/natprior/prior"

func temporalLearners() map[prior.Kind]learner { return nil }
