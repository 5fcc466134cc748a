package codec

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
)

func TestEveryKindOfModelCompresses(t *testing.T) {
	m := scene(50, 41, 3, false, raster.Uint8, 1)
	for i, kind := range []prior.Kind{prior.KindPCA, prior.KindICA, prior.KindISA, prior.KindTICA, prior.KindMixture, prior.KindMixture} {
		set := dataset.SetOf(scene(128, 128, 1+2*(i%2), false, raster.Uint8, 2))
		opts := estimate.Options{Kind: kind, Patch: 3 + i%3, Samples: 3000, Steps: 5}
		if kind == prior.KindMixture {
			opts.Classes = 3
		}
		model := must(NewModel(must(estimate.Train(t.Context(), set, opts))))
		for _, m := range []*raster.Image{m, m.Grey()} {
			if _, _, r := roundTrip(t, m, Options{Model: model, Quality: 100}); r.PSNR < 48 || r.BitsPerPixel > 4*float64(m.Channels) {
				t.Errorf("%s: %+v", kind, r)
			}
		}
	}
}

func TestAStackIsTheWrongKindOfModel(t *testing.T) {
	stack := &prior.Model{Info: prior.Info{Kind: prior.KindStack}, Params: must(prior.NewStack(filterShape))}
	if _, err := NewModel(stack); !errors.Is(err, prior.ErrKind) {
		t.Errorf("got %v", err)
	}
}

func TestTheHashCoversWhatDecodingUses(t *testing.T) {
	m := must(builtin.Load(DefaultModel))
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		t.Fatal(err)
	}
	m = must(prior.Read(bytes.NewReader(file.Bytes()), int64(file.Len())))
	m.Training.Seed++
	seen := []Hash{must(NewModel(m)).Hash()}
	if seen[0] != must(Builtin(DefaultModel)).Hash() {
		t.Error("the hash changed with saving, or with the record of training")
	}
	c := m.Params.(*prior.Coding)
	for i, change := range []func(){
		func() { c.Confidence++ }, func() { c.Trellis[0][0]++ }, func() { c.Tables[3].Gain[0]++ }, func() { c.Tables[9].Data[5]++ },
		func() { c.Filter.Arrays()[0].Data[0]++ }, func() { c.Filter.Shape().Stages[0].Offset[0] = 1 }, func() { c.Filter = nil },
	} {
		change()
		if hash := must(NewModel(m)).Hash(); slices.Contains(seen, hash) {
			t.Errorf("change %d left the hash alone", i)
		} else {
			seen = append(seen, hash)
		}
	}
	c.Classes[luma][0]--
	if _, err := NewModel(m); err == nil {
		t.Error("tables of the wrong size were taken")
	}
}

func TestWildTablesAndDataDoNotPanic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, block := range []int{2, 3, 8} {
		shape := prior.CodingShape{Block: block, Classes: [kinds][]int{{3, 1, 2, 2}, {1, 9, 2, 1}}, Hidden: 8, Summary: 3, Trellis: [][2]int{{1, 0}, {0, 1}}, Confidence: 1}
		coding := newDraft(shape).round()
		for part, table := range coding.Tables {
			bits := 25 - 17*int(flag(newLayout(shape).parts[part].layer))
			for i := range table.Data {
				table.Data[i], table.Gain[i/table.Cols] = int8(rng.Uint32()), 1<<rng.IntN(bits)
			}
		}
		model := must(NewModel(&prior.Model{Info: prior.Info{Kind: prior.KindCoding}, Params: coding}))
		data, _, _ := roundTrip(t, scene(70, 66, 3, false, raster.Uint8, 1), Options{Model: model})
		f := must(parseFile(data, raster.DefaultMaxPixels))
		for i := range f.colour[0] {
			f.colour[0][i] = uint8(rng.Uint32())
		}
		must(decodeBytes(f.bytes(), DecodeOptions{Model: model}))
	}
}
