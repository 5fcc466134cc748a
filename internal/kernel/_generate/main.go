// Command _generate writes the AVX2 kernels. Run it with go generate in the
// parent folder.
package main

import "github.com/mmcloughlin/avo/build"

func main() {
	build.ConstraintExpr("!purego")
	multiplyKernels()
	vectorKernels()
	contrastKernels()
	gateKernels()
	posteriorKernels()
	patchKernels()
	resampleKernels()
	byteKernels()
	nearestKernels()
	integerKernels()
	build.Generate()
}
