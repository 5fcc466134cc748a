package main

import (
	"errors"

	"github.com/natprior/natprior/codec"
	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/raster"
)

// A remedy says what to type after an error of the library, which knows no flags.
type remedy struct {
	cause   error
	command string // empty for all
	text    string
}

var remedies = []remedy{
	{atomicfile.ErrExists, "", " (--force replaces it)"},
	{raster.ErrTooLarge, "", " (--max-megapixels raises the limit)"},
	{raster.ErrAxes, "", ": name them with --axes, such as tyx, cyx or yxc"},
	{dataset.ErrUnrelated, "train", ", or add --video"},
	{prior.ErrKind, "denoise", ": `natprior train FOLDER --for denoise -o MODEL` makes one that can"},
	{prior.ErrKind, "restore", ": `natprior train FOLDER --for denoise -o MODEL` makes one that can"},
	{prior.ErrKind, "compress", ": `natprior train FOLDER --for compress -o MODEL` makes one that can"},
	{prior.ErrKind, "synth", ": `natprior train IMAGE --for synth -o MODEL` makes one that can"},
}

// explain returns the text of an error, with its remedy.
func (c *console) explain(err error) string {
	if errors.As(err, new(*codec.ModelError)) {
		return err.Error() + ": give that model with -m"
	}
	for _, r := range remedies {
		if errors.Is(err, r.cause) && (r.command == "" || r.command == c.command) {
			return err.Error() + r.text
		}
	}
	return err.Error()
}
