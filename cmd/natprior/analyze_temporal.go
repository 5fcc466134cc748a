package main

import (
	"context"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

func temporalTopics() []topic {
	return []topic{{
		name: "slowness", usage: "how the responses of units change over time", args: "[MODEL] VIDEO...",
		example: "sfa.prior clip.y4m", ofModel: true, run: analyzeSlowness,
		flags: []cli.Flag{
			samplesFlag("pairs of frames", analysis.DefaultSlownessSamples),
			&cli.IntFlag{Name: "lag", Usage: "compare frames that lie `N` apart", DefaultText: "the model's, or 1",
				Validator: atLeastOne},
			&cli.BoolFlag{Name: "unfiltered", Usage: "leave out temporal whitening"},
		},
	}}
}

func analyzeSlowness(ctx context.Context, s *study) (analysis.Result, error) {
	clips, err := videoClips(s.cmd, s.screen, s.inputs)
	if err != nil {
		return nil, err
	}
	opts := analysis.SlownessOptions{Samples: s.cmd.Int("samples"), Lag: s.cmd.Int("lag"),
		Unfiltered: s.cmd.Bool("unfiltered"), Seed: s.cmd.Uint64("seed")}
	var m *prior.Model
	if s.modelName != "" {
		m, err = loadModel(s.modelName)
	} else {
		m, err = estimate.TrainVideo(ctx, clips,
			s.learning(estimate.Options{Kind: prior.KindSFA, Lag: opts.Lag, Unfiltered: opts.Unfiltered}))
	}
	if err != nil {
		return nil, err
	}
	return analysis.MeasureSlowness(ctx, m, clips, opts)
}
