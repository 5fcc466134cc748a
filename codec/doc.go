// Package codec compresses images with a prior, in the .npi format.
//
// [Encode] and [Decode] work on [raster.Image] values, grey or colour, of 8 or 16
// bits. Colours lose detail; alpha and metadata are kept exactly. Importing the
// package also registers the format with image.Decode.
//
// Each plane is cut into blocks of 8, 16 or 32 pixels. A block names one of the
// model's classes, which predicts it from the decoded pixels around it and has
// its own orthogonal basis for what is left. Coefficients are quantized along a
// trellis and coded arithmetically, each with a scale that the model expects from
// the neighbouring blocks and the coefficients before it. A shrinkage stack then
// filters the decoded image. [Train] learns all of these; [NewModel] also takes
// any linear or mixture model of images.
//
// Everything before the post-filter is integer arithmetic on the model's tables,
// so a file decodes alike on every machine. A file names its model by a [Hash],
// and the built-in models stay in the program for good. The encoder's choices
// use floating point: they are the same whatever the number of threads, but not
// on every processor.
//
// docs/compression.md has the measurements, and docs/npi-format.md the format.
package codec
