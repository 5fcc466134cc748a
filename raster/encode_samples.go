package raster

import (
	"fmt"
	"slices"
)

// holdsMeasurements reports whether the format takes any type and number of channels.
func (w *Writer) holdsMeasurements() bool { return w.writes(TIFF, FITS, GzipFITS, NPY) }

// fitChannels returns m with channels that the format holds.
func (w *Writer) fitChannels(m *Image) (*Image, error) {
	if w.holdsMeasurements() {
		return m, nil
	}
	picture, err := m.Picture()
	if err != nil {
		return nil, fmt.Errorf("%w, and %v cannot hold them; write TIFF", err, w.opts.Format)
	}
	w.omitIf(picture.Samples() < m.Samples(), "extra channels")
	return picture, nil
}

// fitSamples returns m with a depth, and with or without alpha, as the format holds it.
func (w *Writer) fitSamples(m *Image) *Image {
	depth, maxValue := min(m.Depth(), Uint16), 0
	switch w.opts.Format {
	case JPEG:
		depth = Uint8
	case PFM:
		depth = Float32
	case TIFF:
		if _, fits := tiffEncoding(m); fits {
			return m
		}
		depth = m.Depth()
	case FITS, GzipFITS, NPY:
		depth, maxValue = m.Depth(), m.MaxValue
	case PNM, PAM:
		if m.Depth() <= Uint16 {
			if maxValue = m.MaxValue; maxValue > 0 && maxValue < 256 {
				depth = Uint8
			}
		}
	}
	switch {
	case depth == Float32 && (m.Depth() > Float32 || m.NoData != nil):
		w.omitIf(m.Depth().Bits() >= 32 && m.Depth() != Float32,
			fmt.Sprintf("%v precision (written as float)", m.Depth()))
		m = w.toFloats(m)
	case depth < m.Depth() && maxValue == 0:
		m = w.narrow(m, depth)
	}
	if m.Alpha && w.writes(JPEG, PNM, PFM, FITS, GzipFITS) {
		w.omitIf(!m.alphaIsAll(1), "transparency (the image was laid on white)")
		return m.remake(m.Channels, false, depth, maxValue, layOnWhite)
	}
	if depth == m.Depth() && maxValue == m.MaxValue {
		return m
	} else if maxValue == 0 {
		return m.Convert(depth)
	}
	return m.remake(m.Channels, m.Alpha, depth, maxValue, nil)
}

// toFloats puts a picture on a scale of 0 to 1, and leaves measurements their units.
func (w *Writer) toFloats(m *Image) *Image {
	if w.levels == nil {
		w.levels = new(m.Levels())
	}
	if m.onFullScale(*w.levels) {
		return m.Stretch(*w.levels, Float32)
	}
	return m.mapped(Float32, func(v float64) float64 { return v })
}

// narrow returns m in fewer bits, and says what becomes of its values. All pages
// get the levels of the first, so that they can still be compared.
func (w *Writer) narrow(m *Image, depth Depth) *Image {
	w.omit(fmt.Sprintf("%v precision (written as %v)", m.Depth(), depth))
	full := Range{0, m.FullScale()}
	switch {
	case w.levels != nil:
	case m.Depth() == Uint16 && (m.Meta.ICC != nil || m.Range().High >= dimmest*full.High):
		w.levels = &full // as levels would find, more slowly
	default:
		w.levels = new(m.levels())
	}
	r := *w.levels
	if r == full && m.Depth() == Uint16 {
		return m.Convert(depth)
	}
	clipped, missing := m.lossesIn(r)
	w.omitIf(clipped, fmt.Sprintf("values outside %.6g to %.6g (clipped)", r.Low, r.High))
	w.omitIf(missing, "which pixels have no data (they are now black or white)")
	if r == full {
		return m.Convert(depth)
	}
	black, white := r.Low, r.High
	if m.negative() {
		black, white = white, black
	}
	w.omit(fmt.Sprintf("the values' own scale (%.6g is now black and %.6g white)", black, white))
	return m.Stretch(r, depth)
}

// layOnWhite keeps hidden the colours that transparency hid.
func layOnWhite(planes [][]float32) {
	alpha := planes[len(planes)-1]
	for _, plane := range planes[:len(planes)-1] {
		for i, a := range alpha {
			plane[i] = float32(plane[i]*a) + (1 - a)
		}
	}
}

// alphaIsAll reports whether every pixel has the given opacity.
func (m *Image) alphaIsAll(opacity float32) bool {
	// Scaling may leave full opacity a rounding error away from 1.
	const tolerance = 1e-6
	row := make([]float32, m.Width)
	for y := range m.Height {
		m.ReadAlpha(row, 0, y)
		if slices.Min(row) < opacity-tolerance || slices.Max(row) > opacity+tolerance {
			return false
		}
	}
	return true
}
