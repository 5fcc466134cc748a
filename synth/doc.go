// Package synth makes new images that follow a prior.
//
// [FromExemplar] makes more of the texture in an image, and [FromMaps] of the aligned
// maps of a material. [Wrap] makes such images tile as they are. [Fill] and
// [FillGuided] fill a hole with the texture around it. [Train] keeps a texture as a
// model, from which [FromModel] draws without the image. FromModel also takes any
// linear or mixture model of patches, and [Patches] shows a model's samples side by side.
//
// From an exemplar, the result is pieces of it, joined along minimum cuts that follow
// the outlines of objects, at prices that make all parts of it about equally used.
// Only the source of each pixel is sought, so all maps get the same pieces.
//
// From a model, a texture starts, at its coarsest scale, as a Gaussian field with the
// exemplar's spectrum, plus exact waves for what repeats. At each scale, from coarse to
// fine, its 8x8 patches are then moved onto a learned Gaussian mixture by optimal
// transport, and the overlaps are averaged. A few such moves also finish a result of
// pieces. docs/synthesis.md has the details and the measurements.
//
// Results depend on the input and the options, not on the number of threads. Time
// and memory are linear in the pixels of the input and of the result.
package synth
