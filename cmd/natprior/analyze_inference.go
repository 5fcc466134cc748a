package main

import (
	"context"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

func inferenceTopics() []topic {
	// With as many units as cells, each unit is centred on one cell and a contour
	// needs several. With a third as many, one unit stands for a whole contour.
	const contourUnits = 48
	return []topic{{
		name: "contours", usage: "how units pool complex cells, beside white noise",
		args: "MODEL | IMAGES...", example: "complex.prior", ofModel: true,
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			model, err := s.model(ctx, estimate.Options{Kind: prior.KindComplex, Bands: 1}, true)
			if err != nil {
				return nil, err
			}
			return analysis.MeasureContours(ctx, model,
				analysis.ContourOptions{Seed: s.cmd.Uint64("seed"), Progress: s.show})
		},
	}, {
		name: "feedback", usage: "what contour units feed back to complex cells",
		args: "MODEL | IMAGES...", example: "complex.prior", ofModel: true,
		flags: []cli.Flag{
			samplesFlag("pairs of stimuli", analysis.DefaultFeedbackTrials),
			&cli.FloatFlag{Name: "noise", Usage: "shrink as for noise of variance `V`",
				Value: analysis.DefaultFeedbackNoise, Validator: between(1e-6, 1e6)},
		},
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			model, err := s.model(ctx, estimate.Options{Kind: prior.KindComplex, Bands: 1, Dims: contourUnits}, true)
			if err != nil {
				return nil, err
			}
			return analysis.MeasureFeedback(ctx, model, analysis.FeedbackOptions{
				Trials: s.cmd.Int("samples"), Noise: s.cmd.Float("noise"), Seed: s.cmd.Uint64("seed"),
			})
		},
	}, {
		name: "end-stopping", usage: "inferred responses to stimuli of growing length",
		args: "[MODEL | IMAGES...]", example: "mine.prior", ofModel: true,
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			if s.modelName == "" && s.inputs == nil {
				s.screen.note("no model was named: probing the middle one of three Gabor features in a line")
				return analysis.MeasureEndStopping(ctx, analysis.GaborsInLine(), 1)
			}
			model, err := s.model(ctx, estimate.Options{Kind: prior.KindOvercomplete}, true)
			if err != nil {
				return nil, err
			}
			return analysis.MeasureEndStopping(ctx, model)
		},
	}}
}
