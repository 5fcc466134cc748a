package pngfilter

import (
	"testing"

	"github.com/natprior/natprior/internal/kernel/kerneltest"
)

type data = *kerneltest.Data

func TestKernelsMatchTheirTwins(t *testing.T) { kernels.Check(t) }
func BenchmarkKernels(b *testing.B)           { kernels.Time(b, 256) }

var kernels = kerneltest.Table{Elementwise: map[string]kerneltest.Case{
	"paethResidual": func(d data, n int) {
		PaethResidual(d.Bytes(9*n), d.Bytes(9*n), d.Bytes(9*n), d.Bytes(9*n), d.Bytes(9*n))
	},
}}
