// Package dataset reads the data that models are learned from and measured on, and
// draws samples of it.
//
// A [Set] streams images from files or memory, passes over those of no use and
// holds every tenth out. [DrawPatches] cuts patches from it, and [FillPools] keeps
// larger pieces, for training that needs whole crops. A [PairedSet] gives each
// image a partner of the same scene, such as its clean version.
//
// [Pairs] and [Clips] do for stereo and video what a Set does for images; their
// samplers are [DrawPairs], [DrawBlocks] and [DrawSequences]. [ReadSamples] reads
// samples that are already the rows of a .npy matrix.
//
// The same data and seed give the same samples, whatever the number of threads.
package dataset
