package main

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"natprior": main})
}

// TestScripts runs the command-line sessions in testdata/*.txtar.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":   scriptStatus,
			"image":    scriptImage,
			"shots":    scriptShots,
			"truncate": scriptTruncate,
			"files":    scriptFiles,
			"psnr":     scriptPSNR,
			"array":    scriptArray,
			"fixture":  scriptFixture,
			"spoil":    scriptSpoil,
			"alone":    scriptAlone,
			"private":  scriptPrivate,
		},
	})
}

// scriptStatus is "status N PROGRAM ARG...": it runs a program that must exit with status N.
func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func scriptNumber(ts *testscript.TestScript, text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	ts.Check(err)
	return value
}

// scriptImage is "image PATH SIGMA [8|16|float] [PAGES]": it writes a 64x48
// colour picture of a disc on a ramp, with white noise.
func scriptImage(ts *testscript.TestScript, _ bool, args []string) {
	args = append(args, []string{"8", "1"}[len(args)-2:]...)
	depth := map[string]raster.Depth{"8": raster.Uint8, "16": raster.Uint16, "float": raster.Float32}[args[2]]
	pages := discs(int(scriptNumber(ts, args[3])), scriptNumber(ts, args[1]), depth)
	ts.Check(testimage.Write(ts.MkAbs(args[0]), pages...))
}

// scriptShots is "shots SIGMA PATH...": it writes that picture to each file, with other noise.
func scriptShots(ts *testscript.TestScript, _ bool, args []string) {
	for i, shot := range discs(len(args)-1, scriptNumber(ts, args[0]), raster.Uint8) {
		ts.Check(testimage.Write(ts.MkAbs(args[1+i]), shot))
	}
}

func discs(n int, sigma float64, depth raster.Depth) (pages []*raster.Image) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range n {
		img := raster.New(64, 48, 3, false, raster.Float32)
		for i := range img.F32 {
			x, y, c := float64(i/3%64), float64(i/3/64), float64(i%3)
			value := 0.3 + x/400 + c/20
			if math.Hypot(x-30, y-20) < 12 {
				value += 0.2
			}
			img.F32[i] = float32(value + sigma/255*rng.NormFloat64())
		}
		pages = append(pages, img.Convert(depth))
	}
	return pages
}

// scriptTruncate is "truncate PATH": it cuts a file in half.
func scriptTruncate(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))/2)))
}

// scriptFiles is "files FOLDER NAME...": the folder holds just these files, hidden ones included.
func scriptFiles(ts *testscript.TestScript, _ bool, args []string) {
	var got []string
	ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(args[0])), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	}))
	slices.Sort(got)
	if want := slices.Sorted(slices.Values(args[1:])); !slices.Equal(got, want) {
		ts.Fatalf("%s holds %q, want %q", args[0], got, want)
	}
}

// scriptPSNR is "psnr REFERENCE IMAGE DB": the images agree to at least so many decibels.
func scriptPSNR(ts *testscript.TestScript, negated bool, args []string) {
	a, err := raster.ReadFile(ts.MkAbs(args[0]), raster.DecodeOptions{})
	ts.Check(err)
	b, err := raster.ReadFile(ts.MkAbs(args[1]), raster.DecodeOptions{})
	ts.Check(err)
	psnr, err := raster.PSNR(a.Pages[0], b.Pages[0], 0)
	ts.Check(err)
	if (psnr >= scriptNumber(ts, args[2])) == negated {
		ts.Fatalf("PSNR is %.2f dB", psnr)
	}
}

// scriptPrivate is "private PATH": only its owner may use the file.
func scriptPrivate(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if info.Mode()&0o077 != 0 {
		ts.Fatalf("mode is %v", info.Mode())
	}
}
