package estimate

import "github.com/natprior/natprior/prior"

func energyLearners() map[prior.Kind]learner { return nil }
