package stack

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/tiling"
)

// A Meter measures noise whose every value is known, to show an estimator what it should find.
type Meter struct {
	*nn.Pass
	noise    [Levels][]*nn.Node
	energies *nn.Node
	pyramid  tiling.Pyramid
}

// NewMeter returns a meter for one or three planes.
func NewMeter(planes int) *Meter {
	g := nn.NewGraph(new(nn.Weights), Cell<<(Levels-1))
	m := &Meter{noise: inputs(g, planes, cellPlanes)}
	for level := Levels - 1; level >= 0; level-- {
		if m.energies != nil {
			m.energies = g.Repeat(m.energies, cellGrid(level))
		}
		for c, plane := range m.noise[level] {
			u := g.Analyse(nn.Patches{Stride: Cell}, plane, nil, g.Constant(cosines().Transpose()), nil)
			m.energies = g.Linear(g.Multiply(u, u), g.Constant(bandMeans(level, c, planes)), m.energies)
		}
	}
	m.Pass = nn.Compile([]*nn.Node{m.energies}, nn.Options{}).NewPass()
	return m
}

// bandMeans takes the squares of a plane's coefficients to the bands that are measured at a level.
// A grey plane stands for all three.
func bandMeans(level, plane, planes int) kernel.Matrix {
	means, counts := kernel.NewMatrix(coefficients, CodeWidth), make([]float32, CodeWidth)
	for k, row := range kernel.Rows(means) {
		band := BandOf(level, k)
		for c := plane; c < 3 && level == [Bands]int{2, 2, 1}[band]; c += planes {
			row[c*Bands+band] = float32(int(1) << (2 * level))
			counts[c*Bands+band]++
		}
	}
	for _, row := range kernel.Rows(means) {
		kernel.Quotient(row, row, counts, 1e-9)
	}
	return means
}

// Measure sets each cell of an image to the energies that its noise has in each plane and band, in
// the places of a code.
func (m *Meter) Measure(energies *tiling.Map, size image.Point, noise tiling.Source) {
	energies.Reshape(CodeGrid.Under(image.Rectangle{Max: size}), CodeWidth)
	m.Plan(size, energies.Rect)
	m.pyramid.Plan(len(m.noise[0]), needs(m.Pass, &m.noise)...)
	fill(m.Pass, &m.noise, &m.pyramid, size, noise)
	m.Run()
	energies.CopyFrom(m.Value(m.energies))
}
