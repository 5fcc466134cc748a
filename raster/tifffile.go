package raster

import (
	"encoding/json"
	"slices"
	"strings"
)

// tifffile's description is a JSON object with the shape of the array that was
// saved, perhaps its axes, and whatever its user added.

func fromTifffile(description string) bool {
	return strings.HasPrefix(description, "{") && strings.Contains(description, `"shape":`)
}

type tifffileHeader struct {
	Shape     []int  `json:"shape"`
	Axes      string `json:"axes,omitempty"`
	Truncated bool   `json:"truncated,omitempty"` // the pages after the first have no directories
}

// tifffileLetters has its letters for this package's axes. R and M, for regions and tiles, are positions.
var tifffileLetters = map[AxisKind]string{TimeAxis: "T", DepthAxis: "Z", ChannelAxis: "C",
	PositionAxis: "RM", IndexAxis: "Q"}

// sizes returns the shape of a page, as tifffile stores it.
func (s pageShape) sizes() []int {
	switch {
	case s.samples == 1:
		return []int{s.height, s.width}
	case s.planar:
		return []int{s.samples, s.height, s.width}
	}
	return []int{s.height, s.width, s.samples}
}

// tifffileSeries reads a description. ok is false unless it is tifffile's and fits the page.
func tifffileSeries(description string, page pageShape) (s series, ok bool) {
	var h tifffileHeader
	if !fromTifffile(description) || json.Unmarshal([]byte(description), &h) != nil {
		return s, false
	}
	named := len(h.Axes) == len(h.Shape)
	rest := slices.DeleteFunc(page.sizes(), func(size int) bool { return size == 1 })
	s = series{meaning: asMeasurements, unlisted: h.Truncated}
	for i, size := range slices.Backward(h.Shape) {
		switch {
		case size == 1:
		case size < 1, len(rest) > 0 && size != rest[len(rest)-1]:
			return s, false
		case len(rest) > 0:
			rest = rest[:len(rest)-1]
			if named && !strings.Contains("YXS", strings.ToUpper(h.Axes[i:i+1])) {
				s.meaning = asBands
			}
		default:
			s.axes = slices.Insert(s.axes, 0, Axis{IndexAxis, size})
			for kind, letters := range tifffileLetters {
				if named && strings.Contains(letters, strings.ToUpper(h.Axes[i:i+1])) {
					s.axes[0].Kind = kind
				}
			}
		}
	}
	// Left to itself, tifffile calls any axis of three or four RGB or RGBA. Colours
	// seldom come first, and only bytes often have alpha.
	if !named && (page.planar || page.samples == 4 && page.depth != Uint8) {
		s.meaning = asBands
	}
	return s, len(rest) == 0
}

// tifffileFor returns the description for a page that has so many left, itself
// included. If the shape is not theirs, it becomes that of the page alone.
func tifffileFor(description string, page pageShape, left int) string {
	s, ok := tifffileSeries(description, page)
	if ok && pagesIn(s.axes) <= left {
		return strings.Replace(description, `"truncated": true`, `"truncated": false`, 1)
	}
	var fields map[string]json.RawMessage
	if left > 1 || json.Unmarshal([]byte(description), &fields) != nil {
		return ""
	}
	delete(fields, "axes")
	delete(fields, "truncated")
	fields["shape"], _ = json.Marshal(page.sizes()) // neither can fail
	text, _ := json.Marshal(fields)
	return string(text)
}

func tifffileDescription(axes []Axis, m *Image) string {
	var h tifffileHeader
	for _, axis := range axes {
		h.Shape, h.Axes = append(h.Shape, axis.Size), h.Axes+tifffileLetters[axis.Kind][:1]
	}
	switch h.Shape = append(h.Shape, m.shape().sizes()...); {
	case m.Samples() == 1:
		h.Axes += "YX"
	case m.planar():
		h.Axes += "SYX"
	default:
		h.Axes += "YXS"
	}
	text, _ := json.Marshal(h) // cannot fail
	return string(text)
}

// onlyShape reports whether a description is tifffile's and says no more than any file does.
func onlyShape(description string) bool {
	return fromTifffile(description) && strings.Count(description, ":") == 1
}
