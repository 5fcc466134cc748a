package synth_test

import (
	"context"
	"fmt"
	"image"
	"log"

	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/synth"
)

// weave stands in for a photograph.
func weave() *raster.Image {
	picture := image.NewGray(image.Rect(0, 0, 32, 32))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(40 + 160*((i%32/4+i/32/4)%2) + i*i%23)
	}
	return raster.FromImage(picture)
}

func ExampleFromExemplar() {
	tile, err := synth.FromExemplar(context.Background(), weave(), synth.Options{Width: 96, Height: 64, Tile: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tile.ToImage().Bounds(), tile.Depth())
	// Output: (0,0)-(96,64) 8-bit
}

func ExampleFromMaps() {
	maps := []*raster.Image{weave(), weave().Convert(raster.Uint16)} // colour and height
	tiles, err := synth.FromMaps(context.Background(), maps, synth.Options{Width: 48, Height: 48, Tile: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tiles[0].Depth(), tiles[1].Depth())
	// Output: 8-bit 16-bit
}

func ExampleTrain() {
	model, err := synth.Train(context.Background(), dataset.SetOf(weave()), synth.TrainOptions{})
	if err != nil {
		log.Fatal(err)
	}
	texture, err := synth.FromModel(context.Background(), model, synth.Options{Width: 64, Height: 64, Seed: 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Kind, texture.Bounds())
	// Output: texture (0,0)-(64,64)
}
