package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/analysis"
	"github.com/natprior/natprior/prior/builtin"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

// A topic is one WHAT of analyze.
type topic struct {
	name, usage string
	aliases     []string
	args        string // such as "IMAGES..."
	example     string // arguments, of at most 30 characters
	ofModel     bool   // it takes a model, as an input or with -m
	flags       []cli.Flag
	run         func(context.Context, *study) (analysis.Result, error)
}

func analyzeCommand() *cli.Command {
	parent := &cli.Command{Name: "analyze", Usage: "measure the statistics of images, video and learned features",
		Action: needSubcommand}
	for _, group := range []struct {
		title  string
		topics []topic
	}{
		{"1. Images", imageTopics()},
		{"2. Learned features", featureTopics()},
		{"3. Stereo and video", slices.Concat(stereoTopics(), spaceTimeTopics(), temporalTopics())},
		{"4. Inference", inferenceTopics()},
	} {
		for _, t := range group.topics {
			parent.Commands = append(parent.Commands, t.command(group.title))
		}
	}
	return parent
}

func (t topic) command(category string) *cli.Command {
	flags := append(t.flags, outputFlag("draw the figures in the folder `DIR`"), forceFlag(),
		seedFlag(), axesFlag(), maxPixelsFlag())
	if t.ofModel {
		flags = append(flags, &cli.StringFlag{Name: "model", Aliases: []string{"m"}, OnlyOnce: true,
			Usage: "analyze `MODEL`, a file or a built-in model", DefaultText: "one that is learned from the input"})
	}
	return &cli.Command{
		Name: t.name, Aliases: t.aliases, Usage: t.usage, ArgsUsage: t.args, Category: category,
		Flags: withCommonFlags(flags...), Action: t.act,
		Description: fmt.Sprintf("Example:\n   natprior analyze %s %s -o out  # and figures", t.name, t.example),
	}
}

// samplesFlag is read with cmd.Int("samples"), which is zero unless it is given.
func samplesFlag(what string, fallback int) cli.Flag {
	return &cli.IntFlag{Name: "samples", Usage: "measure `N` " + what, DefaultText: fmt.Sprint(fallback),
		Validator: atLeastOne}
}

// A study is one run of analyze.
type study struct {
	cmd *cli.Command
	stages
	inputs    []string // without the model
	modelName string   // empty if none was given
	set       *dataset.Set
}

func (t topic) act(ctx context.Context, cmd *cli.Command) error {
	s := &study{cmd: cmd, stages: stages{screen: newConsole(cmd)}, modelName: cmd.String("model")}
	folder, err := newFolderOutput(cmd)
	if err != nil {
		return err
	}
	for _, input := range cmd.Args().Slice() {
		switch {
		case !namesModel(input):
			s.inputs = append(s.inputs, input)
		case !t.ofModel:
			return usagef("%s is a model, and analyze %s takes %s", input, t.name, t.args)
		case s.modelName != "":
			return usagef("name one model, not both %s and %s", s.modelName, input)
		default:
			s.modelName = input
		}
	}
	collectOften()
	result, err := t.run(ctx, s)
	s.screen.setStatus("")
	if err != nil {
		return err
	}
	pictures, err := folder.draw(ctx, s.screen, result.Pictures)
	if err != nil {
		return err
	}
	if !s.screen.json {
		return printFacts(s.screen, result.Facts())
	}
	return printJSON(s.screen, finding{t.name, s.modelName, pictures, result})
}

// namesModel tells a model from images, which may be in a folder called "isa".
func namesModel(input string) bool {
	_, err := os.Stat(input)
	return hasExtension(input, ".prior") || err != nil && builtin.Has(input)
}

// A finding is what analyze prints under --json: these fields, and the result's.
type finding struct {
	Analysis string          `json:"analysis"`
	Model    string          `json:"model,omitzero"`
	Pictures []string        `json:"pictures,omitempty"`
	Result   analysis.Result `json:"-"`
}

func (f finding) MarshalJSON() ([]byte, error) {
	type fields finding
	head, _ := json.Marshal(fields(f)) // text cannot fail
	rest, err := json.Marshal(f.Result)
	return slices.Concat(bytes.TrimSuffix(head, []byte("}")), []byte(","), bytes.TrimPrefix(rest, []byte("{"))), err
}

// images returns the set that the inputs name.
func (s *study) images() (_ *dataset.Set, err error) {
	if s.set == nil {
		s.set, err = imageSet(s.cmd, s.screen, s.inputs)
	}
	return s.set, err
}

// model returns the model that was named, or else learns one from the images, in
// grey or not.
func (s *study) model(ctx context.Context, usual estimate.Options, grey bool) (*prior.Model, error) {
	if s.modelName != "" {
		return loadModel(s.modelName)
	}
	if len(s.inputs) == 0 {
		return nil, usagef("name a model, or images to learn one from")
	}
	set, err := s.images()
	if err != nil {
		return nil, err
	}
	set.Grey = grey
	return estimate.Train(ctx, set, s.learning(usual))
}

// learning says that a model is about to be learned, and completes its options.
func (s *study) learning(usual estimate.Options) estimate.Options {
	s.screen.note("no model was named: learning %s from the input", usual.Kind)
	usual.Seed, usual.Progress = s.cmd.Uint64("seed"), s.show
	return usual
}
