package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/builtin"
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

// A pageSource is an open image file, or a decoded .npi file.
type pageSource struct {
	reader *raster.Reader
	coded  *raster.Image
}

func (s pageSource) pages() int {
	if s.reader == nil {
		return 1
	}
	return s.reader.Stack.Pages
}

func (s pageSource) page(ctx context.Context, i int) (*raster.Image, error) {
	if s.reader == nil {
		return s.coded, nil
	}
	return loadPage(ctx, s.reader, i)
}

func (s pageSource) close() {
	if s.reader != nil {
		_ = s.reader.Close() // it was only read
	}
}

// openImageOrCoded is openImage that also decodes an .npi file.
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
	defer r.Close()
	var start bytes.Buffer
	_, err = codec.ReadInfo(io.TeeReader(r, &start))
	whole := io.MultiReader(&start, r)
	if errors.Is(err, codec.ErrFormat) {
		s.reader, err = raster.NewReader(ctx, whole, name, images)
		return s, err
	}
	if s.coded, err = codec.Decode(ctx, whole,
		codec.DecodeOptions{Model: model, MaxPixels: images.MaxPixels}); err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return s, explainReading(path, err)
}

// codedReport is what inspect prints of an .npi file under --json.
type codedReport struct {
	File         string  `json:"file"`
	Width        int     `json:"width"`
	Height       int     `json:"height"`
	Channels     int     `json:"channels"`
	Alpha        bool    `json:"alpha"`
	Bits         int     `json:"bits"`
	Bytes        int     `json:"bytes"`
	BitsPerPixel float64 `json:"bits_per_pixel"`
	ModelHash    string  `json:"model_hash"`
	Model        string  `json:"model,omitzero"` // if it is built in
}

func inspectCoded(ctx context.Context, screen *console, path string, folder folderOutput) error {
	if folder.path != "" {
		return usagef("-o draws a model; for the picture in %s, use natprior decompress", path)
	}
	coded, err := readInput(ctx, path, readCoded)
	if err != nil {
		return err
	}
	size := coded.Len()
	info, err := codec.ReadInfo(coded)
	if err != nil {
		return err
	}
	r := codedReport{path, info.Width, info.Height, info.Channels, info.Alpha, info.Depth.Bits(), size,
		8 * float64(size) / float64(info.Width*info.Height), info.Model.String(), builtinWithHash(info.Model)}
	if screen.json {
		return printJSON(screen, r)
	}
	channels := count(r.Channels, "channel")
	if r.Alpha {
		channels += " and alpha"
	}
	return printFacts(screen, []analysis.Fact{
		{Name: "image", Value: fmt.Sprintf("%dx%d, %s, %v", r.Width, r.Height, channels, info.Depth)},
		{Name: "size", Value: fmt.Sprintf("%d bytes, %.3f bits per pixel", r.Bytes, r.BitsPerPixel)},
		{Name: "model", Value: r.ModelHash + ", " + cmp.Or(r.Model, "not built in: decompress needs it with -m")},
	})
}

// builtinWithHash returns the name of the built-in model that has a hash, if one has.
func builtinWithHash(hash codec.Hash) string {
	for _, name := range slices.Backward(builtin.All()) {
		if model, err := loadCodingModel(name); err == nil && model.Hash() == hash {
			return name
		}
	}
	return ""
}

// readCoded returns all of an .npi file. The header comes first, so that a large
// file of another kind is refused at once.
func readCoded(r io.Reader) (*bytes.Buffer, error) {
	coded := new(bytes.Buffer)
	if _, err := codec.ReadInfo(io.TeeReader(r, coded)); err != nil {
		return nil, err
	}
	data, err := ram.AppendAll(coded.Bytes(), r)
	return bytes.NewBuffer(data), err
}
