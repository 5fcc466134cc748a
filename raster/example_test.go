package raster_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"

	"github.com/natprior/natprior/raster"
)

// Darken a photo and write it as PFM, which holds no metadata.
func Example() {
	file, err := raster.ReadFile("testdata/camera.jpg", raster.DecodeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	m := file.Pages[0]
	fmt.Println(file.Format, m.Width, m.Height, m.Depth())

	planes := make([][]float32, m.Channels)
	for c := range planes {
		planes[c] = make([]float32, m.Width)
	}
	for y := range m.Height {
		m.ReadRow(planes, 0, y)
		for _, plane := range planes {
			for x := range plane {
				plane[x] /= 2
			}
		}
		m.WriteRow(planes, 0, y)
	}

	var out bytes.Buffer
	omitted, err := raster.Encode(&out, file, raster.EncodeOptions{Format: raster.PFM})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("left out: %q\n", omitted)
	// Output:
	// JPEG 27 19 8-bit
	// left out: ["EXIF" "XMP" "IPTC" "the resolution" "comments"]
}

func ExamplePSNR() {
	a := &raster.Image{Width: 2, Height: 1, Channels: 1, U8: []uint8{100, 200}}
	b := &raster.Image{Width: 2, Height: 1, Channels: 1, U8: []uint8{101, 199}}
	db, err := raster.PSNR(a, b, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f dB\n", db)
	// Output: 48.13 dB
}

// Copy a hyperstack page by page, and list the pages of each time series in it.
func ExampleReader() {
	r, err := raster.Open(context.Background(), "testdata/arrays/imagej.tif", raster.DecodeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	w, err := raster.NewWriter(io.Discard, r.Stack, raster.EncodeOptions{Format: raster.FITS})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	for i := range r.Stack.Pages {
		page, err := r.Page(i)
		if err == nil {
			err = w.WritePage(page)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(r.Stack.Lines(raster.TimeAxis))
	// Output: [[0 6] [1 7] [2 8] [3 9] [4 10] [5 11]]
}
