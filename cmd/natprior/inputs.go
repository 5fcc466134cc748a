package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
	"golang.org/x/term"
)

// copyEndings mark thumbnails, backups and unfinished downloads, which may hold image data.
var copyEndings = strings.Fields(".thm .bak .orig .tmp .part .crdownload _original ~")

// hasImageExtension reports whether a name promises an image, so that it is an error if the file cannot be read.
func hasImageExtension(path string) bool { return raster.FormatNamed(path) != 0 }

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
		if file.Named() || unlisted || ext == "" && s.holdsImage(file.Path()) ||
			ext != "" && hasExtension(file.Rel, ext) {
			s.files = append(s.files, file)
		} else {
			s.others++
		}
	}
	return s
}

func (s *selection) holdsImage(path string) bool {
	lower, named := strings.ToLower(path), raster.FormatNamed(path)
	// These formats hold tables and spectra too.
	anyData := named == raster.NPY || named == raster.FITS
	switch {
	case named != 0 && !anyData:
		return true
	case slices.ContainsFunc(copyEndings, func(ending string) bool { return strings.HasSuffix(lower, ending) }):
		return false
	}
	_, err := raster.ReadInfo(path)
	unsupported := errors.Is(err, raster.ErrUnsupported)
	if s.unsupported == nil && unsupported {
		s.unsupported = err
	}
	return err == nil || anyData && !unsupported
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
	var missing missingPrograms
	for _, file := range found.files {
		switch {
		case file.Err == nil &&
			missing.add(file.Path(), raster.FormatNamed(file.Path()).CheckConverter()):
		case file.Err == nil:
			paths = append(paths, file.Path())
		case file.Named():
			return nil, file.Err
		default:
			screen.warn("%v", file.Err)
		}
	}
	missing.warn(screen)
	if len(paths) == 0 && missing != nil {
		return nil, errReported
	} else if len(paths) == 0 {
		return nil, found.noImages(inputs)
	}
	if found.others > 0 {
		screen.note("passed over %s", found.describeOthers())
	}
	return paths, nil
}

// openInput opens a file, or standard input for "-", and returns its name for messages.
func openInput(path string) (r io.ReadCloser, name string, err error) {
	switch {
	case path != walk.Stdin:
		r, err = os.Open(path)
		return r, path, err
	case term.IsTerminal(int(os.Stdin.Fd())):
		return nil, "", usagef("standard input is a terminal: name a file or pipe an image in")
	}
	return io.NopCloser(walk.StdinBuffer), "standard input", nil
}

// readInput passes a file, or standard input for "-", to decode. Its errors name the file.
func readInput[T any](ctx context.Context, path string, decode func(io.Reader) (T, error)) (T, error) {
	value, err := interruptible(ctx, func() (value T, err error) {
		r, name, err := openInput(path)
		if err != nil {
			return value, err
		}
		defer r.Close()
		if value, err = decode(r); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return value, err
	})
	return value, explainReading(path, err)
}

func explainReading(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && (pathErr.Path == path || path == walk.Stdin) {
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

// matrixTest returns the test for an input that is a matrix of samples, and no image:
// a .npy file or pipe that has two axes, unless --axes names them.
func matrixTest(cmd *cli.Command) func(path string) bool {
	return func(path string) bool {
		named := hasExtension(path, ".npy")
		if !named && path != walk.Stdin || cmd.IsSet("axes") {
			return false
		}
		if info, err := os.Stat(path); named && (err != nil || !info.Mode().IsRegular()) {
			return true // reading it says what is wrong
		}
		d, err := readInput(context.Background(), path, func(r io.Reader) (npy.Description, error) {
			if path == walk.Stdin {
				head, _ := walk.StdinBuffer.Peek(walk.PipeSize) // reading meets the same error
				r = bytes.NewReader(head)
			}
			return npy.ReadDescription(r, math.MaxInt64)
		})
		return named && err != nil || err == nil && len(d.Shape) <= 2
	}
}
