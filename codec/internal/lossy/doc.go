// Package lossy codes pictures in blocks, with the learned classes and networks of a model.
//
// A picture is cut into tiles, and each plane of a tile into a quadtree of blocks. A block names a class,
// which predicts it from the decoded pixels around it and has its own basis for what is left. Coefficients
// are quantized along a trellis and coded arithmetically, each with a scale that the model expects from
// the neighbouring blocks and the coefficients before it. A shrinkage stack then filters the picture.
//
// tile.go, view.go, values.go, vectors.go, steps.go and reconstruct.go are the syntax, which an encoder
// and a decoder share, and which is exact. search.go starts the encoder's choices. docs/npi-format.md
// specifies the result.
package lossy
