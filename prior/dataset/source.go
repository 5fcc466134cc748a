package dataset

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/video"
	"github.com/natprior/natprior/raster/y4m"
)

// A source is one file, with what its first reading found out.
type source struct {
	walk.File
	pages   []*raster.Image // kept if the file cannot be read again
	partner *source         // nil unless the set is paired
	seen    bool
	members []Image // by page, without pixels; unnamed if passed over

	// A pipe stays open between a look at its start and its one reading.
	pipe   *os.File
	buffer *bufio.Reader
	head   string
	spent  bool
}

// inMemory returns the source of pages that need no reading.
func inMemory(name string, pages ...*raster.Image) *source {
	f := &source{File: walk.File{Input: name}, pages: pages}
	if len(pages) == 0 {
		f.Err = fmt.Errorf("%s has no frames", name)
	}
	for _, page := range pages {
		if err := page.Validate(); err != nil {
			f.Err = fmt.Errorf("%s: %w", name, err)
		}
	}
	return f
}

func (f *source) name() string {
	if f.Path() == walk.Stdin {
		return "standard input"
	}
	return f.Path()
}

func (f *source) regular() bool { return f.Info != nil && f.Info.Mode().IsRegular() }

func (f *source) open() (err error) {
	switch {
	case f.pipe != nil:
		return nil
	case f.spent:
		return errors.New("a pipe cannot be read twice, and this one is too long to keep: save it as a file")
	case f.Path() == walk.Stdin:
		f.pipe, f.buffer = os.Stdin, walk.StdinBuffer
	default:
		if f.pipe, err = os.Open(f.Path()); err != nil {
			return err
		}
		f.buffer = bufio.NewReaderSize(f.pipe, walk.PipeSize)
	}
	head, _ := f.buffer.Peek(len(y4m.Signature)) // reading meets the same error
	f.head = string(head)
	return nil
}

// stream passes the file's content to read.
func (f *source) stream(read func(*bufio.Reader) error) error {
	if err := f.open(); err != nil {
		return err
	}
	defer func() {
		if f.pipe != os.Stdin {
			f.pipe.Close()
		}
		f.pipe, f.buffer, f.spent = nil, nil, !f.regular()
	}()
	return read(f.buffer)
}

// isVideo tells video from images, by the content or else by the name.
func (f *source) isVideo() bool {
	switch {
	case f.pages != nil || f.Err != nil:
		return false
	case f.regular():
		_ = f.stream(func(*bufio.Reader) error { return nil }) // reading meets the same error
	default:
		_ = f.open()
	}
	return f.head == y4m.Signature || strings.EqualFold(filepath.Ext(f.Path()), ".y4m") ||
		f.Named() && video.NamesCompressed(f.Path())
}

// HoldsVideo reports whether one of the set's files is video. It looks at
// the start of a pipe without using it up.
func (s *Set) HoldsVideo() bool { return slices.ContainsFunc(s.sources, (*source).isVideo) }

func (f *source) decode(ctx context.Context, opts raster.DecodeOptions) ([]*raster.Image, error) {
	if f.Err != nil {
		return nil, f.Err
	}
	if f.pages != nil {
		return f.pages, nil
	}
	if f.regular() {
		return allPages(raster.Open(ctx, f.Path(), opts))
	}
	err := f.stream(func(r *bufio.Reader) (err error) {
		f.pages, err = allPages(raster.NewReader(ctx, r, "", opts))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name(), err)
	}
	return f.pages, nil
}

func allPages(r *raster.Reader, err error) ([]*raster.Image, error) {
	if err != nil {
		return nil, err
	}
	defer r.Close()
	file, err := r.ReadAll()
	if err != nil {
		return nil, err
	}
	return file.Pages, nil
}
