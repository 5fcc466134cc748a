package synth

import (
	"context"
	"math"

	"github.com/natprior/natprior/internal/kernel"
)

// Lengths are in steps, the distance between pieces.
const (
	// The search looks at searchCells places in a step, and cuts follow regionsAcross superpixels in
	// one. More fit better, and are slower.
	searchCells, regionsAcross = 16.0, 8.0
	// Features are blurred by fineBlur steps, against noise, and for the search by searchBlur cells.
	fineBlur, searchBlur = 0.01, 0.6
	// largestObject, in square steps, tells an object from the ground around it.
	largestObject = 2.0
	// contourWeight is the say of contours in the search, against the colours.
	contourWeight = 1.5
)

// An index is what is known of an exemplar for finding and cutting pieces.
type index struct {
	features *features
	regions  *superpixels
	// depths says how deep each pixel is in its object, and regionDepths the deepest of each superpixel.
	depths, regionDepths []uint8
	step                 int
	// Sums over an area or a border take every sampling-th pixel.
	sampling int
	// coarse has a plane for each smooth feature that is in use, and last one of their squared norms, at
	// every cell-th pixel.
	coarse [len(feature{}) + 1]matrix
	cell   int
}

func newIndex(ctx context.Context, m *material, step int) (*index, error) {
	octaves := func(deviation float64) int { return max(1, int(math.Round(math.Log2(deviation/0.4)))) }
	spacing := max(2, int(math.Round(float64(step)/regionsAcross)))
	x := &index{step: step, sampling: max(1, (spacing+1)/3), cell: max(1, int(math.Round(float64(step)/searchCells)))}
	fine := octaves(float64(step) * fineBlur)
	f, err := newFeatures(ctx, m, fine, max(fine, octaves(float64(x.cell)*searchBlur)))
	if err != nil {
		return nil, err
	}
	x.features, x.regions = f, newSuperpixels(f, spacing, x.sampling)
	x.depths, x.regionDepths = objectDepths(f, x.regions, int(largestObject*regionsAcross*regionsAcross))
	norms := kernel.NewMatrix((f.height-1)/x.cell+1, (f.width-1)/x.cell+1)
	for k := range len(feature{}) {
		if k < f.components || k == components {
			x.coarse[k] = kernel.NewMatrix(norms.Rows, norms.Cols)
			for i := range norms.Data {
				x.coarse[k].Data[i] = searched(f.smooth[(i/norms.Cols*f.width+i%norms.Cols)*x.cell])[k]
			}
			kernel.AddProduct(norms.Data, x.coarse[k].Data, x.coarse[k].Data)
		}
	}
	x.coarse[len(feature{})] = norms
	return x, ctx.Err()
}

// searched returns a feature as the search compares it.
func searched(f feature) [components + 1]float32 {
	return [...]float32{float32(f[0]), float32(f[1]), float32(f[2]), float32(f[3]) * contourWeight}
}

const (
	// seamFloor is the mismatch, in the units of a feature, that even a perfect seam is charged.
	seamFloor = 1.0
	// depthWeight is the mismatch that a unit of depth in an object is worth.
	depthWeight = 2.0
	// A seam shows half as much where the contours on its two sides add up to hidingContour.
	hidingContour = 50.0
	// seamUnit makes costs large enough to be integers.
	seamUnit = 560
)

// seamCost is that of one pixel of a seam between two pieces, which have these sources there. It is
// low where they agree, or where a contour hides the seam, and high inside an object.
func (x *index) seamCost(a, b int32) int32 {
	f, g := x.features.fine[a], x.features.fine[b]
	mismatch := f.mismatch(g) + seamFloor + depthWeight*float32(int32(x.depths[a])+int32(x.depths[b]))
	return int32(seamUnit * mismatch / (hidingContour + float32(f.contour()+g.contour())))
}
