package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc64"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/prior"
)

const (
	// surplus is how many more patches are drawn than wanted, so that a few
	// unusable files do not force a second reading of the set.
	surplus = 1.15
	// maxTries is how often a patch is drawn again because it touches a hole.
	maxTries = 20
)

// PatchOptions say which patches to draw.
type PatchOptions struct {
	// Layout is that of the patches. If its Planes are zero, they are in colour if at
	// least half of them come from colour images. In the layout of a [prior.Window]
	// they keep their means.
	Layout prior.Layout
	// Count is the most patches that are drawn.
	Count int
	Seed  uint64
	// Grey converts colour images to luminance, as [Set.Grey] does.
	Grey bool
	// HoldOut keeps the patches of held-out images apart. Otherwise all count alike.
	HoldOut bool
	// Inspect, if not nil, sees the first image of each file that is not kept apart,
	// once, with the file's number.
	Inspect  func(file int, image Image)
	Progress prior.ProgressFunc
}

// Patches are what [DrawPatches] draws, one in each row and in random order.
type Patches struct {
	prior.Matrix
	Layout prior.Layout
	// Hashes identifies the images that they come from.
	Hashes []string
	// HeldOut has those of the HeldOutImages, under [PatchOptions.HoldOut].
	HeldOut       prior.Matrix
	HeldOutImages int
}

// DrawPatches draws equally many patches from each file that is large enough. They
// are as package prior describes them, and dequantized: each stored value gets
// uniform noise of one step, so that flat areas have a finite likelihood.
func DrawPatches(ctx context.Context, set *Set, opts PatchOptions) (Patches, error) {
	window := cmp.Or(opts.Layout.Window, opts.Layout.Geometry())
	if window.Tiles() > 1 || window.Side == 0 {
		return Patches{}, fmt.Errorf("%v cannot be cut from single images", opts.Layout)
	}
	s := sampler{PatchOptions: opts, set: set, layout: prior.Layout{Patch: window.Side, Planes: window.Planes},
		keepMean: opts.Layout.Window != prior.Window{}}
	if err := s.run(ctx); err != nil {
		return Patches{}, err
	}
	return Patches{s.assemble(s.training), s.result(), s.hashes, s.assemble(s.heldOut), s.heldOutImages}, nil
}

// A sampler draws patches in one reading of a set, or in two if the first
// shows that much of the set is of no use.
type sampler struct {
	PatchOptions
	set      *Set
	layout   prior.Layout // without the mean
	keepMean bool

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
	if s.Count < 1 || s.Count > maxValues/least.Inputs() {
		return fmt.Errorf("the number of %v must be from 1 to %d", least, maxValues/least.Inputs())
	}
	files, wanted := s.set.Files(), surplus*float64(s.Count)
	if s.HoldOut {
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
	if len(s.training) < s.Count && yield(quota) < yield(wanted) {
		quota = float64(sort.Search(int(wanted), func(quota int) bool { return yield(float64(quota)) >= wanted }))
		if err := s.read(ctx, quota, false); err != nil {
			return err
		}
	}
	if len(s.training) == 0 {
		return fmt.Errorf("no image holds a whole %dx%[1]d patch: use larger images or a smaller patch",
			s.layout.Patch)
	}
	if s.layout.Planes == 0 {
		colour := 0
		for _, c := range s.training {
			colour += len(c.values) / (3 * s.layout.Pixels())
		}
		s.layout.Planes = 1 + 2*min(1, 2*colour/len(s.training))
	}
	if err := s.layout.Check(); err != nil {
		return fmt.Errorf("%w: use a smaller patch, or grey", err)
	}
	return nil
}

// read draws quota patches from each file.
func (s *sampler) read(ctx context.Context, quota float64, first bool) error {
	s.training, s.heldOut, s.hashes, s.heldOutImages, s.room = nil, nil, nil, 0, nil
	files := s.set.Files()
	return s.set.eachFile(ctx, func(file int, images []Image) error {
		s.Progress.Count("reading", file+1, files)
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
		for i := 0; i < len(images) && s.Grey; i++ {
			images[i].Image = luminance(images[i].Image)
		}
		m := images[0]
		planes := min(m.Channels, cmp.Or(s.layout.Planes, 3))
		coming := min(quota, float64(len(images)*m.Width*m.Height))
		if err := checkMemory(float64(len(s.training)), coming, planes*s.layout.Pixels()); err != nil {
			return err
		}
		cuttings, room := s.cut(images, quota)
		if s.HoldOut && images[0].HeldOut {
			s.heldOut, s.heldOutImages = append(s.heldOut, cuttings...), s.heldOutImages+len(images)
			return nil
		}
		s.training, s.room = append(s.training, cuttings...), append(s.room, room)
		for _, m := range images {
			s.hashes = append(s.hashes, m.Hash)
		}
		if len(cuttings) > 0 && len(s.training) > maxValues/len(cuttings[0].values) {
			return errors.New("the patches take more than 8 GB: use fewer samples")
		}
		if first && s.Inspect != nil {
			s.Inspect(file, images[0])
		}
		return nil
	})
}

// cut draws patches from the pages of one file: all there are, or quota at
// random. It also estimates how many there are.
func (s *sampler) cut(pages []Image, quota float64) (cuttings []cutting, room float64) {
	side := s.layout.Patch
	starts := []int{0} // number of the first position on each page
	for i, m := range pages {
		starts = append(starts, starts[i]+(m.Width-side+1)*(m.Height-side+1))
	}
	rng := rand.New(rand.NewPCG(s.Seed, crc64.Checksum([]byte(pages[0].Hash), crc64.MakeTable(crc64.ISO))))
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
			cuttings = append(cuttings, cutting{slices.Clone(s.reduce(values[:m.Channels*side*side])), m.Step})
		}
	}
	return cuttings, math.Floor(float64(positions) * float64(len(cuttings)) / float64(tries))
}

// reduce turns a colour patch into luminance, in place, if the layout is known to be grey.
func (s *sampler) reduce(values []float32) []float32 {
	n := s.layout.Pixels()
	if s.layout.Planes != 1 || len(values) == n {
		return values
	}
	yuv.ToGrey(values[:n], [][]float32{values[:n], values[n : 2*n], values[2*n:]})
	return values[:n]
}

// assemble turns up to count cuttings into patches, in random order.
func (s *sampler) assemble(cuttings []cutting) prior.Matrix {
	source := rand.NewPCG(s.Seed, 1)
	rand.New(source).Shuffle(len(cuttings), func(i, j int) { cuttings[i], cuttings[j] = cuttings[j], cuttings[i] })
	patches, pixels := kernel.NewMatrix(min(s.Count, len(cuttings)), s.layout.Inputs()), s.layout.Pixels()
	planes := func(x []float32) [][]float32 { return slices.Collect(slices.Chunk(x, pixels)) }
	for i := range patches.Rows {
		values, patch := s.reduce(cuttings[i].values), patches.Row(i)
		if len(values) < len(patch) {
			values = slices.Repeat(values, 3)
		}
		// The mean goes first, so that small steps are not lost in a large offset.
		s.result().RemoveDC(values)
		for j, v := range values {
			values[j] += cuttings[i].step * float32(int32(source.Uint64())) / (1 << 32)
			if s.keepMean && v >= 0 && values[j] < 0 { // the noise makes no light negative
				values[j] = -values[j]
			}
		}
		yuv.ToLumaChroma(planes(patch), planes(values))
		s.result().RemoveDC(patch)
	}
	clear(cuttings)
	return patches
}
