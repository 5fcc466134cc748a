// Command _generate writes the kernels' assembly. Run it with go generate in
// the parent folder.
//
// Each kernel is written once, with avo, as AVX2 instructions on virtual
// registers. The files named neon*.go translate that form for arm64.
package main

import (
	"flag"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
)

func main() {
	neon := flag.String("neon", "", "write the arm64 kernels to `STEM`.s and STEM.go")
	translate := pass.Func(func(file *ir.File) error { return writeNEON(file, *neon) })
	pass.Compile = pass.Concat(translate, pass.Compile)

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
	descentKernels()
	integerKernels()
	build.Generate()
}
