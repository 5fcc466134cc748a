package codec

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	v1 "github.com/natprior/natprior/codec/internal/v1"
	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/raster"
)

// These tests hold the promise that files open for ever, on any machine. If one
// fails, the code is wrong: no hash and no file in testdata may be changed.

func TestReleasedModelsKeepTheirHashes(t *testing.T) {
	want := map[string]string{
		"coding":        "2a5a85fa81b4b00f",
		"coding-1":      "2634ed60c5d0e967",
		"dct":           "06d7f5949bf27f80",
		"dct-matched":   "a09583d69c1892d6",
		"dct-matched-1": "7545b49ee13ce876",
		"ica":           "f2a5a53be051e054",
		"isa":           "9a91c57df8549e8d",
	}
	for _, r := range released {
		if got := must(NewModel(must(builtin.Load(r.name)))).Hash().String(); got != want[r.name] || got != r.hash {
			t.Errorf("%s has hash %s, not %s", r.name, got, want[r.name])
		}
	}
}

// frozenFiles gives, for each NAME.npi of version 1, the SHA-256 of its samples before the
// post-filter. NAME.png has its final pixels, and any NAME.prior its model.
var frozenFiles = map[string]string{
	"colour":  "5a1acf1628357d5c6819fa37",
	"tiles":   "0a34f796f107bb19b004278a",
	"deep":    "04950be2b9155f0de32954d6",
	"matched": "38aa449b8f5008ab126b7dda",
	"dct":     "509f0c50ecc127092e11242d",
	"isa":     "4ad05261529ec86752c80f33",
	"tica":    "2d8cfd69adde721fa7934d50",
	"mixture": "56ecc0a70f4e883c58619f95",
}

func TestCommittedFilesDecodeAsEver(t *testing.T) {
	for name, wantSum := range frozenFiles {
		t.Run(name, func(t *testing.T) {
			base := filepath.Join("testdata", name)
			data := must(os.ReadFile(base + ".npi"))
			var opts DecodeOptions
			if m, err := prior.ReadFile(base + ".prior"); err == nil {
				opts.Model = must(NewModel(m))
			}
			got, f := must(decodeBytes(data, opts)), must(v1.Parse(data, raster.DefaultMaxPixels))
			samples := must(f.Samples(t.Context(), must(findModel(f.Model(), opts.Model)).first))
			hash := sha256.Sum256(must(binary.Append(nil, binary.LittleEndian, samples)))
			if sum := hex.EncodeToString(hash[:12]); sum != wantSum {
				t.Errorf("the samples before the post-filter have hash %s", sum)
			}
			want := must(raster.ReadFile(base+".png", raster.DecodeOptions{})).Pages[0]
			a, b := got.Convert(raster.Uint16), want.Convert(raster.Uint16)
			if a.Bounds() != b.Bounds() || len(a.U16) != len(b.U16) || !bytes.Equal(got.Meta.XMP, want.Meta.XMP) {
				t.Fatal("the layout or the metadata differs")
			}
			for i := range a.U16 {
				if max(a.U16[i], b.U16[i])-min(a.U16[i], b.U16[i]) > 257 {
					t.Fatalf("sample %d is %d, not %d", i, a.U16[i], b.U16[i])
				}
			}
		})
	}
}

// Each NAME.npi of version 2 has its pixels and metadata in NAME.tif. The tests of internal/lossy hold the
// samples before the post-filter to the last bit.
func TestFilesOfVersion2DecodeAsEver(t *testing.T) {
	paths := must(filepath.Glob("testdata/v2/*.npi"))
	if len(paths) < 13 {
		t.Fatalf("only %d files", len(paths))
	}
	for _, path := range paths {
		r := must(NewReader(bytes.NewReader(must(os.ReadFile(path))), DecodeOptions{}))
		pages := must(r.NextPages(t.Context(), r.Info.Pages))
		want := must(raster.ReadFile(strings.TrimSuffix(path, ".npi")+".tif", raster.DecodeOptions{})).Pages
		if len(pages) != len(want) {
			t.Fatalf("%s: %d pages", path, len(pages))
		}
		for i, got := range pages {
			if headerOf(got) != headerOf(want[i]) || !bytes.Equal(got.Meta.XMP, want[i].Meta.XMP) ||
				!reflect.DeepEqual(got.Missing(), want[i].Missing()) {
				t.Fatalf("%s: the layout, the metadata or the pixels without data differ", path)
			}
			if r.Info.Lossless && !slices.Equal(allKeys(got, -1), allKeys(want[i], -1)) {
				t.Errorf("%s: the samples differ", path)
			}
			if worst := largestDifference(got, want[i]); worst > 1.01/255 {
				t.Errorf("%s: a sample is off by %g of the range", path, worst)
			}
		}
	}
}

// largestDifference is a share of the range that b was coded in.
func largestDifference(a, b *raster.Image) (worst float32) {
	r, x, y := levelsOf(b, true).Range, kernel.NewMatrix(a.Channels, a.Width), kernel.NewMatrix(a.Channels, a.Width)
	for row := range a.Height {
		a.ReadRowIn(r, kernel.Rows(x), 0, row)
		b.ReadRowIn(r, kernel.Rows(y), 0, row)
		for i, v := range x.Data {
			worst = max(worst, v-y.Data[i], y.Data[i]-v)
		}
	}
	return worst
}
