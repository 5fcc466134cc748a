package dataset

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
)

// A FilePair is two pictures of one scene, aligned pixel by pixel.
type FilePair struct {
	Noisy, Partner string
	// Clean says that the partner is free of noise. Otherwise it is a second shot,
	// with noise of its own.
	Clean bool
}

// partnerMarks are the words by which the paths of a pair differ.
var partnerMarks = []struct {
	noisy, partner string
	clean          bool
}{
	{"real", "mean", true}, {"noisy", "clean", true}, {"noisy", "gt", true}, {"shot1", "shot2", false},
}

var pathWord = regexp.MustCompile(`[\pL\pN]+`)

// FindPairs pairs the paths that differ, case and extensions aside, only in one
// word of a file's or a folder's name: real and mean, noisy and clean, noisy and
// gt, or for two noisy shots, shot1 and shot2. The pairs are in the order of their
// noisy paths, and other paths are left out.
func FindPairs(paths []string) (pairs []FilePair) {
	stem := func(path string) string { return strings.ToLower(strings.TrimSuffix(path, filepath.Ext(path))) }
	unpaired := map[string]string{}
	for _, path := range paths {
		unpaired[stem(path)] = path
	}
	for _, path := range paths {
		name := stem(path)
	words:
		for _, word := range pathWord.FindAllStringIndex(name, -1) {
			for _, mark := range partnerMarks {
				if name[word[0]:word[1]] != mark.noisy {
					continue
				}
				if other := name[:word[0]] + mark.partner + name[word[1]:]; unpaired[other] != "" {
					pairs = append(pairs, FilePair{path, unpaired[other], mark.clean})
					delete(unpaired, other)
					break words
				}
			}
		}
	}
	return pairs
}

// PairedSet returns the set of the pairs' noisy images, each with its Partner. A
// pair is held out as one, and passed over if its two files do not match in size.
func PairedSet(pairs []FilePair) *Set {
	s := NewSet()
	for _, pair := range pairs {
		noisy := &source{File: walk.Stat(pair.Noisy), partner: &source{File: walk.Stat(pair.Partner)}}
		s.sources = append(s.sources, noisy)
	}
	return s
}

// addPartners gives each of a file's images the same page of its partner.
func (f *source) addPartners(ctx context.Context, images []Image, opts raster.DecodeOptions) error {
	if f.partner == nil {
		return nil
	}
	pages, err := f.partner.decode(ctx, opts)
	if err != nil {
		return err
	}
	pages = pictures(pages)
	for i, m := range images {
		var page *raster.Image
		if len(pages) == len(images) {
			page = withPlainSamples(pages[i].Upright())
		}
		if page == nil || page.Bounds() != m.Bounds() || page.Channels < m.Channels {
			return fmt.Errorf("%s and %s are no pair: they differ in pages, size or colour", f.name(), f.partner.name())
		}
		if m.Channels == 1 {
			page = luminance(page)
		}
		images[i].Partner = page
	}
	return nil
}
