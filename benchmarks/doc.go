// Package benchmarks measures models at their jobs, beside the DCT and other programs.
//
// [Denoise] follows the protocol of the published tables. White Gaussian noise
// is added to a clean image in floating point and is not clipped; the result is
// rounded and clipped to the clean image's sample type; and the PSNRs of the
// single images are averaged. With pairs of a real shot and a clean mean of many
// shots it measures blind denoising instead.
//
// [Likelihood] ranks models by their log-likelihood on patches, beside Gaussian,
// DCT and spherical baselines.
//
// The program in the folder speed times whole commands beside their peers.
package benchmarks
