package tiff

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/natprior/natprior/raster/internal/fault"
	"github.com/natprior/natprior/raster/internal/ifd"
)

// FromImageJ reports whether a page's description is ImageJ's.
func FromImageJ(description string) bool { return strings.HasPrefix(description, "ImageJ=") }

// unlistedMark is how tifffile says that pages have no directories.
const unlistedMark = `"truncated": true`

func fromTifffile(description string) bool {
	return strings.HasPrefix(description, "{") && strings.Contains(description, `"shape":`)
}

// DescribesStack reports whether a description is ImageJ's, tifffile's or OME's.
func DescribesStack(description string) bool {
	return FromImageJ(description) || fromTifffile(description) ||
		(strings.HasPrefix(description, "<") && strings.Contains(description, "<OME"))
}

// promisedPages returns how many pages the description says start at p.
func (p *Page) promisedPages() float64 {
	description := p.Dir.Text(ifd.Description)
	pattern, perPage := `\nimages=(\d+)`, 1.0
	if fromTifffile(description) && strings.Contains(description, unlistedMark) {
		pattern, perPage = `"shape": \[([\d, ]+)\]`, float64(p.Width)*float64(p.Height)*float64(p.Samples)
	} else if !FromImageJ(description) {
		return 1
	}
	count := 1.0
	if match := regexp.MustCompile(pattern).FindStringSubmatch(description); match != nil {
		for number := range strings.SplitSeq(match[1], ", ") {
			factor, _ := strconv.ParseFloat(number, 64) // zero promises nothing
			count *= factor
		}
	}
	return count / perPage
}

// addUnlistedPages finds pages that follow the only listed one without
// directories of their own. ImageJ saves stacks over 4 GB that way.
func (f *File) addUnlistedPages(fileSize int64) error {
	p := f.Pages[0]
	rowSize := int64(p.Encoding.Size(p.Width * p.Samples))
	count, room := p.promisedPages(), fileSize/rowSize/int64(p.Height)
	// Editors keep the description of a stack from which they save one image.
	if p.Compressed || !(count >= 2) || room < 2 {
		return nil
	}
	if float64(room) < count {
		return fault.ErrTruncated
	}
	if count > fault.MaxPages {
		return fault.ErrManyPages
	}
	p.Dir.SetText(ifd.Description, strings.Replace(p.Dir.Text(ifd.Description), unlistedMark, `"truncated": false`, 1))
	p.Dir = p.Dir.Pick(func(tag ifd.Tag) bool { return tag != ifd.Description && tag <= ifd.SampleFormat })
	if err := p.source.Use(int64(count) * p.Dir.Size()); err != nil {
		return err
	}
	for range int(count) - 1 {
		p.shift += rowSize * int64(p.Height)
		f.Pages = append(f.Pages, p)
	}
	return nil
}
