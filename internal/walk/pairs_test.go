package walk

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
)

func TestPairs(t *testing.T) {
	for names, want := range map[string]string{
		"b.png a.png":        "[[b.png a.png]]",
		"right.png left.png": "[[left.png right.png]]",
		"a_im2.png a_im6.png m_left.png m_right.jpg": "[[m_left.png m_right.jpg] [a_im2.png a_im6.png]]",
		"imgL1.png imgL2.png imgR1.png imgR2.png":    "[[imgL1.png imgR1.png] [imgL2.png imgR2.png]]",
		"L1.png L2.png R1.png R2.png":                "[[L1.png R1.png] [L2.png R2.png]]",
		"Left/left_1.png Left/2.png Right/right_1.png Right/2.png": "[[Left/left_1.png " +
			"Right/right_1.png] [Left/2.png Right/2.png]]",
		"right/bright_l.png right/bright_r.png right/c_l.png right/c_r.png": "[[right/bright_l.png " +
			"right/bright_r.png] [right/c_l.png right/c_r.png]]",
		"a/disp0.pfm a/im0.png a/im1.png": "[[a/im0.png a/im1.png]]",
		"image_2/1.png image_2/2.png image_3/1.png image_3/2.png": "[[image_2/1.png image_3/1.png] " +
			"[image_2/2.png image_3/2.png]]",
		"10.png 11.png 8.png 9.png":                       "[[8.png 9.png] [10.png 11.png]]",
		"im0.png im1.png im2.png im3.png":                 "[[im0.png im1.png] [im2.png im3.png]]",
		"a/1.png a/2.png a/3.png b/1.png b/2.png b/3.png": "[[a/1.png b/1.png] [a/2.png b/2.png] [a/3.png b/3.png]]",
		"a/1.png a/2.png b/1.png b/2.png":                 "[[a/1.png a/2.png] [b/1.png b/2.png]]",
		"a.png":                                           "a.png has no other view",
		"a_left.png a_right.png b_left.png":               "b_left.png has no other view",
		"a_left.png b_left.png c_left.png d_left.png":     "a_left.png has no other view",
		"a_1.png a_2.png b_1.png c_1.png":                 "b_1.png has no other view",
		"a_left.jpg a_left.png a_right.png": "a_left.jpg, a_left.png, " +
			"a_right.png are named as views of one scene",
	} {
		pairs, _, err := Pairs(strings.Fields(filepath.FromSlash(names)))
		got := fmt.Sprint(pairs)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(filepath.ToSlash(got), want) {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestNumbersInNamesCompareByValue(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		a, b, width := rapid.Uint64().Draw(t, "a"), rapid.Uint64().Draw(t, "b"), rapid.IntRange(0, 25).Draw(t, "width")
		if got := CompareNumbered(fmt.Sprintf("f%d.png", a), fmt.Sprintf("f%0*d.png", width, b)); cmp.Compare(got,
			0) != cmp.Compare(a, b) {
			t.Fatalf("got %d", got)
		}
	})
}

// FuzzPairs checks that no file is in two pairs.
func FuzzPairs(f *testing.F) {
	f.Add("a_im2.png a_im6.png m_left.png m_right.jpg L/1.png R/1.png disp0.pfm")
	f.Fuzz(func(t *testing.T, names string) {
		pairs, _, _ := Pairs(slices.Compact(slices.Sorted(strings.FieldsSeq(names))))
		seen := map[string]bool{}
		for _, pair := range pairs {
			if seen[pair[0]] || seen[pair[1]] || pair[0] == pair[1] {
				t.Fatal(pairs)
			}
			seen[pair[0]], seen[pair[1]] = true, true
		}
	})
}
