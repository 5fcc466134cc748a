package raster

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func liveBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestStacksPassThroughInLittleMemory(t *testing.T) {
	const pages, side = 300, 128
	path := filepath.Join(t.TempDir(), "stack")
	for _, format := range []Format{TIFF, FITS, NPY, PNM} {
		before, m := liveBytes(), New(side, side, 1, false, Uint16)
		file := must(os.Create(path))(t)
		w := must(NewWriter(file, Stack{Pages: pages}, EncodeOptions{Format: format}))(t)
		for i := range pages {
			m.U16[5] = uint16(i)
			must(0, w.WritePage(m))(t)
		}
		must(w.Close(), file.Close())(t)

		r := must(Open(t.Context(), path, DecodeOptions{}))(t)
		w = must(NewWriter(io.Discard, r.Stack, EncodeOptions{Format: format}))(t)
		for i := range pages - 1 {
			m := must(r.Page(pages - 1 - i))(t)
			must(0, w.WritePage(m))(t)
			if int(m.U16[5]) != pages-1-i {
				t.Fatalf("%v: page %d is number %d", format, pages-1-i, m.U16[5])
			}
		}
		if held := int64(liveBytes() - before); held > pages*side*side*2/4 {
			t.Errorf("%v holds %d bytes", format, held)
		}
		if _, err := r.Page(pages); err == nil || w.Close() == nil || r.Close() != nil {
			t.Errorf("%v: a page too many or too few is no error", format)
		}
	}
}

func TestUnlikePagesNeedAFormatThatHoldsThem(t *testing.T) {
	f := &File{Pages: []*Image{scene(5, 3, 1), scene(4, 7, 3).Convert(Float32), scene(5, 3, 1)}}
	for _, format := range []Format{TIFF, FITS} {
		data, _ := encodeBytes(t, f, EncodeOptions{Format: format})
		r := must(NewReader(t.Context(), bytes.NewReader(data), "", DecodeOptions{}))(t)
		if last := must(r.Page(r.Stack.Pages - 1))(t); !bytes.Equal(last.U8, f.Pages[2].U8) || r.Close() != nil {
			t.Errorf("%v ends in %+v", format, last)
		}
	}
	if _, err := Encode(io.Discard, f, EncodeOptions{Format: NPY}); err == nil {
		t.Error("an array took them")
	}
}
