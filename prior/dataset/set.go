package dataset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
)

const (
	// Of every holdOutPeriod usable files, the one at holdOutPhase is held
	// out, so a set needs five files before it gives one up.
	holdOutPeriod, holdOutPhase = 10, 4
	// maxReaders bounds the files that are in memory at once.
	maxReaders = 4
)

// ErrNoImages is the error of a set in which nothing can be learned from.
var ErrNoImages = errors.New("no usable images: the input needs at least one readable image that is not constant")

// A Set is a list of images that are read one file at a time, always in the
// same order. It passes over files that cannot be read, constant images and
// duplicates. The 5th, 15th, 25th, ... usable file is held out.
//
// Set the fields before the first use. A Set is not safe for concurrent use.
type Set struct {
	// Grey converts colour images to luminance.
	Grey bool
	// Decode says how image files are read.
	Decode raster.DecodeOptions
	// Skipped, if not nil, is told once of each image that is passed over.
	Skipped func(error)

	sources []*source
	owners  map[string]string // the name of the first image with each hash
	scales  map[float64]bool  // the full scales of the usable images
	usable  int               // files found usable so far
}

// NewSet returns the set of the files at paths and in the folders at paths.
// "-" is standard input.
func NewSet(paths ...string) *Set {
	s := &Set{owners: map[string]string{}, scales: map[float64]bool{}}
	for _, file := range walk.Files(paths) {
		s.sources = append(s.sources, &source{File: file})
	}
	return s
}

// SetOf returns the set of images that are already in memory.
func SetOf(images ...*raster.Image) *Set {
	s := NewSet()
	for i, m := range images {
		s.sources = append(s.sources, inMemory(fmt.Sprint("image ", i+1), m))
	}
	return s
}

// Files returns the number of files, less those known to be of no use.
func (s *Set) Files() int { return len(s.pending()) }

func (s *Set) pending() []*source {
	return slices.DeleteFunc(slices.Clone(s.sources), func(f *source) bool { return f.seen && f.members == nil })
}

// Each reads the set and calls visit on each usable image, in order. It stops
// at visit's first error. It may be called again, and a first call that finds
// nothing usable returns ErrNoImages.
func (s *Set) Each(ctx context.Context, visit func(Image) error) error {
	return s.eachFile(ctx, func(_ int, images []Image) error {
		for _, image := range images {
			if err := visit(image); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachFile passes visit the usable pages of each file, and the file's number,
// which is below what Files returned before the call.
func (s *Set) eachFile(ctx context.Context, visit func(file int, images []Image) error) error {
	number := 0
	for batch := range slices.Chunk(s.pending(), parallel.Workers(maxReaders)) {
		images, faults := make([][]Image, len(batch)), make([][]error, len(batch))
		err := parallel.Try(ctx, len(batch), func(_, i int) error {
			images[i], faults[i] = s.load(ctx, batch[i])
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		for i, f := range batch {
			if !f.seen {
				s.admit(f, images[i], faults[i])
			} else if len(faults[i]) > 0 {
				return faults[i][0]
			}
			var usable []Image
			for page, member := range f.members {
				if member.Name != "" {
					member.Image, member.Partner = images[i][page].Image, images[i][page].Partner
					member.missing = images[i][page].missing
					usable = append(usable, member)
				}
			}
			if len(usable) > 0 {
				if err := visit(number, usable); err != nil {
					return err
				}
			}
			number++
		}
	}
	if s.usable == 0 {
		return ErrNoImages
	}
	return nil
}

// load reads a file. Pages that are of no use come back without a name.
func (s *Set) load(ctx context.Context, f *source) (images []Image, faults []error) {
	pages, err := f.decode(ctx, s.Decode)
	pages = pictures(pages)
	switch {
	case !f.seen && !f.Named() && errors.Is(err, raster.ErrNotImage):
		return nil, nil
	case err != nil:
		return nil, []error{err}
	case f.seen && len(pages) != len(f.members):
		return nil, []error{fmt.Errorf("%s changed while it was in use", f.Path())}
	}
	for i, page := range pages {
		name := f.Path()
		if len(pages) > 1 {
			name = fmt.Sprintf("%s, page %d", name, i+1)
		}
		image, err := examine(page)
		if err == nil {
			image.Name = name
		} else if !f.seen {
			faults = append(faults, fmt.Errorf("%s: %w", name, err))
		}
		if s.Grey && image.Channels == 3 {
			image.Image = image.Grey()
		}
		images = append(images, image)
	}
	if err := f.addPartners(ctx, images, s.Decode); err != nil {
		return nil, []error{err}
	}
	return images, faults
}

// admit decides what becomes of the pages of a file that is new.
func (s *Set) admit(f *source, images []Image, faults []error) {
	members, usable := make([]Image, len(images)), false
	for page, image := range images {
		switch owner, duplicate := s.owners[image.Hash]; {
		case image.Name == "":
		case duplicate:
			faults = append(faults, fmt.Errorf("%s: a duplicate of %s", image.Name, owner))
		default:
			s.owners[image.Hash], s.scales[image.fullScale] = image.Name, true
			image.Image, image.Partner, image.missing = nil, nil, nil
			image.HeldOut = s.usable%holdOutPeriod == holdOutPhase
			members[page], usable = image, true
		}
	}
	f.seen = true
	if usable {
		f.members = members
		s.usable++
	}
	for _, err := range faults {
		s.skip(err)
	}
}

func (s *Set) skip(err error) {
	if s.Skipped != nil {
		s.Skipped(err)
	}
}

// Hashes returns the hashes of the images read so far that are held out, or
// else of those that are not.
func (s *Set) Hashes(heldOut bool) []string {
	var hashes []string
	for _, f := range s.sources {
		for _, member := range f.members {
			if member.Name != "" && member.HeldOut == heldOut {
				hashes = append(hashes, member.Hash)
			}
		}
	}
	return hashes
}

// FullScale returns the stored value that stands for 1.0 in the images read so far,
// or zero if they differ in that.
func (s *Set) FullScale() float64 {
	if len(s.scales) != 1 {
		return 0
	}
	return slices.Collect(maps.Keys(s.scales))[0]
}
