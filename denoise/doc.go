// Package denoise removes noise from images with a prior, measures that noise, and trains the
// priors that are best at the job.
//
// [Image] needs no settings. The built-in model's estimator finds the noise's variance for each
// place, plane and frequency, and its shrinkage stack removes that. Linear models and mixtures
// denoise by MAP shrinkage under their fitted densities. Either way the work is done in tiles on
// every core, and the result depends neither on the tiles, nor on the threads, nor on the range of
// values that the data use.
//
// A [Sequence] denoises the frames of a video or a stack with the help of their neighbours, and
// [Merge] makes one picture from a burst. [Train] learns a model from clean images, from pairs, or
// from noisy images alone.
package denoise
