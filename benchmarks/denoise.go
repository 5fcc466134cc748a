package benchmarks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// maxPSNR stands in for the infinite PSNR of an exact result, which would
// swamp a mean. It is above what 16-bit rounding alone leaves (107 dB).
const maxPSNR = 120

// A Model is a prior with the name that it has in reports. A nil prior is the built-in default.
type Model struct {
	Name  string
	Model *prior.Model
}

// DenoiseOptions are the settings of [Denoise].
type DenoiseOptions struct {
	// Models are measured on the same noisy images. None means all built-in models.
	Models []Model
	// Sigmas are the deviations of the added noise, in 1/255 of full scale.
	// None means 15, 25 and 50, or no added noise if there are pairs.
	Sigmas []float64
	// Estimate makes the models estimate the added noise in place of being told it.
	Estimate bool
	// Seed, with the base name of a file and the deviation, fixes the added noise.
	Seed   uint64
	Decode raster.DecodeOptions
	// Progress, if not nil, is told how many of the images are done.
	Progress prior.ProgressFunc
	// Failed, if not nil, is told of each image that is left out of the report.
	Failed func(error)
}

// Denoise measures how well and how fast models remove noise from the first
// page of each image file.
//
// If opts.Sigmas is empty and [dataset.FindPairs] finds noisy images with clean
// partners, such as NAME_real and NAME_mean, only those are used: they are denoised
// blind. An image that cannot be used is left out for all models
// and listed in the report; it is an error if none is left.
func Denoise(ctx context.Context, paths []string, opts DenoiseOptions) (*DenoiseReport, error) {
	if slices.ContainsFunc(opts.Sigmas, func(s float64) bool { return !(s > 0) || math.IsInf(s, 0) }) {
		return nil, fmt.Errorf("noise levels must be positive, not %v", opts.Sigmas)
	}
	if len(opts.Models) == 0 {
		for _, name := range builtin.Names() {
			model, err := builtin.Load(name)
			if err != nil {
				return nil, err
			}
			opts.Models = append(opts.Models, Model{name, model})
		}
	}
	report := &DenoiseReport{Seed: opts.Seed, Estimated: opts.Estimate, Threads: runtime.GOMAXPROCS(0)}
	var samples []sample
	for _, pair := range dataset.FindPairs(paths) {
		if pair.Clean {
			samples = append(samples, sample{pair.Partner, pair.Noisy})
		}
	}
	if len(samples) > 0 && len(opts.Sigmas) == 0 {
		report.Pairs, report.Estimated, report.Unpaired = true, true, len(paths)-2*len(samples)
		opts.Sigmas, opts.Estimate = []float64{0}, true
	} else {
		samples = nil
		for _, path := range paths {
			samples = append(samples, sample{clean: path})
		}
		if len(opts.Sigmas) == 0 {
			opts.Sigmas = []float64{15, 25, 50}
		}
	}

	for i, s := range samples {
		opts.Progress.Count("measuring", i, len(samples))
		result, err := s.measure(ctx, opts)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			report.Images = append(report.Images, result)
		case len(samples) == 1:
			return nil, err
		default:
			report.Failures = append(report.Failures, err.Error())
			if opts.Failed != nil {
				opts.Failed(err)
			}
		}
	}
	if len(report.Images) == 0 {
		return nil, errors.New("no image could be measured")
	}
	report.average()
	return report, nil
}

// A sample is a clean image and, in a pair, a real shot of the same scene.
type sample struct{ clean, noisy string }

// measure runs every model at every noise level.
func (s sample) measure(ctx context.Context, opts DenoiseOptions) (ImageResult, error) {
	result := ImageResult{Path: cmp.Or(s.noisy, s.clean)}
	clean, err := firstPage(ctx, s.clean, opts.Decode)
	if err != nil {
		return result, err
	}
	result.Pixels = clean.Width * clean.Height
	// The noisy image and a result are floats, and the result is also rounded.
	if err := ram.Check(10 * float64(result.Pixels*clean.Samples())); err != nil {
		return result, fmt.Errorf("%s: %w", result.Path, err)
	}
	result.TrainedOn = trainedOn(clean, opts.Models)
	levels := clean.Levels()
	measured := levels != raster.Range{High: clean.FullScale()}
	clean = asPicture(clean, levels)
	for _, sigma := range opts.Sigmas {
		var noisy *raster.Image
		if s.noisy == "" {
			seed := fnv.New64a()
			fmt.Fprint(seed, opts.Seed, " ", sigma, " ", filepath.Base(s.clean))
			noisy = denoise.AddNoise(clean, sigma, seed.Sum64())
		} else if noisy, err = firstPage(ctx, s.noisy, opts.Decode); err != nil {
			return result, err
		} else if measured {
			noisy = asPicture(noisy, levels)
		}
		scores, err := scoreModels(ctx, clean, noisy, sigma, opts)
		if err != nil {
			return result, fmt.Errorf("%s: %w", result.Path, err)
		}
		result.Scores = append(result.Scores, scores...)
	}
	return result, nil
}

func firstPage(ctx context.Context, path string, opts raster.DecodeOptions) (*raster.Image, error) {
	r, err := raster.Open(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	m, err := r.Page(0)
	if err != nil {
		return nil, err
	}
	if m, err = m.Picture(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// asPicture puts measurements on the scale of 0 to 1 that noise levels and codecs refer to.
func asPicture(m *raster.Image, levels raster.Range) *raster.Image {
	if m.Depth() <= raster.Float32 && levels == (raster.Range{High: m.FullScale()}) {
		return m
	}
	return m.Stretch(levels, raster.Float32)
}

// trainedOn returns the names of the models that learned from the image.
func trainedOn(img *raster.Image, models []Model) (names []string) {
	hash := dataset.Hash(img)
	for _, m := range models {
		if m.Model != nil && slices.Contains(m.Model.Training.Images, hash) {
			names = append(names, m.Name)
		}
	}
	return names
}

// scoreModels returns the score of the noisy image itself, then one for each model.
func scoreModels(ctx context.Context, clean, noisy *raster.Image, sigma float64, opts DenoiseOptions) ([]Score, error) {
	input := Score{Model: Noisy, Sigma: sigma}
	if err := input.compare(clean, noisy); err != nil {
		return nil, err
	}
	var noise *denoise.Noise
	if !opts.Estimate {
		noise = denoise.WhiteNoise(sigma)
	}
	scores := []Score{input}
	for _, m := range opts.Models {
		start := time.Now()
		result, err := denoise.Image(ctx, noisy, denoise.Options{Model: m.Model, Noise: noise})
		if err != nil {
			return nil, fmt.Errorf("model %s: %w", m.Name, err)
		}
		score := Score{Model: m.Name, Sigma: sigma, Seconds: time.Since(start).Seconds()}
		if err := score.compare(clean, result.Convert(clean.Depth())); err != nil {
			return nil, err
		}
		scores = append(scores, score)
	}
	return scores, nil
}

func (s *Score) compare(clean, img *raster.Image) (err error) {
	if s.PSNR, err = raster.PSNR(clean, img, 0); err != nil {
		return err
	}
	s.PSNR = min(s.PSNR, maxPSNR)
	s.SSIM, err = raster.SSIM(clean, img, 0)
	return err
}
