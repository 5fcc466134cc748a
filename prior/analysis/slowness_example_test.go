package analysis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster/testimage"
)

func ExampleMeasureSlowness() {
	// Frames that correlate by 0.9 change by 2 (1 - 0.9). For files, use dataset.NewClips.
	ctx, clips := context.Background(), dataset.ClipsOf(testimage.Flicker(32, 40, 0.9))
	model, err := estimate.TrainVideo(ctx, clips,
		estimate.Options{Kind: prior.KindSFA, Patch: 4, Samples: 5000, Unfiltered: true})
	if err != nil {
		log.Fatal(err)
	}
	s, err := analysis.MeasureSlowness(ctx, model, clips, analysis.SlownessOptions{Samples: 5000})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d units change by %.1f\n", len(s.Units), s.MedianChange)
	// Output: 15 units change by 0.2
}
