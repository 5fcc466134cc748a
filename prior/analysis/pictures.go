package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/figure"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/mosaic"
	"github.com/natprior/natprior/prior"
)

// A mixture's sheets show this many axes of this many classes.
const shownAxes, shownClasses = 16, 64

// Pictures returns the pictures of a model, which docs/comparing-models.md lists.
func Pictures(m *prior.Model) (pictures []Picture) {
	add := func(name string, sheet mosaic.Sheet) {
		pictures = append(pictures, sheetPicture(name, sheet))
	}
	if u, err := unitsOf(m); err == nil {
		f, partial := m.Params.(*prior.Features)
		if !partial || f.Basis.Rows > 0 {
			add("basis", u.sheet(u.features))
		}
		if !partial || f.Filters.Rows > 0 {
			add("filters", u.sheet(u.filters))
		}
	}
	switch params := m.Params.(type) {
	case *prior.Linear:
		for p, t := range params.Orthogonal {
			u := units{Layout: prior.Layout{Patch: params.Patch, Planes: 1}, group: t.Densities[0].Dims, grid: t.Grid}
			add("orthogonal_"+"yuv"[p:p+1], u.sheet(t.Filters.Slice(0, t.Components, 0, u.Inputs())))
		}
	case *prior.Features:
		pictures = slices.Concat(pictures, cellPictures(m), energyPictures(m, params), temporalPictures(m, params))
	case *prior.Mixture:
		add("basis", classAxes(params, 0))
		add("filters", classAxes(params, max(0, params.Dims()-shownAxes)))
	case stack:
		add("basis", stageSheet(params, "_y_synthesis", false))
		add("filters", stageSheet(params, "_y_residual", true))
	case *prior.Texture:
		for i, l := range params.Levels {
			add(fmt.Sprint("classes_", i), mosaic.PixelSheet(linalg.Mul(l.Means, l.Basis), prior.TexturePatch))
		}
	case *prior.Coding:
		add("basis", codingSheet(params))
	case *prior.Coding2:
		add("basis", coding2Sheet(params))
	}
	if densities, observed := m.LearnedDensities(); densities != nil {
		pictures = append(pictures, plotPictures("densities", 4,
			densityPlots(densities, observed, m.Kind == prior.KindMixture)...)...)
	}
	return pictures
}

// classAxes has a row for each class, with its axes from first on.
func classAxes(m *prior.Mixture, first int) mosaic.Sheet {
	sheet := sheetOf(m.Layout, prior.Matrix{})
	sheet.Columns = min(shownAxes, m.Dims())
	sheet.Group = sheet.Columns
	for _, c := range m.Classes[:min(shownClasses, len(m.Classes))] {
		sheet.Patches = append(sheet.Patches,
			sheetOf(m.Layout, c.Filters.Slice(first, first+sheet.Columns, 0, m.Inputs())).Patches...)
	}
	return sheet
}

// codingSheet has a row for each class of the smallest luma blocks, with its
// first functions.
func codingSheet(c *prior.Coding) mosaic.Sheet {
	sheet := mosaic.Sheet{Width: c.Block, Height: c.Block, Columns: shownAxes, Group: shownAxes}
	for _, t := range c.Tables {
		if t.Name != fmt.Sprint("luma", c.Block, "_basis") || t.Cols < max(c.Block*c.Block, shownAxes) {
			continue
		}
		for row := range min(t.Rows, shownClasses*t.Cols) {
			if row%t.Cols < shownAxes {
				patch := make([]float32, c.Block*c.Block)
				for i := range patch {
					patch[i] = float32(t.Data[row*t.Cols+i])
				}
				sheet.Patches = append(sheet.Patches, patch)
			}
		}
	}
	return sheet
}

// coding2Sheet is codingSheet for the luma blocks that have the most classes.
func coding2Sheet(c *prior.Coding2) (sheet mosaic.Sheet) {
	var most prior.BlockShape
	name := ""
	for level, b := range c.Blocks[0] {
		if b.Classes > most.Classes {
			most, name = b, fmt.Sprint("luma", c.Cell<<level, "_basis")
		}
	}
	// The rows of two functions alternate, and a byte for each function follows a class.
	area := most.Core * most.Core
	size := most.Functions * (area + 1)
	sheet = mosaic.Sheet{Width: most.Core, Height: most.Core, Columns: shownAxes, Group: shownAxes}
	for _, t := range c.Tables {
		if t.Name != name || most.Core < 1 || most.Core > 64 || most.Functions < shownAxes || size < 1 {
			continue
		}
		for k := range min(len(t.Bytes)/size, shownClasses) * shownAxes {
			patch, j := make([]float32, area), k%shownAxes
			for i := range patch {
				patch[i] = float32(t.Bytes[k/shownAxes*size+j&^1*area+2*i+j&1])
			}
			sheet.Patches = append(sheet.Patches, patch)
		}
	}
	return sheet
}

// A stack is a *prior.Stack or a *prior.BlindStack.
type stack interface{ Arrays() []prior.Array }

// stageSheet has a block for each stage, with the patches in the rows or the
// columns of the stage's array whose name ends so.
func stageSheet(s stack, ending string, inColumns bool) mosaic.Sheet {
	layout := prior.Layout{Patch: 8, Planes: 1}
	sheet := sheetOf(layout, prior.Matrix{})
	sheet.Columns = 16
	for _, array := range s.Arrays() {
		if !strings.HasPrefix(array.Name, "stage") || !strings.HasSuffix(array.Name, ending) {
			continue
		}
		if inColumns {
			array.Matrix = array.Transpose()
		}
		if sheet.Patches != nil {
			sheet.Patches = append(sheet.Patches, make([][]float32, sheet.Columns)...)
		}
		sheet.Patches = append(sheet.Patches, sheetOf(layout, array.Matrix).Patches...)
	}
	return sheet
}

// shownDensities is the most densities that are plotted, evenly spaced.
const shownDensities = 16

func densityPlots(densities []prior.Density, observed prior.Observed, classes bool) (plots []figure.Plot) {
	n := min(shownDensities, len(densities))
	for i := range n {
		k := i * (len(densities) - 1) / max(1, n-1)
		var counts []float32
		if observed.HasHistograms {
			counts = observed.Histograms.Row(k)
		}
		plot, what := densityPlot(densities[k], counts), "component"
		if classes {
			what = "class"
		} else if densities[k].Dims > 1 {
			what = "subspace"
		}
		plot.Title = fmt.Sprintf("%s %d: %s", what, k, densities[k].Family)
		if shape := densities[k].Shape; shape != 0 {
			plot.Title += fmt.Sprintf(" %.3g", shape)
		}
		for j := 0; j < len(plot.Series) && i > 0; j++ {
			plot.Series[j].Name = "" // one legend serves for all
		}
		plots = append(plots, plot)
	}
	return plots
}

// densityPlot draws the density of a response, or of the root mean square of a
// group, over its histogram and beside a Gaussian of the same variance.
func densityPlot(d prior.Density, counts []float32) figure.Plot {
	// The axis ends where this share of the samples is left.
	const tail, points = 1e-3, 300
	plot := figure.Plot{XLabel: "root mean square / deviation", YLabel: "density", LogY: true, YMin: 1e-4, YMax: 30}
	histogram, reach := figure.Series{Name: "training samples", Style: figure.Histogram}, 6.0
	var total, seen float64
	for _, count := range counts {
		total += float64(count)
	}
	// Bins are joined until they are wide enough to see.
	for first, end, sum := 0, 1, 0.0; end < len(counts) && seen < (1-tail)*total; end++ {
		sum += float64(counts[end-1])
		if low, high := prior.HistogramEdge(first), prior.HistogramEdge(end); high-low > 0.03 {
			height := max(sum/total/(high-low), plot.YMin/2)
			histogram.X, histogram.Y = append(histogram.X, low, high), append(histogram.Y, height, height)
			first, seen, sum, reach = end, seen+sum, 0, high
		}
	}
	curve := func(name string, d prior.Density) figure.Series {
		s := figure.Series{Name: name}
		for i := range points {
			x := reach * math.Pow(float64(i+1)/points, 2)
			s.X, s.Y = append(s.X, x), append(s.Y, rmsDensity(d, x))
		}
		return s
	}
	plot.Series = []figure.Series{histogram, curve("fitted", d),
		curve("Gaussian", prior.Density{Family: prior.Gaussian, Dims: d.Dims})}
	if d.Dims == 1 {
		plot.XLabel = "response / deviation"
		for i := range plot.Series {
			mirror(&plot.Series[i])
		}
	}
	return plot
}

// rmsDensity returns the density at x of the root mean square of a group, in
// deviations: that of a point, times the area of the sphere through it.
func rmsDensity(d prior.Density, x float64) float64 {
	d.Scale = 1
	q := float64(d.Dims)
	r := x * math.Sqrt(q)
	gamma, _ := math.Lgamma(q / 2)
	return 2 * math.Sqrt(q) * math.Exp(d.Curve().Log(r)+q/2*math.Log(math.Pi)-gamma+(q-1)*math.Log(r))
}

// mirror turns the density of a magnitude into that of a symmetric value.
func mirror(s *figure.Series) {
	n := len(s.X)
	x, y := make([]float64, 2*n), make([]float64, 2*n)
	for i := range n {
		x[n+i], x[n-1-i], y[n+i], y[n-1-i] = s.X[i], -s.X[i], s.Y[i]/2, s.Y[i]/2
	}
	s.X, s.Y = x, y
}
