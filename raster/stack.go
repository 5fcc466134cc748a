package raster

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/natprior/natprior/raster/internal/fault"
)

// AxisKind is what changes along an axis of a stack. Its value is its letter.
type AxisKind byte

// The kinds of axis.
const (
	TimeAxis    AxisKind = 't'
	DepthAxis   AxisKind = 'z'
	ChannelAxis AxisKind = 'c'
	// PositionAxis runs over separate scenes: stage positions, tiles, detectors.
	PositionAxis AxisKind = 'p'
	// IndexAxis is one whose meaning the file does not give, as in a plain TIFF of many pages.
	IndexAxis AxisKind = 'i'
)

// Axis is one dimension of a stack of pages.
type Axis struct {
	Kind AxisKind
	Size int
}

// Place is where a page lies along each kind of axis, counted from 0.
type Place struct{ Time, Depth, Channel, Position, Index int }

func (p *Place) along(kind AxisKind) *int {
	switch kind {
	case TimeAxis:
		return &p.Time
	case DepthAxis:
		return &p.Depth
	case ChannelAxis:
		return &p.Channel
	case IndexAxis:
		return &p.Index
	}
	return &p.Position
}

// Stack says how the pages of a file are arranged. A copy also carries what
// lies between them, for a file of the same format.
type Stack struct {
	// Pages counts the pages.
	Pages int
	// Axes are those of the grid that the pages fill, slowest first. They are nil
	// for a single page, and for pages that fill no grid, which still have places.
	Axes []Axis
	// Unchanged names the further images that are not among the pages, but are
	// copied to a file of the same format: FITS extensions such as error maps.
	Unchanged []string

	places []Place // of pages that fill no grid
	source Format
	// varied says that the pages differ in size or samples, which then have so many bytes in all.
	varied bool
	bytes  float64
	parts  []part // of a FITS or NPY file
}

// A part of a file is an array of pages, or else something to copy as it is.
type part struct {
	array array
	other *io.SectionReader
}

// Place returns the place of a page. Of several axes of one kind it gives the
// fastest, and the others count as positions.
func (s Stack) Place(page int) Place {
	switch {
	case page < len(s.places):
		return s.places[page]
	case s.Axes == nil:
		return Place{Index: page}
	}
	return placeIn(s.Axes, page)
}

func placeIn(axes []Axis, page int) (p Place) {
	positions := 1
	for i, axis := range slices.Backward(axes) {
		repeated := slices.ContainsFunc(axes[i+1:], func(a Axis) bool { return a.Kind == axis.Kind })
		at := page % axis.Size
		if repeated || axis.Kind == PositionAxis {
			p.Position, positions = p.Position+at*positions, positions*axis.Size
		} else {
			*p.along(axis.Kind) = at
		}
		page /= axis.Size
	}
	return p
}

// Lines groups the pages into those whose places differ only along one kind of
// axis, each group in the order of that axis. Neighbours in a line are
// neighbours in time or depth, of the same channel and the same position.
func (s Stack) Lines(kind AxisKind) (lines [][]int) {
	numbers, along := map[Place]int{}, make([]int, s.Pages)
	for page := range s.Pages {
		p := s.Place(page)
		along[page], *p.along(kind) = *p.along(kind), 0
		if _, known := numbers[p]; !known {
			numbers[p], lines = len(lines), append(lines, nil)
		}
		lines[numbers[p]] = append(lines[numbers[p]], page)
	}
	for _, line := range lines {
		slices.SortStableFunc(line, func(a, b int) int { return along[a] - along[b] })
	}
	return lines
}

// pagesIn returns the size of a grid, or more than any file may have.
func pagesIn(axes []Axis) int {
	pages := 1.0
	for _, axis := range axes {
		pages *= float64(axis.Size)
	}
	return int(min(pages, fault.MaxPages+1))
}

func withoutUnitAxes(axes []Axis) (kept []Axis) {
	for _, axis := range axes {
		if axis.Size != 1 {
			kept = append(kept, axis)
		}
	}
	return kept
}

// arrange sets the axes or places from the grids that follow each other in a
// file. If each is a single page, they lie along an axis of the given kind.
func (s *Stack) arrange(grids [][]Axis, kind AxisKind) {
	switch {
	case len(grids) == s.Pages:
		s.Axes = withoutUnitAxes([]Axis{{kind, s.Pages}})
	case !slices.ContainsFunc(grids, func(g []Axis) bool { return !slices.Equal(g, grids[0]) }):
		s.Axes = withoutUnitAxes(append([]Axis{{PositionAxis, len(grids)}}, grids[0]...))
	default:
		for _, grid := range grids {
			first := 0
			if len(s.places) > 0 {
				first = s.places[len(s.places)-1].Position + 1
			}
			for page := range pagesIn(grid) {
				p := placeIn(grid, page)
				p.Position += first
				s.places = append(s.places, p)
			}
		}
	}
}

// setPlaces sets the places, and the axes too if the pages fill a grid in order.
func (s *Stack) setPlaces(places []Place) {
	var axes []Axis
	for stride := 1; stride < len(places); stride *= axes[0].Size {
		axis := Axis{Size: 1}
		for _, kind := range []AxisKind{IndexAxis, PositionAxis, TimeAxis, DepthAxis, ChannelAxis} {
			if *places[stride].along(kind) != 0 {
				axis.Kind = kind
			}
		}
		for axis.Size++; axis.Size*stride < len(places) && *places[axis.Size*stride].along(axis.Kind) == axis.Size; {
			axis.Size++
		}
		axes = slices.Insert(axes, 0, axis)
	}
	for page, place := range places {
		if pagesIn(axes) != len(places) || placeIn(axes, page) != place {
			s.places = places
			return
		}
	}
	s.Axes = axes
}

// CheckAxes reports whether letters can name an array's axes. They must hold y
// and x, and may hold t, z, c, p and i, as for an [AxisKind]. Three channels
// that come last, as in "yxc", are RGB. In place of c, s says that the samples
// of a pixel are RGB, with alpha if there are four, and b that they are bands.
func CheckAxes(letters string) error {
	count := func(set string) (n int) {
		for _, letter := range set {
			n += strings.Count(letters, string(letter))
		}
		return n
	}
	if count("y") != 1 || count("x") != 1 || count("csb") > 1 || count("yxtzcpisb") != len(letters) {
		return fmt.Errorf("axes are named by y, x and any of t, z, c, p, i, s and b, as in tyx or yxc, not by %q",
			letters)
	}
	return nil
}

// nameAxes applies letters such as "tzyx" to a file that is no array, if they fit its axes.
func (s *Stack) nameAxes(letters string) {
	kinds, _, _ := strings.Cut(letters, "y")
	if s.parts != nil || len(kinds) != len(s.Axes) || strings.ContainsAny(kinds, "xsb") {
		return
	}
	for i := range s.Axes {
		s.Axes[i].Kind = AxisKind(kinds[i])
	}
}

// HasOtherParts reports whether the file holds more than its pages, as FITS can.
func (s Stack) HasOtherParts() bool {
	return slices.ContainsFunc(s.parts, func(p part) bool { return p.other != nil })
}

// Stripped returns the stack without those other parts, as [EncodeOptions.Strip] writes it.
func (s Stack) Stripped() Stack {
	s.parts, s.Unchanged = slices.DeleteFunc(slices.Clone(s.parts), func(p part) bool { return p.other != nil }), nil
	return s
}

// inMemory returns a copy that does not need the file to stay open.
func (s Stack) inMemory() (Stack, error) {
	s.parts = slices.Clone(s.parts)
	for i, p := range s.parts {
		if p.other != nil {
			data, err := fault.Read(p.other, 0, p.other.Size())
			if err != nil {
				return s, err
			}
			s.parts[i].other = sectionOf(data)
		}
	}
	return s, nil
}
