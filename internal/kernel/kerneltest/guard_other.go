//go:build !unix

package kerneltest

import "testing"

// guardedRegion has no guard here.
func guardedRegion(_ testing.TB, size int) []byte { return make([]byte, size) }
