package dataset

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
	"pgregory.net/rapid"
)

// countingClip has the value 20000 + x + width (y + height t).
func countingClip(width, height, frames int) (clip []*raster.Image) {
	for t := range frames {
		frame := raster.New(width, height, 1, false, raster.Uint16)
		for i := range frame.U16 {
			frame.U16[i] = uint16(20000 + i + t*width*height)
		}
		clip = append(clip, frame)
	}
	return clip
}

func y4mOf(tags string, clip []*raster.Image) []byte {
	stream := fmt.Appendf(nil, "YUV4MPEG2 W%d H%d Cmono %s\n", clip[0].Width, clip[0].Height, tags)
	for _, frame := range clip {
		stream = append(append(stream, "FRAME\n"...), frame.U8...)
	}
	return stream
}

func clipFile(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustDrawBlocks(t *testing.T, clips *Clips, side, frames, count int) prior.Matrix {
	t.Helper()
	x, err := DrawBlocks(t.Context(), clips, prior.Window{Side: side, Frames: frames}, 1, count, 1)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestBlocksAreCutOnceFromEachPlace(t *testing.T) {
	const width, height, length = 7, 5, 9
	clips := ClipsOf(countingClip(width, height, length))
	property.Check(t, func(t *rapid.T) {
		side, frames := rapid.IntRange(1, 5).Draw(t, "side"), rapid.IntRange(1, 3).Draw(t, "frames")
		lag := rapid.IntRange(1, 4).Draw(t, "lag")
		window, count := prior.Window{Side: side, Frames: frames}, rapid.IntRange(1, 400).Draw(t, "count")
		x, err := DrawBlocks(t.Context(), clips, window, lag, count, 3)
		if want := min(count, (width-side+1)*(height-side+1)*(length-(frames-1)*lag)); err != nil || x.Rows != want {
			t.Fatalf("%d blocks, %v; want %d", x.Rows, err, want)
		}
		seen := map[float64]bool{}
		err = EachBlock(t.Context(), clips, window, lag, count, 3, func(block []float32) error {
			first := math.Round(65535 * float64(block[0]))
			if seen[first] || !slices.Equal(block, x.Row(len(seen))) {
				t.Fatalf("block %d is repeated, or not that of DrawBlocks", len(seen))
			}
			seen[first] = true
			for i, v := range block {
				if want := first + float64(i%side+width*(i/side%side+height*lag*(i/side/side))); math.Abs(
					65535*float64(v)-want) > 1.01 {
					t.Fatalf("value %d is %v, want %v", i, 65535*v, want)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestBlocksAvoidCutsBarsAndHoles(t *testing.T) {
	var clip []*raster.Image
	for i, frame := range slices.Concat(testimage.Pan(64, 10, 1), testimage.Pan(64, 12, 2)) {
		frame = frame.Convert(raster.Float32)
		kernel.Affine(frame.F32, frame.F32, 0.5, float32(1+min(1, i/10))) // the shots have values of their own
		clear(frame.F32[:9*64])
		clear(frame.F32[56*64:])
		frame.F32[30*64+30] = float32(math.NaN())
		clip = append(clip, frame)
	}
	clips, levels := ClipsOf(clip), [3]int{}
	for _, block := range kernel.Rows(mustDrawBlocks(t, clips, 6, 4, 2000)) {
		low, high := slices.Min(block), slices.Max(block)
		if !(low >= 1 && int(low) == int(high)) {
			t.Fatalf("a block has values from %v to %v", low, high)
		}
		levels[int(low)]++
	}
	if share := float64(levels[1]) / 2000; math.Abs(share-7.0/16) > 0.04 {
		t.Errorf("the first shot gave a share of %.2f, want 7/16", share)
	}
}

func TestFormsOfVideoGiveTheSameBlocks(t *testing.T) {
	clip, folder := testimage.Pan(16, 12, 1), t.TempDir()
	clip[5] = clip[4]
	for i, frame := range clip {
		if err := testimage.Write(filepath.Join(folder, "frames", fmt.Sprint("f", i+1, ".png")), frame); err != nil {
			t.Fatal(err)
		}
	}
	if err := testimage.Write(filepath.Join(folder, "pages.tif"), clip...); err != nil {
		t.Fatal(err)
	}
	want := mustDrawBlocks(t, ClipsOf(clip), 4, 3, 300)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, path := range []string{filepath.Join(folder, "frames"), filepath.Join(folder, "pages.tif"),
		clipFile(t, "unnamed", append(y4mOf("", clip), "FRAME\ncut"...))} {
		if got := mustDrawBlocks(t, NewClips(path), 4, 3, 300); !slices.Equal(got.Data, want.Data) {
			t.Errorf("%s gives other blocks", path)
		}
	}
	both := NewClips(folder)
	mustDrawBlocks(t, both, 4, 3, 1)
	if len(both.Hashes()) != 2 || both.Rate() != 0 {
		t.Errorf("a folder of two clips has hashes %v and rate %v", both.Hashes(), both.Rate())
	}
}

func TestLimitedRangeAndInterlacing(t *testing.T) {
	frame := &raster.Image{Width: 4, Height: 4, U8: bytes.Repeat([]byte{235, 235, 16, 16, 99, 99, 99, 99}, 2)}
	clips := NewClips(clipFile(t, "a.y4m", y4mOf("It F25:1 XCOLORRANGE=LIMITED", []*raster.Image{frame, frame})))
	x := mustDrawBlocks(t, clips, 2, 2, 10)
	for i, v := range x.Data {
		if want := float32(1 - i%2); max(v-want, want-v) > 0.5/219 || clips.Rate() != 25 {
			t.Fatalf("got %v at %v Hz, want white and black in turn at 25", x.Data, clips.Rate())
		}
	}
}

func TestLongVideoIsThinnedEvenly(t *testing.T) {
	const length, budget = 1500, 30 * volumeFrames * (64*4 + frameOverhead)
	clip := make([]*raster.Image, length)
	for i := range clip {
		clip[i] = &raster.Image{Width: 640, Height: 4, Channels: 1, U8: bytes.Repeat([]byte{byte(50 + i/10)}, 640*4)}
	}
	clips := NewClips(clipFile(t, "long.y4m", y4mOf("", clip)))
	clips.budget = budget
	var thirds [3]int
	for _, block := range kernel.Rows(mustDrawBlocks(t, clips, 1, 11, 900)) {
		first := int(math.Round(255 * float64(block[0])))
		thirds[(first-50)/50]++
		if int(math.Round(255*float64(block[10]))) != first+1 {
			t.Fatalf("the frames of %v are not consecutive", block)
		}
	}
	if held := clips.footage.held; held > budget || held < budget*8/10 || slices.Min(thirds[:]) < 150 {
		t.Errorf("%d of %d bytes are held, and the thirds of the video gave %v blocks", held, budget, thirds)
	}
}

func TestUnfitVideoIsExplained(t *testing.T) {
	black := raster.New(16, 16, 1, false, raster.Uint8)
	for want, clip := range map[string][]*raster.Image{
		"clip 1 has no frames":        nil,
		"clip 1 is only one frame":    testimage.Pan(16, 1, 1),
		"clip 1 has 3 frames":         testimage.Pan(16, 3, 1),
		"clip 1 is black":             slices.Repeat([]*raster.Image{black}, 9),
		"smaller than a block":        countingClip(5, 20, 9),
		"has a frame of 20x20 pixels": append(testimage.Pan(16, 9, 1), testimage.Pan(20, 1, 1)...),
	} {
		if _, err := DrawBlocks(t.Context(), ClipsOf(clip), prior.Window{Side: 11, Frames: 9}, 1, 10,
			0); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkDrawBlocks(b *testing.B) {
	path := clipFile(b, "a.y4m", y4mOf("", testimage.Pan(720, 50, 1)))
	for b.Loop() {
		if _, err := DrawBlocks(b.Context(), NewClips(path), prior.Window{Side: 11, Frames: 9},
			1, 20_000, 1); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzClips(f *testing.F) {
	f.Add(y4mOf("F25:1", testimage.Pan(3, 4, 1)))
	f.Add([]byte("YUV4MPEG2 W3 H3 It Cmono10\nFRAME\nabcdefghijklmnopqrFRAME\nabcdefghijklmnopqr"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		clips := NewClips(clipFile(t, "a.y4m", stream))
		clips.Decode.MaxPixels, clips.budget = 1<<16, 4000
		if x, err := DrawBlocks(t.Context(), clips, prior.Window{Side: 2, Frames: 2}, 1, 5, 1); err == nil &&
			(x.Rows == 0 || !Finite(x.Data)) {
			t.Fatalf("got %v", x)
		}
	})
}

func TestUnrelatedPicturesAreNoClip(t *testing.T) {
	folder := t.TempDir()
	for i := range 4 {
		if err := testimage.Write(filepath.Join(folder, fmt.Sprint("IMG_", i, ".png")),
			testimage.Photo(48, 48, 1, 0, uint64(i))); err != nil {
			t.Fatal(err)
		}
	}
	for _, allowed := range []bool{false, true} {
		clips := NewClips(folder)
		clips.AllowUnrelated = allowed
		_, err := DrawBlocks(t.Context(), clips, prior.Window{Side: 4, Frames: 2}, 1, 10, 0)
		if allowed != (err == nil) || err != nil &&
			!strings.Contains(err.Error(), "IMG_0.png and the images after it are unrelated") {
			t.Errorf("allowed %v: %v", allowed, err)
		}
	}
}
