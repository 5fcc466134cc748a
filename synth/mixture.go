package synth

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/linalg"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
)

const (
	// classPatches is the least mean number of patches in a class. Fewer would
	// remember single patches of the exemplar.
	classPatches = 32
	// whitening is the power of its deviation by which a component is divided in
	// the features. At 0 the classes part mostly by colour, at 1 mostly by noise.
	whitening = 0.5
	// leastDeviation, relative to the first component's, bounds that division, so
	// that components which the texture never uses do not decide a class.
	leastDeviation = 0.03
	// basisPatches is how many patches the principal components are found from.
	basisPatches = 16384
	// dither is the noise, relative to a patch's values, that keeps the
	// components of flat or exactly repeating patches defined.
	dither = 1e-4
	// droppedDetail is the most that the components which are left out may have of
	// the amplitude of fine detail. They are mostly colour noise.
	droppedDetail = 0.12
)

// An effort says how closely a level is learned.
type effort struct {
	patches, classes int // at most
	rank             int // the axes of each class
	rounds           int // of k-means
}

// A corner is the top left pixel of a patch.
type corner struct{ x, y int32 }

// A sample is patches of one level, in random order, as the mixture sees them.
type sample struct {
	z, features matrix
	members     [][]int // of each class
}

// wholePatches returns the corners of the patches of p that have no hole: all of
// them, or limit that are evenly spread.
func wholePatches(p picture, limit int) (corners []corner) {
	each := func(visit func(x, y int)) {
		heights := make([]int, p.width) // of the whole columns of patch rows that end here
		for y := range p.height {
			run, row := 0, p.row(y)
			for x := range heights {
				run++
				if isHole(row[x*p.planes]) {
					run = 0
				}
				heights[x]++
				if run < side {
					heights[x] = 0
				}
				if heights[x] >= side {
					visit(x-side+1, y-side+1)
				}
			}
		}
	}
	total, seen := 0, 0
	each(func(int, int) { total++ })
	if total == 0 {
		return nil
	}
	count := min(limit, total)
	next := spaced(0, count, total, 0)
	each(func(x, y int) {
		seen++
		if seen > next && len(corners) < count {
			corners = append(corners, corner{int32(x), int32(y)})
			next = spaced(min(len(corners), count-1), count, total, 0)
		}
	})
	return corners
}

// drawPatches returns up to limit patches in random order.
// Each picture gives equally many, a small one by repeating its own.
func drawPatches(pictures []picture, limit int, rng *rand.Rand) matrix {
	found, most := make([][]corner, len(pictures)), 0
	for i, p := range pictures {
		found[i] = wholePatches(p, limit/len(pictures))
		most = max(most, len(found[i]))
	}
	patches := kernel.NewMatrix(most*len(pictures), side*side*pictures[0].planes)
	for n, row := range rng.Perm(patches.Rows) {
		own := found[n/most]
		at := own[n%most*len(own)/most]
		pictures[n/most].cut(patches.Row(row), int(at.x), int(at.y), side)
	}
	return patches
}

// principalAxes returns the mean of the rows of x, their n leading principal
// axes, and the deviations along these. It adds a little noise to x.
func principalAxes(
	ctx context.Context, x matrix, n int, rng *rand.Rand,
) (mean []float32, axes matrix, deviations []float32, err error) {
	size := max(slices.Max(x.Data), -slices.Min(x.Data), 1e-12) * dither
	for i := range x.Data {
		x.Data[i] += size * (rng.Float32() - 0.5)
	}
	model, err := estimate.Fit(ctx, x, prior.Layout{Columns: x.Cols}, estimate.Options{Kind: prior.KindPCA, Dims: 1})
	if err != nil {
		return nil, matrix{}, nil, err
	}
	pca := model.Params.(*prior.Linear)
	axes = pca.Basis.Slice(0, x.Cols, 0, n).Transpose()
	for j := range n {
		deviations = append(deviations, norm(axes.Row(j)))
		kernel.Scale(axes.Row(j), axes.Row(j), 1/deviations[j])
	}
	return pca.Mean, axes, deviations, nil
}

// learnLevel learns the mixture of the patches of pictures, which must each hold some.
func learnLevel(ctx context.Context, pictures []picture, e effort, rng *rand.Rand) (*prior.TextureLevel, error) {
	patches := drawPatches(pictures, e.patches, rng)
	mean, basis, deviations, err := principalAxes(ctx, linalg.RowRange(patches, 0, min(patches.Rows, basisPatches)),
		patches.Cols, rng)
	if err != nil {
		return nil, err
	}
	l := &prior.TextureLevel{Dims: side * side, Rank: e.rank}
	for norm(deviations[l.Dims:]) > droppedDetail*norm(deviations[coarseDims:]) {
		l.Dims += 16
	}
	deviations = deviations[:l.Dims]
	l.Mean, l.Basis = kernel.View(1, len(mean), mean), linalg.RowRange(basis, 0, l.Dims)
	l.Emphasis = kernel.NewMatrix(1, l.Dims)
	for j, d := range deviations {
		l.Emphasis.Data[j] = float32(math.Pow(math.Hypot(float64(d/deviations[0]), leastDeviation),
			-whitening)) / deviations[0]
	}
	s := sample{z: kernel.NewMatrix(patches.Rows, l.Dims),
		features: kernel.NewMatrix(patches.Rows, prior.TextureFeatures)}
	a := newAnalyser(l)
	eachBlock(patches.Rows, func(_, from, to int) {
		a.analyse(linalg.RowRange(s.z, from, to), linalg.RowRange(s.features, from, to),
			linalg.RowRange(patches, from, to))
	})
	l.Centres, s.members = cluster(ctx, s.features, min(e.classes, max(1, patches.Rows/classPatches)), e.rounds)
	return l, describeClasses(ctx, l, s, rng.Uint64())
}

// cluster runs k-means from the first n rows of features. It returns the centres
// and members of the classes that end up with enough members to have a spread.
func cluster(ctx context.Context, features matrix, n, rounds int) (centres matrix, members [][]int) {
	centres = linalg.RowRange(features, 0, n)
	for round := 0; round < rounds && (round == 0 || ctx.Err() == nil); round++ {
		members = membersOf(newPowerDiagram(centres).chooseAll(features), centres.Rows)
		members = slices.DeleteFunc(members, func(m []int) bool { return len(m) < 2 })
		centres = kernel.NewMatrix(len(members), features.Cols)
		for k, m := range members {
			meanRow(centres.Row(k), features, m)
		}
	}
	return centres, members
}

// describeClasses fits a Gaussian to the members of each class.
func describeClasses(ctx context.Context, l *prior.TextureLevel, s sample, seed uint64) error {
	l.Classes = len(s.members)
	l.Weights, l.Means = kernel.NewMatrix(1, l.Classes), kernel.NewMatrix(l.Classes, l.Dims)
	l.Axes, l.Scales = kernel.NewMatrix(l.Classes*l.Rank, l.Dims), kernel.NewMatrix(l.Classes, l.Rank+l.Dims)
	return parallel.Try(ctx, l.Classes, func(_, k int) error {
		members := s.members[k]
		l.Weights.Data[k] = float32(len(members)) / float32(s.z.Rows)
		meanRow(l.Means.Row(k), s.z, members)
		// Axes flatter the patches that they were found from, so others give the scales.
		if l.Rank > 0 {
			learners := members[:max(2, len(members)/2)]
			members = members[len(members)/2:]
			_, axes, _, err := principalAxes(ctx, linalg.PickRows(s.z, learners), l.Rank,
				rand.New(rand.NewPCG(seed, uint64(k))))
			if err != nil {
				return err
			}
			kernel.Copy(linalg.RowRange(l.Axes, k*l.Rank, (k+1)*l.Rank), axes)
		}
		scales := l.Scales.Row(k)
		newClass(l, k).energies(scales, linalg.PickRows(s.z, members), l.Means.Row(k))
		for j, energy := range scales {
			scales[j] = float32(math.Sqrt(float64(energy) / float64(len(members))))
		}
		return nil
	})
}
