// Package kernel holds the project's heavy float32 arithmetic: matrix
// multiply and vector functions.
//
// Every kernel has a plain Go twin, and assembly for AVX2, AVX-512 and NEON that
// the program in _generate writes from one description. The package isa chooses
// among them, and kerneltest runs each beside its twin. Other packages keep
// kernels of their own in the same way.
//
// Assembly and twin agree to rounding, not bit for bit. Within one of them, an
// output depends only on the inputs that define it, not on where it lies in a
// slice or matrix, so results do not change with the way work is cut up.
//
// Kernels run on one core and do not allocate. Mismatched shapes are bugs of
// the caller, and panic.
package kernel

//go:generate go run ./_generate -root ../..
