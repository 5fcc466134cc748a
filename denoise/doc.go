// Package denoise removes noise from images with a prior, measures that noise,
// and trains the priors that are best at the job.
//
// [Image] needs no settings: it calls [EstimateNoise] and applies the built-in
// shrinkage stack. Linear models and mixtures denoise by MAP shrinkage under
// their fitted densities. Either way the work is done in tiles on every core,
// coarse to fine, in orthonormal luma/chroma planes and in units of the noise,
// so the result depends neither on the tiles, nor on the threads, nor on the
// range of values that the data use.
//
// [Train] learns a stack from a set of images, clean or noisy.
package denoise
