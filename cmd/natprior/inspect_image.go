package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/raster"
)

// isImage goes by the name of a file or, unless it is a pipe, by its content.
func isImage(path string) bool {
	info, err := os.Stat(path)
	return hasImageExtension(path) || err == nil && info.Mode().IsRegular() && new(selection).holdsImage(path)
}

// imageReport is what inspect prints of an image under --json. The fields from Width on describe the first page.
type imageReport struct {
	File     string       `json:"file"`
	Format   string       `json:"format"`
	Pages    int          `json:"pages"`
	Axes     string       `json:"axes,omitzero"`
	Shape    []int        `json:"shape,omitempty"`
	Width    int          `json:"width"`
	Height   int          `json:"height"`
	Channels int          `json:"channels"`
	RGB      bool         `json:"rgb"`
	Alpha    bool         `json:"alpha"`
	Type     string       `json:"type"`
	Bayer    raster.Bayer `json:"bayer,omitzero"`
	Range    [2]float64   `json:"range"`
	Missing  int          `json:"missing"`
}

func inspectImage(
	ctx context.Context, screen *console, path string, opts raster.DecodeOptions, folder folderOutput,
) error {
	if folder.path != "" {
		return usagef("-o draws a model, and %s is an image", path)
	}
	reader, err := openImage(ctx, path, opts)
	if err != nil {
		return err
	}
	defer reader.Close()
	m, err := loadPage(ctx, reader, 0)
	if err != nil {
		return err
	}
	used := m.Range()
	r := imageReport{
		File: path, Format: reader.Info.Format.String(), Pages: reader.Stack.Pages, Width: m.Width, Height: m.Height,
		Channels: m.Channels, RGB: m.RGB(), Alpha: m.Alpha, Type: m.Depth().String(), Bayer: m.Meta.Bayer,
		Range: [2]float64{used.Low, used.High}, Missing: m.Missing().Count(),
	}
	for _, axis := range reader.Stack.Axes {
		r.Axes, r.Shape = r.Axes+string(axis.Kind), append(r.Shape, axis.Size)
	}
	if screen.json {
		return printJSON(screen, r)
	}
	return printFacts(screen, r.facts())
}

func (r imageReport) facts() []analysis.Fact {
	channels := count(r.Channels, "band")
	switch {
	case r.RGB:
		channels = "RGB"
	case r.Bayer != "":
		channels = string(r.Bayer) + " mosaic"
	case r.Channels == 1:
		channels = "grey"
	}
	if r.Alpha {
		channels += " and alpha"
	}
	pages := []string{fmt.Sprint(r.Pages)}
	for i, size := range r.Shape {
		pages = append(pages, fmt.Sprintf("%c %d", r.Axes[i], size))
	}
	return []analysis.Fact{
		{Name: "format", Value: r.Format},
		{Name: "pages", Value: strings.Replace(strings.Join(pages, ", "), ",", ":", 1)},
		{Name: "image", Value: fmt.Sprintf("%dx%d, %s, %s", r.Width, r.Height, channels, r.Type)},
		{Name: "range in use", Value: fmt.Sprintf("%.6g to %.6g", r.Range[0], r.Range[1])},
		{Name: "without data", Value: count(r.Missing, "pixel")},
	}
}
