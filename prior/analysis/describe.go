package analysis

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natprior/natprior/prior"
)

// Describe sums up what a model is and how it was trained.
func Describe(m *prior.Model) []Fact {
	var f facts
	f.add("kind", "%s", m.Kind)
	if m.Architecture != "" {
		f.add("architecture", "%s, file format %d", m.Architecture, m.Format)
	}
	if layout := m.Layout(); layout.Inputs() > 0 {
		f.add("describes", "%v, in %d dimensions", layout, layout.Dims())
	}
	densities, _ := m.LearnedDensities()
	switch p := m.Params.(type) {
	case *prior.Linear:
		f.linear(p, densities)
	case *prior.Mixture:
		weights := make([]float64, len(p.Classes))
		for k, c := range p.Classes {
			weights[k] = c.Weight
		}
		f.add("classes", "%d, with weight %s", len(weights), spread(weights))
	case *prior.Features:
		f.features(p)
		if p.Form == prior.FormEnergy && p.Coupling.Rows > 0 {
			f.pools(m, p.Coupling)
		}
	case *prior.Stack:
		f.stack(p.Shape(), p.Arrays())
	case *prior.BlindStack:
		f.add("estimator", "%d values for each cell of 8x8 pixels", p.Shape().Estimator)
		f.stack(p.Shape().Shape, p.Arrays())
	case *prior.Texture:
		f.texture(p)
	case *prior.Coding2:
		var classes [2][]int
		for kind, levels := range p.Blocks {
			for _, b := range levels {
				classes[kind] = append(classes[kind], b.Classes+b.Copies)
			}
		}
		f.add("classes", "%v for luma and %v for chroma, in blocks of side %d and up", classes[0], classes[1], p.Cell)
		f.add("post-filters", "%d", len(p.Filters))
	case *prior.Coding:
		f.add("classes", "%v for luma and %v for chroma, in blocks of side %d and up",
			p.Classes[0], p.Classes[1], p.Block)
		if p.Filter != nil {
			f.stack(p.Filter.Shape(), p.Filter.Arrays())
		}
	}
	shapes := map[prior.Family][]float64{}
	for _, d := range densities {
		shapes[d.Family] = append(shapes[d.Family], d.Shape)
	}
	for _, family := range slices.Sorted(maps.Keys(shapes)) {
		text := ""
		if _, high := family.ShapeRange(); high > 0 {
			text = ", with shape " + spread(shapes[family])
		}
		f.add("densities", "%d %s%s", len(shapes[family]), family, text)
	}
	f.training(m.Training)
	return f
}

// spread gives the range and the median of values, which it sorts.
func spread(values []float64) string {
	slices.Sort(values)
	if len(values) == 1 {
		return fmt.Sprintf("%.3g", values[0])
	}
	return fmt.Sprintf("%.3g to %.3g (median %.3g)", values[0], values[len(values)-1], values[len(values)/2])
}

func (f *facts) linear(l *prior.Linear, learned []prior.Density) {
	text := onGrid(l.Grid)
	if size := l.Densities[0].Dims; size > 1 {
		text = fmt.Sprintf(", in subspaces of %d", size)
	}
	if dropped := l.Dims() - l.Components; dropped > 0 {
		what := "are Gaussian principal components"
		if l.Densities[min(len(learned), len(l.Densities)-1)].Family != prior.Gaussian {
			what = "describe finer detail"
		}
		text += fmt.Sprintf("; %d more %s", dropped, what)
	}
	f.add("components", "%d%s", l.Components, text)
}

func (f *facts) features(m *prior.Features) {
	if front := m.Front; front != nil {
		f.add("front", "%d fixed filters, giving %d %s inputs", front.Filters.Rows, front.Size(), front.Expansion)
	}
	f.add("components", "%d, in the %s form%s", m.Units(), m.Form, onGrid(m.Grid))
}

func onGrid(g *prior.Grid) string {
	if g == nil {
		return ""
	}
	return fmt.Sprintf(", on a %dx%d grid with %dx%[3]d neighbourhoods", g.Cols, g.Rows, 2*g.Radius+1)
}

func (f *facts) stack(shape prior.StackShape, arrays []prior.Array) {
	weights := 0
	for _, array := range arrays {
		weights += array.Rows * array.Cols
	}
	f.add("weights", "%d, with %d pooled energies for each patch", weights, shape.Hidden)
	for i, t := range shape.Stages {
		f.add(fmt.Sprint("stage ", i), "%s size, %d luma and 2x%d chroma filters, %d poolings",
			[]string{"full", "half", "quarter"}[t.Level], t.Luma, t.Chroma, 1+len(t.Dilations)+len(t.Coarse))
	}
}

func (f *facts) texture(t *prior.Texture) {
	f.add("describes", "a %d-bit %s texture, with %d waves",
		t.Samples.Bits, []string{"grey", "transparent grey", "colour", "transparent colour"}[t.Planes-1], len(t.Waves))
	for i, l := range t.Levels {
		f.add(fmt.Sprint("level ", i), "%d classes of %dx%[2]d patches, in %d dimensions",
			l.Classes, prior.TexturePatch, l.Dims)
	}
}

func (f *facts) training(t prior.Training) {
	if t.Ending == "" {
		f.add("training", "none recorded")
		return
	}
	if len(t.Images) > 0 {
		f.add("images", "%d", len(t.Images))
	}
	// The settings go by their names in the model file.
	var settings map[string]json.RawMessage
	if text, err := json.Marshal(t.Settings); err == nil && json.Unmarshal(text, &settings) == nil {
		var list []string
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			list = append(list, name+" "+strings.Trim(string(settings[name]), `"`))
		}
		f.add("settings", "%s", strings.Join(append(list, fmt.Sprint("seed ", t.Seed)), ", "))
	}
	f.add("training", "%s; %s, objective %.6g", t.Ending, t.Effort(), t.Objective)
	if t.Noise > 0 {
		f.add("input noise", "sigma %.3g%s", 255*t.Noise, map[bool]string{true: ", allowed for"}[t.NoiseCorrected])
	}
	if h := t.HeldOut; h != nil {
		f.add("held out", "%v; images %d", h, h.Images)
	}
}
