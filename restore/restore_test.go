package restore

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/jpeg"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func psnr(a, b *raster.Image) float64 { return must(raster.PSNR(a, b, 0)) }

// seen returns the part of a scene whose blur lies wholly inside it.
func seen(scene *raster.Image, k *Kernel) *raster.Image {
	size := scene.Bounds().Size()
	return scene.Crop(image.Rectangle{k.bounds.Max.Sub(image.Pt(1, 1)), size.Add(k.bounds.Min)})
}

// convolve is the plain sum, around the edges of a float scene.
func convolve(scene *raster.Image, k *Kernel) *raster.Image {
	out, n := raster.New(scene.Width, scene.Height, scene.Channels, false, raster.Float32), scene.Channels
	for i, w := range k.weights.Data {
		for y, d := 0, k.offset(i); y < scene.Height && w != 0; y++ {
			from, to := scene.F32[wrap(y-d.Y, scene.Height)*scene.Width*n:], out.F32[y*scene.Width*n:]
			for j := range scene.Width * n {
				to[j] += w * from[wrap(j-d.X*n, scene.Width*n)]
			}
		}
	}
	return out
}

// blur returns an 8-bit photograph of a float scene, with real borders.
func blur(scene *raster.Image, k *Kernel, sigma float64) *raster.Image {
	return denoise.AddNoise(seen(convolve(scene, k), k), sigma, 1).Convert(raster.Uint8)
}

// hook is a kernel without any symmetry.
func hook() *Kernel {
	psf := raster.New(7, 7, 1, false, raster.Uint8)
	for _, i := range []int{7, 8, 16, 17, 24, 25, 33, 40, 46} {
		psf.U8[i] = uint8(100 + 3*i)
	}
	return must(KernelOf(psf))
}

func maskOf(size image.Point, marks func(x, y int) bool) *image.Alpha {
	mask := image.NewAlpha(image.Rectangle{Max: size})
	for i := range mask.Pix {
		if marks(i%size.X, i/size.X) {
			mask.Pix[i] = 255
		}
	}
	return mask
}

func TestDeblurringGainsAtTheBordersToo(t *testing.T) {
	for name, k := range map[string]*Kernel{"hook": hook(), "disk": must(Disk(3)), "motion": must(Motion(11, 30))} {
		scene := testimage.Leaves(130, 110, 3, 1)
		truth, photo := seen(scene, k).Convert(raster.Uint8), blur(scene, k, 2)
		result := must(Image(t.Context(), photo, Options{Blur: k, Noise: denoise.WhiteNoise(2)}))
		top, left := image.Rect(0, 0, photo.Width, 8), image.Rect(0, 0, 8, photo.Height)
		for part, gain := range map[image.Rectangle]float64{photo.Bounds(): 4, top: 1, left: 1} {
			before, after := psnr(truth.Crop(part), photo.Crop(part)), psnr(truth.Crop(part), result.Crop(part))
			if after < before+gain {
				t.Errorf("%s, in %v: from %.1f to %.1f dB", name, part, before, after)
			}
		}
	}
}

func TestABlurAroundTheEdgesIsRecognized(t *testing.T) {
	for _, side := range []int{64, 70} {
		scene, k := testimage.Leaves(side, side, 1, 2), hook()
		for want, photo := range map[bool]*raster.Image{true: convolve(scene, k), false: blur(scene, k, 1)} {
			if got := newDeblurring(photo, nil, k, denoise.WhiteNoise(1)).wraps; got != [2]bool{want, want} {
				t.Errorf("side %d: wraps is %v, want %t", side, got, want)
			}
		}
		result := must(Image(t.Context(), convolve(scene, k), Options{Blur: k, Noise: denoise.WhiteNoise(1)}))
		if got := psnr(scene, result); got < 35 {
			t.Errorf("side %d: %.1f dB", side, got)
		}
	}
}

func TestTilesMeetWithoutASeam(t *testing.T) {
	scene, k := testimage.Leaves(tileSide+100, 48, 1, 3), hook()
	photo, opts := blur(scene, k, 2), Options{Blur: k, Noise: denoise.WhiteNoise(2)}
	around := image.Rect(photo.Width/2-100, 0, photo.Width/2+100, photo.Height)
	seam, truth := image.Rect(92, 0, 108, photo.Height), seen(scene, k).Crop(around)
	tiled := psnr(truth.Crop(seam), must(Image(t.Context(), photo, opts)).Crop(around).Crop(seam))
	whole := psnr(truth.Crop(seam), must(Image(t.Context(), photo.Crop(around), opts)).Crop(seam))
	if tiled < whole-0.5 {
		t.Errorf("%.1f dB across the seam, and %.1f dB in one tile", tiled, whole)
	}
}

func TestTilesDoNotDependOnThoseBefore(t *testing.T) {
	k := hook()
	photo := blur(testimage.Leaves(3*tileSide+100, 24, 1, 3), k, 2)
	opts := Options{Blur: k, Noise: denoise.WhiteNoise(2)}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	inTurn := must(Image(t.Context(), photo, opts))
	runtime.GOMAXPROCS(mostLanes)
	if !slices.Equal(inTurn.U8, must(Image(t.Context(), photo, opts)).U8) {
		t.Error("the result depends on the threads")
	}
}

func TestAClippedLightDoesNotRing(t *testing.T) {
	scene, k := raster.New(100, 100, 1, false, raster.Float32), must(Motion(15, 20))
	for i := range scene.F32 {
		scene.F32[i] = 0.2 + float32(i%100)/500
		if math.Hypot(float64(i%100-50), float64(i/100-50)) < 3 {
			scene.F32[i] = 12
		}
	}
	truth := seen(scene, k).Convert(raster.Uint8)
	result := must(Image(t.Context(), blur(scene, k, 2), Options{Blur: k, Noise: denoise.WhiteNoise(2)}))
	centre := image.Pt(result.Width/2, result.Height/2)
	for i, v := range result.U8 {
		distance := math.Hypot(float64(i%result.Width-centre.X), float64(i/result.Width-centre.Y))
		if (distance > 13 || distance < 1) && math.Abs(float64(v)-float64(truth.U8[i])) > 12 {
			t.Fatalf("%.0f pixels from the light, the value is %d and not %d", distance, v, truth.U8[i])
		}
	}
}

func TestAClippedSkyStaysEven(t *testing.T) {
	scene, k := shore(96), must(Motion(13, 70))
	for i, v := range scene.F32 {
		scene.F32[i] = 2 * (v - 0.2) // from 0.1 to 1.1
	}
	result := must(Image(t.Context(), blur(scene, k, 2), Options{Blur: k, Noise: denoise.WhiteNoise(2)}))
	if darkest := slices.Min(result.Crop(image.Rect(20, 0, 80, 22)).U8); darkest < 250 {
		t.Errorf("the white sky goes down to %d", darkest)
	}
}

func TestDeblurringDoesNotDependOnTheUnitAndKeepsGaps(t *testing.T) {
	k := hook()
	plain := blur(testimage.Leaves(70, 60, 1, 4), k, 2).Convert(raster.Float32)
	plain.F32[1000] = float32(math.NaN())
	plain.F32[2000] = 1e12
	scaled := raster.New(plain.Width, plain.Height, 1, false, raster.Float64)
	for i, v := range plain.F32 {
		scaled.F64[i] = 1e9 + 1000*float64(v)
	}
	a := must(Image(t.Context(), plain, Options{Blur: k, Noise: denoise.WhiteNoise(2)}))
	b := must(Image(t.Context(), scaled, Options{Blur: k, Noise: denoise.WhiteNoise(2000)}))
	for i, v := range a.F32 {
		back := (b.F64[i] - 1e9) / 1000
		if math.IsNaN(back) != (i == 1000) || (v != v) != (i == 1000) || i != 2000 && math.Abs(back-float64(v)) > 0.01 {
			t.Fatalf("sample %d is %g in one unit and %g in the other", i, v, back)
		}
	}
}

func TestKernelAndMaskLieAsTheImageIsDisplayed(t *testing.T) {
	photo := blur(testimage.Leaves(46, 36, 1, 5), hook(), 2)
	for _, orientation := range []int{2, 5, 6, 8} {
		photo.Meta.Orientation = orientation
		opts := Options{Blur: hook(), Noise: denoise.WhiteNoise(2),
			Mask: maskOf(image.Pt(12, 12), func(x, y int) bool { return x == 3 })}
		stored, upright := must(Image(t.Context(), photo, opts)), must(Image(t.Context(), photo.Upright(), opts))
		if stored.Meta.Orientation != orientation || !slices.Equal(stored.Upright().U8, upright.U8) {
			t.Errorf("orientation %d gives another picture", orientation)
		}
	}
}

func TestAnyModelAndThreadCountServe(t *testing.T) {
	scene, k := testimage.Leaves(70, 60, 3, 6), hook()
	photo, truth := blur(scene, k, 2), seen(scene, k)
	opts := Options{Blur: k, Noise: denoise.WhiteNoise(2), Model: must(builtin.Load("dct"))}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := must(Image(t.Context(), photo, opts))
	runtime.GOMAXPROCS(3)
	if !slices.Equal(one.U8, must(Image(t.Context(), photo, opts)).U8) {
		t.Error("the result depends on the threads")
	}
	if before, after := psnr(truth, photo), psnr(truth, one); after < before+3 {
		t.Errorf("from %.1f to %.1f dB", before, after)
	}
}

func TestKernelsHaveTheirMoments(t *testing.T) {
	for name, c := range map[string]struct {
		k          *Kernel
		xx, xy, yy float64
	}{
		"gaussian": {must(Gaussian(2)), 4, 0, 4},
		"disk":     {must(Disk(8)), 16, 0, 16},
		"level":    {must(Motion(11, 0)), 10, 0, 0},
		"rising":   {must(Motion(25, 45)), 26, -26, 26},
		"ellipse":  {must(Ellipse{3, 1, 90}.Kernel()), 1, 0, 9},
		"halved":   {must(must(Gaussian(6)).halved()), 9, 0, 9},
	} {
		var xx, xy, yy float64
		for i, w := range c.k.weights.Data {
			x, y := float64(c.k.offset(i).X), float64(c.k.offset(i).Y)
			xx, xy, yy = xx+float64(w)*x*x, xy+float64(w)*x*y, yy+float64(w)*y*y
		}
		if math.Abs(xx-c.xx)+math.Abs(xy-c.xy)+math.Abs(yy-c.yy) > 0.03*(c.xx+c.yy) {
			t.Errorf("%s: the second moments are %.2f, %.2f and %.2f", name, xx, xy, yy)
		}
	}
}

func TestBadSettingsAreExplained(t *testing.T) {
	photo := testimage.Photo(20, 20, 1, 1, 1)
	psf := func(values ...float32) error {
		_, err := KernelOf(&raster.Image{Width: len(values), Height: 1, Channels: 1, F32: values})
		return err
	}
	made := func(_ *Kernel, err error) error { return err }
	run := func(opts Options) error {
		_, err := Image(t.Context(), photo, opts)
		return err
	}
	all := func(int, int) bool { return true }
	for want, err := range map[string]error{
		"all its values are zero": psf(0, 0, 0),
		"not finite":              psf(0, 1, float32(math.Inf(1))),
		"positive sum":            psf(1, -2),
		"deviation must be":       made(Gaussian(math.NaN())),
		"pixels across":           made(Disk(1e30)),
		"angle":                   made(Motion(3, math.Inf(1))),
		"kernel is empty":         run(Options{Blur: &Kernel{}}),
		"larger than the image":   run(Options{Blur: must(Disk(12))}),
		"sigma":                   run(Options{Blur: hook(), Noise: denoise.WhiteNoise(-1)}),
		"but the image only":      run(Options{Mask: maskOf(image.Pt(21, 20), all)}),
		"the whole image":         run(Options{Mask: maskOf(image.Pt(20, 20), all)}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Image(ctx, photo, Options{Blur: hook()}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after an interrupt", err)
	}
}

// asJPEG returns a grey picture after Go's JPEG coder.
func asJPEG(m *raster.Image) *raster.Image {
	var file bytes.Buffer
	grey := &image.Gray{Pix: m.Convert(raster.Uint8).U8, Stride: m.Width, Rect: m.Bounds()}
	must(0, jpeg.Encode(&file, grey, &jpeg.Options{Quality: 85}))
	return raster.FromImage(must(jpeg.Decode(&file)))
}

func TestBlurIsEstimated(t *testing.T) {
	scene := convolve(testimage.Leaves(256, 256, 1, 7), must(Gaussian(ownBlur)))
	for _, want := range []Ellipse{{1.2, 1.2, 0}, {2.5, 1.2, 30}, {2, 1, -70}} {
		photo := blur(scene, must(want.Kernel()), 2)
		for i, photo := range []*raster.Image{photo, asJPEG(photo)} {
			got := must(EstimateBlur(photo))
			if got == nil || math.Abs(got.Major/want.Major-1) > 0.15 || math.Abs(got.Minor/want.Minor-1) > 0.15 ||
				want.Major > want.Minor && math.Abs(got.Angle-want.Angle) > 8 {
				t.Errorf("picture %d: got %v, want %v", i, got, want)
			}
		}
	}
	flat := raster.New(100, 100, 3, false, raster.Uint8)
	tiny := scene.Crop(image.Rect(0, 0, 9, 9))
	for i, photo := range []*raster.Image{scene, asJPEG(scene), flat, denoise.AddNoise(flat, 5, 1), tiny} {
		if got := must(EstimateBlur(photo)); got != nil {
			t.Errorf("picture %d has a blur of %v", i, got)
		}
	}
}
