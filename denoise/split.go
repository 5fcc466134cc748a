package denoise

import (
	"image"
	"slices"
	"strconv"

	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/raster"
)

// A split is the way in which an image is taken apart into grey or RGB images, which are denoised
// one by one.
type split int

const (
	whole split = iota
	// byChannel keeps channels that are not the colours of one scene from mixing.
	byChannel
	// bySite takes each of the four sites of a Bayer mosaic apart.
	bySite
	// asGrey takes three channels that are equal as one.
	asGrey
)

// splitOf returns the split that an image's layout calls for.
func splitOf(img *raster.Image) split {
	switch {
	case img.Meta.Bayer != "" && img.Width > 1 && img.Height > 1:
		return bySite
	case img.Channels == 1 || img.RGB():
		return whole
	}
	return byChannel
}

// splitAlone returns that for an image which has no other frames to agree with.
func splitAlone(img *raster.Image) split {
	if img.RGB() && colourless(img) {
		return asGrey
	}
	return splitOf(img)
}

func colourless(img *raster.Image) bool {
	var buffer rowBuffer
	rows := buffer.get(img.Channels, img.Width)
	for y := range img.Height {
		img.ReadRow(rows, 0, y)
		for c := range rows[1:] {
			// NaN equals NaN here.
			if slices.Compare(rows[c], rows[c+1]) != 0 {
				return false
			}
		}
	}
	return true
}

func (s split) parts(img *raster.Image) int { return []int{1, img.Channels, 4, 1}[s] }

func (s split) part(img *raster.Image, i int) *raster.Image {
	switch s {
	case byChannel, asGrey:
		return img.Channel(i)
	case bySite:
		return img.Site(i%2, i/2)
	}
	return img
}

// region returns the pixels of a part that lie in a region of the image.
func (s split) region(r image.Rectangle, i int) image.Rectangle {
	if s == bySite {
		r = r.Add(image.Pt(1-i%2, 1-i/2))
		return image.Rectangle{Min: tiling.Shrink(r, 2).Min, Max: r.Max.Div(2)}
	}
	return r
}

// put sets part i of result, which is a region of the image.
func (s split) put(result *raster.Image, region image.Rectangle, i int, part *raster.Image) {
	switch s {
	case bySite:
		result.SetSite((i+region.Min.X)%2, (i/2+region.Min.Y)%2, part)
	case asGrey:
		for c := range result.Channels {
			result.SetChannel(c, part)
		}
	default:
		result.SetChannel(i, part)
	}
}

func (s split) planeName(part, plane int) string {
	if s == whole || s == asGrey {
		return "YUV"[plane : plane+1]
	}
	return strconv.Itoa(part + 1)
}
