package dataset

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

func TestPoolsAreBoundedRandomAndPickedByArea(t *testing.T) {
	var images []*raster.Image
	for i := range 10 {
		images = append(images, testimage.Photo(64, 16+16*(i%2), 1, 3, uint64(i)))
	}
	fill := func(bytes int, seed uint64) (learn, heldOut *Pool[string]) {
		learn, heldOut, err := FillPools(t.Context(), SetOf(images...), PoolOptions[string]{
			Side: 32, Bytes: bytes, HeldOutBytes: bytes, Seed: seed,
			Measure: func(m *Image) (string, error) { return m.Name, nil },
		})
		if err != nil {
			t.Fatal(err)
		}
		return learn, heldOut
	}
	all, heldOut := fill(1<<20, 0)
	if len(all.Pieces) != 18 || len(heldOut.Pieces) != 2 || heldOut.Pieces[0].Whole != "image 5" {
		t.Fatalf("%d pieces to learn from and %d held out", len(all.Pieces), len(heldOut.Pieces))
	}
	rng, large := rand.New(rand.NewPCG(1, 1)), 0.0
	for range 4000 {
		large += float64(all.Pick(rng).Height/32) / 4000
	}
	if want := 20.0 / 28; math.Abs(large-want) > 0.03 {
		t.Errorf("large pieces were picked with a chance of %.2f, want %.2f", large, want)
	}
	kept := map[string]int{}
	for seed := range uint64(100) {
		some, _ := fill(4096, seed)
		if some.Area() > 4096 || some.Area() <= 3072 {
			t.Fatalf("%d bytes are kept, with a limit of 4096", some.Area())
		}
		for _, piece := range some.Pieces {
			kept[piece.Whole]++
		}
	}
	if counts := slices.Sorted(maps.Values(kept)); len(counts) != 9 || counts[8] > 2*counts[0] {
		t.Errorf("the images were kept unevenly: %v", kept)
	}
	some, _ := fill(4096, 0)
	some.Update(func(p *Piece[string]) { p.Image = p.Convert(raster.Uint16) })
	if some.Area() > 2048 || some.Area() <= 1024 {
		t.Errorf("%d pixels of 2 bytes are kept, with a limit of 4096", some.Area())
	}
}

func TestFindPairs(t *testing.T) {
	got := FindPairs(strings.Fields(`real/a_real.png real/a_mean.tif b/NOISY_SRGB_1.PNG b/GT_SRGB_1.PNG
		noisy/c.png clean/c.png d-shot1.png d-shot2.png unreal.png unmean.png e_real.png`))
	want := []FilePair{{"real/a_real.png", "real/a_mean.tif", true}, {"b/NOISY_SRGB_1.PNG", "b/GT_SRGB_1.PNG", true},
		{"noisy/c.png", "clean/c.png", true}, {"d-shot1.png", "d-shot2.png", false}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestPartnersAreCutAlike(t *testing.T) {
	var pairs []FilePair
	for i, folder := 0, t.TempDir(); i < 3; i++ {
		pair := FilePair{Noisy: filepath.Join(folder, fmt.Sprint(i, "n")),
			Partner: filepath.Join(folder, fmt.Sprint(i, "p"))}
		noisy, negative := testimage.Photo(50, 40, 3, 3, uint64(i)), testimage.Photo(50, 40+i/2, 3, 3, uint64(i))
		for j, v := range negative.U8 {
			negative.U8[j] = ^v
		}
		writePNG(t, pair.Noisy, noisy)
		writePNG(t, pair.Partner, negative)
		pairs = append(pairs, pair)
	}
	set, skipped := PairedSet(pairs), ""
	set.Skipped = func(err error) { skipped += err.Error() }
	pool, _, err := FillPools(t.Context(), set, PoolOptions[struct{}]{Side: 30})
	if err != nil || len(pool.Pieces) != 8 || !strings.Contains(skipped, "2p are no pair") {
		t.Fatalf("error %v, passed over %q", err, skipped)
	}
	for _, piece := range pool.Pieces {
		if !slices.EqualFunc(piece.U8, piece.Partner.U8, func(a, b uint8) bool { return a == ^b }) {
			t.Fatal("a piece and its partner show different places")
		}
	}
}
