package main

import (
	"context"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

func featureTopics() []topic {
	return []topic{
		patternTopic("tuning", "tuning to gratings, and Gabor fits", prior.KindICA, analysis.MeasureTuning),
	}
}

// usualFeatures are the settings of the model that is learned if none is named.
func usualFeatures(kind prior.Kind) estimate.Options {
	return estimate.Options{Kind: kind, Patch: 16, Dims: 144, GainControl: kind != prior.KindICA}
}

// patternTopic is an analysis of the spatial patterns of a model's units.
func patternTopic[R analysis.Result](name, usage string, kind prior.Kind, measure func(context.Context, *prior.Model, analysis.TuningOptions) (R, error)) topic {
	return topic{
		name: name, usage: usage, args: "MODEL | IMAGES...", example: string(kind) + ".prior", ofModel: true,
		flags: []cli.Flag{&cli.BoolFlag{Name: "basis", Usage: "measure the basis, not the filters"}},
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			m, err := s.model(ctx, usualFeatures(kind), true)
			if err != nil {
				return nil, err
			}
			return measure(ctx, m, analysis.TuningOptions{Basis: s.cmd.Bool("basis")})
		},
	}
}
