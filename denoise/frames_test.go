package denoise

import (
	"errors"
	"image"
	"io"
	"math"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/natprior/natprior/internal/property"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

// seen returns 160×128 pixels of a picture, shifted and turned about their middle.
func (p picture) seen(dx, dy, degrees float64) picture {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	weight := func(d float64) float64 { // Catmull-Rom
		if d = math.Abs(d); d > 1 {
			return ((2.5-0.5*d)*d-4)*d + 2
		}
		return (1.5*d-2.5)*d*d + 1
	}
	return drawPicture(160, 128, p.channels, func(x, y, c int) (v float64) {
		u, w := float64(x-80), float64(y-64)
		u, w = float64(p.width/2)+dx+u*cos-w*sin, float64(p.height/2)+dy+u*sin+w*cos
		for i := range 16 {
			x, y := int(u)-1+i%4, int(w)-1+i/4
			v += weight(u-float64(x)) * weight(w-float64(y)) *
				p.at(min(max(x, 0), p.width-1), min(max(y, 0), p.height-1), c)
		}
		return v
	})
}

func reading(frames []*raster.Image) func(int) (*raster.Image, error) {
	return func(i int) (*raster.Image, error) {
		if i >= len(frames) {
			return nil, io.EOF
		}
		return frames[i], nil
	}
}

func (s studio) noisyFrames(truths []picture, sigma float64) (frames []*raster.Image) {
	for _, truth := range truths {
		frames = append(frames, s.plusWhite(truth, sigma).stored(raster.Float32))
	}
	return frames
}

func (s studio) frame(sequence *Sequence, i int) picture {
	result, _, err := sequence.Frame(s.Context(), i)
	if err != nil {
		s.Fatal(err)
	}
	return pictureOf(result)
}

func (s studio) merged(frames []*raster.Image) Merged {
	merged, err := Merge(s.Context(), reading(frames), Options{})
	if err != nil {
		s.Fatal(err)
	}
	return merged
}

func TestNeighboursHelpAndNeverHarm(t *testing.T) {
	s := newStudio(t)
	other := pictureOf(testimage.Leaves(256, 192, 3, 1).Convert(raster.Uint8))
	for _, c := range []struct {
		name  string
		gain  float64
		scene func(i float64) picture
	}{
		{"pan", 2.3, func(i float64) picture { return s.photo.seen(2.3*i, -0.6*i, 0.3*i) }},
		{"moving thing", 1.7, func(i float64) picture {
			ground, thing := s.photo.seen(0.4*i, 0, 0), other.seen(-4.4*i, 0, 0)
			return ground.with(func(v float64, x, y, c int) float64 {
				if math.Hypot(float64(x-80)-4.4*i, float64(y-64)) < 30 {
					return thing.at(x, y, c)
				}
				return v
			})
		}},
		{"fade", 0.5, func(i float64) picture {
			return s.photo.seen(0, 0, 0).with(func(v float64, _, _, _ int) float64 { return v * (0.5 + 0.12*i) })
		}},
		{"black between fades", -0.05, func(i float64) picture {
			return s.photo.seen(0, 0, 0).with(func(v float64, _, _, _ int) float64 { return v * 0.2 * math.Abs(i) })
		}},
		{"cuts on both sides", -0.05, func(i float64) picture {
			return []picture{s.photo, other}[int(min(i*i, 1))].seen(0, 0, 0)
		}},
		{"fast motion", -0.05, func(i float64) picture { return s.photo.seen(0, 0, 40*i) }},
	} {
		var truths []picture
		for i := range 7 {
			truths = append(truths, c.scene(float64(i-3)))
		}
		frames := s.noisyFrames(truths, 25)
		alone := pictureOf(mustDenoise(t, frames[3], Options{}))
		gain := lead(s.frame(NewSequence(reading(frames), 3, Options{}), 3), alone, truths[3], everywhere)
		t.Logf("%s: %.2f dB", c.name, gain)
		if !(gain > c.gain) {
			t.Errorf("%s: gained %.2f dB", c.name, gain)
		}
	}
}

func TestRepeatedFramesAreNotTakenForMore(t *testing.T) {
	s := newStudio(t)
	truth := s.photo.seen(0, 0, 0)
	frames := slices.Repeat(s.noisyFrames([]picture{truth}, 25), 5)
	alone := pictureOf(mustDenoise(t, frames[2], Options{}))
	gain := lead(s.frame(NewSequence(reading(frames), 2, Options{}), 2), alone, truth, everywhere)
	if math.Abs(gain) > 0.05 {
		t.Errorf("they change the result by %.2f dB", gain)
	}
}

func TestAnEventOfOneFrameStaysInIt(t *testing.T) {
	s := newStudio(t)
	sky := stars(func(int, int) float64 { return 0 }).crop(image.Rect(0, 0, 144, 144))
	spots := stars(func(int, int) float64 { return 5 * 20 }).crop(image.Rect(0, 0, 144, 144))
	frames := s.noisyFrames([]picture{sky, sky, sky, spots, sky, sky, sky}, 20)
	light := func(p picture) (sum float64) {
		p.with(func(v float64, x, y, _ int) float64 {
			if lattice(x, y) < 5 {
				sum += v - 800
			}
			return v
		})
		return sum
	}
	sequence := NewSequence(reading(frames), 3, Options{})
	kept, leaked := light(s.frame(sequence, 3))/light(spots), light(s.frame(sequence, 4))/light(spots)
	if kept < 0.85 || math.Abs(leaked) > 0.1 {
		t.Errorf("it keeps %.2f of its light, and the next frame gets %.2f", kept, leaked)
	}
}

func TestAFrameIgnoresOrderAndThreads(t *testing.T) {
	s := newStudio(t)
	frames := s.noisyFrames([]picture{s.photo.seen(0, 0, 0), s.photo.seen(1, 2, 1), s.photo.seen(2, 3, 2),
		s.photo.seen(4, 4, 3)}, 15)
	reads, read := 0, reading(frames)
	inOrder := NewSequence(func(i int) (*raster.Image, error) {
		reads++
		if i != reads-1 {
			t.Errorf("read %d is of frame %d", reads, i)
		}
		return read(i)
	}, 1, Options{})
	var want []picture
	for i := range frames {
		want = append(want, s.frame(inOrder, i))
	}
	if _, _, err := inOrder.Frame(t.Context(), len(frames)); err != io.EOF {
		t.Errorf("past the end: %v", err)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	if got := s.frame(NewSequence(read, 1, Options{}), 2); !slices.Equal(got.v, want[2].v) {
		t.Error("a frame that is asked for alone differs")
	}
}

func TestFramesOfEverySizeAndDepthMerge(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		side := rapid.IntRange(1, 60)
		clean := testimage.Leaves(side.Draw(r, "width"), side.Draw(r, "height"),
			rapid.SampledFrom([]int{1, 3}).Draw(r, "channels"), 1)
		sigma := rapid.SampledFrom([]float64{0, 15}).Draw(r, "sigma")
		depth := raster.Depth(rapid.IntRange(0, 2).Draw(r, "depth"))
		var frames []*raster.Image
		for seed := range uint64(3) {
			frames = append(frames, AddNoise(clean, sigma, seed).Convert(depth))
		}
		merged, err := Merge(t.Context(), reading(frames), Options{Noise: WhiteNoise(15)})
		if err != nil || merged.Image.Bounds() != clean.Bounds() || merged.Image.Depth() != depth {
			r.Fatal(merged, err)
		}
		// In a few pixels, a single frame can be the closer one by chance.
		slack := 1 + 20/math.Sqrt(float64(clean.Width*clean.Height))
		if psnr := psnrOf(r, clean, merged.Image); !(psnr > min(psnrOf(r, clean, frames[0]), 25)-slack) {
			r.Fatalf("%.1f dB", psnr)
		}
	})
}

func TestABurstMergesWithoutItsStranger(t *testing.T) {
	s := newStudio(t)
	truths := []picture{s.photo.seen(0, 0, 0)}
	for range 7 {
		exposure, within := 0.93+0.14*s.Float64(), func(most float64) float64 { return most * (2*s.Float64() - 1) }
		truths = append(truths,
			s.photo.seen(within(15), within(12), within(3)).with(func(v float64, _, _, _ int) float64 {
				return exposure * v
			}))
	}
	// Somebody walks through one frame, and another is of something else.
	truths[2] = truths[2].with(func(v float64, x, y, _ int) float64 {
		if image.Pt(x, y).In(image.Rect(60, 30, 90, 100)) {
			return 250
		}
		return v
	})
	truths = slices.Insert(truths, 5, pictureOf(testimage.Leaves(160, 128, 3, 1).Convert(raster.Uint8)))
	frames := s.noisyFrames(truths, 25)
	merged, alone := s.merged(frames), pictureOf(mustDenoise(t, frames[0], Options{}))
	middle := func(x, y, _ int) bool { return image.Pt(x, y).In(image.Rect(40, 20, 120, 108)) }
	gain := lead(pictureOf(merged.Image), alone, truths[0], middle)
	if gain < 3 || !slices.Equal(merged.LeftOut, []int{5}) {
		t.Errorf("gained %.2f dB, without %v", gain, merged.LeftOut)
	}

	frames[1] = frames[1].Crop(image.Rect(0, 0, 100, 100))
	_, err := Merge(t.Context(), reading(frames), Options{})
	if e, ok := errors.AsType[*FrameError](err); !ok || e.Frame != 1 {
		t.Errorf("a frame of another size gave %v", err)
	}
}

func TestTrailsLeaveNoGhostInTheSky(t *testing.T) {
	s := newStudio(t)
	sky := stars(func(x, y int) float64 { return 200 * math.Pow(1.15, float64(6*y+x)) })
	var frames []*raster.Image
	for i := range 4 {
		shift := float64(7 * i)
		frames = append(frames, s.shot(sky.seen(shift, -shift/2, 0).with(func(v float64, x, y, _ int) float64 {
			// Each frame has its own satellite, bright or faint, and a cosmic ray.
			distance := float64(y-40) - (0.3-0.4*float64(i))*float64(x-20*i)
			return v + []float64{5000, 300}[i%2]*math.Exp(-distance*distance/2) +
				3e4*max(0, 1-math.Hypot(float64(x-30-20*i), float64(y-110)))
		}), 1).stored(raster.Uint16))
	}
	truth, worst := sky.seen(0, 0, 0), 0.0
	pictureOf(s.merged(frames).Image).with(func(v float64, x, y, _ int) float64 {
		if lattice(x+64, y+80) > 12 && min(x, y, 159-x, 127-y) > 24 {
			worst = max(worst, math.Abs(v-truth.at(x, y, 0)))
		}
		return v
	})
	if deviation := math.Sqrt(800); worst > 2.5*deviation {
		t.Errorf("the sky is off by %.1f deviations", worst/deviation)
	}
}

func BenchmarkSequence(b *testing.B) {
	var frames []*raster.Image
	for i := range 9 {
		frames = append(frames,
			AddNoise(testimage.Leaves(1300, 720, 3, 1).Crop(image.Rect(i, 0, 1280+i, 720)), 25, uint64(i)))
	}
	sequence := NewSequence(func(i int) (*raster.Image, error) {
		return frames[i%len(frames)], nil
	}, DefaultNeighbours, Options{})
	for i := 0; b.Loop(); i++ {
		if _, _, err := sequence.Frame(b.Context(), i); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*1280*720), "ns/pixel")
}
