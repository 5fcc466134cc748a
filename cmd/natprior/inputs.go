package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
	"golang.org/x/term"
)

var (
	// imageExtensions promise an image, so a file that has one and cannot be read is an error.
	imageExtensions = strings.Fields(".jpg .jpeg .jpe .jfif .png .tif .tiff .btf .webp .bmp .pbm " +
		".pgm .ppm .pnm .pam .pfm .heic .heif .hif .avif")
	// copyEndings mark thumbnails, backups and unfinished downloads, which may hold image data.
	copyEndings = strings.Fields(".thm .bak .orig .tmp .part .crdownload _original ~")
)

func hasImageExtension(path string) bool {
	return slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(path)))
}

// A selection is the images among some inputs, and a count of the other files.
type selection struct {
	files       []walk.File // with those that could not be listed
	others      int
	unsupported error // why the first of the others that is a picture of some kind cannot be read
}

// hasExtension tests for ext in either case, or for any image extension if ext is empty.
func hasExtension(path, ext string) bool {
	if ext == "" {
		return hasImageExtension(path)
	}
	return strings.EqualFold(filepath.Ext(path), ext)
}

// selectFiles takes every file that is named, and from folders those with the
// extension ext or, if that is empty, with the extension or content of an image.
func selectFiles(inputs []string, ext string) selection {
	var s selection
	for _, file := range walk.Files(inputs) {
		// A broken link may have led to a folder, unless its extension says otherwise.
		unlisted := file.Err != nil && !(errors.Is(file.Err, fs.ErrNotExist) && filepath.Ext(file.Rel) != "")
		if file.Named() || unlisted || hasExtension(file.Rel, ext) || ext == "" && s.holdsImage(file.Path()) {
			s.files = append(s.files, file)
		} else {
			s.others++
		}
	}
	return s
}

func (s *selection) holdsImage(path string) bool {
	lower := strings.ToLower(path)
	if slices.ContainsFunc(copyEndings, func(ending string) bool { return strings.HasSuffix(lower, ending) }) {
		return false
	}
	_, err := raster.ReadInfo(path)
	if s.unsupported == nil && errors.Is(err, raster.ErrUnsupported) {
		s.unsupported = err
	}
	return err == nil
}

// describeOthers counts the files that were passed over.
func (s *selection) describeOthers() string {
	if s.unsupported != nil {
		return fmt.Sprintf("%s, such as %v", count(s.others, "other file"), s.unsupported)
	}
	return count(s.others, "other file")
}

func (s *selection) noImages(inputs []string) error {
	return fmt.Errorf("no images in %s (passed over %s)", strings.Join(inputs, ", "), s.describeOthers())
}

// findImages returns the paths of the files that inputs name and of the
// images in the folders that they name. An input that does not exist is an
// error; what cannot be listed inside a folder is reported and passed over.
func findImages(screen *console, inputs []string) ([]string, error) {
	if len(inputs) == 0 {
		return nil, usagef("name at least one image or folder")
	}
	found := selectFiles(inputs, "")
	var paths []string
	for _, file := range found.files {
		switch {
		case file.Err == nil:
			paths = append(paths, file.Path())
		case file.Named():
			return nil, file.Err
		default:
			screen.warn("%v", file.Err)
		}
	}
	if len(paths) == 0 {
		return nil, found.noImages(inputs)
	}
	if found.others > 0 {
		screen.note("passed over %s", found.describeOthers())
	}
	return paths, nil
}

// maxPixelsFlag is read with decodeOptions.
func maxPixelsFlag() cli.Flag {
	return &cli.FloatFlag{
		Name: "max-megapixels", Usage: "refuse a file of more than `N` million pixels",
		Value: raster.DefaultMaxPixels / 1e6, Validator: between(1e-6, 1e6),
	}
}

func decodeOptions(cmd *cli.Command) raster.DecodeOptions {
	return raster.DecodeOptions{MaxPixels: int64(cmd.Float("max-megapixels")*1e6 + 0.5)}
}

// readImage reads a file, or standard input for "-". Its errors name the file.
func readImage(ctx context.Context, path string, opts raster.DecodeOptions) (*raster.File, error) {
	if path == walk.Stdin {
		return readInput(ctx, path, func(r io.Reader) (*raster.File, error) { return raster.Decode(r, opts) })
	}
	file, err := interruptible(ctx, func() (*raster.File, error) { return raster.ReadFile(path, opts) })
	return file, explainReading(path, err)
}

// readInput passes a file, or standard input for "-", to decode. Its errors name the file.
func readInput[T any](ctx context.Context, path string, decode func(io.Reader) (T, error)) (T, error) {
	value, err := interruptible(ctx, func() (value T, err error) {
		r, name := os.Stdin, "standard input"
		if path != walk.Stdin {
			if r, err = os.Open(path); err != nil {
				return value, err
			}
			defer r.Close()
			name = path
		} else if term.IsTerminal(int(r.Fd())) {
			return value, usagef("standard input is a terminal: name a file or pipe an image in")
		}
		if value, err = decode(r); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return value, err
	})
	return value, explainReading(path, err)
}

func explainReading(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", path, pathErr.Err)
	}
	return err
}

// interruptible returns what work returns, or leaves it running as soon as ctx
// is done. It is for work that takes no context and may block on a pipe.
func interruptible[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
