// Package codec compresses images with a prior, in the .npi format.
//
// [Encode] and [Decode] work on a [raster.Image] of any sample type and any channels, and a [Writer] and a [Reader]
// on the pages of a stack. Unless the options ask for lossless coding, the channels lose detail. Alpha, metadata,
// outliers and pixels without data are always kept exactly. Importing the package also registers the format with
// image.Decode.
//
// With loss, each plane is cut into blocks of 4 to 64 pixels. A block names one of the model's classes, which
// predicts it from the decoded pixels around it and has its own orthogonal basis for what is left. Coefficients are
// quantized along a trellis and coded arithmetically, and a shrinkage stack filters the decoded image. Without loss,
// local regressions predict each sample, and a small network that goes on learning from the image gives its
// distribution. [Train] learns all of these; [NewModel] also takes any linear or mixture model of images.
//
// All that feeds the entropy decoder is exact arithmetic, so a file decodes alike on every machine. A file names its
// model by a [Hash], and the built-in models stay in the program for good. The encoder's choices are the same
// whatever the number of threads, but not on every processor.
//
// docs/compression.md has the measurements, and docs/npi-format.md the format.
package codec
