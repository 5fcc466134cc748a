// Package builtin holds the models that are embedded in the program.
package builtin

import (
	"embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/natprior/natprior/prior"
)

//go:embed models
var files embed.FS

// Names returns the names of the models that denoise.
func Names() []string { return []string{"default", "best", "ica", "isa", "dct"} }

// All returns the names that Load knows.
func All() []string { return append(Names(), "coding", "dct-matched", "coding-1", "dct-matched-1") }

// Has reports whether Load knows the name.
func Has(name string) bool { return slices.Contains(All(), name) }

// Load returns a new copy of the named model. "default" and "best" are
// shrinkage stacks, "ica" and "isa" are 8×8 colour models, and "dct" is the
// fixed basis that they are measured against. "coding" is the model for
// compression, and "dct-matched" is the same with its bases fixed to the DCT. Those
// that end in -1 wrote the files of the first format version.
func Load(name string) (*prior.Model, error) {
	if name == "dct" {
		return prior.DCT(8, 3)
	}
	file, err := files.Open("models/" + name + ".prior")
	if err != nil {
		return nil, fmt.Errorf("no built-in model is named %q: there are %s", name, strings.Join(All(), ", "))
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// An embedded file can be read in place.
	return prior.Read(file.(io.ReaderAt), info.Size())
}
