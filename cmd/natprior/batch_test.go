package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
	"pgregory.net/rapid"
)

// writePixel makes a PNG of one pixel, whatever the name says.
func writePixel(path string) error {
	return testimage.Write(path, raster.New(1, 1, 1, false, raster.Uint8))
}

// interrupting copies a.png, and interrupts any other job once that copy exists.
type interrupting struct {
	*denoising
	interrupt func()
}

func (w interrupting) compute(ctx context.Context, _ func(float64)) error {
	for ; filepath.Base(w.output) != "a.png" && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if _, err := os.Stat("out/a.png"); err == nil {
			w.interrupt()
		}
	}
	return ctx.Err()
}

// The second image is computed only once the first is on disk, which needs the
// two to overlap. Then comes the interrupt.
func TestWritingOverlapsAndInterruptLeavesWholeFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"in/a.png", "in/b.png", "in/c.png"} {
		if err := writePixel(name); err != nil {
			t.Fatal(err)
		}
	}
	plan, err := planOutputs([]string{"in"}, destination{path: "out"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	var log strings.Builder
	b := batch{plan: plan, screen: &console{err: &log, columns: func() int { return 0 }}}
	b.start = func(j job) work { return interrupting{&denoising{filtering: filtering{job: j}}, interrupt} }
	if err := b.run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want an interrupt", err)
	}
	if left, _ := filepath.Glob("out/*"); len(left) != 1 || !strings.Contains(log.String(), "2 left") {
		t.Errorf("left %q and said %q", left, &log)
	}
}

func TestNoTwoInputsShareAnOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	var files []string
	for _, folder := range []string{"a", "b/a"} {
		for _, name := range []string{"p", "p.png", "P.PNG", "p.jpg", "p.webp", "p.jpg.png", "p-2.png"} {
			files = append(files, filepath.Join(folder, name))
			if err := writePixel(files[len(files)-1]); err != nil {
				t.Fatal(err)
			}
		}
	}
	property.Check(t, func(t *rapid.T) {
		inputs := rapid.SliceOfN(rapid.SampledFrom(slices.Concat(files, []string{"a", "b", "b/a", "."})), 1, 6).Draw(t,
			"inputs")
		plan, err := planOutputs(inputs, destination{
			tag:    resultTag,
			writes: rapid.SampledFrom([]string{"", ".other"}).Draw(t, "extension"),
			path:   rapid.SampledFrom([]string{"", "out/"}).Draw(t, "output"),
			format: rapid.SampledFrom([]raster.Format{0, raster.JPEG}).Draw(t, "format"),
		})
		if err != nil {
			t.Fatal(err)
		}
		taken := map[string]bool{}
		for _, j := range plan.jobs {
			format, _ := raster.FormatFor(j.output)
			key := strings.ToLower(j.output)
			if j.err != nil || taken[key] || format != j.format && filepath.Ext(key) != ".other" ||
				!filepath.IsLocal(j.output) || slices.Contains(files, j.output) {
				t.Fatalf("%s -> %s as %v: %v", j.input.Path(), j.output, j.format, j.err)
			}
			taken[key] = true
		}
	})
}

func TestQueueGivesBackItsTasks(t *testing.T) {
	tasks := []*task{
		{job: job{input: walk.File{Input: "in", Rel: "a\xff", FolderPerm: 0o750}, output: "b", format: raster.PNG}},
		{job: job{input: walk.File{Input: "c"}, pixels: 1 << 40, occupant: "d"}, skip: true, replace: true},
		{job: job{input: walk.File{Input: "e"}, err: errors.New("bad")}},
	}
	var q queue
	for _, task := range tasks {
		q.push(task)
	}
	for _, want := range append(tasks, nil) {
		if got := q.pop(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
