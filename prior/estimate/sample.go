package estimate

import (
	"context"
	"errors"
	"fmt"
	"hash/crc64"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/pyramid"
	"github.com/natprior/natprior/internal/ram"
	"github.com/natprior/natprior/prior"
)

const (
	// surplus is how many more patches are drawn than wanted, so that a few
	// unusable files do not force a second reading of the set.
	surplus = 1.15
	// maxTries is how often a patch is drawn again because it touches a hole.
	maxTries = 20
)

// DrawPatches returns up to count patches from all images of the set, held out or not,
// with equally many from each file that is large enough. They are as package
// prior describes them, and dequantized: each stored value gets uniform noise
// of one step, so that flat areas have a finite likelihood. If layout.Planes is
// zero, the patches are in colour if at least half of them come from colour
// images; the layout that is returned says which. In the layout of a
// [prior.Window] they keep their means.
func DrawPatches(ctx context.Context, set *Set, layout prior.Layout, count int, seed uint64) (prior.Matrix, prior.Layout, error) {
	window := layout.Geometry()
	if window.Tiles() > 1 || window.Side == 0 {
		return prior.Matrix{}, layout, fmt.Errorf("%v cannot be cut from single images", layout)
	}
	s := sampler{set: set, layout: prior.Layout{Patch: window.Side, Planes: window.Planes}, keepMean: layout.Columns > 0,
		count: count, seed: seed, progress: func(Progress) {}}
	if err := s.run(ctx); err != nil {
		return prior.Matrix{}, layout, err
	}
	return s.assemble(s.training), s.result(), nil
}

// A sampler draws patches in one reading of a set, or in two if the first
// shows that much of the set is of no use.
type sampler struct {
	set      *Set
	layout   prior.Layout
	count    int
	seed     uint64
	holdOut  bool
	keepMean bool
	progress func(Progress)
	inspect  func(file int, image Image) // sees each training file once

	training, heldOut []cutting
	hashes            []string  // of the images in training
	heldOutImages     int       // in heldOut
	room              []float64 // patches that each training file can give
}

// result returns the layout of what was drawn.
func (s *sampler) result() prior.Layout {
	if s.keepMean {
		return s.layout.Geometry().Layout()
	}
	return s.layout
}

// A cutting is a patch as it was read.
type cutting struct {
	values []float32
	step   float32
}

func (s *sampler) run(ctx context.Context) error {
	least := prior.Layout{Patch: s.layout.Patch, Planes: max(1, s.layout.Planes)}
	if err := least.Check(); err != nil {
		return err
	}
	if s.count < 1 || s.count > maxValues/least.Inputs() {
		return fmt.Errorf("the number of %v must be from 1 to %d", least, maxValues/least.Inputs())
	}
	files, wanted := s.set.Files(), surplus*float64(s.count)
	if s.holdOut {
		files -= (files + holdOutPeriod - holdOutPhase - 1) / holdOutPeriod
	}
	quota := wanted / float64(max(1, files))
	if err := s.read(ctx, quota, true); err != nil {
		return err
	}
	yield := func(quota float64) (sum float64) {
		for _, room := range s.room {
			sum += min(quota, room)
		}
		return sum
	}
	if len(s.training) < s.count && yield(quota) < yield(wanted) {
		quota = float64(sort.Search(int(wanted), func(quota int) bool { return yield(float64(quota)) >= wanted }))
		if err := s.read(ctx, quota, false); err != nil {
			return err
		}
	}
	if len(s.training) == 0 {
		return fmt.Errorf("no image holds a whole %dx%[1]d patch: use larger images or a smaller --patch", s.layout.Patch)
	}
	if s.layout.Planes == 0 {
		colour := 0
		for _, c := range s.training {
			colour += len(c.values) / (3 * s.layout.Pixels())
		}
		s.layout.Planes = 1 + 2*min(1, 2*colour/len(s.training))
	}
	if err := s.layout.Check(); err != nil {
		return fmt.Errorf("%w: use a smaller --patch, or --grey", err)
	}
	return nil
}

// read draws quota patches from each file.
func (s *sampler) read(ctx context.Context, quota float64, first bool) error {
	s.training, s.heldOut, s.hashes, s.heldOutImages, s.room = nil, nil, nil, 0, nil
	files := s.set.Files()
	return s.set.eachFile(ctx, func(file int, images []Image) error {
		s.progress(Progress{Stage: "reading", Step: file + 1, Total: files})
		images = slices.DeleteFunc(images, func(m Image) bool {
			small := min(m.Width, m.Height) < s.layout.Patch
			if small && first {
				s.set.skip(fmt.Errorf("%s: smaller than a patch of %dx%[2]d pixels", m.Name, s.layout.Patch))
			}
			return small
		})
		if len(images) == 0 {
			return nil
		}
		m := images[0]
		coming := min(quota, float64(len(images)*m.Width*m.Height))
		if err := checkMemory(float64(len(s.training)), coming, m.Channels*s.layout.Pixels()); err != nil {
			return err
		}
		cuttings, room := s.cut(images, quota)
		if s.holdOut && images[0].HeldOut {
			s.heldOut, s.heldOutImages = append(s.heldOut, cuttings...), s.heldOutImages+len(images)
			return nil
		}
		s.training, s.room = append(s.training, cuttings...), append(s.room, room)
		for _, m := range images {
			s.hashes = append(s.hashes, m.Hash)
		}
		if len(cuttings) > 0 && len(s.training) > maxValues/len(cuttings[0].values) {
			return errors.New("the patches take more than 8 GB: use fewer --samples")
		}
		if first && s.inspect != nil {
			s.inspect(file, images[0])
		}
		return nil
	})
}

// sampleCopies is how many times over training holds its samples at the most.
const sampleCopies = 4

// checkMemory reports whether there is memory to learn from the samples that are
// held and those that are about to be.
func checkMemory(held, coming float64, inputs int) error {
	if ram.Check((sampleCopies*(held+coming)-held)*4*float64(inputs)) != nil {
		return fmt.Errorf("%w: use fewer --samples, or smaller ones", ram.ErrShort)
	}
	return nil
}

// cut draws patches from the pages of one file: all there are, or quota at
// random. It also estimates how many there are.
func (s *sampler) cut(pages []Image, quota float64) (cuttings []cutting, room float64) {
	side := s.layout.Patch
	starts := []int{0} // number of the first position on each page
	for i, m := range pages {
		starts = append(starts, starts[i]+(m.Width-side+1)*(m.Height-side+1))
	}
	rng := rand.New(rand.NewPCG(s.seed, crc64.Checksum([]byte(pages[0].Hash), crc64.MakeTable(crc64.ISO))))
	positions, count := starts[len(pages)], int(quota+rng.Float64())
	if count == 0 {
		return nil, float64(positions)
	}
	values := make([]float32, 3*side*side)
	tries := 0
	for ; tries < min(positions, maxTries*count) && len(cuttings) < count; tries++ {
		at := tries
		if count < positions {
			at = rng.IntN(positions)
		}
		page := sort.SearchInts(starts, at+1) - 1
		m, across := pages[page], pages[page].Width-side+1
		if at -= starts[page]; m.Read(values, at%across, at/across, side, side) {
			cuttings = append(cuttings, cutting{slices.Clone(values[:m.Channels*side*side]), m.Step})
		}
	}
	return cuttings, math.Floor(float64(positions) * float64(len(cuttings)) / float64(tries))
}

// assemble turns up to count cuttings into patches, in random order.
func (s *sampler) assemble(cuttings []cutting) prior.Matrix {
	source := rand.NewPCG(s.seed, 1)
	rand.New(source).Shuffle(len(cuttings), func(i, j int) { cuttings[i], cuttings[j] = cuttings[j], cuttings[i] })
	patches, pixels := kernel.NewMatrix(min(s.count, len(cuttings)), s.layout.Inputs()), s.layout.Pixels()
	planes := func(x []float32) [][]float32 { return slices.Collect(slices.Chunk(x, pixels)) }
	for i := range patches.Rows {
		values, patch := cuttings[i].values, patches.Row(i)
		switch {
		case len(values) < len(patch):
			values = slices.Repeat(values, 3)
		case len(values) > len(patch):
			pyramid.ToGrey(values[:pixels], planes(values))
			values = values[:pixels]
		}
		// The mean goes first, so that small steps are not lost in a large offset.
		s.result().RemoveDC(values)
		for j, v := range values {
			values[j] += cuttings[i].step * float32(int32(source.Uint64())) / (1 << 32)
			if s.keepMean && v >= 0 && values[j] < 0 { // the noise makes no light negative
				values[j] = -values[j]
			}
		}
		pyramid.ToLumaChroma(planes(patch), planes(values))
		s.result().RemoveDC(patch)
	}
	clear(cuttings)
	return patches
}
