package codec

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/codec/internal/lossy"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
)

func TestEveryKindOfModelCompresses(t *testing.T) {
	m := scene(50, 41, 3, false, raster.Uint8, 1)
	for i, kind := range []prior.Kind{prior.KindPCA, prior.KindICA, prior.KindISA, prior.KindTICA,
		prior.KindMixture, prior.KindMixture} {
		set := dataset.SetOf(scene(128, 128, 1+2*(i%2), false, raster.Uint8, 2))
		opts := estimate.Options{Kind: kind, Patch: 3 + i%3, Samples: 3000, Steps: 5}
		if kind == prior.KindMixture {
			opts.Classes = 3
		}
		model := must(NewModel(must(estimate.Train(t.Context(), set, opts))))
		for _, m := range []*raster.Image{m, m.Grey()} {
			if _, _, r := roundTrip(t, m, Options{Model: model, Quality: 100, Tune: PSNR}); r.PSNR < 48 ||
				r.BitsPerPixel > 4*float64(m.Channels) {
				t.Errorf("%s: %+v", kind, r)
			}
		}
	}
}

func TestAStackIsTheWrongKindOfModel(t *testing.T) {
	stack := &prior.Model{Info: prior.Info{Kind: prior.KindStack},
		Params: must(prior.NewStack(trainedShape.Filters[0]))}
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
	c := m.Params.(*prior.Coding2)
	for i, change := range []func(){
		func() { c.Confidence++ }, func() { c.Tables[1].Floats[0]++ }, func() { c.Tables[1].Bytes[5]++ },
		func() { c.Tables[len(c.Tables)-1].Floats[0]++ }, func() { c.Filters[0].Arrays()[0].Data[0]++ },
		func() { c.Filters[0].Shape().Stages[0].Offset[0] = 1 }, func() { c.Filters = nil },
	} {
		change()
		if hash := must(NewModel(m)).Hash(); slices.Contains(seen, hash) {
			t.Errorf("change %d left the hash alone", i)
		} else {
			seen = append(seen, hash)
		}
	}
	c.Blocks[0][0].Classes--
	if _, err := NewModel(m); err == nil {
		t.Error("tables of the wrong size were taken")
	}
}

func TestModelsOfTheFirstVersionKeepWhatTheyLearned(t *testing.T) {
	// Version 1 wrote 1,873 bytes for this scene and PSNR.
	m := scene(160, 128, 3, false, raster.Uint8, 5)
	_, _, learned := roundTrip(t, m, Options{PSNR: 36, Model: must(Builtin("coding-1"))})
	if learned.Bytes > 1873*104/100 {
		t.Errorf("%d bytes", learned.Bytes)
	}
	w := must(NewWriter(io.Discard, raster.Stack{Pages: 1}, Options{Lossless: true, Model: must(Builtin("coding-1"))}))
	if w.Model().BuiltinName() != DefaultModel {
		t.Errorf("lossless coding took model %v", w.Model())
	}
}

func TestWildTablesAndDataDoNotPanic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, cell := range []int{2, 3, 8} {
		shape := prior.Coding2Shape{Cell: cell, Summary: 16}
		for level := range 6 {
			shape.Blocks[level%2] = append(shape.Blocks[level%2], prior.BlockShape{
				Core: cell << (level / 4), Functions: 16, Lines: 1 + level%2, Arm: 2*cell<<(level/4) + 2,
				Classes: 1 + level, Copies: level % 3,
				Energies: 16, Hidden: 16,
			})
		}
		coding := lossy.NewDraft(must(lossy.NewLayout(shape))).Round()
		for _, table := range coding.Tables {
			for i := range table.Bytes {
				table.Bytes[i] = int8(rng.Uint32())
			}
			for i := range table.Floats {
				table.Floats[i] = float32(math.Ldexp(rng.Float64()-0.5, 9-rng.IntN(20)))
			}
		}
		model := must(NewModel(&prior.Model{Info: prior.Info{Kind: prior.KindCoding}, Params: coding}))
		for _, m := range []*raster.Image{scene(70, 66, 3, false, raster.Uint8, 1), page(70, 66, 2)} {
			data, _, _ := roundTrip(t, m, Options{Model: model, BitsPerPixel: 1e6})
			for i := 40; i < len(data); i++ {
				data[i] = uint8(rng.Uint32())
			}
			must(decodeBytes(withChecksum(data[:len(data)-crc32.Size]), DecodeOptions{Model: model}))
		}
	}
}
