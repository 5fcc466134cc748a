package estimate_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
)

func ExampleTrain() {
	// A picture of stripes. For files and folders, use estimate.NewSet.
	picture := raster.New(64, 64, 1, false, raster.Uint8)
	for i := range picture.U8 {
		picture.U8[i] = uint8(i / 5 % 3 * 100)
	}
	opts := estimate.Options{Kind: prior.KindISA, Patch: 4, Samples: 2000}
	model, err := estimate.Train(context.Background(), dataset.SetOf(picture), opts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Layout(), "in", len(model.Params.(*prior.Linear).Densities), "subspaces:", model.Training.Ending)
	// Output: 4x4 grey patches in 4 subspaces: converged
}

func ExampleFit() {
	// Two sparse sources, mixed along the directions (1, 2) and (3, 1).
	rng := rand.New(rand.NewPCG(1, 2))
	x := prior.Matrix{Rows: 50_000, Cols: 2, Stride: 2}
	for range x.Rows {
		a, b := float32(rng.ExpFloat64()), float32(rng.ExpFloat64())
		x.Data = append(x.Data, a+3*b, 2*a+b)
	}
	model, err := estimate.Fit(context.Background(), x, prior.Layout{Columns: 2}, estimate.Options{})
	if err != nil {
		log.Fatal(err)
	}
	basis := model.Params.(*prior.Linear).Basis
	fmt.Printf("slopes %.1f and %.1f\n", basis.Row(1)[0]/basis.Row(0)[0], basis.Row(1)[1]/basis.Row(0)[1])
	// Output: slopes 0.3 and 2.0
}
