package synth

import (
	"context"
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

const (
	// bandsAcross is how many of the bands that Wrap remakes fit along the image's shorter side.
	bandsAcross = 8
	// A piece of a band must fit on all sides, so it is chosen from wrapCandidates. Each of wrapRounds
	// lays pieces over the joints of those before.
	wrapCandidates, wrapRounds = 32, 3
)

// Wrap returns the maps of a material, or a single image, upright and changed so that they tile. Only a
// band along the edges is remade, which is an eighth of the shorter side wide. All other pixels are kept,
// and the metadata is [raster.Metadata.Retouched]. Of the options only Seed and Progress apply.
func Wrap(ctx context.Context, maps []*raster.Image, opts Options) ([]*raster.Image, error) {
	maps, err := upright(maps)
	if err != nil {
		return nil, err
	}
	opts.Width, opts.Height, opts.Tile = maps[0].Width, maps[0].Height, true
	m, err := readExemplar(maps, opts)
	if err != nil {
		return nil, err
	}
	band := min(m.width, m.height) / bandsAcross
	kept := maps[0].Bounds().Inset(band)
	// Pieces are chosen and joined in an even light. The image's own is put back afterwards.
	for _, l := range m.layers {
		l.evenLight()
	}
	q, err := newQuilt(ctx, m, max(band, leastStep), opts)
	if err != nil {
		return nil, err
	}
	q.keep(maps[0].Bounds().Inset(max(band/8, 1)))
	q.effort = wrapCandidates
	if err := q.place(q.edgeSites(band)); err != nil {
		return nil, err
	}
	free := kernel.NewMatrix(m.height, m.width)
	eachRunAround(kept, m.width, m.height, func(x, y, n int) { kernel.Fill(free.Row(y)[x:x+n], 1) })
	results := make([]*raster.Image, len(maps))
	relight := func(i int, planes []matrix) error {
		m.layers[i].light.restore(planes, band)
		return nil
	}
	err = newRenderer(q, free).render(m, relight, func(i int, planes []matrix) {
		results[i] = maps[i].Clone()
		results[i].Meta, _ = results[i].Meta.Retouched()
		eachRunAround(kept, m.width, m.height, func(x, y, n int) {
			m.layers[i].write(results[i], x, y, planes, y*m.width+x, n)
		})
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// eachRunAround visits the pixels of an image that are outside r, n of a row at a time.
func eachRunAround(r image.Rectangle, width, height int, visit func(x, y, n int)) {
	for y := range height {
		if y < r.Min.Y || y >= r.Max.Y {
			visit(0, y, width)
		} else {
			visit(0, y, r.Min.X)
			visit(r.Max.X, y, width-r.Max.X)
		}
	}
}

// keep starts a quilt of the exemplar's size with a part of it in place.
func (q *quilt) keep(r image.Rectangle) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			q.set(x, y, int32(y*q.width+x))
		}
	}
}

// edgeSites returns windows that reach so far to either side of the edges of a tile, and cover these.
func (q *quilt) edgeSites(reach int) (sites []image.Rectangle) {
	across, down := q.spans(q.width), q.spans(q.height)
	for round := range wrapRounds {
		shift := round * q.step / wrapRounds
		for _, x := range across {
			sites = append(sites, image.Rect(x.from+shift, -reach, x.to+shift, reach))
		}
		for _, y := range down {
			sites = append(sites, image.Rect(-reach, y.from+shift, reach, y.to+shift))
		}
	}
	return sites
}
