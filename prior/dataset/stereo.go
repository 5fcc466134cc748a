package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"slices"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/parallel"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
)

// Eyes says what the two halves of a stereo patch show.
type Eyes string

// The zero value is the two views of one place. The others are controls.
const (
	IdenticalEyes Eyes = "identical" // both show the left view
	UnrelatedEyes Eyes = "unrelated" // they show different places
	NearerEyes    Eyes = "nearer"    // they fixate behind each point, so that all is 2 pixels nearer
)

// Pairs are stereo pairs, which are read one at a time and of which only
// luminance is used. The views may be shifted against each other, but not turned.
//
// Set the fields before the first use. Pairs are not safe for concurrent use.
type Pairs struct {
	// Decode says how image files are read.
	Decode raster.DecodeOptions
	// Note, if not nil, is told of the pairing, and of views that do not match.
	Note func(string)
	// Progress, if not nil, is called before each pair.
	Progress prior.ProgressFunc
	Eyes     Eyes

	views  [][2]*source
	maps   []string
	hashes []string
}

// NewPairs pairs the image files at paths and in the folders at paths by their
// names: left and right, L and R, im0 and im1 and the like, in the names of files
// or folders, or else neighbours in order of name. Two files are a pair whatever
// their names. A file without a partner is an error.
func NewPairs(paths ...string) (*Pairs, error) {
	var names []string
	sources := map[string]*source{}
	for _, file := range walk.Files(paths) {
		if file.Err != nil {
			return nil, file.Err
		}
		if !file.Named() {
			if _, err := raster.ReadInfo(file.Path()); errors.Is(err, raster.ErrNotImage) {
				continue
			}
		}
		names, sources[file.Path()] = append(names, file.Path()), &source{File: file}
	}
	pairs, maps, err := walk.Pairs(names)
	if err != nil {
		return nil, err
	}
	p := &Pairs{maps: maps}
	for _, pair := range pairs {
		p.views = append(p.views, [2]*source{sources[pair[0]], sources[pair[1]]})
	}
	return p, nil
}

// PairsOf returns pairs that are already in memory, each with its left view first.
func PairsOf(pairs ...[2]*raster.Image) *Pairs {
	p := new(Pairs)
	for i, pair := range pairs {
		p.views = append(p.views, [2]*source{
			inMemory(fmt.Sprint("left view ", i+1), pair[0]), inMemory(fmt.Sprint("right view ", i+1), pair[1]),
		})
	}
	return p
}

// Hashes identifies the views, once patches have been drawn.
func (p *Pairs) Hashes() []string { return p.hashes }

// DrawPairs returns up to count stereo patches, one in each row and in random
// order: side x side pixels of the left view, then of the right. As eyes do, it
// fixates random points of each pair, by shifting the views until they match
// there, and draws from the 300x300 pixels around each. Values are luminance with
// full scale 1, dequantized as in [DrawPatches], and keep their mean.
func DrawPairs(ctx context.Context, pairs *Pairs, side, count int, seed uint64) (prior.Matrix, error) {
	layout := prior.Window{Side: side, Planes: 1, Views: 2}.Layout()
	switch err := layout.Check(); {
	case err != nil:
		return prior.Matrix{}, err
	case !slices.Contains([]Eyes{"", IdenticalEyes, UnrelatedEyes, NearerEyes}, pairs.Eyes):
		return prior.Matrix{}, fmt.Errorf("unknown eyes %q: choose from identical, unrelated and nearer", pairs.Eyes)
	case len(pairs.views) == 0:
		return prior.Matrix{}, ErrNoImages
	case count < 1 || count > maxValues/layout.Columns:
		return prior.Matrix{}, fmt.Errorf("the number of %v must be from 1 to %d", layout, maxValues/layout.Columns)
	}
	if err := checkMemory(0, float64(count), layout.Columns); err != nil {
		return prior.Matrix{}, err
	}
	pairs.describe()
	pairs.hashes = nil
	x, drawn := kernel.NewMatrix(count, layout.Columns), 0
	for i, files := range pairs.views {
		pairs.Progress.Count("reading", i, len(pairs.views))
		views, err := pairs.load(ctx, files, side)
		if err != nil {
			return prior.Matrix{}, err
		}
		noise := rand.NewPCG(seed, uint64(i)+1)
		gazes, match := fixate(views, max(pairFixations, allFixations/len(pairs.views)), rand.New(noise))
		if match < poorMatch {
			pairs.note("%s and %s hardly match (correlation %.2f): are they views of one scene?",
				views[0].Name, views[1].Name, match)
		}
		end := drawn + (count-drawn)/(len(pairs.views)-i)
		for j, g := range gazes {
			if pairs.Eyes == NearerEyes {
				g.shift.X += 2
			}
			drawn += g.cut(x.Slice(drawn, drawn+(end-drawn)/(len(gazes)-j), 0, x.Cols), views, side, noise)
		}
		pairs.hashes = append(pairs.hashes, views[0].Hash, views[1].Hash)
	}
	if drawn == 0 {
		return prior.Matrix{}, fmt.Errorf("no pair holds a whole %dx%[1]d patch: "+
			"use larger images or a smaller patch", side)
	}
	x = x.Slice(0, drawn, 0, x.Cols)
	pairs.Eyes.shuffle(x, rand.New(rand.NewPCG(seed, 0)))
	return x, nil
}

// shuffle puts stereo patches in random order, and applies the control.
func (e Eyes) shuffle(x prior.Matrix, rng *rand.Rand) {
	half, spare := x.Cols/2, make([]float32, x.Cols)
	shuffle := func(m prior.Matrix) {
		rng.Shuffle(m.Rows, func(i, j int) {
			copy(spare, m.Row(i))
			copy(m.Row(i), m.Row(j))
			copy(m.Row(j), spare)
		})
	}
	shuffle(x)
	switch right := x.Slice(0, x.Rows, half, x.Cols); e {
	case IdenticalEyes:
		kernel.Copy(right, x.Slice(0, x.Rows, 0, half))
	case UnrelatedEyes:
		shuffle(right)
	}
}

func (p *Pairs) note(format string, args ...any) {
	if p.Note != nil {
		p.Note(fmt.Sprintf(format, args...))
	}
}

// describe tells how the first few files were paired.
func (p *Pairs) describe() {
	const shown = 5
	if len(p.maps) > 0 {
		p.note("passed over maps of depth or disparity, such as %s", p.maps[0])
	}
	for _, files := range p.views[:min(shown, len(p.views))] {
		p.note("left %s, right %s", files[0].name(), files[1].name())
	}
	if len(p.views) > shown {
		p.note("and so on: %d pairs", len(p.views))
	}
}

// load reads the two views of a pair.
func (p *Pairs) load(ctx context.Context, files [2]*source, side int) (views [2]Image, err error) {
	var faults [2]error
	parallel.For(2, func(_, i int) {
		pages, err := files[i].decode(ctx, p.Decode)
		faults[i] = err
		if err != nil {
			return
		}
		if views[i], err = examine(luminance(pages[0])); err != nil {
			faults[i] = fmt.Errorf("%s: %w", files[i].name(), err)
		}
		views[i].Name = files[i].name()
	})
	switch left, right := views[0], views[1]; {
	case cmp.Or(ctx.Err(), faults[0], faults[1]) != nil:
		err = cmp.Or(ctx.Err(), faults[0], faults[1])
	case left.Bounds() != right.Bounds():
		err = fmt.Errorf("the views of a stereo pair must have the same size, but %s is %dx%d and %s is %dx%d",
			left.Name, left.Width, left.Height, right.Name, right.Width, right.Height)
	case min(left.Width, left.Height) < side:
		err = fmt.Errorf("%s is smaller than a patch of %dx%[2]d pixels: use a smaller patch", left.Name, side)
	}
	return views, err
}

// cut fills rows of x with patches from around the point, as far as there are
// so many, and returns their number.
func (g gaze) cut(x prior.Matrix, views [2]Image, side int, noise *rand.PCG) (drawn int) {
	reach := image.Pt(gazeSide/2, gazeSide/2)
	area := image.Rectangle{g.point.Sub(reach), g.point.Add(reach)}.Intersect(views[0].Bounds()).Intersect(
		views[1].Bounds().Sub(g.shift))
	across, down, rng := max(0, area.Dx()-side+1), max(0, area.Dy()-side+1), rand.New(noise)
	count := min(x.Rows, across*down)
	for try := 0; drawn < count && try < maxTries*count; try++ {
		at, whole := area.Min.Add(image.Pt(rng.IntN(across), rng.IntN(down))), true
		for i, view := range views {
			patch := x.Row(drawn)[i*side*side:][:side*side]
			whole = view.Read(patch, at.X+i*g.shift.X, at.Y+i*g.shift.Y, side, side) && whole
			dequantize(patch, 1, 0, view.Step, noise)
		}
		if whole {
			drawn++
		}
	}
	return drawn
}
