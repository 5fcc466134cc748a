package raster

import (
	"sort"

	"github.com/natprior/natprior/raster/internal/ifd"
	"github.com/natprior/natprior/raster/internal/tiff"
)

// TIFF itself only lists pages. ImageJ, OME and tifffile each say in a page's
// description how it and those after it form a stack.

func describesStack(text string) bool { return fromImageJ(text) || fromTifffile(text) || fromOME(text) }

// A pageShape is what a description must agree with.
type pageShape struct {
	width, height, samples int
	planar                 bool
	depth                  Depth
}

func shapeOfTIFF(p tiff.Page) pageShape {
	return pageShape{p.Width, p.Height, p.Samples, p.Planar, depthFor(p.Encoding)}
}

func (m *Image) shape() pageShape {
	return pageShape{m.Width, m.Height, m.Samples(), m.planar(), m.Depth()}
}

// A sampleMeaning is what a description says about samples, beyond their tags.
type sampleMeaning int

const (
	asTagged sampleMeaning = iota
	// asMeasurements have a palette only for display.
	asMeasurements
	// asBands are also no RGB or alpha, whatever their number.
	asBands
)

// A series is the pages that one description covers.
type series struct {
	first   int
	axes    []Axis
	meaning sampleMeaning
	// unlisted says that the pages after the first may have no directories.
	unlisted bool
}

// A tiffLayout gathers what the pages of a file say about their arrangement.
type tiffLayout struct {
	pages  int
	series []series
	ome    *omeDocument
	// microscope says that the file must have the pages that it promises.
	microscope bool
}

// add takes the next page, and returns the meaning of its samples.
func (l *tiffLayout) add(p tiff.Page) sampleMeaning {
	for _, tag := range []ifd.Tag{ifd.Description, ifd.SecondDescription} {
		text := p.Dir.Text(tag)
		if s, ok := tifffileSeries(text, shapeOfTIFF(p)); ok {
			s.first = l.pages
			l.series = append(l.series, s)
		} else if l.pages == 0 && fromImageJ(text) {
			l.series = append(l.series, series{axes: imageJAxes(text), meaning: asMeasurements, unlisted: true})
		} else if l.pages == 0 && fromOME(text) {
			l.ome = parseOME(text)
			l.series = append(l.series, series{meaning: l.ome.meaning()})
		}
		if len(l.series) > 0 && l.series[len(l.series)-1].first == l.pages {
			break
		}
	}
	if l.pages == 0 && l.series == nil {
		if s, ok := readMicroscopeTags(p); ok {
			l.series = []series{{axes: withoutUnitAxes(s.axes), meaning: s.meaning, unlisted: s.unlisted}}
			l.microscope = true
		}
	}
	l.pages++
	return l.meaning(l.pages - 1)
}

func (l *tiffLayout) meaning(page int) sampleMeaning {
	if i := sort.Search(len(l.series), func(i int) bool { return l.series[i].first > page }); i > 0 {
		return l.series[i-1].meaning
	}
	return asTagged
}

// promised returns how many pages the first says there are.
func (l *tiffLayout) promised() int {
	if l.series == nil {
		return 1
	}
	return pagesIn(l.series[0].axes)
}

// unlisted returns how many pages there are if only the first has a directory.
func (l *tiffLayout) unlisted(first tiff.Page, fileSize int64) int {
	// Editors keep the description of a stack from which they save one image.
	saved := !l.microscope && (first.Compressed || fileSize/2 < first.Size())
	if l.series == nil || !l.series[0].unlisted || saved {
		return 1
	}
	return l.promised()
}

// arrange sets the axes or places of a stack whose pages have all been admitted.
func (l *tiffLayout) arrange(stack *Stack) {
	if places := l.ome.places(stack.Pages); places != nil {
		stack.setPlaces(places)
		return
	}
	var grids [][]Axis
	done := 0
	cover := func(upTo int) { // with pages that nothing describes
		if upTo > done {
			grids, done = append(grids, []Axis{{IndexAxis, upTo - done}}), upTo
		}
	}
	for _, s := range l.series {
		if end := s.first + pagesIn(s.axes); s.first >= done && end <= stack.Pages &&
			(end > s.first+1 || len(l.series) > 1) {
			cover(s.first)
			grids, done = append(grids, s.axes), end
		}
	}
	cover(stack.Pages)
	stack.arrange(grids, IndexAxis)
}

// trueDescription returns a stack's description as it holds for the file that is
// being written, in which m is the next page, or nothing.
func (w *Writer) trueDescription(text string, m *Image) (fitted string) {
	left := w.stack.Pages - w.written
	switch {
	case fromImageJ(text) && w.written > 0:
		return text // nothing reads it
	case fromOME(text) && w.written > 0:
		return "" // a copy of the first page's
	case fromImageJ(text):
		return imageJFor(text, w.stack)
	case fromTifffile(text):
		fitted = tifffileFor(text, m.shape(), left)
	case fromOME(text):
		fitted = w.omeFor(text, m.shape())
	default:
		return text
	}
	w.omitIf(fitted == "", "the stack description (it does not fit these pages)")
	return fitted
}

// describeGrid returns a description that gives the axes of pages like m, unless a mere list of pages does.
func describeGrid(axes []Axis, m *Image) string {
	if len(axes) == 0 || len(axes) == 1 && axes[0].Kind == IndexAxis {
		return ""
	}
	if text, ok := imageJDescription(axes); ok &&
		(m.Samples() == 1 && m.Depth() <= Float32 || m.RGB() && m.plainBytes()) {
		return text
	}
	return tifffileDescription(axes, m)
}
