package codec_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"log"
	"os"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/raster"
)

func ExampleEncode() {
	ramp := raster.New(96, 64, 1, false, raster.Uint8)
	for i := range ramp.U8 {
		ramp.U8[i] = uint8(i % 96 * (i / 96) / 24)
	}
	var file bytes.Buffer
	result, err := codec.Encode(context.Background(), &file, ramp, codec.Options{Quality: 80, Tune: codec.PSNR})
	if err != nil {
		log.Fatal(err)
	}
	decoded, err := codec.Decode(context.Background(), &file, codec.DecodeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(decoded.Width, decoded.Height, result.BitsPerPixel < 0.5, result.PSNR > 45)
	// Output: 96 64 true true
}

// Importing the package lets image.Decode read .npi files.
func Example_imageDecode() {
	file, err := os.Open("testdata/colour.npi")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	m, format, err := image.Decode(file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(format, m.Bounds())
	// Output: npi (0,0)-(107,77)
}
