package analysis

import "github.com/natprior/natprior/prior"

func energyPictures(*prior.Model) []Picture { return nil }
