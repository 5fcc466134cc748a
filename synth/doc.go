// Package synth makes new images that follow a prior.
//
// [FromExemplar] learns a texture from one image and makes more of it, and [Fill]
// and [FillGuided] make it in a hole of that image.
// [Train] keeps what is learned as a model, from
// which [FromModel] draws without the image. FromModel also takes any linear or
// mixture model of patches, and [Patches] shows a model's samples side by side.
//
// A texture starts, at its coarsest scale, as a Gaussian field with the exemplar's
// spectrum, plus exact waves for what repeats. At each scale, from coarse to fine,
// its 8x8 patches are then moved onto a learned Gaussian mixture by optimal
// transport, and the overlaps are averaged. With the exemplar at hand, each moved
// patch is replaced by a near one of the exemplar, at prices that make all parts
// of it about equally used. docs/synthesis.md has the details and the measurements.
//
// Results depend on the input and the options, not on the number of threads. Time
// and memory are linear in the pixels of the input and of the result.
package synth
