package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/urfave/cli/v3"
)

// writeOutput writes a file, or standard output for "-". Its errors name that.
func writeOutput(ctx context.Context, path string, opts atomicfile.Options, write func(io.Writer) error) error {
	fill := func(w io.Writer) error {
		_, err := interruptible(ctx, func() (struct{}, error) { return struct{}{}, write(w) })
		return err
	}
	if path != stdout {
		return atomicfile.Write(path, opts, fill)
	}
	if err := atomicfile.Stream(os.Stdout, fill); err != nil {
		return fmt.Errorf("standard output: %w", err)
	}
	return nil
}

// A namedFile is the name of a file and the function that writes it.
type namedFile = analysis.Picture

// A folderOutput is the folder that -o names, for a command that writes several files.
type folderOutput struct {
	path  string // empty if there is none
	files atomicfile.Options
}

func newFolderOutput(cmd *cli.Command) (folderOutput, error) {
	f := folderOutput{cmd.String("output"), atomicfile.Options{Replace: cmd.Bool("force")}}
	if f.path == stdout {
		return f, usagef("-o takes a folder")
	}
	return f, nil
}

// check reports what would stop one of the files from being written.
func (f folderOutput) check(files []namedFile) error {
	for i := 0; i < len(files) && f.path != ""; i++ {
		if err := atomicfile.Check(filepath.Join(f.path, files[i].Name), f.files); err != nil {
			return err
		}
	}
	return nil
}

// write writes none of the files unless it may write them all, and returns their paths.
func (f folderOutput) write(ctx context.Context, files []namedFile) (paths []string, err error) {
	err = f.check(files)
	for i := 0; i < len(files) && f.path != "" && err == nil; i++ {
		paths = append(paths, filepath.Join(f.path, files[i].Name))
		err = writeOutput(ctx, paths[i], f.files, files[i].Write)
	}
	return paths, err
}

// draw is write for pictures that are only worked out if there is a folder.
func (f folderOutput) draw(ctx context.Context, screen *console, pictures func() []namedFile) ([]string, error) {
	if f.path == "" {
		return nil, nil
	}
	paths, err := f.write(ctx, pictures())
	if err == nil {
		screen.note("drew %s in %s", count(len(paths), "picture"), f.path)
	}
	return paths, err
}
