package analysis

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/cmplx"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

const (
	// swapBytes is the memory that a pixel takes: a complex number, two parents, two
	// hybrids, and the channels that are being read.
	swapBytes = 16 + 4*4 + 12
	// swapPanel is the longest side of a picture in the overview.
	swapPanel = 600
)

// A Hybrid has the Fourier amplitudes of one image and the phases of another.
type Hybrid struct {
	AmplitudeFrom string `json:"amplitude_from"`
	PhaseFrom     string `json:"phase_from"`
	Resemblance
	// Image is grey, in floats, on the scale of the image that gave the amplitudes.
	Image *raster.Image `json:"-"`
}

// Resemblance is the correlation with the parent that gave the phases and with that
// which gave the amplitudes: of pixels, and of differences between neighbours, in
// which a few coarse waves cannot decide.
type Resemblance struct {
	PhaseCorrelation         float64 `json:"phase_correlation"`
	AmplitudeCorrelation     float64 `json:"amplitude_correlation"`
	PhaseEdgeCorrelation     float64 `json:"phase_edge_correlation"`
	AmplitudeEdgeCorrelation float64 `json:"amplitude_edge_correlation"`
}

// PhaseSwap holds the two hybrids of two images.
type PhaseSwap struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	// Resemblance is the mean of the hybrids'.
	Resemblance
	// Hybrids have the amplitudes of the first image and of the second.
	Hybrids [2]Hybrid `json:"hybrids"`

	parents [2]kernel.Matrix
}

// SwapPhases exchanges the Fourier phases of the luminance of two images. It cuts
// both about their centres to the size that they share, and fills holes with the mean.
func SwapPhases(ctx context.Context, a, b dataset.Image) (*PhaseSwap, error) {
	width, height := min(a.Width, b.Width), min(a.Height, b.Height)
	if err := ram.Check(swapBytes * float64(width) * float64(height)); err != nil {
		return nil, fmt.Errorf("%w for images of %dx%d pixels", err, width, height)
	}
	s, images := &PhaseSwap{Width: width, Height: height}, [2]dataset.Image{a, b}
	// The two real images are the parts of one complex one, each at unit variance.
	x := make([]complex128, width*height)
	var means, deviations [2]float64
	for i, m := range images {
		if s.parents[i], means[i], deviations[i] = centralLuminance(m, width, height); deviations[i] == 0 {
			return nil, fmt.Errorf("%s is flat in its central %dx%d pixels, the size that the images share",
				m.Name, width, height)
		}
	}
	for j := range x {
		x[j] = complex((float64(s.parents[0].Data[j])-means[0])/deviations[0],
			(float64(s.parents[1].Data[j])-means[1])/deviations[1])
	}
	fft := spectral.NewFFT(height, width)
	fft.Forward(x)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for j := range x {
		if mirror := (height-j/width)%height*width + (width-j%width)%width; j <= mirror {
			p, q := (x[j]+cmplx.Conj(x[mirror]))/2, (x[j]-cmplx.Conj(x[mirror]))/2i
			p, q = withPhaseOf(p, q), withPhaseOf(q, p)
			x[j], x[mirror] = p+1i*q, cmplx.Conj(p)+1i*cmplx.Conj(q)
		}
	}
	fft.Inverse(x)
	for i := range images {
		h := Hybrid{AmplitudeFrom: images[i].Name, PhaseFrom: images[1-i].Name,
			Image: raster.New(width, height, 1, false, raster.Float32)}
		for j, v := range x {
			h.Image.F32[j] = float32(means[i] + deviations[i]*[2]float64{real(v), imag(v)}[i])
		}
		h.AmplitudeCorrelation, h.AmplitudeEdgeCorrelation = likeness(h.Image.F32, s.parents[i], means[i], means[i])
		h.PhaseCorrelation, h.PhaseEdgeCorrelation = likeness(h.Image.F32, s.parents[1-i], means[i], means[1-i])
		s.Hybrids[i] = h
		s.PhaseCorrelation += h.PhaseCorrelation / 2
		s.AmplitudeCorrelation += h.AmplitudeCorrelation / 2
		s.PhaseEdgeCorrelation += h.PhaseEdgeCorrelation / 2
		s.AmplitudeEdgeCorrelation += h.AmplitudeEdgeCorrelation / 2
	}
	return s, ctx.Err()
}

// withPhaseOf returns |a| exp(i angle b). The phase of zero is zero.
func withPhaseOf(a, b complex128) complex128 {
	if b == 0 {
		b = 1
	}
	power := func(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }
	return b * complex(math.Sqrt(power(a)/power(b)), 0)
}

// centralLuminance returns the middle of an image, with the mean in its holes.
func centralLuminance(m dataset.Image, width, height int) (_ kernel.Matrix, mean, deviation float64) {
	values := make([]float32, m.Channels*width*height)
	m.Read(values, (m.Width-width)/2, (m.Height-height)/2, width, height)
	values = slices.Clone(luminanceOf(values, m.Channels))
	var count, squares float64
	for _, v := range values {
		if v == v {
			mean, count = mean+float64(v), count+1
		}
	}
	mean /= max(1, count)
	for i, v := range values {
		if v != v {
			values[i] = float32(mean)
		} else {
			squares += (float64(v) - mean) * (float64(v) - mean)
		}
	}
	return kernel.View(height, width, values), mean, math.Sqrt(squares / float64(len(values)))
}

// likeness correlates the pixels of two images, and their differences across and down.
func likeness(a []float32, b kernel.Matrix, meanA, meanB float64) (pixels, edges float64) {
	var values, steps cosineSum
	for y := range b.Rows {
		for x, v := range b.Row(y) {
			i := y*b.Cols + x
			values.add(float64(a[i])-meanA, float64(v)-meanB)
			if x > 0 {
				steps.add(float64(a[i]-a[i-1]), float64(v-b.Data[i-1]))
			}
			if y > 0 {
				steps.add(float64(a[i]-a[i-b.Cols]), float64(v-b.Data[i-b.Cols]))
			}
		}
	}
	return values.cosine(), steps.cosine()
}

// A cosineSum gathers the cosine between two vectors, value by value.
type cosineSum struct{ aa, ab, bb float64 }

func (s *cosineSum) add(a, b float64) { s.aa, s.ab, s.bb = s.aa+a*a, s.ab+a*b, s.bb+b*b }

func (s cosineSum) cosine() float64 { return s.ab / max(math.Sqrt(s.aa*s.bb), leastPower) }

// Facts implements [Result].
func (s *PhaseSwap) Facts() []Fact {
	var f facts
	for i, h := range s.Hybrids {
		f.add(fmt.Sprint("hybrid ", i+1), "correlates at %.2f (edges %.2f) with %s, which gave the phases",
			h.PhaseCorrelation, h.PhaseEdgeCorrelation, h.PhaseFrom)
		f.add("", "and at %.2f (edges %.2f) with %s, which gave the amplitudes",
			h.AmplitudeCorrelation, h.AmplitudeEdgeCorrelation, h.AmplitudeFrom)
	}
	f.add("size", "%dx%d pixels", s.Width, s.Height)
	return f
}

// Pictures implements [Result]. In the overview each hybrid is below the image
// that gave its amplitudes, whose range of values sets black and white for both.
func (s *PhaseSwap) Pictures() []Picture {
	step := (max(s.Width, s.Height) + swapPanel - 1) / swapPanel
	sheet := mosaic.Sheet{Width: (s.Width + step - 1) / step, Height: (s.Height + step - 1) / step,
		Columns: 2, Limit: 0.5, Patches: make([][]float32, 4)}
	var hybrids []Picture
	for i, h := range s.Hybrids {
		black, white := slices.Min(s.parents[i].Data), slices.Max(s.parents[i].Data)
		for row, values := range [][]float32{s.parents[i].Data, h.Image.F32} {
			panel := make([]float32, sheet.Width*sheet.Height)
			for j, v := range values {
				panel[j/s.Width/step*sheet.Width+j%s.Width/step] += ((v-black)/(white-black) - 0.5) / float32(step*step)
			}
			sheet.Patches[2*row+i] = panel
		}
		hybrids = append(hybrids, Picture{fmt.Sprintf("hybrid-%d.png", i+1), func(w io.Writer) error {
			shown := h.Image.Clone()
			kernel.Affine(shown.F32, shown.F32, 1/(white-black), -black/(white-black))
			_, err := raster.Encode(w, &raster.File{Pages: []*raster.Image{shown.Convert(raster.Uint8)}},
				raster.EncodeOptions{Format: raster.PNG})
			return err
		}})
	}
	return append([]Picture{sheetPicture("phase-swap", sheet)}, hybrids...)
}
