// Package analysis measures the statistics of images and video, and shows what a
// model has learned.
//
// [Describe] sums a model up in words and numbers, and [Pictures] draws its
// features, its filters and its densities.
//
// Each analysis, such as [MeasureSpectrum] or [MeasureTuning], returns a [Result]:
// a struct of numbers that can also sum itself up and draw itself. Frequencies are
// in cycles a pixel, and angles are those of a [prior.Cell].
package analysis
