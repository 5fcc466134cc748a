package raster

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ImageJ's description is lines of key=value. Its channels change fastest, then
// its slices, then its frames.

func fromImageJ(description string) bool { return strings.HasPrefix(description, "ImageJ=") }

var imageJKeys = []struct {
	kind AxisKind
	key  string
}{{TimeAxis, "frames"}, {DepthAxis, "slices"}, {ChannelAxis, "channels"}}

func imageJCount(description, key string) int {
	_, rest, _ := strings.Cut(description, "\n"+key+"=")
	value, _, _ := strings.Cut(rest, "\n")
	count, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
	return max(1, int(count))
}

func imageJAxes(description string) (axes []Axis) {
	for _, k := range imageJKeys {
		axes = append(axes, Axis{k.kind, imageJCount(description, k.key)})
	}
	if images := imageJCount(description, "images"); images > 1 && images != pagesIn(axes) {
		axes = []Axis{{IndexAxis, images}}
	}
	return withoutUnitAxes(axes)
}

// imageJDescription returns the description of a grid, if ImageJ has such axes.
func imageJDescription(axes []Axis) (text string, ok bool) {
	text = fmt.Sprintf("ImageJ=1.11a\nimages=%d\n", pagesIn(axes))
	left := axes
	for _, k := range slices.Backward(imageJKeys) {
		if last := len(left) - 1; last >= 0 && left[last].Kind == k.kind {
			text, left = text+fmt.Sprintf("%s=%d\n", k.key, left[last].Size), left[:last]
		}
	}
	if len(axes) > 1 {
		text += "hyperstack=true\n"
	}
	return text, len(left) == 0
}

var imageJLayout = regexp.MustCompile(`\n(?:images|channels|slices|frames|hyperstack|mode|order)=.*`)

// imageJFor returns the description without its counts if they are not those of
// the stack. Its units and calibration still hold.
func imageJFor(description string, stack Stack) string {
	if promised := pagesIn(imageJAxes(description)); promised == stack.Pages || promised == 1 {
		return description
	}
	return imageJLayout.ReplaceAllString(description, "")
}
