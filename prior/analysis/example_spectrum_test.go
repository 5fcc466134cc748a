package analysis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster/testimage"
)

func ExampleMeasureSpectrum() {
	// Sharp edges that are far apart give a slope of -3.
	discs := testimage.Leaves(256, 256, 1, 1) // or dataset.NewSet("photos/")
	spectrum, err := analysis.MeasureSpectrum(context.Background(), dataset.SetOf(discs), analysis.SpectrumOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("power falls as frequency to the %.0f\n", spectrum.PowerSlope)
	// Output: power falls as frequency to the -3
}
