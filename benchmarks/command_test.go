//go:build linux || darwin

package benchmarks

import (
	"flag"
	"image"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/natprior/natprior/raster"
)

var photo = flag.String("photo", "", "absolute path of the JPEG photo for BenchmarkCommand")

// timings collects the runs of one command.
type timings struct {
	seconds []float64
	peak    float64 // bytes resident
}

func (t *timings) run(b *testing.B, program string, args ...string) {
	cmd, start := exec.Command(program, args...), time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	t.seconds = append(t.seconds, time.Since(start).Seconds())
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	t.peak = max(t.peak, peak)
}

func (t *timings) median() float64 { return slices.Sorted(slices.Values(t.seconds))[len(t.seconds)/2] }

// BenchmarkCommand times whole commands, start-up and files included, on the
// photo and on a 256x256 crop of it. Each round runs natprior with JPEG and
// with PNG output, then ffmpeg, so all meet the same load. Times are medians.
func BenchmarkCommand(b *testing.B) {
	if _, err := exec.LookPath("ffmpeg"); err != nil || *photo == "" {
		b.Skip("needs ffmpeg and -photo FILE")
	}
	info, err := raster.ReadInfo(*photo)
	if err != nil {
		b.Fatal(err)
	}
	folder := b.TempDir()
	natprior, crop := filepath.Join(folder, "natprior"), filepath.Join(folder, "crop.jpg")
	var setUp timings
	setUp.run(b, "go", "build", "-o", natprior, "../cmd/natprior")
	setUp.run(b, "ffmpeg", "-i", *photo, "-vf", "crop=256:256", "-q:v", "2", crop)

	for _, c := range []struct {
		input string
		size  image.Point
	}{{*photo, image.Pt(info.Width, info.Height)}, {crop, image.Pt(256, 256)}} {
		b.Run(strconv.Itoa(c.size.X)+"x"+strconv.Itoa(c.size.Y), func(b *testing.B) {
			var jpeg, png, peer timings
			out := filepath.Join(folder, "out")
			for b.Loop() {
				jpeg.run(b, natprior, "denoise", c.input, "--force", "-o", out+".jpg")
				png.run(b, natprior, "denoise", c.input, "--force", "-o", out+".png")
				peer.run(b, "ffmpeg", "-y", "-i", c.input, "-vf", "nlmeans=s=8", "-q:v", "2", out+".ffmpeg.jpg")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(jpeg.median(), "natprior-s")
			b.ReportMetric(peer.median(), "ffmpeg-s")
			b.ReportMetric(peer.median()/jpeg.median(), "ffmpeg/natprior")
			b.ReportMetric(png.median()/jpeg.median(), "png/jpeg")
			b.ReportMetric(max(jpeg.peak, png.peak)/1e6, "natprior-MB")
			b.ReportMetric(peer.peak/1e6, "ffmpeg-MB")
		})
	}
}
