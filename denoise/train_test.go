package denoise

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

// A few steps on a kind of image must help, and the gain that
// training reports must be the true one on the held-out image, with or without clean pictures.
func TestTrainingAdaptsAndReportsItsGain(t *testing.T) {
	const images, side, sigma = 5, 2 * cropSide, 25
	clean := func(i int) *raster.Image { return testimage.Leaves(side, side, 1, uint64(i)) }
	shot := func(i, k int) *raster.Image { return AddNoise(clean(i), sigma, uint64(2*i+k)) }
	for method, partner := range map[string]func(i int) *raster.Image{
		recorrupted: nil, cleanPairs: clean, noisyPairs: func(i int) *raster.Image { return shot(i, 1) },
	} {
		t.Run(method, func(t *testing.T) {
			folder := t.TempDir()
			var paths []string
			save := func(name string, i int, img *raster.Image) {
				paths = append(paths, filepath.Join(folder, fmt.Sprint(i, name)))
				if err := testimage.Write(paths[len(paths)-1], img); err != nil {
					t.Fatal(err)
				}
			}
			for i := range images {
				save("_noisy.tif", i, shot(i, 0))
				if partner != nil {
					save("_clean.tif", i, partner(i))
				}
			}
			set := dataset.NewSet(paths...)
			if partner != nil {
				set = dataset.PairedSet(dataset.FindPairs(paths))
			}
			model, err := Train(t.Context(), set, TrainOptions{Steps: 25})
			if err != nil {
				t.Fatal(err)
			}
			psnr := func(m *prior.Model) float64 {
				return psnrOf(t, clean(images-1), mustDenoise(t, shot(images-1, 0), Options{Model: m}))
			}
			gain, record := psnr(model)-psnr(nil), model.Training
			if record.HeldOut == nil {
				t.Fatalf("gained %.2f dB, and reported nothing", gain)
			}
			reported := record.HeldOut.Score - record.HeldOut.Baseline
			t.Logf("gained %.2f dB by %q, and reported %.2f", gain, record.Settings.Method, reported)
			if gain < 0.1 || math.Abs(reported-gain) > 0.2 || record.Settings.Method != method {
				t.Fail()
			}
		})
	}
}

func TestACleanSetGetsSimulatedNoise(t *testing.T) {
	var pages []*raster.Image
	for seed := range uint64(5) {
		pages = append(pages, page(128, 128, seed))
	}
	model, err := Train(t.Context(), dataset.SetOf(pages...), TrainOptions{Steps: 25})
	if err != nil {
		t.Fatal(err)
	}
	record := model.Training
	if record.Settings.Method != simulated || record.HeldOut.Score <= record.HeldOut.Baseline {
		t.Errorf("learned by %q, to %v", record.Settings.Method, record.HeldOut)
	}
}
