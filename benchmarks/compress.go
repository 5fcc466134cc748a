package benchmarks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/raster"
)

// CompressOptions are the settings of [Compress].
type CompressOptions struct {
	// Program is the natprior command to run. Empty means the one on PATH.
	Program string
	// Models are the names of built-in models, or paths of model files, to
	// measure beside the built-in coding model, dct and dct-matched.
	Models []string
	// ModelsOnly leaves out dct, dct-matched and the other programs.
	ModelsOnly bool
	// Grey measures luminance alone.
	Grey bool
	// Crops is the most images of which to keep crops for the HTML page.
	Crops  int
	Decode raster.DecodeOptions
	// Progress, if not nil, is told how many of the round trips are done.
	Progress prior.ProgressFunc
	// Failed, if not nil, is told of each image that is left out of the report.
	Failed func(error)
}

// Compress sweeps the quality of each codec over the first page of each image
// file, upright, in 8 bits and without alpha or metadata. Every codec is run as
// a pair of commands on real files. An image on which any fails is left out for
// all and listed in the report; it is an error if none is left.
func Compress(ctx context.Context, paths []string, opts CompressOptions) (*CompressReport, error) {
	b := &compressRun{CompressOptions: opts, report: &CompressReport{
		Grey: opts.Grey, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}}
	if err := b.findCodecs(ctx); err != nil {
		return nil, err
	}
	for _, c := range b.report.Codecs {
		b.total += len(paths) * len(c.Settings)
	}
	for i, path := range paths {
		// Crops come from images spread evenly over the list.
		result, err := b.measure(ctx, path, i*opts.Crops%len(paths) < opts.Crops)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			b.report.Images = append(b.report.Images, result)
		case len(paths) == 1:
			return nil, err
		default:
			b.report.Failures = append(b.report.Failures, err.Error())
			if opts.Failed != nil {
				opts.Failed(err)
			}
		}
	}
	if len(b.report.Images) == 0 {
		return nil, errors.New("no image could be measured")
	}
	b.report.summarize()
	return b.report, nil
}

type compressRun struct {
	CompressOptions
	report *CompressReport
	models []Model

	mu          sync.Mutex
	done, total int
}

func (b *compressRun) findCodecs(ctx context.Context) error {
	names := append([]string{codec.DefaultModel}, b.Models...)
	if !b.ModelsOnly {
		names = append(names, matchedDCT, plainDCT)
	}
	for _, name := range names {
		if slices.ContainsFunc(b.models, func(m Model) bool { return m.Name == name }) {
			continue
		}
		c, err := b.addModel(name)
		if err == nil {
			err = c.find(ctx)
		}
		if err != nil {
			return err
		}
		b.report.Codecs = append(b.report.Codecs, c)
	}
	if b.ModelsOnly {
		return nil
	}
	for _, c := range peers(b.Grey) {
		if err := c.find(ctx); err != nil {
			b.report.Skipped = append(b.report.Skipped, fmt.Sprintf("%s: %v", c.Name, err))
		} else {
			b.report.Codecs = append(b.report.Codecs, c)
		}
	}
	return nil
}

func (b *compressRun) addModel(name string) (Codec, error) {
	argument, load := name, builtin.Load
	if !builtin.Has(name) {
		var err error
		if argument, err = filepath.Abs(name); err != nil {
			return Codec{}, err
		}
		load = prior.ReadFile
	}
	m, err := load(name)
	if err != nil {
		return Codec{}, err
	}
	ready, err := codec.NewModel(m)
	if err != nil {
		return Codec{}, fmt.Errorf("%s: %w", name, err)
	}
	b.models = append(b.models, Model{name, m})
	c := natpriorCodec(cmp.Or(b.Program, "natprior"), name, argument, ready.Hash())
	c.kind = m.Kind
	return c, nil
}

func (b *compressRun) measure(ctx context.Context, path string, crops bool) (CompressImage, error) {
	original, err := firstPage(ctx, path, b.Decode)
	if err != nil {
		return CompressImage{}, err
	}
	result := CompressImage{Path: path, TrainedOn: trainedOn(original, b.models)}
	// Each worker holds a decoded copy, beside the files that the codecs start from.
	if err := ram.Check(float64(original.Bytes()) * float64(5+2*parallel.Workers(math.MaxInt))); err != nil {
		return result, fmt.Errorf("%s: %w", path, err)
	}
	s, err := newSubject(plainImage(original, b.Grey))
	if err == nil {
		result.Width, result.Height = s.Width, s.Height
		result.Points, err = b.sweep(ctx, s)
	}
	if err == nil && crops {
		result.crops, err = cropsAtEqualSize(ctx, s, b.report.Codecs, result.Points)
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

// plainImage returns what every codec can hold of m.
func plainImage(m *raster.Image, grey bool) *raster.Image {
	m = asPicture(m, m.Levels()).Upright()
	if grey {
		m = m.Grey()
	}
	m = m.Convert(raster.Uint8)
	plain := raster.New(m.Width, m.Height, m.Channels, false, raster.Uint8)
	for i := range m.Width * m.Height {
		copy(plain.U8[i*m.Channels:][:m.Channels], m.U8[i*m.Samples():])
	}
	return plain
}

func (b *compressRun) sweep(ctx context.Context, s *subject) ([][]Point, error) {
	type trip struct{ codec, setting int }
	var trips []trip
	points := make([][]Point, len(b.report.Codecs))
	for i, c := range b.report.Codecs {
		points[i] = make([]Point, len(c.Settings))
		for j := range c.Settings {
			trips = append(trips, trip{i, j})
		}
	}
	return points, parallel.Try(ctx, len(trips), func(_, i int) (err error) {
		t, c := trips[i], &b.report.Codecs[trips[i].codec]
		points[t.codec][t.setting], _, err = c.roundTrip(ctx, s, c.Settings[t.setting])
		b.mu.Lock()
		defer b.mu.Unlock()
		b.done++
		b.Progress.Count("measuring", b.done, b.total)
		return err
	})
}
