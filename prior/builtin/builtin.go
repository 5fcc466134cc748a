// Package builtin holds the models that are embedded in the program.
package builtin

import (
	"bytes"
	"embed"
	"fmt"
	"strings"

	"github.com/natprior/natprior/prior"
)

//go:embed models
var files embed.FS

// Names returns the names that Load knows.
func Names() []string { return []string{"default", "best", "ica", "isa", "dct"} }

// Load returns a new copy of the named model. "default" and "best" are
// shrinkage stacks, "ica" and "isa" are 8×8 colour models, and "dct" is the
// fixed basis that they are measured against.
func Load(name string) (*prior.Model, error) {
	if name == "dct" {
		return prior.DCT(8, 3)
	}
	data, err := files.ReadFile("models/" + name + ".prior")
	if err != nil {
		return nil, fmt.Errorf("no built-in model is named %q: there are %s", name, strings.Join(Names(), ", "))
	}
	return prior.Read(bytes.NewReader(data), int64(len(data)))
}
