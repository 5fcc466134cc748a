package codec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"

	v1 "github.com/natprior/natprior/codec/internal/v1"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// DecodeOptions are the settings of Decode.
type DecodeOptions struct {
	// Model is needed for a file that was not written with a built-in model.
	Model *Model
	// MaxPixels limits the size of the image. Zero means raster.DefaultMaxPixels.
	MaxPixels int64
}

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
	f, err := v1.Parse(data, cmp.Or(opts.MaxPixels, raster.DefaultMaxPixels))
	if err != nil {
		return nil, damaged(err)
	}
	model, err := findModel(f.Model(), opts.Model)
	if err != nil {
		return nil, err
	}
	m, err := f.Decode(ctx, model.first())
	return m, damaged(err)
}

func damaged(err error) error {
	if errors.As(err, new(v1.Damage)) {
		return fmt.Errorf("%w: %v", ErrDamaged, err)
	}
	return err
}

func (m *Model) first() *v1.Model {
	first, _ := v1.NewModel(&prior.Model{Info: prior.Info{Kind: prior.KindCoding}, Params: m.coding}) // it has been checked
	return first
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
