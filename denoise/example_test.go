package denoise_test

import (
	"context"
	"fmt"
	"log"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/raster"
)

func ExampleImage() {
	clean := raster.New(128, 128, 1, false, raster.Uint8)
	for i := range clean.U8 {
		clean.U8[i] = uint8(60 + 120*(i%128/64))
	}
	noisy := denoise.AddNoise(clean, 25, 1)

	result, err := denoise.Image(context.Background(), noisy, denoise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	before, _ := raster.PSNR(clean, noisy, 0)
	after, _ := raster.PSNR(clean, result, 0)
	fmt.Printf("%.0f dB before, over 35 dB after: %t\n", before, after > 35)
	// Output: 20 dB before, over 35 dB after: true
}

func ExampleEstimateNoise() {
	noisy := denoise.AddNoise(raster.New(256, 256, 3, false, raster.Float32), 10, 1)
	noise, err := denoise.EstimateNoise(context.Background(), noisy)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("sigma %.0f, white: %t\n", noise.Sigma(), noise.White())
	// Output: sigma 10, white: true
}
