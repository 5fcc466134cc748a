package denoise

import (
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/yuv"
)

// Dense print or line art leaves no window flat, but has gaps of a few pixels.
// White noise is measured there in cells of gapSide × gapSide.
const (
	gapSide   = 4
	gapPixels = gapSide * gapSide
	gapCells  = 20000 // the most that are measured
	// A cell is a gap if its power is below gapLimit times the noise's. A low
	// limit keeps faint strokes out, but clipped noise varies more, and needs
	// up to clippedGapLimit to be measured without bias.
	gapLimit, clippedGapLimit = 1, 2
)

// cell holds the squared DCT coefficients of one cell of luma.
type cell struct {
	power  [gapPixels]float32
	total  float32
	mean   [3]float32
	railed float32
}

// cells measures cells spread over the image, and counts the constant ones.
func (f *findings) cells() (cells []cell, constant int) {
	stride := max(3, int(math.Sqrt(float64(f.Width)*float64(f.Height)/gapCells))) | 1
	rgb, planes := kernel.NewMatrix(f.Channels, gapPixels), kernel.NewMatrix(f.Channels, gapPixels)
	rgbRows, planeRows, line := kernel.Rows(rgb), kernel.Rows(planes), make([][]float32, f.Channels)
	cosines, spectra := linalg.Cosines(gapSide).Transpose(), kernel.NewMatrix(f.Channels, gapPixels)
	for y := 0; y+gapSide <= f.Height; y += stride {
		for x := 0; x+gapSide <= f.Width; x += stride {
			for i := range gapSide {
				for c := range line {
					line[c] = rgbRows[c][i*gapSide:][:gapSide]
				}
				f.ReadRow(line, x, y+i)
			}
			if f.anyHidden(x, y, gapSide, gapSide) {
				continue
			}
			if slices.Min(rgbRows[0]) == slices.Max(rgbRows[0]) {
				constant++
				continue
			}
			var next cell
			if f.F32 == nil {
				next.railed = float32(atRails(rgb)) / float32(len(rgb.Data))
			}
			kernel.Scale(rgb.Data, rgb.Data, float32(f.scale))
			yuv.ToLumaChroma(planeRows, rgbRows)
			kernel.Mul(spectra, planes, cosines)
			for c := range f.Channels {
				next.mean[c] = spectra.Row(c)[0] / gapSide
			}
			for k, v := range spectra.Row(0)[1:] {
				next.power[k+1], next.total = v*v, next.total+v*v
			}
			cells = append(cells, next)
		}
	}
	return cells, constant
}

// inGaps returns the estimate if the gaps hold white noise, and nil if not.
func (f findings) inGaps(visible []*window) *Noise {
	if float64(len(visible)) <= minUsable*float64(f.surveyed) {
		return nil
	}
	s := flattest(visible, f.Channels, typicalPowers(visible, f.Channels))
	// Faint noise needs no search, and rounding, which is white, must not pass
	// for all the noise there is.
	finest, faint := s.at(0, rings-1, rings-1), 0.0
	if f.F32 == nil {
		faint = square(2 / f.FullScale())
	}
	if finest < faint {
		return nil
	}
	cells, constant := f.cells()
	variance, limit := float32(finest), min(gapLimit+4*s.railed, clippedGapLimit)
	var low, high float32
	for range 6 {
		// Each coefficient is measured in the cells that the others call flat.
		var sum, count [2]float32
		for i := range cells {
			for k := 1; k < gapPixels; k++ {
				if p := cells[i].power[k]; cells[i].total-p < limit*(gapPixels-2)*variance {
					band := min((k/gapSide+k%gapSide)/3, 1)
					sum[band], count[band] = sum[band]+min(p, 12*variance), count[band]+1
				}
			}
		}
		if count[1] < max(300, 0.015*10*float32(len(cells))) {
			return nil
		}
		low, high = sum[0]/count[0], sum[1]/count[1]
		variance = high
	}
	if low > 1.5*high || float64(high) < max(faint, finest/20) {
		return nil
	}
	s.mean, s.railed, s.spread = [3]float32{}, 0, 1
	cells = slices.DeleteFunc(cells, func(c cell) bool { return c.total > limit*(gapPixels-1)*variance })
	if len(cells) <= constant {
		return nil
	}
	for _, c := range cells {
		s.railed += c.railed / float32(len(cells))
		kernel.Axpy(s.mean[:], c.mean[:], 1/float32(len(cells)))
	}
	s.means = [][3]float32{s.mean}
	for r := range rings {
		s.power[0][r] = variance
	}
	f.windows, f.shades, f.chroma = [pyramid.Levels][]*window{visible}, []shade{s}, [pyramid.Levels]*blotching{}
	return f.white()
}
