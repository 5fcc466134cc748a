package prior

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
)

// Fixed sizes of a texture model, and limits on the others.
const (
	// TexturePatch is the side of its patches.
	TexturePatch = 8
	// TextureFeatures is the length of the vector by which a patch is classified.
	TextureFeatures = 32
	// MaxTextureLevels limits its scales.
	MaxTextureLevels = 12
	// MaxTexton limits the sides of its texton.
	MaxTexton = 64

	maxWaves = 256
)

// A Texture is the distribution of one texture: a Gaussian field for its coarse
// layout, and a mixture of its patches at each scale. Its pixels have Planes
// values side by side: grey or red, green and blue, then alpha, by which the
// others are multiplied.
type Texture struct {
	Planes int `json:"planes"`
	// Samples describe the images that it was learned from.
	Samples Samples `json:"samples"`
	// Levels go from full size to the coarsest, each half as large as the last.
	Levels []TextureLevel `json:"levels"`
	// The field, at the coarsest level, is Mean, plus the Waves, plus white noise
	// of unit variance filtered by Texton, an image with Planes values a pixel.
	Mean   []float32 `json:"mean"`
	Waves  []Wave    `json:"waves,omitempty"`
	Texton Matrix    `json:"-"`
	// Quantiles has a row for each plane: its values at evenly spaced ranks, from
	// the least to the greatest.
	Quantiles Matrix `json:"-"`
}

// Samples say how an image's values are stored, and what colours they stand for.
type Samples struct {
	Channels int    `json:"channels"` // 1 or 3
	Alpha    bool   `json:"alpha,omitzero"`
	Bits     int    `json:"bits"`           // 8, 16, or 32 for floats
	White    int    `json:"white,omitzero"` // if less than the largest integer
	Profile  []byte `json:"icc_profile,omitempty"`
}

// A Wave adds Cos[p] cos t + Sin[p] sin t to plane p, with t = 2π (X x + Y y)
// at pixel (x, y). Waves carry what repeats exactly.
type Wave struct {
	X   float64   `json:"x"`
	Y   float64   `json:"y"`
	Cos []float32 `json:"cos"`
	Sin []float32 `json:"sin"`
}

// A TextureLevel is a Gaussian mixture of the patches x of one scale, in their
// leading principal components z = Basis (x - Mean). A patch of class k is
//
//	z = Means[k] + Σ a[j] Axes[k*Rank+j] + rest
//
// where the rest is orthogonal to the class's axes.
type TextureLevel struct {
	Dims    int `json:"dims"`
	Classes int `json:"classes"`
	Rank    int `json:"rank"`

	Mean     Matrix `json:"-"` // 1 x the values in a patch
	Basis    Matrix `json:"-"` // Dims orthonormal rows of that length
	Emphasis Matrix `json:"-"` // 1 x Dims: the weight of each component in the features
	Weights  Matrix `json:"-"` // 1 x Classes: their probabilities
	Centres  Matrix `json:"-"` // Classes x TextureFeatures: their mean features
	Means    Matrix `json:"-"` // Classes x Dims
	Axes     Matrix `json:"-"` // Classes*Rank x Dims, orthonormal within a class
	Scales   Matrix `json:"-"` // Classes x Rank+Dims: the deviations of a, then of the rest
}

func (t *Texture) slots() []slot {
	slots := []slot{{"texton", &t.Texton, -1, -1}, {"quantiles", &t.Quantiles, t.Planes, -1}}
	inputs := TexturePatch * TexturePatch * t.Planes
	for i := range t.Levels {
		l := &t.Levels[i]
		for _, s := range []slot{
			{"mean", &l.Mean, 1, inputs}, {"basis", &l.Basis, l.Dims, inputs}, {"emphasis", &l.Emphasis, 1, l.Dims},
			{"weights", &l.Weights, 1, l.Classes}, {"centres", &l.Centres, l.Classes, TextureFeatures},
			{"means", &l.Means, l.Classes, l.Dims}, {"axes", &l.Axes, l.Classes * l.Rank, l.Dims},
			{"scales", &l.Scales, l.Classes, l.Rank + l.Dims},
		} {
			s.name = fmt.Sprint(s.name, "_", i)
			slots = append(slots, s)
		}
	}
	return slots
}

func init() { register(func() Params { return new(Texture) }) }

func (*Texture) architecture() string { return "texture/1" }

func (*Texture) conventions() conventions {
	return conventions{PixelOrder: "row,column,plane", Colour: "premultiplied", FullScale: 1}
}

func (t *Texture) write(to *contents) { to.add("texture", t, t.arrays()...) }

func (t *Texture) read(from *source) (err error) {
	if err := from.section("texture", t); err != nil {
		return err
	}
	if err := t.checkDescription(); err != nil {
		return err
	}
	for _, s := range t.slots() {
		if *s.matrix, err = from.Matrix(s.name); err != nil {
			return err
		}
	}
	return nil
}

func (t *Texture) arrays() (arrays []Array) {
	for _, s := range t.slots() {
		arrays = append(arrays, Array{Name: s.name, Matrix: *s.matrix})
	}
	return arrays
}

func (t *Texture) checkDescription() error {
	s := t.Samples
	colours, alpha := t.Planes-1+t.Planes%2, t.Planes%2 == 0
	switch {
	case t.Planes < 1 || t.Planes > 4 || len(t.Mean) != t.Planes || len(t.Waves) > maxWaves:
		return fmt.Errorf("impossible texture of %d planes and %d waves", t.Planes, len(t.Waves))
	case s.Channels != colours && s.Channels != 3 || alpha && !s.Alpha ||
		!slices.Contains([]int{8, 16, 32}, s.Bits) || s.White < 0 || s.White >= 1<<(s.Bits%32):
		return errors.New("the texture's sample type is impossible")
	case len(t.Levels) < 1 || len(t.Levels) > MaxTextureLevels:
		return fmt.Errorf("a texture cannot have %d levels", len(t.Levels))
	}
	for _, w := range t.Waves {
		if len(w.Cos) != t.Planes || len(w.Sin) != t.Planes || !(math.Abs(w.X) <= 1 && math.Abs(w.Y) <= 1) {
			return errors.New("a wave of the texture is impossible")
		}
	}
	for i, l := range t.Levels {
		if l.Dims < TextureFeatures || l.Dims > TexturePatch*TexturePatch*t.Planes ||
			l.Classes < 1 || l.Classes > MaxClasses || l.Rank < 1 || l.Rank > l.Dims {
			return fmt.Errorf("level %d of the texture has an impossible size", i)
		}
	}
	return nil
}

func (t *Texture) check() error {
	if err := t.checkDescription(); err != nil {
		return err
	}
	for _, s := range t.slots() {
		if m := s.matrix; m.Rows < 1 || m.Cols < 1 || s.rows >= 0 && m.Rows != s.rows ||
			s.cols >= 0 && m.Cols != s.cols {
			return fmt.Errorf("array %s cannot be %d x %d", s.name, m.Rows, m.Cols)
		}
	}
	if t.Texton.Rows > MaxTexton || t.Texton.Cols > MaxTexton*t.Planes || t.Texton.Cols%t.Planes != 0 ||
		t.Quantiles.Cols < 2 {
		return errors.New("the texton or the quantiles have an impossible shape")
	}
	for i, l := range t.Levels {
		if !(slices.Min(l.Weights.Row(0)) > 0) {
			return fmt.Errorf("a class of level %d has no weight", i)
		}
		total := kernel.Dot(l.Weights.Row(0), slices.Repeat([]float32{1}, l.Classes))
		longAxis := slices.ContainsFunc(kernel.Rows(l.Axes), func(axis []float32) bool {
			return kernel.Norm(axis) > 1+identitySlack
		})
		if math.Abs(float64(total-1)) > identitySlack || !orthonormal(l.Basis, 0) ||
			longAxis || !nonNegative(l.Scales) {
			return fmt.Errorf("level %d has impossible weights, axes or scales", i)
		}
	}
	return nil
}
