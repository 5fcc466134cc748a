// Package estimate learns priors from images.
//
// [Train] draws patches from a [Set] of images and learns a model of them; [Fit]
// does the same for samples that are already in a matrix, such as those that
// package dataset draws.
// [TrainStereo] learns from [Pairs], and [TrainVideo] from [Clips].
//
// ICA, ISA and topographic ICA minimize one objective, the mean of a contrast
// function of pooled filter energies, and differ only in the pooling. The
// optimizer works on the rotation group: it anneals with noisy steps on small
// batches, and ends with L-BFGS, preconditioned by the diagonal of the Hessian.
// Mixtures are fitted by expectation-maximization.
//
// The other kinds give [prior.Features]. ICA of complex cells and the kinds that
// learn from change over time use the same optimizer; energies and random fields
// are fitted by score matching; overcomplete bases and NMF alternate between the
// responses and the features.
//
// The same samples, options and seed give the same model, whatever the number
// of threads and whether or not the run was interrupted and resumed.
package estimate
