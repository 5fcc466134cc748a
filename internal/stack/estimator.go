package stack

import (
	"fmt"
	"image"
	"math"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/tiling"
	"github.com/natprior/natprior/internal/yuv"
)

// An Estimator is the graph that finds the noise in an image.
//
// It describes each cell by the energies of filters at every level, and by its colour. What
// tells noise from texture is that noise is alike elsewhere, so it twice pools what the cells
// see, over their surroundings and over the whole image, and lets each cell compare.
type Estimator struct {
	*nn.Graph
	// Seen has the input planes of each level, and Colours what Colours makes of the cells' means.
	Seen    [Levels][]*nn.Node
	Colours *nn.Node
	// Code is the noise, on CodeGrid. Verdicts is global, with a logit for each Verdict.
	Code, Verdicts *nn.Node
}

// A Verdict is something that is true or false of a whole image.
type Verdict int

const (
	// Unrelated says that the channels are not the colours of one scene.
	Unrelated Verdict = iota
	// Clipped says that Gaussian noise was cut off at the ends of the range.
	Clipped
	// White says that the noise is white, Gaussian, and equally strong in all places and channels.
	White
	// VerdictCount is the number of verdicts.
	VerdictCount
)

const (
	// ColourWidth is the width of the input Colours.
	ColourWidth = 16
	// groups is the number of groups of filters, whose energies are pooled.
	groups = 16
	// MinVariance is the least energy that the estimator can tell from none.
	MinVariance = 0x1p-32
	// heads values are pooled over the image, each with its own weights on the cells. Two
	// weights differ by at most 2·headLimit octaves, so that a few odd cells of a large image
	// cannot outweigh the rest.
	heads, headLimit = 32, 6
	// regionCells is the side of the squares of cells that are pooled first.
	regionCells = 4
	// minSpread is the least variance of a code that counts.
	minSpread = 0x1p-9
)

// Estimator returns the graph for one or three planes.
func (s *Blind) Estimator(planes int) *Estimator {
	g, width := nn.NewGraph(&s.Weights, Cell<<(Levels-1)), s.Shape.Estimator
	e := &Estimator{Graph: g, Colours: g.Input(CodeGrid, ColourWidth)}
	e.Seen = inputs(g, planes, cellPlanes)
	var h *nn.Node
	for level := Levels - 1; level >= 0; level-- {
		name, seen := fmt.Sprintf("estimator_level%d_", level), e.Seen[level]
		if h != nil {
			h = g.Repeat(h, cellGrid(level))
		}
		for c, plane := range seen {
			h = addEnergies(g, name+planeNames[c]+"_", []*nn.Node{plane}, coefficients>>min(c, 1), h, width)
		}
		if level == 1 && planes > 1 {
			h = addEnergies(g, name+"rgb_", seen, 3*groups, h, width)
		}
	}
	h = addSkew(g, "estimator_skew_", e.Seen[0][0], h)
	h = addFlatness(g, "estimator_flatness_", e.Seen[0][0], h)
	h = g.Linear(e.Colours, g.Parameter("estimator_colours", ColourWidth, width, fanIn(0.5)), h)
	for k, dilation := range []int{1, 2} {
		h = widen(g, fmt.Sprintf("estimator_context%d_", k), h, dilation)
	}
	h.Keep()
	var whole *nn.Node
	for round := range 2 {
		h, whole = addPooling(g, fmt.Sprintf("estimator_pool%d_", round), h)
	}
	e.Code = dense(g, "estimator_code_", h, CodeWidth, fanIn(0.1))
	// The jury also sees how much each value of the code varies over the image.
	overall := func(x *nn.Node) *nn.Node { return g.Mean(g.Reduce(x, regionCells)) }
	mean := overall(e.Code)
	spread := g.Log2(g.Relu(g.Add(overall(g.Multiply(e.Code, e.Code)), g.Affine(g.Multiply(mean, mean), -1, 0))),
		minSpread)
	jury := dense(g, "estimator_jury_", whole, 2*heads, fanIn(1))
	jury = g.Linear(mean, g.Parameter("estimator_jury_mean", CodeWidth, 2*heads, fanIn(0.5)), jury)
	jury = g.Linear(g.Affine(spread, 0.125, 1), g.Parameter("estimator_jury_spread", CodeWidth, 2*heads, fanIn(1)),
		jury)
	e.Verdicts = dense(g, "estimator_verdicts_", g.Relu(jury), 16, nil)
	return e
}

// addEnergies adds to h what a layer makes of the outputs of filters over the planes: the
// logarithm of each group's mean energy, and the mean of its logarithms. The two differ by how
// sparse the outputs are. The filters are fixed: through the logarithm of an output near zero,
// their gradient would be all noise.
func addEnergies(g *nn.Graph, name string, planes []*nn.Node, filters int, h *nn.Node, width int) *nn.Node {
	var u *nn.Node
	for c, plane := range planes {
		bank := groupedCosines(filters)
		if len(planes) > 1 {
			bank = channelCosines(c)
		}
		u = g.Analyse(nn.Patches{Stride: Cell}, plane, nil, g.Constant(bank), u)
	}
	energy, pool := g.Multiply(u, u), g.Constant(groupMeans(filters))
	logMean := toCode(g, g.Log2(g.Linear(energy, pool, nil), MinVariance))
	meanLog := toCode(g, g.Linear(g.Log2(energy, MinVariance), pool, nil))
	h = g.Linear(logMean, g.Parameter(name+"log_mean", groups, width, fanIn(0.15)), h)
	return g.Linear(meanLog, g.Parameter(name+"mean_log", groups, width, fanIn(0.15)), h)
}

// groupMeans takes the mean over each group of successive filters.
func groupMeans(filters int) kernel.Matrix {
	means := kernel.NewMatrix(filters, groups)
	for f := range filters {
		means.Row(f)[f*groups/filters] = float32(groups) / float32(filters)
	}
	return means
}

// sumOfGroups returns in every lane the sum of all.
func sumOfGroups(g *nn.Graph, x *nn.Node) *nn.Node {
	ones := kernel.NewMatrix(groups, groups)
	kernel.Fill(ones.Data, 1)
	return g.Linear(x, g.Constant(ones), nil)
}

func toCode(g *nn.Graph, logs *nn.Node) *nn.Node {
	return g.Affine(logs, 1./CodeOctaves, codeZero/CodeOctaves)
}

// addFlatness adds to h what a layer makes of the energies in squares of 2×2 pixels, and of their soft
// minimum. In print, only these are small enough to see the noise between the strokes.
func addFlatness(g *nn.Graph, name string, plane, h *nn.Node) *nn.Node {
	u := g.Analyse(nn.Patches{Stride: Cell}, plane, nil, g.Constant(diagonalSteps()), nil)
	logs := g.Log2(g.Linear(g.Multiply(u, u), g.Constant(groupMeans(u.Width)), nil), MinVariance)
	inverses := sumOfGroups(g, g.Exp2(g.Affine(logs, -0.5, float32(-math.Log2(groups))), maxLogInverse))
	least := g.Affine(g.Log2(inverses, 0), -2, 0)
	h = g.Linear(toCode(g, logs), g.Parameter(name+"logs", groups, h.Width, fanIn(0.15)), h)
	return g.Linear(toCode(g, least), g.Parameter(name+"least", groups, h.Width, fanIn(0.15)), h)
}

// diagonalSteps are the differences along both diagonals of each square of 2×2 pixels.
func diagonalSteps() kernel.Matrix {
	m := kernel.NewMatrix(coefficients, 2*groups)
	for f := range m.Cols {
		corner := f/8*2*Cell + f%8/2*2
		m.Row(corner + f%2)[f], m.Row(corner + Cell + 1 - f%2)[f] = math.Sqrt2/2, -math.Sqrt2/2
	}
	return m
}

// addSkew adds to h what a layer makes of the share that bright spots have in the energy of all
// spots. It is a half for most noise, and seldom for a surface.
func addSkew(g *nn.Graph, name string, plane, h *nn.Node) *nn.Node {
	u := g.Analyse(nn.Patches{Stride: Cell}, plane, nil, g.Constant(spotFilters()), nil)
	total := g.Affine(sumOfGroups(g, g.Multiply(u, u)), 1, MinVariance)
	share := g.Divide(sumOfGroups(g, g.Multiply(g.Relu(u), u)), total)
	return g.Linear(g.Affine(share, 1, -0.5), g.Parameter(name+"weights", groups, h.Width, fanIn(0.5)), h)
}

// spotFilters are pixels less the mean of those around them.
func spotFilters() kernel.Matrix {
	m := kernel.NewMatrix(coefficients, groups)
	for f := range m.Cols {
		centre := []int{1, 3, 4, 6}[f/4]*Cell + []int{1, 3, 4, 6}[f%4]
		for i := range 9 {
			m.Row(centre + (i/3-1)*Cell + i%3 - 1)[f] = -1. / 9
		}
		m.Row(centre)[f]++
	}
	return m
}

// groupedCosines gives each group all or half of a 2×2 block of the DCT's coefficients.
func groupedCosines(filters int) kernel.Matrix {
	m, perGroup := kernel.NewMatrix(coefficients, filters), filters/groups
	for f := range filters {
		group := f / perGroup
		k := group/4*16 + group%4*2 + []int{1, 8, 9, 0}[f%perGroup]
		if k == 0 { // the mean says nothing about noise
			k = 9
		}
		for i, v := range cosines().Row(k) {
			m.Row(i)[f] = v
		}
	}
	return m
}

// channelCosines gives the share that a plane has in low frequencies of red, green and blue.
func channelCosines(plane int) kernel.Matrix {
	m := kernel.NewMatrix(coefficients, 3*groups)
	for f := range m.Cols {
		for i, v := range cosines().Row(byFrequency[1+f%groups]) {
			m.Row(i)[f] = v * yuv.FromRGB[plane][f/groups]
		}
	}
	return m
}

// addPooling lets each cell of h take in what is pooled around it and over the whole image,
// which it also returns.
func addPooling(g *nn.Graph, name string, h *nn.Node) (_, whole *nn.Node) {
	weights := g.Exp2(dense(g, name+"keys_", h, heads, fanIn(0.5)), headLimit)
	weighted := g.Multiply(weights, dense(g, name+"values_", h, heads, fanIn(1)))
	sums := []*nn.Node{g.Reduce(weighted, regionCells), g.Reduce(weights, regionCells)}
	whole = g.Divide(g.Mean(sums[0]), g.Mean(sums[1]))

	binomial := kernel.NewMatrix(9, heads)
	for t, tap := range []float32{1, 2, 1, 2, 4, 2, 1, 2, 1} {
		kernel.Fill(binomial.Row(t), tap/16)
	}
	wide := 2 * h.Width
	context := dense(g, name+"whole_", whole, wide, fanIn(0.7))
	for _, dilation := range []int{1, 2} {
		for i := range sums {
			sums[i] = g.Depthwise(sums[i], g.Constant(binomial), dilation, nil)
		}
	}
	context = g.Linear(g.Divide(sums[0], sums[1]), g.Parameter(name+"near", heads, wide, fanIn(0.7)), context)
	context = g.Repeat(g.Enlarge(dense(g, name+"context_", g.Relu(context), h.Width, fanIn(0.7))), h.Grid)
	inner := g.Relu(g.Linear(h, g.Parameter(name+"own", h.Width, h.Width, fanIn(0.7)), context))
	return g.Linear(inner, g.Parameter(name+"out", h.Width, h.Width, fanIn(0.5)), h), whole
}

// An EstimatorFeeder supplies the inputs of an estimator's passes. It holds scratch memory.
type EstimatorFeeder struct {
	pyramid tiling.Pyramid
	colours tiling.Map
	rows    kernel.Matrix
}

// Feed sets the inputs of a planned pass from an image of the given size.
func (f *EstimatorFeeder) Feed(e *Estimator, pass *nn.Pass, size image.Point, read tiling.Source) {
	cells := pass.Needs(e.Colours)
	if cells.Empty() {
		return
	}
	// The level after the last has the means of the cells.
	planes := len(e.Seen[0])
	f.pyramid.Plan(planes, append(needs(pass, &e.Seen), cells)...)
	fill(pass, &e.Seen, &f.pyramid, size, read)
	f.colours.Reshape(cells, ColourWidth)
	clear(f.colours.Data)
	f.rows.Resize(3*planes, cells.Dx())
	rows, means := kernel.Rows(f.rows), make([][]float32, planes)
	for y := range cells.Dy() {
		for c := range means {
			means[c] = f.pyramid.Levels[Levels][c].Row(y)
		}
		// Noise depends on how far a channel is from black and from white, over many octaves.
		yuv.ToRGB(rows[:planes], means)
		for c, mean := range rows[:planes] {
			for i, end := range []float32{0, 1} {
				distance := rows[(1+i)*planes+c]
				kernel.Affine(distance, mean, 1, -end)
				kernel.Product(distance, distance, distance)
				kernel.Log2(distance, distance, MinVariance)
				kernel.Affine(distance, distance, 0.5/CodeOctaves, 0.5)
			}
		}
		// Grey has places of its own, after the nine of colour. The last place is a constant.
		out := f.colours.Row(y)[9*(3-planes)/2:]
		for i, row := range rows {
			for x, v := range row {
				out[x*ColourWidth+i] = v
			}
		}
		for x := range cells.Dx() {
			f.colours.Row(y)[(x+1)*ColourWidth-1] = 1
		}
	}
	pass.Set(e.Colours, f.colours)
}
