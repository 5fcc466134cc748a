// Command _generate writes the assembly of every kernel, and the Go functions
// that choose between it and the twins. Run it with go generate ./internal/kernel.
//
// To add a kernel:
//
//  1. Write its twin, nameGo, in the package that uses it. The generator reads
//     the signature there, and declares the function name for callers.
//  2. Describe it in a file kernel_*.go here, with kernel, elementwise,
//     reduction or rowwise.
//  3. Give it a line in that package's kerneltest.Table.
//
// A description is a Go function that is run for each target, and whose calls
// emit instructions. So Go's own loops are unrolled, and those of loops.go are
// the kernel's. The language is in vector.go, scalar.go, loops.go and
// arguments.go. It names no instruction: that is left to the back ends in
// x86*.go and neon*.go.
package main

import (
	"flag"
	"log"
	"path/filepath"
)

// packages lists the kernels of each folder.
var packages = map[string][]func(){
	"internal/kernel": {
		productKernels, vectorKernels, contrastKernels, posteriorKernels, resampleKernels, searchKernels, byteKernels,
	},
	"denoise":                   {despikeKernels},
	"denoise/internal/merge":    {mergeKernels},
	"internal/nn":               {shrinkKernels, windowKernels},
	"codec/internal/v1/integer": {codecKernels},
	"codec/internal/exact":      {exactKernels},
	"codec/internal/lossy":      {lossyKernels},
	"codec/internal/lossless":   {losslessKernels},
	"raster/internal/jpeg/dct":  {dctKernels},
	"raster/internal/pngfilter": {paethKernels},
	"synth":                     {synthKernels},
}

func main() {
	root := flag.String("root", ".", "the module's `folder`")
	flag.Parse()
	log.SetFlags(0)
	for folder, groups := range packages {
		if err := generate(filepath.Join(*root, folder), groups); err != nil {
			log.Fatal(err)
		}
	}
}
