package denoise

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel"
	"github.com/natprior/natprior/internal/yuv"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

// blurredNoise returns noise of deviation 1 that was filtered passes times with
// (1, 2, 1) in each direction.
func blurredNoise(width, height, passes int, rng *rand.Rand) []float32 {
	n := make([]float32, width*height+2*passes*(width+1))
	for i := range n {
		n[i] = float32(rng.NormFloat64())
	}
	for range passes {
		for _, step := range []int{1, width, 1, width} {
			kernel.Axpy(n[:len(n)-step], slices.Clone(n[step:]), 1)
			n = n[:len(n)-step]
		}
		kernel.Scale(n, n, 1./16)
	}
	kernel.Scale(n, n, float32(1/math.Sqrt(float64(kernel.Dot(n, n))/float64(len(n)))))
	return n
}

// addPlanes adds noise, given in luma/chroma planes, to a copy of img.
func addPlanes(img *raster.Image, planes [][]float32) *raster.Image {
	noisy, rgb := img.Convert(raster.Float32), kernel.Rows(kernel.NewMatrix(len(planes), len(planes[0])))
	yuv.ToRGB(rgb, planes)
	for i := range noisy.F32 {
		noisy.F32[i] += rgb[i%len(rgb)][i/len(rgb)]
	}
	return noisy
}

// cameraNoise adds soft grain of the given deviation, in 1/255, to luma, and
// coarser noise of half that to chroma.
func cameraNoise(img *raster.Image, sigma float32, seed uint64) *raster.Image {
	rng := rand.New(rand.NewPCG(seed, 9))
	var planes [][]float32
	for c := range img.Channels {
		n := blurredNoise(img.Width, img.Height, 1+5*min(c, 1), rng)
		kernel.Combine(n, n, blurredNoise(img.Width, img.Height, 0, rng), sigma/255/float32(1+min(c, 1)), 0.1*sigma/255)
		planes = append(planes, n)
	}
	return addPlanes(img, planes)
}

func mustEstimate(t *testing.T, img *raster.Image) *Noise {
	t.Helper()
	noise, err := EstimateNoise(t.Context(), img)
	if err != nil {
		t.Fatal(err)
	}
	return noise
}

func TestWhiteNoiseIsMeasured(t *testing.T) {
	for _, channels := range []int{1, 3} {
		for _, sigma := range []float64{5, 25, 50} {
			noisy := AddNoise(testimage.Leaves(256, 256, channels, 1), sigma, 1)
			for _, img := range []*raster.Image{noisy, noisy.Convert(raster.Uint8)} {
				if n := mustEstimate(t, img); !n.White() || math.Abs(n.Sigma()/sigma-1) > 0.06 {
					t.Errorf("%d channels, %v, sigma %g: found %.2f, white: %t",
						channels, img.Depth(), sigma, n.Sigma(), n.White())
				}
			}
		}
	}
}

func TestNoiseThatGrowsWithBrightnessIsMeasured(t *testing.T) {
	img, rng := testimage.Leaves(384, 384, 1, 2), rand.New(rand.NewPCG(1, 2))
	deviation := func(v float64) float64 { return 0.08 * v }
	for i, v := range img.F32 {
		img.F32[i] += float32(deviation(float64(v)) * rng.NormFloat64())
	}
	n := mustEstimate(t, img)
	if n.White() {
		t.Fatal("the noise was taken to be the same everywhere")
	}
	for _, k := range n.fields[0].brightness {
		if math.Abs(k.deviation/deviation(k.brightness)-1) > 0.15 {
			t.Errorf("at %g the deviation is %g, found %g", k.brightness, deviation(k.brightness), k.deviation)
		}
	}
}

func TestCorrelatedNoiseIsRemovedBlindly(t *testing.T) {
	clean, rng := testimage.Leaves(384, 384, 3, 3), rand.New(rand.NewPCG(1, 3))
	grain := cameraNoise(clean, 10, 1)
	n, want := mustEstimate(t, grain), 10*math.Sqrt(1.5/3)
	if n.White() || n.Sigma() < 0.85*want || n.Sigma() > 1.5*want {
		t.Errorf("sigma is %.1f, found %.1f, white: %t", want, n.Sigma(), n.White())
	}
	if gain := psnrOf(t, clean, mustDenoise(t, grain, Options{})) - psnrOf(t, clean, grain); gain < 4 {
		t.Errorf("grain: gained %.1f dB", gain)
	}

	// Blotches some 20 pixels across, on a grey scene with white noise.
	grey := testimage.Leaves(384, 384, 1, 3)
	for i := range clean.F32 {
		clean.F32[i] = grey.F32[i/3]
	}
	planes := [][]float32{make([]float32, 384*384+1000), blurredNoise(384, 384, 40, rng),
		blurredNoise(384, 384, 40, rng)}
	for c := range planes {
		planes[c] = planes[c][:384*384]
		kernel.Scale(planes[c], planes[c], 8./255)
	}
	blotchy := addPlanes(clean, planes)
	gain := psnrOf(t, clean, mustDenoise(t, AddNoise(blotchy, 4, 1), Options{})) - psnrOf(t, clean, blotchy)
	if gain < 3.5 {
		t.Errorf("blotches: gained %.1f dB", gain)
	}
}

// page returns dark strokes on a light ground, like small print.
func page(width, height int, seed uint64) *raster.Image {
	img, rng := raster.New(width, height, 1, false, raster.Uint8), rand.New(rand.NewPCG(seed, 4))
	for i := range img.U8 {
		img.U8[i] = 215
	}
	for y := 2; y+10 < height; y += 12 {
		for x := 2; x+7 < width; x += 7 {
			for _, stroke := range []image.Rectangle{image.Rect(0, 0, 1, 9), image.Rect(4, 0, 5, 9),
				image.Rect(0, 0, 5, 1), image.Rect(0, 4, 5, 5), image.Rect(0, 8, 5, 9)} {
				for i, drawn := 0, rng.IntN(2) == 0; drawn && i < stroke.Dx()*stroke.Dy(); i++ {
					img.U8[(y+stroke.Min.Y+i/stroke.Dx())*width+x+stroke.Min.X+i%stroke.Dx()] = 90
				}
			}
		}
	}
	return img
}

func TestNoiseIsFoundInDensePrint(t *testing.T) {
	clean := page(200, 200, 1)
	noisy := AddNoise(clean, 20, 1)
	if gain := psnrOf(t, clean, mustDenoise(t, noisy, Options{})) - psnrOf(t, clean, noisy); gain < 3 {
		t.Errorf("gained %.2f dB", gain)
	}
}

func TestCloseUpOfATextureIsNotNoise(t *testing.T) {
	// Soft grain of uneven strength, with a little colour that follows it.
	const side = 200
	rng := rand.New(rand.NewPCG(1, 7))
	luma := blurredNoise(side, side, 1, rng)[:side*side]
	for i, strength := range blurredNoise(side, side, 3, rng)[:side*side] {
		luma[i] = 0.1 * (luma[i] + 0.2*float32(rng.NormFloat64())) * float32(math.Exp(0.4*float64(strength)))
	}
	chroma := make([]float32, len(luma))
	kernel.Scale(chroma, luma, 0.15)
	kernel.Affine(luma, luma, 1, 0.8)
	img := addPlanes(raster.New(side, side, 3, false, raster.Float32),
		[][]float32{luma, chroma, chroma}).Convert(raster.Uint8)
	if psnr := psnrOf(t, img, mustDenoise(t, img, Options{})); psnr < 34 {
		t.Errorf("the texture changed: %.1f dB", psnr)
	}
}

func TestDrawingsAreLeftAlone(t *testing.T) {
	screenshot, text := page(200, 200, 1), image.Rect(0, 112, 200, 200)
	copy(screenshot.U8, cameraNoise(testimage.Leaves(200, 100, 1, 1), 8, 1).Convert(raster.Uint8).U8)
	if psnr := psnrOf(t, screenshot.Crop(text), mustDenoise(t, screenshot, Options{Region: text})); psnr < 50 {
		t.Errorf("the text under a noisy picture changed: %.1f dB", psnr)
	}
	for name, img := range map[string]*raster.Image{
		"print": page(200, 150, 1), "discs": testimage.Leaves(200, 150, 3, 1).Convert(raster.Uint8),
		"blank": raster.New(50, 50, 3, false, raster.Uint16),
	} {
		if psnr := psnrOf(t, img, mustDenoise(t, img, Options{})); psnr < 50 {
			t.Errorf("%s changed: %.1f dB", name, psnr)
		}
	}
}
