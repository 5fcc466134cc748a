package main

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/urfave/cli/v3"
)

// keepPrivate makes all files of a command permit no more than its inputs do: a model,
// a checkpoint or a report can show as much of a picture as a copy. A batch has one
// input for each result, and gives each its own permissions, unless that is a pipe.
func keepPrivate(ctx context.Context, cmd *cli.Command) (context.Context, error) {
	inputs := cmd.Args().Slice()
	isBatch := slices.ContainsFunc(cmd.Flags, func(f cli.Flag) bool { return f.Names()[0] == "skip-existing" })
	if cmd.Commands != nil || isBatch && !slices.Contains(inputs, walk.Stdin) {
		return ctx, nil
	}
	models := append(cmd.StringSlice("model"), cmd.String("model"), cmd.String("from"))
	inputs = slices.Concat(inputs, cmd.StringSlice("map"), slices.DeleteFunc(models, builtin.Has))
	var denied fs.FileMode
	for _, file := range walk.Files(inputs) {
		if file.Input == walk.Stdin {
			file.Info, _ = os.Stdin.Stat()
		}
		if file.Info == nil || !file.Info.Mode().IsRegular() {
			continue
		}
		for _, class := range []fs.FileMode{0o070, 0o007} {
			if file.Info.Mode()&class&0o444 == 0 || file.FolderPerm&class&0o111 == 0 {
				denied |= class
			}
		}
	}
	narrowUmask(denied)
	return ctx, nil
}
