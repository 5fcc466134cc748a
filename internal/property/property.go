// Package property runs property tests from a fixed seed, so that a test passes or fails for good.
// To explore, give another one: go test ./denoise -rapid.seed=7, or RAPID_SEED=7 go test ./...
package property

import (
	"cmp"
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	if err := flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")); err != nil {
		panic(err)
	}
}

// Check fails the test if rapid finds a case for which the property does not hold.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
