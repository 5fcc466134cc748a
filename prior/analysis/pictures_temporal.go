package analysis

import "github.com/natprior/natprior/prior"

func temporalPictures(*prior.Model) []Picture { return nil }
