package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
)

// loadModel resolves the value of -m: the name of a built-in model, or else a file.
func loadModel(name string) (*prior.Model, error) {
	if slices.Contains(builtin.Names(), name) {
		return builtin.Load(name)
	}
	model, err := prior.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such model file; the built-in models are %s", name, strings.Join(builtin.Names(), ", "))
	}
	return model, err
}
