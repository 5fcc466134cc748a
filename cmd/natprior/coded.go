package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/raster"
)

// isCoded reports whether an input is an .npi file, by its name or by its content.
// Standard input can be nothing else where a model is the other choice.
func isCoded(path string) bool {
	if path == walk.Stdin || hasExtension(path, codec.Extension) {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	_, err := readInput(context.Background(), path, codec.ReadInfo)
	return err == nil
}

// peek describes an input from its header. For an .npi file, the format is that of its result.
func peek(path string, dest destination) raster.Info {
	// If the header is bad, reading the file will say why.
	if dest.reads != codec.Extension {
		info, _ := raster.ReadInfo(path)
		return info
	}
	coded, _ := readInput(context.Background(), path, codec.ReadInfo)
	return raster.Info{Format: coded.Format, Width: coded.Width, Height: coded.Height}
}

// loadCodingModel is loadModel for compress and decompress.
func loadCodingModel(name string) (*codec.Model, error) {
	if model, err := codec.Builtin(name); err == nil {
		return model, nil
	}
	model, err := loadModel(name)
	if err != nil {
		return nil, err
	}
	ready, err := codec.NewModel(model)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return ready, nil
}

// pagesAtOnce returns how many pages of a size to code side by side.
func pagesAtOnce(width, height int) int {
	if width*height > smallPage {
		return 1
	}
	return 2 * runtime.GOMAXPROCS(0)
}

// A codedFile is an open .npi file.
type codedFile struct {
	*codec.Reader
	io.Closer
	name string
}

// openCoded reads the start of an .npi file from what openInput returned. It closes that if it fails.
func openCoded(
	ctx context.Context, r io.Reader, c io.Closer, name string, opts codec.DecodeOptions,
) (*codedFile, error) {
	reader, err := interruptible(ctx, func() (*codec.Reader, error) { return codec.NewReader(r, opts) })
	if err != nil {
		_ = c.Close() // it was only read
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &codedFile{reader, c, name}, nil
}

// next returns up to n more pages. Its errors name the file.
func (f *codedFile) next(ctx context.Context, n int) ([]*raster.Image, error) {
	pages, err := interruptible(ctx, func() ([]*raster.Image, error) { return f.NextPages(ctx, n) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return pages, nil
}

// A pageSource is an open image file or .npi file, whose pages are read in order.
type pageSource struct {
	reader *raster.Reader
	coded  *codedFile
}

func (s pageSource) pages() int {
	if s.reader == nil {
		return s.coded.Info.Pages
	}
	return s.reader.Stack.Pages
}

func (s pageSource) page(ctx context.Context, i int) (*raster.Image, error) {
	if s.reader != nil {
		return loadPage(ctx, s.reader, i)
	}
	pages, err := s.coded.next(ctx, 1)
	if err != nil {
		return nil, err
	}
	return pages[0], nil
}

func (s pageSource) close() {
	// It was only read.
	if s.reader != nil {
		_ = s.reader.Close()
	} else {
		_ = s.coded.Close()
	}
}

// openImageOrCoded is openImage that also opens an .npi file.
func openImageOrCoded(ctx context.Context, path string, images raster.DecodeOptions, model *codec.Model) (
	s pageSource, err error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !isCoded(path) {
		s.reader, err = openImage(ctx, path, images)
		return s, err
	}
	r, name, err := openInput(path)
	if err != nil {
		return s, explainReading(path, err)
	}
	var start bytes.Buffer
	_, err = codec.ReadInfo(io.TeeReader(r, &start))
	whole := io.MultiReader(&start, r)
	if errors.Is(err, codec.ErrFormat) {
		defer r.Close()
		s.reader, err = raster.NewReader(ctx, whole, name, images)
		return s, err
	}
	s.coded, err = openCoded(ctx, whole, r, name, codec.DecodeOptions{Model: model, MaxPixels: images.MaxPixels})
	return s, explainReading(path, err)
}

// codedReport is what inspect prints of an .npi file under --json.
type codedReport struct {
	File         string  `json:"file"`
	Version      int     `json:"version"`
	Pages        int     `json:"pages"`
	Width        int     `json:"width"`
	Height       int     `json:"height"`
	Channels     int     `json:"channels"`
	Alpha        bool    `json:"alpha"`
	Bits         int     `json:"bits"`
	Lossless     bool    `json:"lossless"`
	Bytes        int64   `json:"bytes"`
	BitsPerPixel float64 `json:"bits_per_pixel"`
	ModelHash    string  `json:"model_hash"`
	Model        string  `json:"model,omitzero"` // if it is built in
}

func inspectCoded(ctx context.Context, screen *console, path string, folder folderOutput) error {
	if folder.path != "" {
		return usagef("-o draws a model; for the picture in %s, use natprior decompress", path)
	}
	var size int64
	info, err := readInput(ctx, path, func(r io.Reader) (codec.Info, error) {
		var start bytes.Buffer
		info, err := codec.ReadInfo(io.TeeReader(r, &start))
		if err == nil {
			size, err = io.Copy(io.Discard, io.MultiReader(&start, r))
		}
		return info, err
	})
	if err != nil {
		return err
	}
	pixels := float64(info.Width) * float64(info.Height) * float64(info.Pages)
	r := codedReport{path, info.Version, info.Pages, info.Width, info.Height, info.Channels,
		info.Alpha, info.Depth.Bits(),
		info.Lossless, size, 8 * float64(size) / pixels, info.Model.String(), info.Model.BuiltinName()}
	if screen.json {
		return printJSON(screen, r)
	}
	channels := count(r.Channels, "channel")
	if r.Alpha {
		channels += " and alpha"
	}
	if r.Pages > 1 {
		channels += ", " + count(r.Pages, "page")
	}
	coding := map[bool]string{false: "lossy", true: "lossless"}[r.Lossless]
	return printFacts(screen, []analysis.Fact{
		{Name: "image", Value: fmt.Sprintf("%dx%d, %s, %v", r.Width, r.Height, channels, info.Depth)},
		{Name: "size", Value: fmt.Sprintf("%d bytes, %.3f bits per pixel", r.Bytes, r.BitsPerPixel)},
		{Name: "coding", Value: fmt.Sprintf("%s, in format version %d", coding, r.Version)},
		{Name: "model", Value: r.ModelHash + ", " + cmp.Or(r.Model, "not built in: decompress needs it with -m")},
	})
}
