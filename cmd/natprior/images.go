package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

// maxPixelsFlag, axesFlag and bayerFlag are read with decodeOptions.
func maxPixelsFlag() cli.Flag {
	return &cli.FloatFlag{
		Name: "max-megapixels", Usage: "refuse a file of more than `N` million pixels",
		DefaultText: fmt.Sprint(raster.DefaultMaxPixels/1e6, " in a page"), Validator: between(1e-6, 1e6),
	}
}

func axesFlag() cli.Flag {
	return &cli.StringFlag{Name: "axes", Usage: "name the `AXES` of an array or a stack, as in tyx, zcyx or yxc",
		Validator: raster.CheckAxes}
}

func bayerFlag() cli.Flag {
	return &cli.StringFlag{Name: "bayer", Usage: "take grey images for mosaics of `PATTERN`: RGGB, BGGR, GRBG or GBRG",
		Validator: func(pattern string) error {
			_, err := raster.ParseBayer(pattern)
			return err
		}}
}

func decodeOptions(cmd *cli.Command) raster.DecodeOptions {
	return raster.DecodeOptions{
		MaxPixels: int64(cmd.Float("max-megapixels")*1e6 + 0.5), Axes: cmd.String("axes"),
		Bayer: raster.Bayer(cmd.String("bayer")), Convert: true,
	}
}

// stripFlag is read with encodeOptions.
func stripFlag() cli.Flag {
	return &cli.BoolFlag{Name: "strip", Usage: "drop descriptive metadata (EXIF, XMP, IPTC)"}
}

// encodeOptions leaves the format to be set.
func encodeOptions(cmd *cli.Command) raster.EncodeOptions {
	return raster.EncodeOptions{JPEGQuality: cmd.Int("jpeg-quality"), Strip: cmd.Bool("strip"),
		History: fmt.Sprintf("natprior %s, version %s", cmd.Name, version())}
}

// openImage opens a file, or standard input for "-". Its errors name the file.
// It is not left running at an interrupt, since a converter has files to remove.
func openImage(ctx context.Context, path string, opts raster.DecodeOptions) (*raster.Reader, error) {
	if path != walk.Stdin {
		r, err := raster.Open(ctx, path, opts)
		return r, explainReading(path, err)
	}
	stream, name, err := openInput(path)
	if err != nil {
		return nil, err
	}
	return raster.NewReader(ctx, stream, name, opts)
}

// loadPage is r.Page that ends with ctx.
func loadPage(ctx context.Context, r *raster.Reader, page int) (*raster.Image, error) {
	return interruptible(ctx, func() (*raster.Image, error) { return r.Page(page) })
}

// readFirstPage returns a file of one page, and how many it really has.
func readFirstPage(ctx context.Context, path string, opts raster.DecodeOptions) (f *raster.File, pages int, err error) {
	r, err := openImage(ctx, path, opts)
	if err != nil {
		return nil, 0, err
	}
	defer r.Close()
	page, err := loadPage(ctx, r, 0)
	if err != nil {
		return nil, 0, err
	}
	f = &raster.File{Pages: []*raster.Image{page}, Format: r.Info.Format, Lossless: r.Info.Lossless,
		Omitted: r.Omitted()}
	if r.Stack.HasOtherParts() {
		f.Omitted = append(f.Omitted, "the other FITS extensions")
	}
	return f, r.Stack.Pages, nil
}

// missingPrograms counts the files that each converter would have read, had it been installed.
type missingPrograms []missingProgram

type missingProgram struct {
	raster.MissingProgramError
	first string
	files int
}

// add reports whether that was the cause of a file's error.
func (m *missingPrograms) add(path string, err error) bool {
	cause, ok := errors.AsType[*raster.MissingProgramError](err)
	if !ok {
		return false
	}
	i := slices.IndexFunc(*m, func(p missingProgram) bool { return p.Program == cause.Program })
	if i < 0 {
		i, *m = len(*m), append(*m, missingProgram{MissingProgramError: *cause, first: path})
	}
	(*m)[i].files++
	return true
}

// warn gives one line for each program.
func (m missingPrograms) warn(screen *console) {
	for _, p := range m {
		files := p.first
		if p.files > 1 {
			files += " and " + count(p.files-1, "more file")
		}
		screen.warn("%s: %v", files, &p.MissingProgramError)
	}
}
