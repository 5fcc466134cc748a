// Package kerneltest runs a package's kernels beside their twins, on every target
// that the processor has, and times them.
package kerneltest

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/natprior/natprior/internal/kernel/isa"
)

// A Case calls a kernel on memory from d. n counts whatever the kernel loops over.
type Case func(d *Data, n int)

// A Table has a case for each kernel of a package, by the kernel's name. Integers
// must come out as the twin's do, and floats nearly so.
type Table struct {
	// Elementwise kernels must also give the start of each result that grows with
	// n the same bits whatever n is, in a tail as in a whole vector.
	Elementwise map[string]Case
	Others      map[string]Case
}

func (table Table) all() map[string]Case {
	all := map[string]Case{}
	maps.Copy(all, table.Elementwise)
	maps.Copy(all, table.Others)
	return all
}

// maxSize is past every tail that can follow a run of four vectors.
const maxSize = 81

// OnEachTarget runs a test with each target active in turn.
func OnEachTarget(t *testing.T, test func(t *testing.T)) {
	defer func(best isa.Target) { isa.Active = best }(isa.Active)
	for _, isa.Active = range isa.Available {
		t.Run(isa.Active.String(), test)
	}
}

// Check tests the kernels of the package in the working directory.
func (table Table) Check(t *testing.T) {
	cases := table.all()
	for _, match := range regexp.MustCompile(`TEXT ·(\w+)AVX`).FindAllSubmatch(read(t, "kernel_amd64.s"), -1) {
		if cases[string(match[1])] == nil {
			t.Errorf("the kernel %s has no case", match[1])
		}
	}
	t.Run("encodings", checkEncodings)
	d := &Data{tb: t}
	OnEachTarget(t, func(t *testing.T) {
		for name, c := range cases {
			largest := d.run(c, maxSize, isa.Active)
			for n := range maxSize + 1 {
				got := d.run(c, n, isa.Active)
				if err := compare(got, d.run(c, n, isa.Go)); err != nil {
					t.Errorf("%s, size %d: %v", name, n, err)
					break
				}
				if table.Elementwise[name] != nil && !startsAlike(got, largest) {
					t.Errorf("%s: results for size %d differ from the first ones for %d", name, n, maxSize)
					break
				}
			}
		}
	})
}

func startsAlike(small, large []buffer) bool {
	return slices.EqualFunc(small, large, func(a, b buffer) bool {
		return len(a.bytes) == len(b.bytes) || bytes.HasPrefix(b.bytes, a.bytes)
	})
}

// Time benchmarks each kernel on each target, at the size n.
func (table Table) Time(b *testing.B, n int) {
	defer func(best isa.Target) { isa.Active = best }(isa.Active)
	cases, d := table.all(), &Data{benchmark: true}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		for _, isa.Active = range isa.Available {
			b.Run(name+"/"+isa.Active.String(), func(b *testing.B) {
				c := cases[name]
				d.run(c, n, isa.Active)
				for b.Loop() {
					d.next = 0
					c(d, n)
				}
			})
		}
	}
}

func read(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}
