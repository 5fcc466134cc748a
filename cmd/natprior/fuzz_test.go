package main

import (
	"slices"
	"strings"
	"testing"
)

func FuzzBlur(f *testing.F) {
	for text := range strings.FieldsSeq("gaussian:1.5 gaussian:2,1,30 disk:4 motion:12,-30 disk:1e9 disk:nan") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if k, err := parseBlur(text); (k == nil) == (err == nil) {
			t.Errorf("got %v and %v", k, err)
		}
	})
}

// FuzzSeries checks that no file is in two series.
func FuzzSeries(f *testing.F) {
	f.Add("a_t1_c1.tif a_t2_c1.tif A-T 03_c2.tif b/z1t1.fits.gz b/z2t1.fits.gz")
	f.Add("0_A0 0_A\x00")
	f.Fuzz(func(t *testing.T, names string) {
		paths := slices.Compact(slices.Sorted(strings.FieldsSeq(names)))
		for _, path := range slices.Concat(numberedSeries(paths)...) {
			i := slices.Index(paths, path)
			if i < 0 {
				t.Fatalf("%q is no input, or came twice", path)
			}
			paths = slices.Delete(paths, i, i+1)
		}
	})
}
