package prior

import (
	"fmt"
	"math"
)

// MaxInputs limits the values in one patch or sample: 64x64 grey, 36x36 colour.
const MaxInputs = 4096

// A Layout says what the vectors that a model describes are: image patches,
// or, if Columns is set, plain samples.
type Layout struct {
	Patch   int `json:"patch,omitzero"`   // side of the square patch
	Planes  int `json:"planes,omitzero"`  // 1 for grey, 3 for luma and chroma
	Columns int `json:"columns,omitzero"` // length of a plain sample
	// Window is set if the plain samples were cut from pictures.
	Window Window `json:"window,omitzero"`
}

// Pixels returns the number of pixels in a patch, or of values in a sample.
func (l Layout) Pixels() int { return l.Patch*l.Patch + l.Columns }

// Inputs returns the length of a vector.
func (l Layout) Inputs() int { return l.Planes*l.Patch*l.Patch + l.Columns }

// Dims returns the dimension of the space of vectors, in which each plane's
// mean is zero.
func (l Layout) Dims() int { return l.Inputs() - l.Planes }

// String describes the layout, for example as "8x8 colour patches".
func (l Layout) String() string {
	switch {
	case l.Window != Window{}:
		return l.Window.String()
	case l.Planes == 0:
		return fmt.Sprintf("samples of %d values", l.Columns)
	case l.Planes == 1:
		return fmt.Sprintf("%dx%[1]d grey patches", l.Patch)
	}
	return fmt.Sprintf("%dx%[1]d colour patches", l.Patch)
}

// Check reports whether a model can have this layout.
func (l Layout) Check() error {
	patches := l.Patch >= 2 && l.Patch <= MaxInputs && (l.Planes == 1 || l.Planes == 3) && l.Columns == 0
	samples := l.Patch == 0 && l.Planes == 0 && l.Columns >= 1
	if !patches && !samples {
		return fmt.Errorf("impossible layout: patch %d, %d planes, %d columns", l.Patch, l.Planes, l.Columns)
	}
	if l.Window != (Window{}) && !(l.Window.sound() && l == l.Window.Layout()) {
		return fmt.Errorf("impossible window %#v of %d columns", l.Window, l.Columns)
	}
	if l.Inputs() > MaxInputs {
		return fmt.Errorf("%v exceed the limit of %d values", l, MaxInputs)
	}
	return nil
}

// RemoveDC subtracts from each plane of a patch that plane's mean.
func (l Layout) RemoveDC(patch []float32) {
	for p := range l.Planes {
		plane := patch[p*l.Pixels():][:l.Pixels()]
		var sum float64
		for _, v := range plane {
			sum += float64(v)
		}
		mean := sum / float64(len(plane))
		for i, v := range plane {
			plane[i] = float32(float64(v) - mean)
		}
	}
}

// ScoreUnit names the unit of [Model.Score].
func (l Layout) ScoreUnit() string {
	if l.Planes == 0 {
		return "bits/value"
	}
	return "bits/pixel"
}

// bitsPerPixel converts the mean log-likelihood of patches, in nats, to bits
// per pixel with intensities counted in steps of 1/255. Higher is better. For
// dequantized 8-bit patches its negative is the length of an ideal code for
// all but the planes' means.
func (l Layout) bitsPerPixel(nats float64) float64 {
	if l.Planes > 0 {
		nats -= float64(l.Dims()) * math.Log(255)
	}
	return nats / math.Ln2 / float64(l.Pixels())
}

// layout is inherited by the architectures that embed a Layout.
func (l Layout) layout() Layout { return l }

// conventions is too. Plain samples have none.
func (l Layout) conventions() conventions {
	if l.Columns > 0 {
		return conventions{}
	}
	return planarConventions
}
