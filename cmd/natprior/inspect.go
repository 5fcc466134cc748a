package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/urfave/cli/v3"
)

func inspectCommand() *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "sum up a model, and draw what it learned",
		ArgsUsage: "MODEL",
		Flags:     withCommonFlags(outputFlag("draw the basis, the filters and the densities in the folder `DIR`"), forceFlag()),
		Action:    runInspect,
	}
}

// inspection is what inspect prints under --json.
type inspection struct {
	Model string `json:"model"`
	prior.Info
	Layout     prior.Layout      `json:"layout,omitzero"`
	Components int               `json:"components,omitzero"`
	Grid       *prior.Grid       `json:"grid,omitempty"`
	Densities  []prior.Density   `json:"densities,omitempty"`
	Stack      *prior.StackShape `json:"stack,omitempty"`
	Pictures   []string          `json:"pictures,omitempty"`
}

func runInspect(ctx context.Context, cmd *cli.Command) error {
	screen, name, folder := newConsole(cmd), cmd.Args().First(), cmd.String("output")
	if cmd.NArg() != 1 {
		return usagef("name one model: a file, or a built-in model such as isa")
	}
	if folder == walk.Stdin {
		return usagef("-o takes a folder")
	}
	model, err := loadModel(name)
	if err != nil {
		return err
	}
	result := inspection{Model: name, Info: model.Info, Layout: model.Layout()}
	if folder != "" {
		if result.Pictures, err = writePictures(ctx, analysis.Pictures(model), folder, cmd.Bool("force")); err != nil {
			return err
		}
		defer screen.note("drew %s in %s", count(len(result.Pictures), "picture"), folder)
	}
	if !screen.json {
		return printFacts(screen, analysis.Describe(model))
	}
	result.Densities, _ = model.LearnedDensities()
	result.Components, result.Grid = model.Units()
	if stack, ok := model.Params.(*prior.Stack); ok {
		result.Stack = new(stack.Shape())
	}
	return printJSON(screen, result)
}

func printFacts(screen *console, facts []analysis.Fact) error {
	var text strings.Builder
	width := 13
	for _, fact := range facts {
		width = max(width, len(fact.Name)+1)
	}
	for _, fact := range facts {
		fmt.Fprintf(&text, "%-*s %s\n", width, fact.Name, printable(fact.Value))
	}
	return screen.print(text.String())
}

// writePictures writes none of the pictures unless it may write them all.
func writePictures(ctx context.Context, pictures []analysis.Picture, folder string, replace bool) (paths []string, _ error) {
	files := atomicfile.Options{Replace: replace}
	for i, picture := range pictures {
		paths = append(paths, filepath.Join(folder, picture.Name))
		if err := atomicfile.Check(paths[i], files); err != nil {
			return nil, err
		}
	}
	for i, picture := range pictures {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := atomicfile.Write(paths[i], files, picture.Write); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
