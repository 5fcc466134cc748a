package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestNumberedFilesFormSeriesAlongTimeOrDepth(t *testing.T) {
	for names, want := range map[string]string{
		"f10.png f9.png f008.png title.png":               "[[f008.png f9.png f10.png]]",
		"a_t1_c1.tif a_t1_c2.tif a_t2_c1.tif a_t2_c2.tif": "[[a_t1_c1.tif a_t2_c1.tif] [a_t1_c2.tif a_t2_c2.tif]]",
		"z1t1.tif z2t1.tif z1t2.tif z2t2.tif":             "[[z1t1.tif z1t2.tif] [z2t1.tif z2t2.tif]]",
		"pos1.tif pos2.tif ch00.tif ch01.tif":             "[]",
		"a/1.png a/2.png b/3.png a/3.jpg":                 "[[a/1.png a/2.png]]",
	} {
		if got := fmt.Sprint(numberedSeries(strings.Fields(names))); got != want {
			t.Errorf("%s gave %s", names, got)
		}
	}
}
