package stack

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
	"github.com/natprior/natprior/internal/tiling"
)

// A Network is the graph of a stack for one or three luma/chroma planes.
type Network struct {
	*nn.Graph
	// Noisy has the input planes of each level, and Estimate the output.
	Noisy    [Levels][]*nn.Node
	Estimate []*nn.Node
}

func newNetwork(w *nn.Weights, planes int) Network {
	g := nn.NewGraph(w, Stride<<(Levels-1))
	return Network{Graph: g, Noisy: inputs(g, planes, func(level int) nn.Grid {
		return nn.Grid{Step: 1 << level, Margin: nn.PatchSide}
	})}
}

// inputs adds the planes of every level.
func inputs(g *nn.Graph, planes int, grid func(level int) nn.Grid) (levels [Levels][]*nn.Node) {
	for level := range levels {
		for range planes {
			levels[level] = append(levels[level], g.Input(grid(level), 1))
		}
	}
	return levels
}

// Compile returns the program that computes the estimate.
func (n *Network) Compile(opts nn.Options) *nn.Program { return nn.Compile(n.Estimate, opts) }

// A Pass runs a stack over one tile after another: Plan, Fill, tell it about the noise, and Run.
type Pass struct {
	*nn.Pass
	network *Network
	size    image.Point
	reach   image.Rectangle // the pixels that the tile needs
	pyramid tiling.Pyramid
}

// NewPass returns a pass of a program that n.Compile made.
func (n *Network) NewPass(program *nn.Program) *Pass {
	return &Pass{Pass: program.NewPass(), network: n}
}

// Plan readies the pass for a tile of an image of the given size.
func (p *Pass) Plan(size image.Point, tile image.Rectangle) {
	planes := len(p.network.Estimate)
	p.size = size
	p.Pass.Plan(size, []image.Rectangle{tile, tile, tile}[:planes]...)
	levels := needs(p.Pass, &p.network.Noisy)
	p.reach = levels[0]
	if p.Sliding {
		clear(levels)
	}
	p.pyramid.Plan(planes, levels...)
}

// Slide readies a pass of a sliding program for the next band of its tile.
func (p *Pass) Slide(band image.Rectangle) {
	p.Pass.Slide(band)
	levels := needs(p.Pass, &p.network.Noisy)
	// Noisy covers the band, also where the network has no more use for it.
	band.Min.X, band.Max.X = p.reach.Min.X, p.reach.Max.X
	levels[0] = levels[0].Union(band)
	p.pyramid.Slide(levels...)
}

// needs returns the points that a pass reads of each level, up to the last that it reads.
func needs(pass *nn.Pass, planes *[Levels][]*nn.Node) (levels []image.Rectangle) {
	levels = make([]image.Rectangle, Levels)
	for level := range levels {
		for _, plane := range planes[level] {
			levels[level] = levels[level].Union(pass.Needs(plane))
		}
	}
	for len(levels) > 1 && levels[len(levels)-1].Empty() {
		levels = levels[:len(levels)-1]
	}
	return levels
}

// Fill reads the noisy planes.
func (p *Pass) Fill(read tiling.Source) { fill(p.Pass, &p.network.Noisy, &p.pyramid, p.size, read) }

func fill(pass *nn.Pass, planes *[Levels][]*nn.Node, pyramid *tiling.Pyramid, size image.Point, read tiling.Source) {
	pyramid.Fill(size, read)
	for level, maps := range pyramid.Levels[:min(Levels, len(pyramid.Levels))] {
		for c, m := range maps {
			pass.Set(planes[level][c], m)
		}
	}
}

// Noisy returns a plane that Fill read. It covers at least the tile.
func (p *Pass) Noisy(plane int) tiling.Map { return p.pyramid.Levels[0][plane] }

// Estimate returns a plane of the result of Run. It covers at least the tile.
func (p *Pass) Estimate(plane int) tiling.Map { return p.Value(p.network.Estimate[plane]) }

// Errors runs a pass for training over a whole image that it has been filled with and told
// about. It returns the estimate less the target, in the place of the estimate's gradient, for the
// caller to turn into that before Backward.
func (p *Pass) Errors(target []kernel.Matrix) (errors []kernel.Matrix) {
	p.Run()
	p.ClearGradients()
	all := image.Rectangle{Max: p.size}
	for c, node := range p.network.Estimate {
		estimate, gradient := p.Value(node), p.Gradient(node)
		x, d := estimate.View(all), gradient.View(all)
		for y := range p.size.Y {
			kernel.Combine(d.Row(y), x.Row(y), target[c].Row(y), 1, -1)
		}
		errors = append(errors, d.Matrix)
	}
	return errors
}
