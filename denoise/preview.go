package denoise

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

// The layout of a preview, in pixels: five crops across fit a 1920-pixel screen.
const (
	previewSide   = 320
	cropGap       = 6
	captionHeight = 18
	captionWidth  = 270 // room for the longest caption
)

const (
	sheetGrey   = 0.15 // the background, dark enough not to outshine shadows
	removedGain = 4    // makes camera noise visible without clipping strong noise
	surveyBlock = 8    // pixels averaged to tell detail from noise
	dimLevel    = 0.25 // deep data that stay below this would look black
)

// previewStrengths multiply the strength that was asked for. The middle one is 1.
var previewStrengths = [...]float64{0.5, 1, 1.5}

// Preview returns an 8-bit sheet of crops at 100%, for choosing a strength
// without denoising the whole image. The rows show the part with most detail,
// shadows and a smooth part, as far as the image has room for them. The columns
// show the input, the results at 0.5, 1 and 1.5 times opts.Strength, and what
// opts.Strength removes, amplified around grey. opts.Region is ignored.
func Preview(ctx context.Context, img *raster.Image, opts Options) (*raster.Image, error) {
	if err := img.Validate(); err != nil {
		return nil, err
	}
	if opts.Noise == nil {
		var err error
		if opts.Noise, err = EstimateNoiseWith(ctx, img, opts.Model); err != nil {
			return nil, err
		}
	}
	strength, progress := 1.0, opts.Progress
	if opts.Strength != nil {
		strength = *opts.Strength
	}
	opts.Progress = nil

	spots := chooseSpots(img)
	size := img.Crop(spots[0].area).Upright().Bounds().Size()
	s := newSheet(size, len(previewStrengths)+2, len(spots), img)
	for row, spot := range spots {
		before := img.Crop(spot.area).Upright()
		s.fitLevels(before)
		s.draw(0, row, fmt.Sprintf("before: %s%s", spot.name, s.levelsNote), before, nil)
		opts.Region = spot.area
		for i, factor := range previewStrengths {
			opts.Strength = new(strength * factor)
			after, err := Image(ctx, img, opts)
			if err != nil {
				return nil, err
			}
			after = after.Upright()
			s.draw(1+i, row, fmt.Sprintf("strength %.3g", *opts.Strength), after, nil)
			if factor == 1 {
				s.draw(1+len(previewStrengths), row, fmt.Sprintf("removed at %.3g, times %d", strength, removedGain),
					before, after)
			}
		}
		progress.Count("previewing", row+1, len(spots))
	}
	return s.Image, nil
}

// A spot is a place to crop, with what a sparse survey found there.
type spot struct {
	name               string
	area               image.Rectangle
	brightness, detail float64
	blank              bool // constant or mostly transparent
}

// chooseSpots returns up to three crops of equal size that do not overlap.
func chooseSpots(img *raster.Image) (chosen []spot) {
	size := image.Pt(min(previewSide, img.Width), min(previewSide, img.Height))
	var spots []spot
	for y := img.Height % size.Y / 2; y+size.Y <= img.Height; y += size.Y {
		for x := img.Width % size.X / 2; x+size.X <= img.Width; x += size.X {
			spots = append(spots, survey(img, image.Rectangle{Max: size}.Add(image.Pt(x, y))))
		}
	}
	if slices.ContainsFunc(spots, func(s spot) bool { return !s.blank }) {
		spots = slices.DeleteFunc(spots, func(s spot) bool { return s.blank })
	}
	// The very darkest and smoothest parts are often clipped, so go a little way up the ranks.
	for _, want := range []struct {
		name string
		rank float64
		by   func(a, b spot) int
	}{
		{"detail", 0, func(a, b spot) int { return cmp.Compare(b.detail, a.detail) }},
		{"shadows", 0.1, func(a, b spot) int { return cmp.Compare(a.brightness, b.brightness) }},
		{"smooth", 0.2, func(a, b spot) int { return cmp.Compare(a.detail, b.detail) }},
	} {
		if len(spots) == 0 {
			break
		}
		slices.SortStableFunc(spots, want.by)
		i := int(want.rank * float64(len(spots)))
		spots[i].name = want.name
		chosen = append(chosen, spots[i])
		spots = slices.Delete(spots, i, i+1)
	}
	return chosen
}

// survey measures every surveyBlock-th row. Detail is the mean step between
// the means of neighbouring runs of surveyBlock pixels.
func survey(img *raster.Image, area image.Rectangle) spot {
	s := spot{area: area}
	planes, alpha := rowPlanes(img.Channels, area.Dx()), make([]float32, area.Dx())
	var runs, opacity float64
	for y := area.Min.Y; y < area.Max.Y; y += surveyBlock {
		img.ReadRow(planes, area.Min.X, y)
		img.ReadAlpha(alpha, area.Min.X, y)
		var last float64
		for x := 0; x+surveyBlock <= area.Dx(); x += surveyBlock {
			var mean float64
			for _, v := range planes[img.Channels/2][x : x+surveyBlock] { // grey or green
				mean += float64(v) / surveyBlock
			}
			if math.IsNaN(mean) || math.IsInf(mean, 0) {
				continue
			}
			if x > 0 {
				s.detail += math.Abs(mean-last) * float64(alpha[x])
			}
			s.brightness += mean
			opacity += float64(alpha[x])
			last, runs = mean, runs+1
		}
	}
	s.blank = s.detail == 0 || opacity < runs/2
	return s
}

func rowPlanes(channels, width int) [][]float32 {
	return kernel.Rows(kernel.NewMatrix(channels, width))
}

// A sheet is a grid of captioned crops.
type sheet struct {
	*raster.Image
	cell        image.Point
	black, gain float32 // a sample v is shown as (v - black) * gain
	levelsNote  string
}

func newSheet(crop image.Point, columns, rows int, like *raster.Image) *sheet {
	cell := image.Pt(max(crop.X, captionWidth)+cropGap, crop.Y+captionHeight+cropGap)
	s := &sheet{Image: raster.New(columns*cell.X+cropGap, rows*cell.Y, like.Channels, false, raster.Uint8), cell: cell}
	s.Meta.ICC = like.Meta.ICC
	for i := range s.U8 {
		s.U8[i] = uint8(math.Round(255 * sheetGrey))
	}
	return s
}

// fitLevels stretches the display of deep data that would look black or blown out.
func (s *sheet) fitLevels(crop *raster.Image) {
	s.black, s.gain, s.levelsNote = 0, 1, ""
	if crop.Depth() == raster.Uint8 {
		return
	}
	var values []float32
	planes := rowPlanes(crop.Channels, crop.Width)
	for y := range crop.Height {
		crop.ReadRow(planes, 0, y)
		values = append(values, planes[crop.Channels/2]...)
	}
	values = slices.DeleteFunc(values, func(v float32) bool { return v-v != 0 }) // NaN and infinities
	if len(values) == 0 {
		return
	}
	slices.Sort(values)
	outliers := len(values) / 500
	low, high := values[outliers], values[len(values)-1-outliers]
	if high > low && (high < dimLevel || high > 1/dimLevel) {
		s.black, s.gain, s.levelsNote = low, 1/(high-low), ", levels stretched"
	}
}

// draw shows crop, or its amplified difference from minus if that is not nil.
// Transparent pixels show the background.
func (s *sheet) draw(column, row int, caption string, crop, minus *raster.Image) {
	left, top := cropGap+column*s.cell.X, row*s.cell.Y
	planes, other := rowPlanes(crop.Channels, crop.Width), rowPlanes(crop.Channels, crop.Width)
	alpha := make([]float32, crop.Width)
	for y := range crop.Height {
		crop.ReadRow(planes, 0, y)
		crop.ReadAlpha(alpha, 0, y)
		if minus != nil {
			minus.ReadRow(other, 0, y)
		}
		for c, plane := range planes {
			for x, v := range plane {
				shown := (v - s.black) * s.gain
				if minus != nil {
					shown = 0.5 + (v-other[c][x])*s.gain*removedGain
				}
				plane[x] = sheetGrey + alpha[x]*(shown-sheetGrey)
			}
		}
		s.WriteRow(planes, left, top+captionHeight+y)
	}

	text := image.NewAlpha(image.Rect(0, 0, captionWidth, captionHeight))
	pen := font.Drawer{Dst: text, Src: image.Opaque, Face: basicfont.Face7x13,
		Dot: fixed.P(0, basicfont.Face7x13.Height)}
	pen.DrawString(caption)
	for i, ink := range text.Pix {
		pixel := s.U8[((top+i/text.Stride)*s.Width+left+i%text.Stride)*s.Channels:][:s.Channels]
		for c := range pixel {
			pixel[c] = max(pixel[c], ink)
		}
	}
}
