package stack

import (
	"image"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/nn"
)

const (
	// Spots are left alone as far as their energy is under refitFloor of that of what was removed,
	// or under refitTroughs times that of the dark features beside them, as in edges and textures.
	refitFloor, refitTroughs = 0.003, 5
	// leastEnergy keeps a flat, clean picture from dividing by zero.
	leastEnergy = 1e-20
)

// Refit makes the estimate keep the light of faint bright spots, such as stars. Shrinkage finds
// their shape, but takes up to a quarter of their sum. So each is scaled again, until what was
// removed around it sums to nothing.
//
// The work is done in lane 0 of a map with a point for each patch.
func (n *Network) Refit() {
	line := [nn.PatchSide]float32{1. / 8, 3. / 8, 5. / 8, 7. / 8, 7. / 8, 5. / 8, 3. / 8, 1. / 8}
	tent := kernel.NewMatrix(nn.Lanes, len(line)*len(line))
	for i := range tent.Cols {
		tent.Data[i] = line[i/len(line)] * line[i%len(line)]
	}
	binomial := kernel.NewMatrix(9, nn.Lanes)
	for i, tap := range []float32{1, 2, 1, 2, 4, 2, 1, 2, 1} {
		binomial.Row(i)[0] = tap / 16
	}
	filter, taps := n.Constant(tent.Transpose()), n.Constant(binomial)
	blur := func(x *nn.Node, dilations ...int) *nn.Node {
		for _, d := range dilations {
			x = n.Depthwise(x, taps, d, nil)
		}
		return x
	}
	// mean is a blur that does not fade at the edges of the image.
	mean := func(x *nn.Node, dilations ...int) *nn.Node {
		return n.Divide(blur(x, dilations...), n.Affine(blur(n.Affine(x, 0, 1), dilations...), 1, leastEnergy))
	}
	energy := func(x *nn.Node, weight float32) *nn.Node { return n.Affine(n.Multiply(x, x), weight, 0) }

	patches, estimate := nn.Patches{Stride: Stride, Offset: image.Pt(-Stride/2, -Stride/2)}, n.Estimate[0]
	removed := n.Analyse(patches, n.Noisy[0][0], estimate, filter, nil)
	smooth := mean(n.Analyse(patches, estimate, nil, filter, nil), 1)
	features := n.Add(smooth, n.Affine(mean(smooth, 3, 5), -1, 0))
	spots, troughs := n.Relu(features), n.Relu(n.Affine(features, -1, 0))
	// An aperture that is wider than the spot counts light, where the spot itself would count sharpness too.
	apertures := blur(spots, 1, 1)
	total := n.Add(n.Multiply(spots, apertures), n.Add(energy(removed, refitFloor), energy(troughs, refitTroughs)))
	gain := n.Divide(blur(n.Multiply(removed, apertures), 1, 2), n.Affine(blur(total, 1, 2), 1, leastEnergy))
	// A tent sums to the square of the stride.
	lost := n.Affine(n.Multiply(gain, spots), 1./(Stride*Stride), 0)
	n.Estimate[0] = n.Synthesise(patches, estimate, lost, n.Constant(tent))
}
