package dataset

import (
	"fmt"

	"github.com/natprior/natprior/internal/ram"
)

const (
	// maxValues limits the samples times their length, to 8 GB.
	maxValues = 1<<31 - 1
	// sampleCopies is how many times over learning holds its samples at the most.
	sampleCopies = 4
)

// checkMemory reports whether there is memory to learn from the samples that are
// held and those that are about to be.
func checkMemory(held, coming float64, inputs int) error {
	if ram.Check((sampleCopies*(held+coming)-held)*4*float64(inputs)) != nil {
		return fmt.Errorf("%w: use fewer samples, or smaller ones", ram.ErrShort)
	}
	return nil
}
