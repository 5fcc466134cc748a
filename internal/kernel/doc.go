// Package kernel holds the project's heavy float32 arithmetic: matrix
// multiply, vector functions, and the steps of the shrinkage stack.
//
// Every kernel is a function variable that starts as its plain Go twin. On
// amd64 processors with AVX2 and FMA, and on arm64, init replaces it with
// assembly, unless the build has the purego tag. The arm64 assembly is
// translated from the other, and is checked under emulation but not timed.
// Assembly and twin agree to rounding, not bit for bit.
// Within one of them, an output depends only on the inputs that define it, not
// on where it lies in a slice or matrix, so results do not change with the way
// work is cut up.
//
// Kernels run on one core and do not allocate. Mismatched shapes are bugs of
// the caller, and panic.
package kernel

//go:generate go run -C _generate . -out ../kernel_amd64.s -stubs ../kernel_amd64.go -pkg kernel -neon ../kernel_arm64
