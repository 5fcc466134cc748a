package dataset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

// deadLeaves returns a square 8-bit picture with a little grain.
func deadLeaves(seed uint64, size, channels int) *raster.Image {
	return testimage.Photo(size, size, channels, 0.7, seed)
}

func writePNG(t *testing.T, path string, m *raster.Image) {
	if err := testimage.Write(path, m); err != nil {
		t.Fatal(err)
	}
}

func TestSetPassesOverWhatItCannotUse(t *testing.T) {
	dir := t.TempDir()
	for i, name := range []string{"a", "b", "c", "d", "e", "f"} {
		writePNG(t, filepath.Join(dir, name+".png"), testimage.AsRGB(deadLeaves(uint64(i), 20, 1)))
	}
	writePNG(t, filepath.Join(dir, "a2.png"), deadLeaves(0, 20, 1).Convert(raster.Uint16))
	writePNG(t, filepath.Join(dir, "b2.png"), raster.New(9, 9, 3, false, raster.Uint8))
	os.WriteFile(filepath.Join(dir, "c2.png"), []byte("\x89PNG\r\n\x1a\ncut"), 0o666)
	os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("not a picture"), 0o666)

	set := NewSet(dir)
	var skipped []string
	set.Skipped = func(err error) { skipped = append(skipped, strings.TrimPrefix(err.Error(), dir)[1:]) }
	for range 2 {
		var names []string
		err := set.Each(t.Context(), func(m Image) error {
			names = append(names, filepath.Base(m.Name)[:1])
			if m.Channels != 1 || m.HeldOut != (len(names) == 5) {
				t.Errorf("%s has %d channels, held out: %t", m.Name, m.Channels, m.HeldOut)
			}
			return nil
		})
		if err != nil || strings.Join(names, "") != "abcdef" {
			t.Fatalf("visited %v, error %v", names, err)
		}
	}
	if !slices.EqualFunc(skipped, []string{"a2.png: a duplicate", "b2.png: constant", "c2.png: "}, strings.HasPrefix) {
		t.Errorf("skipped %q", skipped)
	}
	if got := set.Hashes(true); !slices.Equal(got, []string{Hash(deadLeaves(4, 20, 1))}) ||
		len(set.Hashes(false)) != 5 {
		t.Errorf("held out %v", got)
	}
}

func TestStepIsThatOfTheStoredLevels(t *testing.T) {
	shifted := raster.New(3, 1, 1, false, raster.Uint16)
	copy(shifted.U16, []uint16{160, 4000, 48})
	for m, want := range map[*raster.Image]float32{
		deadLeaves(0, 20, 1):                        1. / 255,
		deadLeaves(0, 20, 3).Convert(raster.Uint16): 1. / 255,
		shifted: 16. / 65535,
	} {
		if image, _ := examine(m); image.Step != want {
			t.Errorf("step %g, want %g", image.Step, want)
		}
	}
}
