package v1

import (
	"context"
	"slices"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster"
)

// Info is what the header of a file says.
type Info struct {
	Width, Height, Channels int
	Alpha                   bool
	Depth                   raster.Depth
	Model                   [8]byte
}

// ReadInfo reads the header at the start of data.
func ReadInfo(data []byte) (Info, error) {
	h, err := (&parser{data: data}).header()
	return Info{h.size.X, h.size.Y, h.channels(), h.has(alphaFlag), h.depth(), h.model}, err
}

// decodingBytes is about the memory that decoding takes for each colour sample.
const decodingBytes = 5

// Model returns the hash of the model that decoding needs.
func (f *File) Model() [8]byte { return f.model }

// Samples returns the planes of every tile before the post-filter, which are the same bits on
// every machine.
func (f *File) Samples(ctx context.Context, model *Model) (samples []int32, err error) {
	rough, err := f.decodeTiles(ctx, model, raster.New(f.size.X, f.size.Y, f.channels(), f.has(alphaFlag), f.depth()))
	for _, tile := range rough.tiles {
		samples = append(samples, slices.Concat(tile.samples...)...)
	}
	return samples, err
}

// Decode returns the image.
func (f *File) Decode(ctx context.Context, model *Model) (_ *raster.Image, err error) {
	filter := model.coding.Filter
	if !f.has(filterFlag) {
		filter = nil
	} else if filter == nil {
		return nil, Damage("it asks for a post-filter that its model does not have")
	}
	if err := ram.Check(decodingBytes * float64(f.size.X) * float64(f.size.Y) * float64(f.channels())); err != nil {
		return nil, err
	}
	m := raster.New(f.size.X, f.size.Y, f.channels(), f.has(alphaFlag), f.depth())
	m.MaxValue = f.white
	if f.has(metadataFlag) {
		if m.Meta, err = unpackMetadata(f.metadata); err != nil {
			return nil, err
		}
	}
	rough, err := f.decodeTiles(ctx, model, m)
	if err == nil {
		err = rough.render(ctx, filter, m)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// decodeTiles returns the rough image, and writes alpha, if any, to m.
func (f *File) decodeTiles(ctx context.Context, model *Model, m *raster.Image) (rough, error) {
	rough, rectangles := rough{&f.header, make([]roughTile, len(f.colour))}, slices.Collect(f.tiles)
	tiles := make([]*tile, parallel.Workers(len(rectangles)))
	return rough, parallel.Try(ctx, len(rectangles), func(worker, i int) error {
		if tiles[worker] == nil {
			tiles[worker] = newTile(model)
		}
		t, r := tiles[worker], rectangles[i]
		t.resize(r.Size(), f.channels())
		t.coder = newRangeDecoder(f.colour[i])
		t.read()
		rough.tiles[i] = roughTile{t.samples, t.stride}
		if f.has(alphaFlag) {
			return unpackAlpha(m, r, f.alpha[i])
		}
		return nil
	})
}
