// Package raster holds images in the sample type they were stored in, and
// reads and writes them with their metadata.
//
// An [Image] is grey or RGB, with or without straight alpha, in 8-bit, 16-bit
// or float samples. Computations see it through [Image.ReadRow] and
// [Image.WriteRow], as float32 planes in which 1 is full scale, so a large
// image never exists in float as a whole.
//
// [Decode] recognizes a format by its content and returns a [File] of one or
// more pages. Pixels stay in their stored order, and [Metadata.Orientation]
// says how to turn them for display. [Encode] keeps whatever the output format
// can hold and lists the rest.
//
// [PSNR] and [SSIM] compare images.
package raster
