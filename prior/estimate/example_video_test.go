package estimate_test

import (
	"context"
	"fmt"
	"image"
	"log"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/testimage"
)

func ExampleTrainVideo() {
	scene := testimage.Photo(60, 40, 1, 2, 1)
	var frames []*raster.Image
	for t := range 20 {
		frames = append(frames, scene.Crop(image.Rect(t, 0, t+40, 40)))
	}
	clips := estimate.ClipsOf(frames) // or estimate.NewClips("film.y4m")
	model, err := estimate.TrainVideo(context.Background(), clips, estimate.Options{Patch: 3, Frames: 2, Samples: 1000})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Params.(*prior.Linear).Components, "features of", model.Layout())
	// Output: 9 features of 3x3 video blocks of 2 frames
}

func ExampleTrainStereo() {
	scene := testimage.Photo(45, 30, 1, 2, 1)
	left, right := scene.Crop(image.Rect(0, 0, 40, 30)), scene.Crop(image.Rect(5, 0, 45, 30))
	pairs := estimate.PairsOf([2]*raster.Image{left, right}) // or estimate.NewPairs("folder")
	model, err := estimate.TrainStereo(context.Background(), pairs, estimate.Options{Patch: 4, Samples: 1000})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Params.(*prior.Linear).Components, "features of", model.Layout())
	// Output: 10 features of 4x4 stereo patches
}
