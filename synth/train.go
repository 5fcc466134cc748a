package synth

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// MaxExemplars limits the images of one model. They are all in memory at once, and
// can have [MaxPixels] together.
const MaxExemplars = 256

// fullEffort learns a level that must do without the exemplar.
var fullEffort = effort{patches: 65536, classes: 128, rank: 16, rounds: 10}

// TrainOptions are the settings of [Train].
type TrainOptions struct {
	// Seed orders the patches, and so picks the classes.
	Seed uint64
	// Steps is the number of rounds in which the classes of each level are refined.
	// Zero means 10.
	Steps int
	// KeepLight is as in [Options].
	KeepLight bool
	// Progress, if not nil, is called before each level.
	Progress prior.ProgressFunc
}

// Train learns a texture model from every image of a set. Several images count
// alike, whatever their sizes, and give a blend: the structures of all, in their
// average colours.
func Train(ctx context.Context, set *dataset.Set, opts TrainOptions) (*prior.Model, error) {
	if opts.Steps < 0 {
		return nil, fmt.Errorf("cannot take %d steps", opts.Steps)
	}
	effort := fullEffort
	effort.rounds = cmp.Or(opts.Steps, effort.rounds)
	var images []*raster.Image
	var names, hashes []string
	pixels := 0
	err := set.Each(ctx, func(m dataset.Image) error {
		images, names, hashes = append(images, m.Image), append(names, m.Name), append(hashes, m.Hash)
		if pixels += m.Width * m.Height; len(images) > MaxExemplars || pixels > MaxPixels {
			return fmt.Errorf("%s: a texture is learned from at most %d images, of %d million pixels together",
				m.Name, MaxExemplars, MaxPixels/1_000_000)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	sources := make([]source, len(images))
	for i, m := range images {
		if !opts.KeepLight {
			if m, err = evenlyLit(m); err != nil {
				return nil, fmt.Errorf("%s: %w", names[i], err)
			}
		}
		sources[i] = onFullScale(m)
	}
	planes := planesOf(sources...)
	pyramids, count := make([]pyramid, len(images)), prior.MaxTextureLevels
	for i, m := range sources {
		if pyramids[i], err = pyramidOf(m, planes, count); err != nil {
			return nil, fmt.Errorf("%s: %w", names[i], err)
		}
		count = len(pyramids[i])
	}
	var waves []prior.Wave
	if len(pyramids) == 1 { // the lattices of several would clash
		pyramids[0], waves = pyramids[0].regular(freePeriod)
		count = len(pyramids[0])
	} else {
		shareColours(pyramids)
	}
	at := func(level int) (pictures []picture) {
		for _, p := range pyramids {
			pictures = append(pictures, p[level])
		}
		return pictures
	}
	t, rng := learnField(at(count-1), waves), rand.New(rand.NewPCG(opts.Seed, 0))
	t.Samples, t.Quantiles = samplesOf(images...), learnQuantiles(at(0))
	for level := range count {
		opts.Progress.Count("learning the scales", level, count)
		l, err := learnLevel(ctx, at(level), effort, rng)
		if err != nil {
			return nil, err
		}
		t.Levels = append(t.Levels, *l)
	}
	model := &prior.Model{Params: t, Info: prior.Info{Kind: prior.KindTexture, Training: prior.Training{
		Settings: prior.Settings{For: "synth", Samples: effort.patches, Classes: effort.classes, Steps: effort.rounds},
		Seed:     opts.Seed, Steps: effort.rounds, Converged: true, Ending: "took its fixed number of steps",
		Images: hashes,
	}}}
	return model, model.Check()
}

// shareColours gives each plane of every exemplar the average of their means and
// deviations. Exemplars of different colours would otherwise keep to themselves, in
// a patchwork.
func shareColours(pyramids []pyramid) {
	planes := pyramids[0][0].planes
	mean, deviation := make([]float32, planes), make([]float32, planes)
	for _, p := range pyramids {
		m, d := p[0].moments()
		kernel.Axpy(mean, m, 1/float32(len(pyramids)))
		kernel.Axpy(deviation, d, 1/float32(len(pyramids)))
	}
	for _, p := range pyramids {
		m, gains := p[0].moments()
		for c, d := range gains {
			gains[c] = min(deviation[c]/(d+math.SmallestNonzeroFloat32), maxGain)
		}
		for _, level := range p {
			for i, v := range level.values.Data {
				c := i % planes
				level.values.Data[i] = mean[c] + gains[c]*(v-m[c])
			}
		}
	}
}
