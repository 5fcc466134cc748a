package lossy

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"image"
	"os"
	"testing"

	"github.com/natprior/natprior/codec/internal/rangecoder"
	v1 "github.com/natprior/natprior/codec/internal/v1"
	"github.com/natprior/natprior/codec/internal/wire"
	"github.com/natprior/natprior/internal/kernel/kerneltest"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func builtinModel(name string) *Model {
	m := must(builtin.Load(name))
	if coding, ok := m.Params.(*prior.Coding2); ok {
		return must(NewModel(coding))
	}
	return must(Migrate(must(v1.NewModel(m)).Coding()))
}

var frozenSize = image.Pt(139, 90)

// frozenTiles have their data in testdata, and here the hash of all that decoding leaves. One bit off would, in
// some other file, derail the arithmetic coder. If this test fails the code is wrong: neither may be changed.
var frozenTiles = []struct {
	name, model string
	tuning      *Tuning
	drawn       bool
	sum         string
}{
	{"looks", "coding", Looks, false, "ac9fdd59231030772c472fa7"},
	{"drawn", "coding", PSNR, true, "fda1305e5ba56a257b07a7b2"},
	{"first", "coding-1", Looks, false, "62ddb4eea6d25edddef9ee82"},
	{"isa", "isa", PSNR, false, "db4b62d07d0b288206ed1f48"},
}

func TestTilesDecodeAsEver(t *testing.T) {
	for _, c := range frozenTiles {
		model, data := builtinModel(c.model), must(os.ReadFile("testdata/"+c.name+".tile"))
		kerneltest.OnEachTarget(t, func(t *testing.T) {
			tile, hash := newTile(model, c.tuning, false), sha256.New()
			write := func(values []float32) { hash.Write(must(binary.Append(nil, binary.LittleEndian, values))) }
			tile.resize(frozenSize, 3, nil)
			tile.drawn, tile.coder = c.drawn, rangecoder.NewDecoder(data)
			tile.watch = func(v *view, c *choice) {
				write(v.features[:])
				write(v.out[:v.Context.Outputs])
				write(tile.biases[v.level])
				if !c.split {
					write(c.scales[:v.Scales])
				}
			}
			tile.code()
			for _, plane := range tile.samples {
				write(plane)
			}
			if sum := hex.EncodeToString(hash.Sum(nil)[:12]); sum != c.sum {
				t.Errorf("%s has hash %s", c.name, sum)
			}
		})
	}
}

func TestJPEGBlocksDecodeAsEver(t *testing.T) {
	model, from := builtinModel("coding"), &wire.Parser{Data: must(os.ReadFile("testdata/jpeg.picture"))}
	h := parseHeader(from, model, Picture{Size: frozenSize, Channels: 3})
	from.Take(h.regions().count())
	data := from.Section()
	kerneltest.OnEachTarget(t, func(t *testing.T) {
		tile, hash := newTile(model, h.tuning, false), sha256.New()
		tile.resize(frozenSize, 3, nil)
		tile.drawn, tile.jpegSteps, tile.coder = h.drawn, h.jpegSteps(), rangecoder.NewDecoder(data)
		tile.code()
		for _, plane := range tile.samples {
			hash.Write(must(binary.Append(nil, binary.LittleEndian, plane)))
		}
		if sum := hex.EncodeToString(hash.Sum(nil)[:12]); sum != "74f732ac5c6603d9762928cd" {
			t.Errorf("the samples have hash %s", sum)
		}
	})
}
