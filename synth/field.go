package synth

import (
	"math"
	"math/cmplx"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/spectral"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/dsp/window"
)

// textonTaper is the share of a window that fades out. It keeps the window's
// edges from showing in the spectrum as streaks.
const textonTaper = 0.4

// learnTexton returns the filter that gives white noise the mean spectrum of
// residuals, whose means are zero. It has no phase but that of each plane
// against the planes' sum, so it says nothing of where things were.
func learnTexton(residuals []picture) matrix {
	width, height, planes := prior.MaxTexton, prior.MaxTexton, residuals[0].planes
	for _, r := range residuals {
		width, height = min(width, r.width), min(height, r.height)
	}
	n, fft, taper := width*height, spectral.NewFFT(height, width), window.Tukey{Alpha: textonTaper}.Transform
	across, down := window.NewValues(taper, width), window.NewValues(taper, height)
	spectra, cross, power, weight := make([]complex128, planes*n), make([]complex128, planes*n), make([]float64, n), 0.0
	for _, r := range residuals {
		columns := r.width / width
		windows := columns * (r.height / height)
		for w := range windows {
			for i := range n {
				x, y := w%columns*width+i%width, w/columns*height+i/width
				gain := across[i%width] * down[i/width] / math.Sqrt(float64(windows))
				for c, v := range r.pixel(x, y) {
					spectra[c*n+i] = 0
					if !isHole(v) {
						spectra[c*n+i] = complex(gain*float64(v), 0)
						weight += gain * gain / float64(planes)
					}
				}
			}
			for c := range planes {
				fft.Forward(spectra[c*n:])
			}
			for i := range n {
				var sum complex128
				for c := range planes {
					sum += spectra[c*n+i]
				}
				power[i] += real(sum * cmplx.Conj(sum))
				for c := range planes {
					cross[c*n+i] += cmplx.Conj(spectra[c*n+i]) * sum
				}
			}
		}
	}
	texton := kernel.NewMatrix(height, width*planes)
	for c := range planes {
		plane := cross[c*n:][:n]
		for i := range plane {
			plane[i] /= complex(math.Sqrt(power[i]*weight)*float64(n)+math.SmallestNonzeroFloat32, 0)
		}
		fft.Forward(plane)
		for i, v := range plane {
			texton.Row((i/width + height/2) % height)[(i%width+width/2)%width*planes+c] = float32(real(v))
		}
	}
	return texton
}

// learnField returns a texture that has only its field, from the coarsest level of
// each exemplar.
func learnField(tops []picture, waves []prior.Wave) *prior.Texture {
	t := &prior.Texture{Planes: tops[0].planes, Mean: make([]float32, tops[0].planes), Waves: waves}
	for _, top := range tops {
		mean, _ := top.moments()
		kernel.Axpy(t.Mean, mean, 1/float32(len(tops)))
	}
	residuals := make([]picture, len(tops))
	for i, top := range tops {
		r := newPicture(top.width, top.height, top.planes, 0)
		r.paint(t.Mean, waves)
		kernel.Combine(r.values.Data, top.values.Data, r.values.Data, 1, -1)
		residuals[i] = r
	}
	t.Texton = learnTexton(residuals)
	return t
}

// paint sets p to a colour plus waves.
func (p picture) paint(colour []float32, waves []prior.Wave) {
	parallel.For(p.height, func(_, y int) {
		for x := range p.width {
			copy(p.pixel(x, y), colour)
		}
		for _, w := range waves {
			phase, turn := cmplx.Rect(1, 2*math.Pi*w.Y*float64(y)), cmplx.Rect(1, 2*math.Pi*w.X)
			for x := range p.width {
				pixel := p.pixel(x, y)
				for c := range pixel {
					pixel[c] += w.Cos[c]*float32(real(phase)) + w.Sin[c]*float32(imag(phase))
				}
				phase *= turn
			}
		}
	})
}

// drawField sets the canvas to a sample of the field of t, with the given waves.
func (c *canvas) drawField(t *prior.Texture, waves []prior.Wave) error {
	c.paint(t.Mean, waves)
	width, height := t.Texton.Cols/c.planes, t.Texton.Rows
	noise := kernel.NewMatrix(c.height+height, c.width+width)
	for y := range noise.Rows {
		row := noise.Row(y)
		for x := range row {
			if c.tiles() && (x >= c.width || y >= c.height) {
				row[x] = noise.Row(y % c.height)[x%c.width]
			} else {
				row[x] = float32(c.rng.NormFloat64())
			}
		}
	}
	err := parallel.Try(c.ctx, c.height, func(_, y int) error {
		line, row := make([]float32, c.width), c.row(y)
		for plane := range c.planes {
			clear(line)
			for j := range height {
				for i := range width {
					kernel.Axpy(line, noise.Row(y + j)[i:], t.Texton.Row(j)[i*c.planes+plane])
				}
			}
			for x, v := range line {
				row[x*c.planes+plane] += v
			}
		}
		return nil
	})
	c.wrap()
	return err
}
