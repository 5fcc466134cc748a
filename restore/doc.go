// Package restore takes blur out of images and mends marked pixels, with any prior that denoises.
//
// Both are one problem: the data are a linear function A of the scene, plus noise. One solver
// alternates between moving its estimate towards the data, through the adjoint of A, and denoising
// it, as if its noise grew weaker from round to round. This is known as plug-and-play half-quadratic
// splitting. Mended pixels are then refined from similar places nearby, and wide holes get their
// texture from package synth.
//
// A blur is a [Kernel], which [Gaussian], [Disk], [Motion] and [KernelOf] make, and [EstimateBlur]
// finds in a photograph. Masks and kernels lie as the image is displayed, whatever its stored
// orientation. Results do not depend on the number of threads.
package restore
