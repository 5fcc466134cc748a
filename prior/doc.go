// Package prior says what a prior of images is, and stores it in a file.
//
// The [Params] of a [Model] have one of several types, which a type switch tells
// apart. A [Linear] model is a set of filters with
// a [Density] for each response, or for each group of responses. A [Mixture]
// has many orthogonal bases, of which each patch uses one. [Features] are
// units of any number that have no normalized density, such as an overcomplete
// basis or a random field. Package estimate learns these three. The others are
// each for one job, whose package trains them:
// a [Stack] denoises, a [Coding2] or the older [Coding] compresses, and a [Texture] synthesizes.
//
// Linear models and mixtures describe patches. A patch is a row vector: plane
// after plane, each row by row, with full scale 1.0 and with each plane's mean
// removed. A colour patch has the planes Y = (R+G+B)/√3, U = (R-B)/√2 and
// V = (R-2G+B)/√6. Densities are normalized over the space of such patches, so
// the likelihoods of any two models with the same [Layout] can be compared.
//
// Models are not changed by their methods, and are safe for concurrent use.
package prior
