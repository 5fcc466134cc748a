package codec

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"io"
	"slices"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/raster"
)

// DecodeOptions are the settings of Decode.
type DecodeOptions struct {
	// Model is needed for a file that was not written with a built-in model.
	Model *Model
	// MaxPixels limits the size of the image. Zero means raster.DefaultMaxPixels.
	MaxPixels int64
}

// decodingBytes is about the memory that decoding takes for each colour sample.
const decodingBytes = 5

// Decode reads an .npi file.
func Decode(ctx context.Context, r io.Reader, opts DecodeOptions) (*raster.Image, error) {
	start, err := readStart(r)
	if err != nil {
		return nil, err
	}
	data, err := ram.AppendAll(start, r)
	if err != nil {
		return nil, err
	}
	f, err := parseFile(data, cmp.Or(opts.MaxPixels, raster.DefaultMaxPixels))
	if err != nil {
		return nil, err
	}
	model, err := findModel(f.model, opts.Model)
	if err != nil {
		return nil, err
	}
	filter := model.coding.Filter
	if !f.has(filterFlag) {
		filter = nil
	} else if filter == nil {
		return nil, fmt.Errorf("%w: it asks for a post-filter that its model does not have", ErrDamaged)
	}
	if err := ram.Check(decodingBytes * float64(f.size.X) * float64(f.size.Y) * float64(f.channels())); err != nil {
		return nil, err
	}
	m := raster.New(f.size.X, f.size.Y, f.channels(), f.has(alphaFlag), f.depth())
	if m.MaxValue = f.white; f.has(metadataFlag) {
		if m.Meta, err = unpackMetadata(f.metadata); err != nil {
			return nil, err
		}
	}
	rough, err := f.decodeTiles(ctx, model, m)
	if err == nil {
		err = rough.render(ctx, filter, func() sink { return m.WriteRow })
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// decodeTiles returns the rough image, and writes alpha, if any, to m.
func (f *file) decodeTiles(ctx context.Context, model *Model, m *raster.Image) (rough, error) {
	rough, rectangles := rough{&f.header, make([]roughTile, len(f.colour))}, slices.Collect(f.tiles)
	tiles := make([]*tile, parallel.Workers(len(rectangles)))
	return rough, parallel.Try(ctx, len(rectangles), func(worker, i int) error {
		if tiles[worker] == nil {
			tiles[worker] = newTile(model)
		}
		t, r := tiles[worker], rectangles[i]
		t.samples = nil
		t.resize(r.Size(), f.channels())
		t.coder = newRangeDecoder(f.colour[i])
		t.code(nil)
		rough.tiles[i] = roughTile{t.samples, t.stride}
		if f.has(alphaFlag) {
			return unpackAlpha(m, r, f.alpha[i])
		}
		return nil
	})
}

// readStart reads as much as a header can take, and refuses other formats.
func readStart(r io.Reader) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(r, maxHeader))
	if err != nil {
		return nil, err
	}
	return start, checkStart(start)
}

// Info is what the header of an .npi file says.
type Info struct {
	Width, Height, Channels int
	Alpha                   bool
	Depth                   raster.Depth
	// Model is the hash of the model that decoding needs.
	Model Hash
}

// ReadInfo reads the header of an .npi file. It does not verify the checksum.
func ReadInfo(r io.Reader) (Info, error) {
	start, err := readStart(r)
	if err != nil {
		return Info{}, err
	}
	h, err := (&parser{data: start}).header()
	if err != nil {
		return Info{}, err
	}
	return Info{h.size.X, h.size.Y, h.channels(), h.has(alphaFlag), h.depth(), h.model}, nil
}

func init() { image.RegisterFormat("npi", magic, decodeImage, decodeConfig) }

func decodeImage(r io.Reader) (image.Image, error) {
	m, err := Decode(context.Background(), r, DecodeOptions{})
	if err != nil {
		return nil, err
	}
	return m.ToImage(), nil
}

func decodeConfig(r io.Reader) (image.Config, error) {
	info, err := ReadInfo(r)
	if err != nil {
		return image.Config{}, err
	}
	pixel := raster.New(1, 1, info.Channels, info.Alpha, info.Depth).ToImage()
	return image.Config{ColorModel: pixel.ColorModel(), Width: info.Width, Height: info.Height}, nil
}
