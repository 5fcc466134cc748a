package prior

import "github.com/natprior/natprior/internal/stack"

// Spectrum describes stationary noise in one plane by the variance of each
// coefficient of an orthonormal 8×8 DCT, row by row from the lowest vertical
// frequency. White noise has the same variance in all of them. It is a [64]float32.
type Spectrum = stack.Spectrum
