package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/internal/checkpoint"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/dataset"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/urfave/cli/v3"
)

// A training is what both forms of train share.
type training struct {
	cmd *cli.Command
	stages
	job        trainingJob      // without --for, it has only a function to learn with
	options    estimate.Options // without --for
	output     string
	checkpoint string // empty if the output is no ordinary file
	resume     bool
	set        *dataset.Set // nil unless the inputs are images
	skipped    int
	source     string // what the model's hashes identify: "image" or "clip"
}

// stages shows the progress of learning.
type stages struct {
	screen  *console
	stage   string
	display *progress
}

func runTrain(ctx context.Context, cmd *cli.Command) error {
	t := &training{cmd: cmd, stages: stages{screen: newConsole(cmd)}, output: cmd.String("output"), source: "image"}
	if err := t.checkUsage(); err != nil {
		return err
	}
	if err := t.checkFiles(); err != nil {
		return err
	}
	if !t.job.quick {
		collectOften()
	}
	start := time.Now()
	model, err := t.job.learn(t, ctx)
	savesOnInterrupt.Store(false)
	t.screen.setStatus("")
	if ctx.Err() != nil && t.hasCheckpoint() {
		return fmt.Errorf("interrupted: repeat the command with --resume to go on from %s", t.checkpoint)
	}
	switch {
	case errors.Is(err, checkpoint.ErrOtherRun):
		return fmt.Errorf("%w: repeat those, or start again with --force and without --resume", err)
	case errors.Is(err, checkpoint.ErrDamaged):
		return fmt.Errorf("%w: --force without --resume starts again", err)
	case err != nil:
		return err
	}
	if err := t.write(model); err != nil {
		return err
	}
	return t.report(model, time.Since(start))
}

// checkUsage sets the job and the options.
func (t *training) checkUsage() (err error) {
	cmd := t.cmd
	switch {
	case !cmd.Args().Present():
		return usagef("name at least one image, folder or .npy file")
	case t.output == "":
		return usagef("name the model file with -o, such as -o mine.prior")
	case t.output == walk.Stdin && t.screen.json:
		return usagef("--json and -o - cannot share standard output")
	case cmd.IsSet("budget") && cmd.IsSet("steps"):
		return usagef("give --budget or --steps, not both")
	case cmd.Duration("budget") <= 0:
		return usagef("--budget must be positive")
	case hasImageExtension(t.output):
		return usagef("%s is no name for a model: end it in .prior", t.output)
	}
	var foreign []cli.Flag
	for _, job := range trainingJobs() {
		if job.name == cmd.String("for") {
			t.job = job
		} else {
			foreign = append(foreign, job.flags...)
		}
	}
	if !cmd.IsSet("for") {
		t.job.learn = (*training).learnKind
		if t.options, err = kindOptions(cmd); err != nil {
			return usageError{err}
		}
		return t.refuse("needs --for", append(namesOf(foreign), "budget")...)
	}
	if t.job.learn == nil {
		return usagef("unknown job %q: --for takes denoise, compress or synth", cmd.String("for"))
	}
	return t.refuse("does not go with --for "+t.job.name, namesOf(append(foreign, kindFlags()...))...)
}

func namesOf(flags []cli.Flag) (names []string) {
	for _, flag := range flags {
		names = append(names, flag.Names()[0])
	}
	return names
}

// checkFiles finds what would stop the model from being written, before the work.
func (t *training) checkFiles() error {
	if t.output == walk.Stdin {
		return nil
	}
	if err := atomicfile.Check(t.output, atomicfile.Options{Replace: t.cmd.Bool("force")}); err != nil {
		return err
	}
	// If the job keeps no checkpoint, one that is there belongs to another run.
	if info, err := os.Stat(t.output); !t.job.quick && (err != nil || info.Mode().IsRegular()) {
		t.checkpoint = t.output + ".checkpoint"
	}
	switch resume := t.cmd.Bool("resume"); {
	case t.hasCheckpoint() && !resume && !t.cmd.Bool("force"):
		return fmt.Errorf("%s holds an unfinished run: --resume goes on from it, and --force starts again",
			t.checkpoint)
	case resume && !t.hasCheckpoint():
		t.screen.note("there is no checkpoint to resume: starting from the beginning")
	default:
		t.resume = resume
	}
	return nil
}

func (t *training) hasCheckpoint() bool {
	_, err := os.Stat(t.checkpoint)
	return err == nil
}

// images returns the set that the inputs name.
func (t *training) images() (*dataset.Set, error) {
	paths, err := findImages(t.screen, t.cmd.Args().Slice())
	if err != nil {
		return nil, err
	}
	return t.use(dataset.NewSet(paths...)), nil
}

// use makes a set the one that is learned from.
func (t *training) use(set *dataset.Set) *dataset.Set {
	t.set, set.Grey = set, t.cmd.Bool("grey")
	return withDecoding(t.cmd, t.screen, set, func() { t.skipped++ })
}

// imageSet returns the set that inputs name.
func imageSet(cmd *cli.Command, screen *console, inputs []string) (*dataset.Set, error) {
	paths, err := findImages(screen, inputs)
	if err != nil {
		return nil, err
	}
	return withDecoding(cmd, screen, dataset.NewSet(paths...), func() {}), nil
}

// withDecoding has a set read its files as the flags say, report each image that it passes over,
// and call skipped.
func withDecoding(cmd *cli.Command, screen *console, set *dataset.Set, skipped func()) *dataset.Set {
	set.Decode = decodeOptions(cmd)
	set.Skipped = func(err error) {
		skipped()
		screen.warn("passed over %s", screen.explain(err))
	}
	return set
}

// show is that of the stages. Once the inputs are read, there is something to save.
func (t *training) show(p prior.Progress) {
	savesOnInterrupt.Store(t.checkpoint != "" && p.Stage != "reading")
	t.stages.show(p)
}

// show displays progress, with a new estimate of the time left for each stage.
func (t *stages) show(p prior.Progress) {
	if t.display == nil || p.Stage != t.stage {
		t.stage, t.display = p.Stage, t.screen.startProgress(p.Stage)
	}
	text := ""
	if p.Objective != 0 {
		text = fmt.Sprintf("step %d, objective %.6f", p.Step, p.Objective)
	}
	if p.Total == 0 && p.Stage == "reading" {
		t.display.update(-1, count(p.Step, "frame"))
		return
	}
	t.display.update(p.Share(), text)
}

// write saves the model, which makes the checkpoint needless. An interrupt no longer
// stops it, unless the output blocks.
func (t *training) write(model *prior.Model) error {
	err := writeOutput(context.Background(), t.output, atomicfile.Options{Replace: t.cmd.Bool("force")}, model.Write)
	if err == nil && t.hasCheckpoint() {
		err = os.Remove(t.checkpoint)
	}
	return err
}
