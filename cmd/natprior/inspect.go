package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/natprior/natprior/internal/escape"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/urfave/cli/v3"
)

func inspectCommand() *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "sum up a model or an image; draw what a model learned",
		ArgsUsage: "MODEL | IMAGE | FILE.npi",
		Flags: withCommonFlags(outputFlag("draw the basis, the filters and the densities in the folder `DIR`"),
			forceFlag(), axesFlag(), maxPixelsFlag()),
		Action: runInspect,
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
	Stack      *prior.BlindShape `json:"stack,omitempty"`
	Pictures   []string          `json:"pictures,omitempty"`
}

func runInspect(ctx context.Context, cmd *cli.Command) error {
	screen, name := newConsole(cmd), cmd.Args().First()
	if cmd.NArg() != 1 {
		return usagef("name one model, image or .npi file, or a built-in model such as isa")
	}
	folder, err := newFolderOutput(cmd)
	if err != nil {
		return err
	}
	if !builtin.Has(name) && isCoded(name) {
		return inspectCoded(ctx, screen, name, folder)
	}
	if !builtin.Has(name) && isImage(name) {
		return inspectImage(ctx, screen, name, decodeOptions(cmd), folder)
	}
	model, err := loadModel(name)
	if err != nil {
		return err
	}
	result := inspection{Model: name, Info: model.Info, Layout: model.Layout()}
	result.Pictures, err = folder.draw(ctx, screen, func() []namedFile { return analysis.Pictures(model) })
	if err != nil {
		return err
	}
	if !screen.json {
		return printFacts(screen, analysis.Describe(model))
	}
	result.Densities, _ = model.LearnedDensities()
	result.Components, result.Grid = model.Units()
	switch stack := model.Params.(type) {
	case *prior.Stack:
		result.Stack = &prior.BlindShape{Shape: stack.Shape()}
	case *prior.BlindStack:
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
		fmt.Fprintf(&text, "%-*s %s\n", width, fact.Name, escape.Line(fact.Value))
	}
	return screen.print(text.String())
}
