package synth

import (
	"context"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
)

const (
	// roughnessWeight is the say that the local amount of detail has in a match, against one plane.
	// Without it the averages that coarse levels hold would draw smooth sources into a busy texture.
	roughnessWeight = 1
	// A guide sets what is coarser than guidedOctaves of a level, on all levels but the finest freeLevels.
	guidedOctaves, freeLevels = 2, 1
	// The coarsest blurredLevels are too small to show a narrow band, so a guided fill starts after them.
	blurredLevels = 2
	// Differences of hue count hueWeight times in a match, since they tell materials apart.
	hueWeight = 3
	// membraneReach is how many pixels into a hole a mismatch at its edge is spread.
	membraneReach = 32
	// sourceSamples is how many patches of a level are offered to the random search.
	sourceSamples = 4096
	// Patches are mixed over a few pixels while they settle, and in the end over few.
	settlingSharpness, finalSharpness = 2, 6
)

// schedule returns the stride and the number of passes at a level, besides the one
// that enlarges. Coarse levels are cheap and decide the layout, so they get more
// and denser ones.
func schedule(level int, top bool) (stride, passes int) {
	switch {
	case top:
		return 2, 8
	case level == 0:
		return 4, 1
	case level == 1:
		return 4, 3
	}
	return 2, 5
}

// inpaint returns planes in which the unknown pixels are replaced by patches of the others, from coarse
// to fine (Wexler, Shechtman and Irani; the roughness plane is Newson's). A structure, unless it is
// nil, is planes that show what the result should look like from afar. The first planes are so many colours.
func inpaint(
	ctx context.Context, planes []matrix, colours int, unknown []bool, structure []matrix, seed uint64,
) ([]matrix, error) {
	rough := roughness(planes)
	known := interleave(append(saturated(planes, colours, hueWeight), rough))
	for i, is := range unknown {
		if is {
			kernel.Fill(known.pixel(i%known.width, i/known.width), hole)
		}
	}
	levels, err := newPyramid(known, prior.MaxTextureLevels)
	if err != nil {
		return nil, err
	}
	sharp := max(len(levels)-1-blurredLevels, freeLevels)
	levels, waves := levels.regular(guidedPeriod)
	for len(levels) > 1 && !slices.ContainsFunc(levels[len(levels)-1].values.Data, isHole) {
		levels, waves = levels[:len(levels)-1], nil
	}
	var guides pyramid
	if structure != nil {
		if waves == nil {
			levels = levels[:min(sharp+1, len(levels))]
		}
		guides = pyramid{interleave(append(saturated(structure, colours, hueWeight), rough))}
		for len(guides) < len(levels) {
			guides = append(guides, guides[len(guides)-1].halve())
		}
	}
	top := len(levels) - 1
	c, err := newCanvas(ctx, Options{Width: known.width, Height: known.height, Seed: seed}, known.planes, side, top)
	if err != nil {
		return nil, err
	}
	if guides != nil && waves == nil {
		kernel.Copy(c.values, guides[top].values)
	} else if err := c.drawField(learnField(levels[top:], waves), waves); err != nil {
		return nil, err
	}
	c.meet(levels[top], side/2)
	lattice, offsets := c.newLattice(waves, 0), newCorrelogram(levels, min(sharp, top))
	var matched *matching
	for level, exemplar := range slices.Backward(levels) {
		stride, passes := schedule(level, level == top)
		if level < top {
			c.descend()
			passes++
		}
		m := &matcher{exemplar: exemplar, level: level, whole: wholePatches(exemplar, sourceSamples),
			guides: lattice.guides(c), offsets: offsets}
		for i := range passes {
			c.keep(exemplar)
			if guides != nil && level >= min(freeLevels, top) {
				c.follow(guides[level], exemplar)
			}
			sharpness := float64(settlingSharpness)
			if level == 0 && i == passes-1 {
				sharpness = finalSharpness
			}
			if matched, err = m.match(c, matched, stride, sharpness); err != nil {
				return nil, err
			}
		}
		if level > 0 {
			c.keep(exemplar)
		}
	}
	c.meet(known, membraneReach)
	filled := make([]matrix, len(planes))
	for i := range filled {
		filled[i] = c.plane(i)
	}
	filled = saturated(filled, colours, 1./hueWeight)
	for i, plane := range planes {
		low, high := rangeOf(plane)
		kernel.Clamp(filled[i].Data, filled[i].Data, low, high)
	}
	return filled, nil
}

// saturated returns planes of which the first so many lie further from their mean by a factor.
func saturated(planes []matrix, colours int, factor float32) []matrix {
	grey, result := brightness(planes[:colours]), slices.Clone(planes)
	for i, plane := range planes[:colours] {
		result[i] = kernel.NewMatrix(plane.Rows, plane.Cols)
		kernel.Combine(result[i].Data, plane.Data, grey.Data, factor, 1-factor)
	}
	return result
}

// roughness returns the local mean of the size of the gradient.
func roughness(planes []matrix) matrix {
	sums := kernel.NewMatrix(planes[0].Rows, planes[0].Cols)
	gradientSizes(sums, planes...)
	kernel.Scale(sums.Data, sums.Data, roughnessWeight)
	blur(sums, sums.Clone(), 0, 3)
	return sums
}

// follow gives the holes of known the low frequencies of a guide, in all planes but the roughness.
func (p picture) follow(guide, known picture) {
	for c := range p.planes - 1 {
		miss := guide.plane(c)
		kernel.Axpy(miss.Data, p.plane(c).Data, -1)
		blur(miss, miss.Clone(), 0, guidedOctaves)
		for i, v := range miss.Data {
			if at := i*p.planes + c; isHole(known.values.Data[at]) {
				p.values.Data[at] += v
			}
		}
	}
}

// meet adds to p, in the holes of known, a membrane that makes it join the pixels around them, and
// fades over so many pixels. It reads p in the holes and next to them.
func (p picture) meet(known picture, reach float32) {
	const cycles = 4
	free := kernel.NewMatrix(p.height, p.width)
	var rim [][2]int // a pixel of a hole, and a known one next to it
	for i := range free.Data {
		if !isHole(known.values.Data[i*p.planes]) {
			continue
		}
		free.Data[i] = 1
		x, y := i%p.width, i/p.width
		for _, j := range [...]int{i - min(x, 1), i + min(p.width-1-x, 1), i - min(y, 1)*p.width,
			i + min(p.height-1-y, 1)*p.width} {
			if !isHole(known.values.Data[j*p.planes]) {
				rim = append(rim, [2]int{i, j})
			}
		}
	}
	solver := newPoisson(p.width, p.height, false, 1/(reach*reach), free)
	for c := range p.planes {
		clear(solver.f.Data)
		for _, pair := range rim {
			solver.f.Data[pair[0]] += known.values.Data[pair[1]*p.planes+c] - p.values.Data[pair[1]*p.planes+c]
		}
		solver.solve(cycles)
		for y := range p.height {
			for x, v := range solver.row(y) {
				p.row(y)[x*p.planes+c] += v
			}
		}
	}
}
