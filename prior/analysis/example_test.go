package analysis_test

import (
	"fmt"
	"log"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
)

func ExampleDescribe() {
	model, err := prior.DCT(8, 1)
	if err != nil {
		log.Fatal(err)
	}
	for _, fact := range analysis.Describe(model)[:3] {
		fmt.Printf("%s: %s\n", fact.Name, fact.Value)
	}
	// Output:
	// kind: dct
	// describes: 8x8 grey patches, in 63 dimensions
	// components: 63
}
