package main

import (
	"context"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

func stereoTopics() []topic {
	return []topic{
		stereoTopic("ocular", "ocular dominance of stereo features", analysis.MeasureOcularity),
		stereoTopic("disparity", "disparity tuning of stereo features", analysis.MeasureDisparity),
		{
			name: "motion", usage: "how space-time features change over time", args: "MODEL | VIDEO...",
			example: "video.prior", ofModel: true,
			flags: []cli.Flag{&cli.IntFlag{Name: "lag", Usage: "learn from frames that lie `N` apart",
				DefaultText: "1", Validator: atLeastOne}},
			run: studyMotion,
		},
	}
}

func stereoTopic[R analysis.Result](name, usage string, measure func(context.Context, *prior.Model) (R, error)) topic {
	return topic{
		name: name, usage: usage, args: "MODEL | PAIRS...", example: "stereo.prior", ofModel: true,
		flags: []cli.Flag{&cli.StringFlag{Name: "eyes",
			Usage: "as a control, learn from `VIEWS` that are identical, unrelated or nearer"}},
		run: func(ctx context.Context, s *study) (analysis.Result, error) {
			m, err := s.modelOr("stereo pairs", "eyes", func() (*prior.Model, error) {
				pairs, err := stereoPairs(s.cmd, s.screen, s.inputs)
				if err != nil {
					return nil, err
				}
				pairs.Eyes = dataset.Eyes(s.cmd.String("eyes"))
				return estimate.TrainStereo(ctx, pairs, s.learning(estimate.Options{Kind: prior.KindICA}))
			})
			if err != nil {
				return nil, err
			}
			return measure(ctx, m)
		},
	}
}

func studyMotion(ctx context.Context, s *study) (analysis.Result, error) {
	m, err := s.modelOr("video", "lag", func() (*prior.Model, error) {
		clips, err := videoClips(s.cmd, s.screen, s.inputs)
		if err != nil {
			return nil, err
		}
		return estimate.TrainVideo(ctx, clips, s.learning(estimate.Options{Kind: prior.KindICA, Lag: s.cmd.Int("lag")}))
	})
	if err != nil {
		return nil, err
	}
	return analysis.MeasureMotion(ctx, m)
}

// modelOr returns the model that was named, or else learns one from the inputs,
// which are of the given sort. flag applies to learning alone.
func (s *study) modelOr(sort, flag string, learn func() (*prior.Model, error)) (*prior.Model, error) {
	switch {
	case s.modelName == "" && len(s.inputs) == 0:
		return nil, usagef("name a model, or %s to learn one from", sort)
	case s.modelName == "":
		return learn()
	case s.cmd.IsSet(flag):
		return nil, usagef("--%s is for learning from %s, and does not go with a model", flag, sort)
	}
	return loadModel(s.modelName)
}
