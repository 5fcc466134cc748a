package analysis

import (
	"cmp"
	"io"
	"math"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/prior"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/mds"
)

const (
	// The sheet of links shows so many links of so many units.
	shownLinks, shownLinked = 7, 24
	// layoutRoom is the number of places for each unit in the picture of the layout.
	// With fewer, crowded units are pushed further from where they belong.
	layoutRoom = 3.5
)

// temporalPictures show the M of an autoregressive model, and quadratic units.
func temporalPictures(m *prior.Model, f *prior.Features) []Picture {
	if isQuadratic(f) {
		return []Picture{lateSheet("stimuli", func() mosaic.Sheet {
			return stimulusSheet(f.Layout, quadraticForms(f))
		})}
	}
	u, err := unitsOf(m)
	if err != nil || !hasLinks(f) {
		return nil
	}
	return []Picture{
		sheetPicture("coupling", couplingSheet(f.Coupling)),
		lateSheet("links", func() mosaic.Sheet { return linkSheet(u, f.Coupling) }),
		lateSheet("layout", func() mosaic.Sheet { return layoutSheet(u, scaleCoupling(f.Coupling)) }),
	}
}

// lateSheet is a sheetPicture that is worked out only if it is drawn.
func lateSheet(name string, sheet func() mosaic.Sheet) Picture {
	return Picture{name + ".png", func(w io.Writer) error { return sheet().WritePNG(w) }}
}

// hasLinks reports whether a model has an M that joins different units.
func hasLinks(f *prior.Features) bool {
	return f.Form == prior.FormLinear && f.Coupling.Rows > 1
}

// couplingSheet shows M, with white for its largest entry off the diagonal.
func couplingSheet(m prior.Matrix) mosaic.Sheet {
	sheet := mosaic.Sheet{Width: m.Cols, Height: m.Rows, Patches: [][]float32{m.Clone().Data}}
	for i, v := range sheet.Patches[0] {
		if i/m.Cols != i%m.Cols {
			sheet.Limit = max(sheet.Limit, v, -v)
		}
	}
	return sheet
}

// linksOf returns the other units, those first whose magnitudes most raise unit i's.
func linksOf(m prior.Matrix, i int) (others []int) {
	for j := range m.Cols {
		if j != i {
			others = append(others, j)
		}
	}
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(m.Row(i)[b], m.Row(i)[a]) })
	return others
}

// linkSheet has a group for each of some evenly spaced units: its feature, and then
// those of its strongest links.
func linkSheet(u units, m prior.Matrix) mosaic.Sheet {
	sheet := sheetOf(u.Layout, u.features)
	features, shown := sheet.Patches, min(shownLinked, m.Rows)
	sheet.Patches, sheet.Group = nil, 1+min(shownLinks, m.Rows-1)
	sheet.Columns = 2 * sheet.Group
	for k := range shown {
		i := k * m.Rows / shown
		for _, j := range slices.Insert(linksOf(m, i), 0, i)[:sheet.Group] {
			sheet.Patches = append(sheet.Patches, features[j])
		}
	}
	return sheet
}

// scaleCoupling places the units in the unit square by classical multidimensional
// scaling. Their similarities are M, made symmetric, less its least entry, and with
// ones on the diagonal.
func scaleCoupling(m prior.Matrix) (places [][2]float64) {
	n, least := m.Rows, float64(slices.Min(m.Clone().Data))
	distances := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i {
			similarity := float64(m.Row(i)[j])/2 + float64(m.Row(j)[i])/2 - least
			distances.SetSym(i, j, math.Sqrt(max(0, 2-2*similarity)))
		}
	}
	var coordinates mat.Dense
	axes, _ := mds.TorgersonScaling(&coordinates, nil, distances)
	places = make([][2]float64, n)
	for axis := range min(2, axes) {
		along := mat.Col(nil, axis, &coordinates)
		low, high := floats.Min(along), floats.Max(along)
		for i, v := range along {
			places[i][axis] = (v - low) / max(high-low, 1e-300)
		}
	}
	return places
}

// layoutSheet shows each feature in the free cell that is nearest to its place.
func layoutSheet(u units, places [][2]float64) mosaic.Sheet {
	sheet := sheetOf(u.Layout, u.features)
	features, side := sheet.Patches, int(math.Ceil(math.Sqrt(layoutRoom*float64(len(places)))))
	sheet.Patches, sheet.Columns = make([][]float32, side*side), side
	for i, place := range places {
		nearest, least := 0, math.Inf(1)
		for cell, patch := range sheet.Patches {
			d := math.Hypot(float64(cell%side)-place[0]*float64(side-1), float64(cell/side)-place[1]*float64(side-1))
			if patch == nil && d < least {
				nearest, least = cell, d
			}
		}
		sheet.Patches[nearest] = features[i]
	}
	return sheet
}

// stimulusSheet has a pair for each quadratic unit: the input that moves it
// furthest from its response to a blank, and the one that goes furthest the other way.
func stimulusSheet(layout prior.Layout, forms []quadraticForm) mosaic.Sheet {
	stimuli := kernel.NewMatrix(2*len(forms), layout.Inputs())
	for i, q := range forms {
		copy(stimuli.Row(2*i), q.exciting)
		copy(stimuli.Row(2*i+1), q.inhibiting)
	}
	sheet := sheetOf(layout, stimuli)
	sheet.Group = 2
	return sheet
}
