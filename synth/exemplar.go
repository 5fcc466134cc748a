package synth

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster"
)

const (
	// piecesAcross is how many pieces fit along the exemplar's shorter side. More copy less of it
	// unchanged, and cut up smaller objects.
	piecesAcross = 4.5
	// A result is at least leastPieces long, or it would be a crop.
	leastPieces = 3
	// leastStep is the least distance between pieces, in pixels.
	leastStep = 4
	// About the memory that a pixel of an exemplar and one of a result take, besides their planes.
	exemplarBytes, resultBytes = 32, 48
)

// FromExemplar returns a new texture like an exemplar, with its sample type,
// alpha, colour profile and resolution.
func FromExemplar(ctx context.Context, exemplar *raster.Image, opts Options) (*raster.Image, error) {
	results, err := FromMaps(ctx, []*raster.Image{exemplar}, opts)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// FromMaps is [FromExemplar] for the maps of a material, such as its colour, normals and height. They
// have one size, and any kind of samples. The results are aligned as they are, and normals keep unit
// length. An error that one map causes is a [*MapError].
func FromMaps(ctx context.Context, maps []*raster.Image, opts Options) ([]*raster.Image, error) {
	maps, err := upright(maps)
	if err := cmp.Or(opts.Check(), err); err != nil {
		return nil, err
	}
	opts = opts.withDefaults()
	m, err := readExemplar(maps, opts)
	if err != nil {
		return nil, err
	}
	step := max(leastStep, min(int(float64(min(m.width, m.height))/piecesAcross),
		max(opts.Width, opts.Height)/leastPieces))
	looks := make([]look, len(maps))
	for i, l := range m.layers {
		models := l.planes
		if !opts.KeepLight {
			models = l.evenLight()
		}
		if looks[i], err = l.learnLook(ctx, models, i == 0, polishEffort(opts.Width*opts.Height)); err != nil {
			return nil, err
		}
	}
	repeats, err := m.findRepeats(ctx)
	if err != nil {
		return nil, err
	}
	if opts.Tile {
		repeats = m.fitRepeats(repeats, opts.Width, opts.Height, 2*step)
	}
	q, err := newQuilt(ctx, m, step, opts)
	if err != nil {
		return nil, err
	}
	q.repeats = repeats
	if err := q.place(q.coveringSites()); err != nil {
		return nil, err
	}
	r, results := newRenderer(q, matrix{}), make([]*raster.Image, len(maps))
	polish := func(i int, planes []matrix) error {
		if r.exact {
			return nil
		}
		return looks[i].polish(ctx, planes, opts)
	}
	err = r.render(m, polish, func(i int, planes []matrix) {
		l := m.layers[i]
		results[i] = l.blank(opts.Width, opts.Height)
		eachRow(opts.Height, opts.Width, func(y int) { l.write(results[i], 0, y, planes, y*opts.Width, opts.Width) })
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// readExemplar checks that a result of the size in opts can be made of upright maps.
func readExemplar(maps []*raster.Image, opts Options) (*material, error) {
	first := maps[0]
	if first.Width*first.Height > MaxPixels {
		return nil, fmt.Errorf("an exemplar can have at most %d million pixels: crop it", MaxPixels/1_000_000)
	}
	// The exemplar's planes are held with and without their light.
	from, to := float64(first.Width*first.Height), float64(opts.Width*opts.Height)
	bytes := from*exemplarBytes + to*resultBytes
	for _, m := range maps {
		bytes += (2*from+to)*4*float64(m.Samples()) + to/from*float64(m.Bytes())
	}
	if err := cmp.Or(checkSize(first.Width, first.Height), ram.Check(bytes)); err != nil {
		return nil, err
	}
	m, err := newMaterial(maps, nil)
	if err != nil {
		return nil, err
	}
	known := len(slices.DeleteFunc(slices.Clone(m.unknown), func(is bool) bool { return is }))
	if m.unknown != nil && known < MinExemplar*MinExemplar*3/4 {
		return nil, errHoles
	}
	m.findReliefs()
	m.findDerived()
	return m, nil
}
