package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/escape"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
)

// trainResult is what train prints under --json.
type trainResult struct {
	Model    string         `json:"model"`
	Kind     prior.Kind     `json:"kind"`
	Layout   prior.Layout   `json:"layout,omitzero"`
	Images   int            `json:"images"`
	Skipped  int            `json:"skipped"`
	Seconds  float64        `json:"seconds"`
	Training prior.Training `json:"training"`
	Command  string         `json:"command,omitzero"`
}

// report says how training went, and how to use the model.
func (t *training) report(model *prior.Model, took time.Duration) error {
	record, layout := model.Training, model.Layout()
	what := fmt.Sprintf("%d %v", record.Settings.Samples, layout)
	frames := record.Settings.Frames
	if t.options.Temporal() && layout.Planes > 0 {
		what = fmt.Sprintf("%d %v", record.Settings.Samples, prior.Window{Side: layout.Patch, Frames: max(2, frames)})
	} else if model.Kind == prior.KindMRF {
		what = count(record.Settings.Samples, "crop")
	}
	switch images := count(len(record.Images), t.source); {
	case t.cmd.IsSet("for"):
		what = images
	case len(record.Images) > 0:
		what += " of " + images
	}
	t.screen.note("learned %s from %s in %.1f s: %s (%s)",
		model.Kind, what, took.Seconds(), record.Ending, record.Effort())

	if dims := record.Settings.Dims; model.HasLikelihood() && dims > 0 &&
		dims < cmp.Or(t.options.Dims, layout.Dims()) && (t.cmd.IsSet("dims") || layout.Window.Tiles() == 1) {
		t.screen.note("the samples vary in only %s; the others are modelled as Gaussian", count(dims, "dimension"))
	}
	if model.Kind != prior.KindStack && !record.Converged {
		t.screen.warn("not converged: raise --steps above %d, or --tolerance",
			cmp.Or(t.cmd.Int("steps"), estimate.DefaultSteps))
	}
	if record.NoiseCorrected {
		t.screen.note("the images are noisy, at sigma %s: the model describes them without their noise",
			describeSigma(255*record.Noise, t.set.FullScale()))
	}
	if held := record.HeldOut; held != nil {
		t.screen.note("on %s: %v", count(held.Images, "held-out image"), held)
	}

	use, command := t.job.use, ""
	if use == "" {
		use = "inspect %s -o pictures"
		if canDenoise(model) {
			use = "denoise IMAGE -m %s"
		}
	}
	if t.output != walk.Stdin {
		command = "natprior " + fmt.Sprintf(use, escape.Shell(t.output))
		t.screen.note("use it with: %s", command)
	}
	if !t.screen.json {
		return nil
	}
	result := trainResult{t.output, model.Kind, layout, len(record.Images), t.skipped, took.Seconds(), record, command}
	result.Training.Images = nil
	return printJSON(t.screen, result)
}

// canDenoise tries features on one pixel, since only some forms can.
func canDenoise(model *prior.Model) bool {
	if model.HasLikelihood() {
		return model.Layout().Planes > 0
	}
	pixel := raster.New(1, 1, 1, false, raster.Uint8)
	_, err := denoise.Image(context.Background(), pixel, denoise.Options{Model: model, Noise: denoise.WhiteNoise(0)})
	return err == nil
}
