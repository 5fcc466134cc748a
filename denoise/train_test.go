package denoise

import (
	"testing"

	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// A few steps on a kind of image that the built-in stack never saw must help,
// with clean images and with noisy ones alone.
func TestTrainingAdaptsToNewImages(t *testing.T) {
	clean := page(128, 128, 99)
	test := AddNoise(clean, 25, 99)
	before := psnrOf(t, clean, mustDenoise(t, test, Options{Noise: WhiteNoise(25)}))
	for _, noisy := range []bool{false, true} {
		var images []*raster.Image
		for seed := range uint64(5) {
			images = append(images, page(140, 140, seed))
			if noisy {
				images[seed] = AddNoise(images[seed], 25, seed)
			}
		}
		model, err := Train(t.Context(), dataset.SetOf(images...), TrainOptions{Steps: 45})
		if err != nil {
			t.Fatal(err)
		}
		gain, record := psnrOf(t, clean, mustDenoise(t, test, Options{Model: model, Noise: WhiteNoise(25)}))-before, model.Training
		if gain < 0.3 || record.NoiseCorrected != noisy {
			t.Errorf("noisy %t: gained %.2f dB, took the set for noisy: %t", noisy, gain, record.NoiseCorrected)
		}
		if reported := record.HeldOut.Score - record.HeldOut.Baseline; reported < gain/3 || reported > 3*gain {
			t.Errorf("noisy %t: gained %.2f dB, reported %.2f", noisy, gain, reported)
		}
	}
}
