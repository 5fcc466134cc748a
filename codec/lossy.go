package codec

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"gonum.org/v1/gonum/floats"
)

// A lossyEncoder codes a page, at one step after another.
type lossyEncoder struct {
	*pageEncoder
	model      *lossy.Model
	settings   lossy.Settings
	alpha      []byte
	components []readyComponent
	// decoded is what the last attempt decodes to, but for its alpha.
	decoded *raster.Image
	// used and headroom are set for a dim image.
	used     raster.Range
	headroom float64
}

type readyComponent struct {
	component
	picture     lossy.Picture
	tuning      *lossy.Tuning
	drawn       bool
	jpeg        lossy.JPEGHistory
	description []byte
}

// An image that is mostly far darker than its highlights is looked at with its contrast stretched. They then mask
// nothing, and so it is not tuned for looks unless that is asked for.
const mostNarrowingForLooks = 4

// An image of 16 bits is dim if it uses under this share of its full scale.
const dimShare = 0.25

func newLossyEncoder(ctx context.Context, page *pageEncoder) (*lossyEncoder, error) {
	m := page.source
	model, err := page.Model.lossy()
	if err = cmp.Or(err, ram.Check(page.header.workingBytes())); err != nil {
		return nil, err
	}
	e := &lossyEncoder{pageEncoder: page, model: model, settings: page.settings()}
	if m.Depth() == raster.Uint16 {
		if used := m.Range(); used.Low < used.High && used.Span() < dimShare*m.FullScale() {
			e.used, e.headroom = used, 20*math.Log10(m.FullScale()/used.Span())
		}
	}
	if m.Alpha {
		alpha, err := encodeLattices(ctx, nil, m, latticesOf(m, m.Channels), nil)
		if err != nil {
			return nil, err
		}
		e.alpha, e.decoded = wire.AppendSection(nil, alpha), m.Clone()
	} else {
		e.decoded = raster.New(m.Width, m.Height, m.Channels, false, m.Depth())
		e.decoded.MaxValue, e.decoded.NoData, e.decoded.Bands, e.decoded.Meta = m.MaxValue, m.NoData, m.Bands, m.Meta
	}
	for _, c := range componentsOf(m) {
		own, ready := c.newImage(m), readyComponent{component: c}
		c.exchange(m, own, false)
		// A target says by itself how fine the step must be.
		levels := levelsOf(own, !page.hasTarget())
		ready.picture, ready.tuning = ready.analyse(own, levels), e.settings.Tuning
		if page.Tune == "" && levels.narrowing > mostNarrowingForLooks {
			ready.tuning = lossy.PSNR
		}
		ready.drawn = lossy.IsDrawn(ready.picture)
		if isPlain(m) {
			ready.jpeg = lossy.FindJPEGHistory(ready.picture)
		}
		if ready.description, err = ready.describe(ctx, own); err != nil {
			return nil, err
		}
		e.components = append(e.components, ready)
	}
	return e, nil
}

func (e *lossyEncoder) isDrawn() bool {
	return !slices.ContainsFunc(e.components, func(c readyComponent) bool { return !c.drawn })
}

// try codes the page with a step, and measures what that decodes to.
func (e *lossyEncoder) try(ctx context.Context, step float64) (*attempt, error) {
	data := slices.Clone(e.alpha)
	for i, c := range e.components {
		settings := e.settings
		settings.Tuning, settings.JPEG = c.tuning, c.jpeg
		settings.Step, settings.Drawn, settings.Progress = step, c.drawn, func(p prior.Progress) {
			e.Progress.Count(p.Stage, i*p.Total+p.Step, len(e.components)*p.Total)
		}
		own := c.newImage(e.decoded)
		finish := c.parse(ctx, &wire.Parser{Data: c.description}, own)
		c.picture.NewSink = c.sink(own)
		coded, err := lossy.Encode(ctx, e.model, c.picture, settings)
		if err = cmp.Or(err, finish()); err != nil {
			return nil, err
		}
		c.exchange(e.decoded, own, true)
		data = wire.AppendSection(append(data, c.description...), coded)
	}
	a := e.attempt(lossyMethod, data)
	a.PSNR, a.Headroom = psnr(e.source, e.decoded), e.headroom
	// The measure is taken in float64, which cannot tell all samples apart.
	if math.IsInf(a.PSNR, 1) && !sameSamples(e.source, e.decoded) {
		exact, err := encodeExactly(ctx, e.Model.lossless, e.source, nil)
		if err != nil {
			return nil, err
		}
		a = e.attempt(losslessMethod, exact)
	}
	if e.SSIMULACRA2 == 0 {
		return a, nil
	}
	var err error
	a.SSIMULACRA2, err = raster.SSIMULACRA2(e.shown(e.source), e.shown(e.decoded), 0)
	return a, err
}

// shown returns an image as it is looked at: if the source is dim, with the range in use from black to white.
func (e *lossyEncoder) shown(m *raster.Image) *raster.Image {
	if e.headroom == 0 {
		return m
	}
	stretched := raster.New(m.Width, m.Height, m.Channels, false, raster.Uint16)
	stretched.Bands = m.Bands
	rows := kernel.Rows(kernel.NewMatrix(m.Channels, m.Width))
	for y := range m.Height {
		m.ReadRowIn(e.used, rows, 0, y)
		stretched.WriteRow(rows, 0, y)
	}
	return stretched
}

// psnr is raster.PSNR, and quicker for a plain picture. Where no pixel has data, nothing has been lost.
func psnr(a, b *raster.Image) float64 {
	if !isPlain(a) || a.Alpha {
		if decibels, err := raster.PSNR(a, b, 0); err == nil {
			return decibels
		}
		return math.Inf(1)
	}
	// A float32 holds the sum of so many squares of bytes exactly.
	const run, runsInJob = 256, 1024
	sums := make([]float64, (len(a.U8)-1)/(run*runsInJob)+1)
	parallel.For(len(sums), func(_, i int) {
		var x, y [run]float32
		for at := i * run * runsInJob; at < min((i+1)*run*runsInJob, len(a.U8)); at += run {
			n := min(run, len(a.U8)-at)
			kernel.Widen(x[:n], a.U8[at:], 1)
			kernel.Widen(y[:n], b.U8[at:], 1)
			kernel.Axpy(x[:n], y[:], -1)
			sums[i] += float64(kernel.Dot(x[:n], x[:]))
		}
	})
	return 10 * math.Log10(a.FullScale()*a.FullScale()*float64(len(a.U8))/floats.Sum(sums))
}

// decodeLossy sets the samples of m, which has its metadata.
func decodeLossy(ctx context.Context, model *Model, m *raster.Image, data []byte) error {
	blocks, err := model.lossy()
	from := &wire.Parser{Data: data}
	if err == nil && m.Alpha {
		err = decodeLattices(ctx, nil, m, latticesOf(m, m.Channels), from.Section())
	}
	for _, c := range componentsOf(m) {
		if err != nil {
			return err
		}
		own := c.newImage(m)
		finish := c.parse(ctx, from, own)
		picture := lossy.Picture{Size: own.Bounds().Size(), Channels: own.Channels, NewSink: c.sink(own)}
		if err = lossy.Decode(ctx, blocks, picture, from.Section()); err == nil {
			err = finish()
		}
		c.exchange(m, own, true)
	}
	return cmp.Or(err, from.Finish("its samples"))
}
