package restore_test

import (
	"context"
	"fmt"
	"image"
	"image/draw"
	"log"

	"github.com/natprior/natprior/raster/testimage"
	"github.com/natprior/natprior/restore"
)

func ExampleImage() {
	photo := testimage.Photo(96, 64, 3, 2, 1)
	blur, err := restore.Motion(5, 30)
	if err != nil {
		log.Fatal(err)
	}
	scratch := image.NewAlpha(image.Rect(40, 10, 42, 50))
	draw.Draw(scratch, scratch.Rect, image.Opaque, image.Point{}, draw.Src)

	result, err := restore.Image(context.Background(), photo, restore.Options{Blur: blur, Mask: scratch})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Width, result.Height)
	// Output: 96 64
}
