package benchmarks

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

var (
	textures = flag.String("textures", "", "absolute path of the folder of exemplars for BenchmarkSynthQuality")
	keep     = flag.String("keep", "", "absolute path of a folder in which that keeps its results, "+
		"and finds G'MIC's from an earlier run")
)

func run(b *testing.B, program string, args ...string) {
	cmd := exec.Command(program, args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v\n%s", cmd, err, output)
	}
}

// gmic runs one of G'MIC's methods. It reads and writes fixed names, because it
// takes commas, braces and more in a file name for syntax.
func gmic(b *testing.B, method, input, output string, side int) {
	b.Chdir(b.TempDir())
	image, err := firstPage(b.Context(), input, raster.DecodeOptions{})
	if err != nil {
		b.Fatal(err)
	}
	if err := testimage.Write("in.png", image.Upright().Convert(raster.Uint8)); err != nil {
		b.Fatal(err)
	}
	run(b, "gmic", "in.png", method, fmt.Sprintf("%d,%[1]d", side), "cut", "0,255", "round", "output", "out.png")
	result, err := os.ReadFile("out.png")
	if err := cmp.Or(err, os.WriteFile(output, result, 0o666)); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkSynthQuality prints the scores of 512x512 textures: from each exemplar
// beside G'MIC's syntexturize_matchpatch, and from its model beside syntexturize.
func BenchmarkSynthQuality(b *testing.B) {
	if _, err := exec.LookPath("gmic"); err != nil || *textures == "" {
		b.Skip("needs gmic and -textures DIR")
	}
	natprior := filepath.Join(b.TempDir(), "natprior")
	run(b, "go", "build", "-o", natprior, "../cmd/natprior")
	entries, err := os.ReadDir(*textures)
	folder := cmp.Or(*keep, b.TempDir())
	if err := cmp.Or(err, os.MkdirAll(folder, 0o777)); err != nil {
		b.Fatal(err)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "natprior / G'MIC\tpatches\tcopied\tcolours\tdetail\tpatches, from the model")
	totals := map[string]float64{}
	for _, entry := range entries {
		input := filepath.Join(*textures, entry.Name())
		name := strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))
		path := func(method string) string { return filepath.Join(folder, name+"."+method+".png") }
		original, err := firstPage(b.Context(), input, raster.DecodeOptions{})
		if err != nil {
			b.Log(err)
			continue
		}
		model := filepath.Join(folder, name+".prior")
		run(b, natprior, "synth", input, "--size", "512", "--force", "-o", path("exemplar"))
		run(b, natprior, "train", input, "--for", "synth", "--force", "-o", model)
		run(b, natprior, "synth", "-m", model, "--size", "512", "--force", "-o", path("model"))
		var scores [4]TextureScore
		for i, method := range []string{"exemplar", "syntexturize_matchpatch", "model", "syntexturize"} {
			if _, err := os.Stat(path(method)); err != nil {
				gmic(b, method, input, path(method), 512)
			}
			result, err := firstPage(b.Context(), path(method), raster.DecodeOptions{})
			if err == nil {
				scores[i], err = CompareTextures(original, result)
			}
			if err != nil {
				b.Fatal(err)
			}
		}
		ours, peer, alone, gaussian := scores[0], scores[1], scores[2], scores[3]
		fmt.Fprintf(table, "%s\t%.2f / %.2f\t%.2f / %.2f\t%.2f / %.2f\t%.2f / %.2f\t%.2f / %.2f\n",
			name, ours.Patches, peer.Patches,
			ours.Copied, peer.Copied, ours.Colours, peer.Colours, ours.Detail, peer.Detail,
			alone.Patches, gaussian.Patches)
		for count, met := range map[string]bool{
			"textures": true, "closer-patches": ours.Patches < peer.Patches,
			"no-more-copied":     ours.Copied <= peer.Copied,
			"no-further-colours": ours.Colours <= peer.Colours, "detail-within-15%": ours.Detail > 0.85 &&
				ours.Detail < 1.15,
		} {
			if met {
				totals[count]++
			}
		}
		totals["model/gaussian"] += alone.Patches / gaussian.Patches
	}
	if err := table.Flush(); err != nil {
		b.Fatal(err)
	}
	totals["model/gaussian"] /= totals["textures"]
	b.ReportMetric(0, "ns/op")
	for unit, total := range totals {
		b.ReportMetric(total, unit)
	}
}
