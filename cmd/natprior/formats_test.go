package main

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/raster"
	"github.com/rogpeppe/go-internal/testscript"
)

func writeInScript(ts *testscript.TestScript, path string, data []byte) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(path)), 0o777))
	ts.Check(os.WriteFile(ts.MkAbs(path), data, 0o666))
}

// scriptArray is "array PATH TYPE SIZE...": it writes a .npy file of integers from 100 to 119.
func scriptArray(ts *testscript.TestScript, _ bool, args []string) {
	var shape []int
	values, rng := 1, rand.New(rand.NewPCG(1, 2))
	for _, arg := range args[2:] {
		shape = append(shape, int(scriptNumber(ts, arg)))
		values *= shape[len(shape)-1]
	}
	var file bytes.Buffer
	ts.Check(npy.WriteHeader(&file, "<"+args[1], shape...))
	for range values {
		file.Write(binary.LittleEndian.AppendUint64(nil, 100+rng.Uint64N(20))[:args[1][1]-'0'])
	}
	writeInScript(ts, args[0], file.Bytes())
}

// scriptFixture is "fixture NAME PATH": it copies one of raster's test files.
func scriptFixture(ts *testscript.TestScript, _ bool, args []string) {
	data, err := os.ReadFile(filepath.Join("../../raster/testdata", args[0]))
	ts.Check(err)
	writeInScript(ts, args[1], data)
}

// scriptSpoil is "spoil PATH": it inverts a byte near the end of a file.
func scriptSpoil(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	data[len(data)-100] ^= 0xff
	writeInScript(ts, args[0], data)
}

// scriptAlone is "alone": it leaves no program but natprior on the PATH.
func scriptAlone(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("PATH", filepath.SplitList(ts.Getenv("PATH"))[0])
}

func TestFilesOfAnOMESetNameEachOthersResults(t *testing.T) {
	folder := t.TempDir()
	names := []string{filepath.Join(folder, "a.ome.tif"), filepath.Join(folder, "b.ome.tif")}
	for _, name := range names {
		if err := os.WriteFile(name, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for inputs, want := range map[int]string{1: "a.ome.denoised.tif ", 2: "a.ome.denoised.tif b.ome.denoised.tif"} {
		p, err := planOutputs(names[:inputs], destination{tag: resultTag, format: raster.TIFF})
		if err != nil {
			t.Fatal(err)
		}
		sibling := p.siblings(p.jobs[0])
		if got := strings.Join([]string{sibling("a.ome.tif"), sibling("b.ome.tif")}, " "); got != want {
			t.Errorf("with %d inputs the results are %q", inputs, got)
		}
	}
}
