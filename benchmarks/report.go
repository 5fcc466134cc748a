package benchmarks

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/natprior/natprior/internal/escape"
)

// Noisy is the name under which the noisy input itself is scored.
const Noisy = "(noisy)"

// A DenoiseReport holds what [Denoise] measured.
type DenoiseReport struct {
	Pairs     bool   `json:"pairs"`             // the noise is real, not added
	Unpaired  int    `json:"unpaired,omitzero"` // images that were not used for lack of a partner
	Estimated bool   `json:"estimated"`         // the models were not told the noise
	Seed      uint64 `json:"seed"`
	Threads   int    `json:"threads"`
	// Means has one entry for each noise level and model, in the order given,
	// with [Noisy] before the models.
	Means    []Mean        `json:"means"`
	Images   []ImageResult `json:"images"`
	Failures []string      `json:"failures,omitempty"`
}

// A Score is the result of one model at one noise level.
type Score struct {
	Model string  `json:"model"`
	Sigma float64 `json:"sigma,omitzero"` // of the added noise; zero for pairs
	PSNR  float64 `json:"psnr"`           // in dB
	SSIM  float64 `json:"ssim"`
	// Seconds is the wall time of estimating and removing the noise, without files.
	Seconds float64 `json:"seconds"`
}

// A Mean is a Score averaged over the images.
type Mean struct {
	Score
	SecondsPerMegapixel float64 `json:"seconds_per_megapixel"`
	// Overlap counts the images that the model learned from, which flatter it.
	Overlap int `json:"overlap"`
}

// An ImageResult holds the scores on one image, in the order of the report's Means.
type ImageResult struct {
	Path      string   `json:"path"`
	Pixels    int      `json:"pixels"`
	TrainedOn []string `json:"trained_on_by,omitempty"` // the models that learned from it
	Scores    []Score  `json:"scores"`
}

func (r *DenoiseReport) average() {
	n := float64(len(r.Images))
	for k, first := range r.Images[0].Scores {
		mean, megapixels := Mean{Score: Score{Model: first.Model, Sigma: first.Sigma}}, 0.0
		for _, img := range r.Images {
			mean.PSNR += img.Scores[k].PSNR / n
			mean.SSIM += img.Scores[k].SSIM / n
			mean.Seconds += img.Scores[k].Seconds / n
			megapixels += float64(img.Pixels) / 1e6 / n
			if slices.Contains(img.TrainedOn, mean.Model) {
				mean.Overlap++
			}
		}
		mean.SecondsPerMegapixel = mean.Seconds / megapixels
		r.Means = append(r.Means, mean)
	}
}

// Complete reports whether every image could be measured.
func (r *DenoiseReport) Complete() bool { return len(r.Failures) == 0 }

// WriteJSON writes the whole report as one line.
func (r *DenoiseReport) WriteJSON(w io.Writer) error { return escape.WriteJSON(w, r) }

// WriteText writes how the figures were measured, and a table of the means.
func (r *DenoiseReport) WriteText(w io.Writer) error {
	var text bytes.Buffer
	switch {
	case r.Pairs:
		fmt.Fprintf(&text, "pairs: %d, real noise, estimated", len(r.Images))
	case r.Estimated:
		fmt.Fprintf(&text, "images: %d, white noise added (seed %d), estimated", len(r.Images), r.Seed)
	default:
		fmt.Fprintf(&text, "images: %d, white noise added (seed %d), sigma given", len(r.Images), r.Seed)
	}
	fmt.Fprintf(&text, "; threads: %d\n", r.Threads)
	if left := r.Unpaired + len(r.Failures); left > 0 {
		fmt.Fprintf(&text, "left out: %d without a partner, %d failed\n", r.Unpaired, len(r.Failures))
	}

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nsigma\tmodel\tPSNR dB\tSSIM\ts/MP\n")
	for _, m := range r.Means {
		sigma, speed := fmt.Sprint(m.Sigma), fmt.Sprintf("%.3f", m.SecondsPerMegapixel)
		if r.Pairs {
			sigma = "real"
		}
		if m.Model == Noisy {
			speed = "-"
		}
		if m.Overlap > 0 {
			speed += fmt.Sprintf("  (trained on %d of these images)", m.Overlap)
		}
		fmt.Fprintf(table, "%s\t%s\t%.2f\t%.4f\t%s\n", sigma, m.Model, m.PSNR, m.SSIM, speed)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := text.WriteTo(w)
	return err
}
