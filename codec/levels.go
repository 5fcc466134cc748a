package codec

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/raster"
)

const (
	// Outliers lie further than outlierMargin times the range in use outside it.
	outlierMargin = 1
	// The bulk of an image is its darker bulkShare. In noise, and in most photographs, the range in use is no more
	// than bulkWidths times as wide. Where it is, the rest are highlights, such as stars.
	bulkShare, bulkWidths = 0.9, 1.5
	// Highlights further than mostSpans from the bulk are outliers, as the coder's precision would not reach them.
	mostSpans = 64
	// rareShare of the samples at each end do not count for a width.
	rareShare = 0.002
)

// levels say how the samples of an image are seen.
type levels struct {
	// Range is what steps are shares of. Its low end is a value of the image's type.
	raster.Range
	// inliers are coded with loss, and the rest exactly.
	inliers raster.Range
	// narrowing is how many times wider the range in use is.
	narrowing float64
}

// levelsOf returns black and white for 8 bits, and otherwise the range in use. If bulk is set, it narrows that to what
// it would be without highlights: a sky keeps its detail however bright its stars.
func levelsOf(m *raster.Image, bulk bool) levels {
	if m.Depth() == raster.Uint8 {
		return levels{raster.Range{High: m.FullScale()}, raster.Range{High: math.MaxUint8}, 1}
	}
	used := m.Range()
	span, values := used.Span(), sortedSurvey(m, used)
	l := levels{used, raster.Range{Low: used.Low - outlierMargin*span, High: used.High + outlierMargin*span}, 1}
	if len(values) == 0 || used.Low == used.High {
		return l
	}
	quantile := func(share float64) float64 { return float64(values[int(share*float64(len(values)-1)+0.5)]) }
	if usual := quantile(0.5); quantile(rareShare) == quantile(1-rareShare) && (usual == 0 || usual == 1) {
		// Nearly all samples are the same, and all others are outliers.
		common := []float64{used.Low, used.High}[int(usual)]
		return levels{raster.Range{Low: common, High: common}, raster.Range{Low: common, High: common}, 1}
	}
	// Samples at the very bottom may be padding.
	if values = slices.DeleteFunc(values, func(v float32) bool { return v <= 0 }); !bulk || len(values) == 0 {
		return l
	}
	low, width := used.Low+span*quantile(rareShare), span*bulkWidths*(quantile(bulkShare)-quantile(rareShare))
	if !m.Depth().Float() {
		low = math.Round(low)
	} else if m.Depth() == raster.Float32 {
		low = float64(float32(low))
	}
	if low+width > low && width < span {
		l.Range, l.narrowing = raster.Range{Low: low, High: low + width}, span/width
		l.inliers.Low = max(l.inliers.Low, low-mostSpans*width)
		l.inliers.High = min(l.inliers.High, low+mostSpans*width)
	}
	return l
}

// sortedSurvey returns some of the samples that are data, as shares of a range.
func sortedSurvey(m *raster.Image, r raster.Range) (values []float32) {
	const mostRows, mostInRow = 128, 128
	missing, row := m.Missing(), kernel.NewMatrix(m.Channels, m.Width)
	for y := 0; y < m.Height; y += (m.Height + mostRows - 1) / mostRows {
		m.ReadRowIn(r, kernel.Rows(row), 0, y)
		spacing := (m.Width+mostInRow-1)/mostInRow | 1
		for i := y % spacing; i < len(row.Data); i += spacing {
			if absent := missing.Row(i%m.Width, y); absent == nil || absent[0] == raster.Present {
				values = append(values, row.Data[i])
			}
		}
	}
	slices.Sort(values)
	return values
}
