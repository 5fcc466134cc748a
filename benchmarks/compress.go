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
	// Goals are those to set every codec for. None means all, or under ModelsOnly PSNR alone.
	Goals []Goal
	// Rates, unless empty, are the bits per pixel that each codec is set to on each image, as nearly as it allows.
	// Otherwise each has five settings of its own.
	Rates []float64
	// Effort is natprior's, and PeerEffort that of the other programs. Zero means the default.
	Effort, PeerEffort int
	// Grey measures luminance alone.
	Grey bool
	// Crops is the most images of which to keep crops for the HTML page.
	Crops  int
	Decode raster.DecodeOptions
	// Progress, if not nil, is told how many of the sweeps are done.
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
		Grey: opts.Grey, Rates: slices.Sorted(slices.Values(opts.Rates)), Go: runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}}
	if err := b.findCodecs(ctx); err != nil {
		return nil, err
	}
	b.total = len(paths) * len(b.report.Codecs)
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
	if len(b.Rates) == 1 || slices.ContainsFunc(b.Rates, func(r float64) bool { return !(r > 0) }) {
		return errors.New("a curve needs two or more rates, all above zero")
	}
	trial, err := newSubject(plainImage(raster.New(64, 64, 3, false, raster.Uint8), b.Grey))
	if err != nil {
		return err
	}
	for _, goal := range Goals {
		if !slices.Contains(b.Goals, goal) && (len(b.Goals) > 0 || b.ModelsOnly && goal != ForPSNR) {
			continue
		}
		names := append([]string{codec.DefaultModel}, b.Models...)
		if !b.ModelsOnly && goal != Lossless {
			names = append(names, matchedDCT, plainDCT)
		}
		for i, name := range names {
			if slices.Contains(names[:i], name) {
				continue
			}
			if err := b.addModel(ctx, name, goal); err != nil {
				return err
			}
		}
		for _, p := range (peerSettings{b.Grey, cmp.Or(b.PeerEffort, DefaultPeerEffort)}).peers(goal) {
			if b.ModelsOnly {
				break
			} else if c, err := p.find(ctx, goal, trial); err != nil {
				b.report.Skipped = append(b.report.Skipped, err.Error())
			} else {
				b.report.Codecs = append(b.report.Codecs, c)
			}
		}
	}
	if len(b.report.Codecs) == 0 {
		return fmt.Errorf("the goals are %v, not %v", Goals, b.Goals)
	}
	return ctx.Err()
}

func (b *compressRun) addModel(ctx context.Context, name string, goal Goal) error {
	argument, load := name, builtin.Load
	if !builtin.Has(name) {
		var err error
		if argument, err = filepath.Abs(name); err != nil {
			return err
		}
		load = prior.ReadFile
	}
	m, err := load(name)
	if err != nil {
		return err
	}
	ready, err := codec.NewModel(m)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if _, trained := m.Params.(*prior.Coding2); goal == Lossless && !trained {
		return nil
	}
	if !slices.ContainsFunc(b.models, func(m Model) bool { return m.Name == name }) {
		b.models = append(b.models, Model{name, m})
	}
	c := natpriorCodec(cmp.Or(b.Program, "natprior"), name, argument, ready.Hash(), goal,
		cmp.Or(b.Effort, codec.DefaultEffort))
	c.kind, err = m.Kind, c.find(ctx, nil)
	b.report.Codecs = append(b.report.Codecs, c)
	return err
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
		result.crops, err = cropsAtEqualSize(ctx, s, b.report, result.Points)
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
	points := make([][]Point, len(b.report.Codecs))
	return points, parallel.Try(ctx, len(points), func(_, i int) (err error) {
		points[i], err = b.report.Codecs[i].sweep(ctx, s, b.report.Rates)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.done++
		b.Progress.Count("measuring", b.done, b.total)
		return err
	})
}

// sweep returns a point for each of the rates, or else for each of the codec's settings.
func (c *Codec) sweep(ctx context.Context, s *subject, rates []float64) (points []Point, _ error) {
	for _, setting := range c.Settings {
		p, _, err := c.roundTrip(ctx, s, setting)
		points = append(points, p)
		if err != nil {
			return nil, err
		}
	}
	if len(rates) == 0 || c.Goal == Lossless {
		return points, nil
	}
	swept := len(points)
	for _, rate := range rates {
		p, _, err := c.atSize(ctx, s, points, rate*float64(s.Width*s.Height)/8)
		points = append(points, p)
		if err != nil {
			return nil, err
		}
	}
	return points[swept:], nil
}

// Each codec has sizeAttempts to come within sizeTolerance of a size.
const sizeAttempts, sizeTolerance = 4, 0.015

// atSize returns the round trip that comes nearest to a size in bytes, from at least two known points.
func (c *Codec) atSize(
	ctx context.Context, s *subject, known []Point, size float64,
) (best Point, decoded *raster.Image, _ error) {
	miss := func(p Point) float64 { return math.Log(float64(p.Bytes) / size) }
	known = slices.Clone(known)
	for attempt := range sizeAttempts {
		// The secant through the two nearest points gives the next setting.
		slices.SortStableFunc(known, func(a, b Point) int { return cmp.Compare(math.Abs(miss(a)), math.Abs(miss(b))) })
		known = slices.CompactFunc(known, func(a, b Point) bool { return a.Setting == b.Setting })
		setting, other := known[0].Setting, known[min(1, len(known)-1)]
		if rise := miss(other) - miss(known[0]); rise != 0 {
			setting = c.nearest(setting - miss(known[0])*(other.Setting-setting)/rise)
		}
		if attempt > 0 && (setting == best.Setting || math.Abs(miss(best)) < sizeTolerance) {
			break
		}
		p, m, err := c.roundTrip(ctx, s, setting)
		if err != nil {
			return p, nil, err
		}
		known = append(known, p)
		if attempt == 0 || math.Abs(miss(p)) < math.Abs(miss(best)) {
			best, decoded = p, m
		}
	}
	return best, decoded, nil
}
