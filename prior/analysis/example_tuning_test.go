package analysis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
)

func ExampleMeasureTuning() {
	cosines, err := prior.DCT(8, 1)
	if err != nil {
		log.Fatal(err)
	}
	tuning, err := analysis.MeasureTuning(context.Background(), cosines, analysis.TuningOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f%% Fourier-like, %.0f%% Gabor-like\n", 100*tuning.FourierShare, 100*tuning.GaborShare)
	// Output: 86% Fourier-like, 10% Gabor-like
}
