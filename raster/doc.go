// Package raster holds images in the sample type they were stored in, and
// reads and writes them with their metadata.
//
// An [Image] is grey, RGB or any number of bands, with or without straight
// alpha, in integers or floats of up to 64 bits. Computations see it row by row
// as float32 planes, so a large image never exists in float as a whole:
// [Image.ReadRow] and [Image.WriteRow] take full scale for 1, while
// [Image.ReadRowIn] and [Image.AddRow] work in any range and lose nothing.
// [Image.Range] is the range in use, and [Image.Missing] finds the pixels
// without data.
//
// [Decode] recognizes a format by its content and returns a [File] of one or
// more pages. Pixels stay in their stored order, and [Metadata.Orientation]
// says how to turn them for display. [Encode] keeps whatever the output format
// can hold and lists the rest. A [Reader] and a [Writer] do the same one page
// at a time, and a [Stack] gives each page's place in time, depth and channel.
// No other program is run unless [DecodeOptions.Convert] allows it.
//
// [PSNR], [SSIM] and [SSIMULACRA2] compare images.
package raster
