// Package isa says which instruction set the kernels use.
package isa

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// A Target is an instruction set. On one architecture, each includes those before it.
type Target int

const (
	Go         Target = iota // the kernels' twins
	NEON                     // every arm64 processor
	AVX2                     // with FMA
	AVX512                   // the parts F, BW, DQ and VL
	AVX512BF16               // with dot products of bfloat16 values
)

func (t Target) String() string { return [...]string{"Go", "NEON", "AVX2", "AVX512", "AVX512BF16"}[t] }

// Available has the targets that this build can run here, the best last.
// GODEBUG=cpu.avx512f=off or cpu.avx2=off shortens the list.
var Available = available()

// Active is the target in use. Only tests change it.
var Active = Available[len(Available)-1]

func available() []Target {
	x86, targets := &cpu.X86, []Target{Go, AVX2, AVX512, AVX512BF16}
	switch {
	case assembly && runtime.GOARCH == "arm64":
		return []Target{Go, NEON}
	case !assembly || runtime.GOARCH != "amd64" || !x86.HasAVX2 || !x86.HasFMA:
		return targets[:1]
	case !x86.HasAVX512F || !x86.HasAVX512BW || !x86.HasAVX512DQ || !x86.HasAVX512VL:
		return targets[:2]
	case !x86.HasAVX512BF16:
		return targets[:3]
	}
	return targets
}
