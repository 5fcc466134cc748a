//go:build linux || darwin

package main

import (
	"context"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
)

// studyJobs are the further kinds of model and the analyses, each on a small and a
// large input.
func studyJobs(sets, photos []size) (jobs []job) {
	clips := []size{{width: 256, height: 256, images: 30}, {width: 256, height: 256, images: 300}}
	add := func(name, input string, sizes []size, command string, timed call) {
		jobs = append(jobs, job{name: name, sizes: sizes, inputs: []string{input}, command: "natprior " + command,
			call: func(size) call { return timed }})
	}
	train := func(flags, input string, sizes []size, timed call) {
		add("train "+flags, input, sizes, "train "+input+" -f -o out.prior "+flags, timed)
	}
	for _, kind := range []prior.Kind{prior.KindOvercomplete, prior.KindNMF, prior.KindEnergy,
		prior.KindTwoLayer, prior.KindMRF, prior.KindComplex} {
		train("--kind "+string(kind), "set", sets, func(ctx context.Context) error {
			return errorOf(estimate.Train(ctx, dataset.NewSet("set"), estimate.Options{Kind: kind}))
		})
	}
	train("--stereo", "pairs", sets, func(ctx context.Context) error {
		return errorOf(estimate.TrainStereo(ctx, must(dataset.NewPairs("pairs")), estimate.Options{}))
	})
	for _, kind := range []prior.Kind{prior.KindICA, prior.KindCoherence, prior.KindAutoregressive,
		prior.KindBubbles, prior.KindSFA} {
		train("--video --kind "+string(kind), "clip", clips, func(ctx context.Context) error {
			return errorOf(estimate.TrainVideo(ctx, dataset.NewClips("clip"), estimate.Options{Kind: kind}))
		})
	}
	add("analyze spectrum", "in.jpg", photos, "analyze spectrum in.jpg", func(ctx context.Context) error {
		return errorOf(analysis.MeasureSpectrum(ctx, dataset.NewSet("in.jpg"), analysis.SpectrumOptions{}))
	})
	add("analyze pca", "set", sets, "analyze pca set", func(ctx context.Context) error {
		return errorOf(analysis.MeasurePCA(ctx, dataset.NewSet("set"), analysis.PCAOptions{}))
	})
	add("analyze spacetime", "clip", clips, "analyze spacetime clip", func(ctx context.Context) error {
		return errorOf(analysis.MeasureSpaceTime(ctx, dataset.NewClips("clip"), analysis.SpaceTimeOptions{}))
	})
	return jobs
}
