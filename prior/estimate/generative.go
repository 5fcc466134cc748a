package estimate

import "github.com/natprior/natprior/prior"

func generativeLearners() map[prior.Kind]learner { return nil }
