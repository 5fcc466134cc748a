package benchmarks_test

import (
	"context"
	"fmt"
	"log"

	"github.com/natprior/natprior/benchmarks"
	"github.com/natprior/natprior/prior/builtin"
)

func ExampleDenoise() {
	dct, err := builtin.Load("dct")
	if err != nil {
		log.Fatal(err)
	}
	report, err := benchmarks.Denoise(context.Background(), []string{"testdata/ramp.pgm"}, benchmarks.DenoiseOptions{
		Models: []benchmarks.Model{{Name: "dct", Model: dct}},
		Sigmas: []float64{25},
	})
	if err != nil {
		log.Fatal(err)
	}
	noisy, result := report.Means[0], report.Means[1]
	fmt.Println(result.Model, "gains over 6 dB:", result.PSNR > noisy.PSNR+6)
	// Output: dct gains over 6 dB: true
}
