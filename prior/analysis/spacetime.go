package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// DefaultBlock is the side and the length of blocks of video that has room for
	// them, and MaxBlock the limit of both.
	DefaultBlock, MaxBlock = 64, 256
	// Blocks that overlap by half on every axis cover the video blockCover times;
	// more tell nothing new. spaceTimeVolume limits their pixels, and so the time.
	blockCover, spaceTimeVolume = 8, 1 << 29
	// speedFrequency is the temporal frequency at which lines of fixed speed end, short of aliasing.
	speedFrequency = 0.35
)

var errStillVideo = errors.New("every frame of the video is the same: use video in which something changes")

// SpaceTimeOptions are the settings of [MeasureSpaceTime].
type SpaceTimeOptions struct {
	// Patch and Frames are the side and the length of a block: even, and from 8 to 256.
	// By default each is halved from 64 until half the video can give blocks.
	Patch, Frames int
	// Samples is the number of blocks. By default it follows the amount of video.
	Samples int
	Seed    uint64
	// Progress, if not nil, is called after each block.
	Progress prior.ProgressFunc
}

// A SpeedLine is the power against spatial frequency fs where the temporal frequency
// is Speed times fs.
type SpeedLine struct {
	Speed    float64 `json:"speed"` // pixels a frame
	Exponent float64 `json:"exponent"`
	PowerCurve
}

// SpaceTime is the power spectrum of video, averaged over spatial orientation.
type SpaceTime struct {
	PatchCount
	Frames int     `json:"frames"`
	Rate   float64 `json:"rate,omitzero"` // frames a second, if the video states them
	// Exponent is the common slope of the Lines, each at its own height.
	Exponent float64     `json:"exponent"`
	Lines    []SpeedLine `json:"lines"`
	// SeparableErrorLow and SeparableErrorHigh are the root mean square of Separable
	// over Power, in decibels: where both frequencies are in the lowest quarter of
	// their range, and where both are above it.
	SeparableErrorLow  float64 `json:"separable_error_low_db"`
	SeparableErrorHigh float64 `json:"separable_error_high_db"`
	// Power has a row for each temporal frequency, in cycles a frame, and a column
	// for each spatial one, in cycles a pixel. Zero is left out of both. Separable
	// is the product of a row and a column that is nearest to it, by least squares.
	SpatialFrequency  []float64   `json:"spatial_frequency"`
	TemporalFrequency []float64   `json:"temporal_frequency"`
	Power             [][]float64 `json:"power"`
	Separable         [][]float64 `json:"separable"`
}

// checkBlockLength lets zero pass, which stands for a default.
func checkBlockLength(name string, n int) error {
	if n != 0 && (n%2 != 0 || n < leastTile || n > MaxBlock) {
		return fmt.Errorf("the %s must be even, and from %d to %d", name, leastTile, MaxBlock)
	}
	return nil
}

// fittingLength halves DefaultBlock until blocks of that length can be drawn from
// half as much video as the shortest.
func fittingLength(volume func(length int) (float64, error)) (int, error) {
	for n := DefaultBlock; n > leastTile; n /= 2 {
		some, err := volume(n)
		if err != nil {
			return 0, err
		}
		if all, err := volume(leastTile); err != nil || some > 0 && some >= all/2 {
			return n, err
		}
	}
	return leastTile, nil
}

// fit fills in the options that depend on the video.
func (o *SpaceTimeOptions) fit(ctx context.Context, clips *dataset.Clips) error {
	if err := cmp.Or(checkBlockLength("patch size", o.Patch),
		checkBlockLength("number of frames", o.Frames)); err != nil {
		return err
	}
	// The largest block comes first, because a pipe is read only once.
	_, err := clips.Volume(ctx, cmp.Or(o.Patch, DefaultBlock), cmp.Or(o.Frames, DefaultBlock))
	if err == nil && o.Patch == 0 {
		o.Patch, err = fittingLength(func(n int) (float64, error) {
			return clips.Volume(ctx, n, cmp.Or(o.Frames, leastTile))
		})
	}
	if err == nil && o.Frames == 0 {
		o.Frames, err = fittingLength(func(n int) (float64, error) { return clips.Volume(ctx, o.Patch, n) })
	}
	if err == nil && o.Samples == 0 {
		var volume float64
		volume, err = clips.Volume(ctx, o.Patch, o.Frames)
		o.Samples = max(1, int(min(blockCover*volume, spaceTimeVolume))/(o.Patch*o.Patch*o.Frames))
	}
	return err
}

// MeasureSpaceTime averages the power spectra of blocks of video, under a Hann
// window on each axis.
func MeasureSpaceTime(ctx context.Context, clips *dataset.Clips, opts SpaceTimeOptions) (*SpaceTime, error) {
	if err := opts.fit(ctx, clips); err != nil {
		return nil, err
	}
	side, frames := opts.Patch, opts.Frames
	s := &SpaceTime{PatchCount: PatchCount{Patch: side}, Frames: frames}
	// Each temporal frequency makes a cosine and a sine picture of a block.
	inTime, pictures := spectral.Waves(frames).Slice(2, frames+2, 0, frames), kernel.NewMatrix(frames, side*side)
	planes := mat.NewDense(frames/2, side*side, nil)
	periodograms := make([]*spectral.Periodogram, parallel.Workers(frames/2))
	for i := range periodograms {
		periodograms[i] = spectral.NewPeriodogram(spectral.Waves(side))
	}
	err := dataset.EachBlock(ctx, clips, prior.Window{Side: side, Frames: frames}, 1, opts.Samples,
		opts.Seed, func(block []float32) error {
			const strips = 4
			parallel.For(strips, func(_, i int) {
				from, to := i*pictures.Cols/strips, (i+1)*pictures.Cols/strips
				kernel.Mul(pictures.Slice(0, frames, from, to), inTime,
					kernel.View(frames, side*side, block).Slice(0, frames, from, to))
			})
			parallel.For(frames/2, func(worker, k int) {
				periodograms[worker].Add(planes.RawRowView(k), kernel.View(side, side, pictures.Row(2*k)))
				periodograms[worker].Add(planes.RawRowView(k), kernel.View(side, side, pictures.Row(2*k+1)))
			})
			s.Samples++
			opts.Progress.Count("measuring", s.Samples, opts.Samples)
			return nil
		})
	if err != nil {
		return nil, err
	}
	if clips.Still() {
		return nil, errStillVideo
	}
	planes.Scale(1/float64(s.Samples), planes)
	for k := range frames / 2 {
		rings := ringMeans(planes.RawRowView(k), side)
		s.SpatialFrequency, s.Power = rings.Frequency, append(s.Power, rings.Power)
		s.TemporalFrequency = append(s.TemporalFrequency, float64(k+1)/float64(frames))
	}
	s.Rate = clips.Rate()
	s.fitLines()
	if s.Lines == nil {
		return nil, errors.New("the blocks are too small to follow a speed: use a larger patch")
	}
	return s, s.fitSeparable()
}

// inTime returns the power against temporal frequency in a ring.
func (s *SpaceTime) inTime(power [][]float64, ring int) PowerCurve {
	return PowerCurve{s.TemporalFrequency, valuesOf(power, func(row []float64) float64 { return row[ring] })}
}

func (s *SpaceTime) fitLines() {
	// The window blurs the first bins of an axis, which are used only if there are few.
	firstRing, slowest := min(fitCycles-1, s.Patch/16), s.TemporalFrequency[min(1, s.Frames/32)]
	highest, leverage := max(fitFrequency, 4.5/float64(min(s.Patch, s.Frames))), 0.0
	for _, speed := range []float64{0.25, 0.5, 1, 2, 4} {
		line := SpeedLine{Speed: speed}
		for ring := firstRing; ring < s.Patch/2; ring++ {
			fs := s.SpatialFrequency[ring]
			if ft := speed * fs; ft >= slowest && fs <= highest && ft <= max(speedFrequency, highest) {
				line.Frequency = append(line.Frequency, fs)
				line.Power = append(line.Power, s.inTime(s.Power, ring).at(ft))
			}
		}
		if len(line.Power) >= min(fitRings, s.Patch/4) {
			law := line.powerLaw()
			line.Exponent, s.Exponent, leverage = law.slope, s.Exponent+law.leverage*law.slope, leverage+law.leverage
			s.Lines = append(s.Lines, line)
		}
	}
	s.Exponent /= leverage
}

func (s *SpaceTime) fitSeparable() error {
	var svd mat.SVD
	var left, right mat.Dense
	if !svd.Factorize(mat.NewDense(s.Frames/2, s.Patch/2, slices.Concat(s.Power...)), mat.SVDThin) {
		return errors.New("the spectrum has no separable fit")
	}
	svd.UTo(&left)
	svd.VTo(&right)
	var low, high []float64
	for k, row := range s.Power {
		fit := mat.Col(nil, 0, &right)
		floats.Scale(svd.Values(nil)[0]*left.At(k, 0), fit)
		for ring := range fit {
			fit[ring] = max(fit[ring], leastPower)
			switch decibels, slow, coarse := 10*math.Log10(fit[ring]/row[ring]), k < s.Frames/8, ring < s.Patch/8; {
			case slow && coarse:
				low = append(low, decibels)
			case !slow && !coarse:
				high = append(high, decibels)
			}
		}
		s.Separable = append(s.Separable, fit)
	}
	rms := func(x []float64) float64 { return floats.Norm(x, 2) / math.Sqrt(float64(len(x))) }
	s.SeparableErrorLow, s.SeparableErrorHigh = rms(low), rms(high)
	return nil
}

// Facts implements [Result].
func (s *SpaceTime) Facts() []Fact {
	var f facts
	f.add("exponent", "%.2f, of power against spatial frequency at a fixed speed", s.Exponent)
	for _, line := range s.Lines {
		f.add("", "%.2f at %g pixels a frame", line.Exponent, line.Speed)
	}
	f.add("separable fit", "is off by %.1f dB at low frequencies, and by %.1f dB at high ones",
		s.SeparableErrorLow, s.SeparableErrorHigh)
	f.add("blocks", "%d of %dx%[2]d pixels and %d frames", s.Samples, s.Patch, s.Frames)
	return f
}

// Pictures implements [Result].
func (s *SpaceTime) Pictures() []Picture {
	cuts := func(title string, power [][]float64) figure.Plot {
		plot := powerPlot(title, "frame")
		plot.YMin, plot.YMax = slices.Min(slices.Concat(s.Power...))/10, 100*slices.Max(slices.Concat(s.Power...))
		for cycles := 1; cycles < s.Patch/2; cycles *= 3 {
			plot.Series = append(plot.Series,
				s.inTime(power, cycles-1).series(fmt.Sprintf("%.2f cycles a pixel", s.SpatialFrequency[cycles-1])))
		}
		return plot
	}
	lines := powerPlot(fmt.Sprintf("At fixed pixels a frame: exponent %.2f", s.Exponent), "pixel")
	for _, line := range s.Lines {
		lines.Series = append(lines.Series, line.series(fmt.Sprint(line.Speed)))
	}
	upwards := slices.Clone(s.Power)
	slices.Reverse(upwards)
	return append(plotPictures("spacetime", 3, cuts("Measured", s.Power),
		cuts("Best separable fit", s.Separable), lines),
		sheetPicture("spacetime-2d", logPowerSheet(slices.Concat(upwards...), s.Patch/2)))
}
