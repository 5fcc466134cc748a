package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/natprior/natprior/benchmarks"
	"github.com/natprior/natprior/internal/escape"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/builtin"
)

// loadModel resolves the value of -m: the name of a built-in model, or else a file.
func loadModel(name string) (*prior.Model, error) {
	if builtin.Has(name) {
		return builtin.Load(name)
	}
	model, err := prior.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such model file; the built-in models are %s",
			name, strings.Join(builtin.All(), ", "))
	}
	return model, err
}

// loadModels loads each of the named models once, for a report.
func loadModels(names []string) (models []benchmarks.Model, _ error) {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		model, err := loadModel(name)
		if err != nil {
			return nil, err
		}
		models = append(models, benchmarks.Model{Name: escape.Line(name), Model: model})
	}
	return models, nil
}
