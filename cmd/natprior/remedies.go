package main

import (
	"errors"

	"github.com/natprior/natprior/prior"
)

// A remedy says what to type after an error of the library, which knows no flags.
type remedy struct {
	cause   error
	command string // empty for all
	text    string
}

var remedies = []remedy{
	{prior.ErrKind, "denoise", ": `natprior train FOLDER --for denoise -o MODEL` makes one that can"},
	{prior.ErrKind, "compress", ": `natprior train FOLDER --for compress -o MODEL` makes one that can"},
	{prior.ErrKind, "synth", ": `natprior train IMAGE --for synth -o MODEL` makes one that can"},
}

// explain returns the text of an error, with its remedy.
func (c *console) explain(err error) string {
	for _, r := range remedies {
		if errors.Is(err, r.cause) && (r.command == "" || r.command == c.command) {
			return err.Error() + r.text
		}
	}
	return err.Error()
}
