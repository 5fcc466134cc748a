package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/natprior/natprior/denoise"
	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/prior"
	"github.com/natprior/natprior/prior/estimate"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

// The flags of train that apply to only one of its two forms.
var (
	kindOnlyFlags = strings.Fields("kind patch dims samples gain-control method nonlinearity subspace radius classes density tolerance")
	jobOnlyFlags  = strings.Fields("budget from size basis symmetric")
)

// jobFlags has the jobs that --for takes, each with the flags that are its own.
var jobFlags = map[string][]string{"denoise": {"from", "size"}, "compress": {"basis", "symmetric"}, "synth": {}}

func trainCommand() *cli.Command {
	const kinds, jobs = "Models of patches", "Models for one job"
	number := func(name, usage, fallback string) cli.Flag {
		return &cli.IntFlag{Name: name, Usage: usage, DefaultText: fallback, Category: kinds, Validator: atLeastOne}
	}
	choice := func(category, name, usage, fallback string) cli.Flag {
		return &cli.StringFlag{Name: name, Usage: usage, DefaultText: fallback, Category: category}
	}
	return &cli.Command{
		Name:      "train",
		Usage:     "learn a model from images, or from a .npy matrix of samples",
		ArgsUsage: "INPUT... -o MODEL",
		Action:    runTrain,
		Flags: withCommonFlags(
			outputFlag("write the model to `MODEL`"), forceFlag(), seedFlag(), maxPixelsFlag(),
			&cli.BoolFlag{Name: "grey", Aliases: []string{"gray"}, Usage: "learn from luminance"},
			&cli.BoolFlag{Name: "resume", Usage: "go on from MODEL.checkpoint, which Ctrl-C saves"},
			&cli.IntFlag{Name: "steps", Usage: "take at most `N` steps; with --for, exactly N", HideDefault: true, Validator: atLeastOne},

			choice(kinds, "kind", "`KIND` of model: ica, isa, tica, pca or mixture", "ica"),
			number("patch", "patches of `N` x N pixels", fmt.Sprint(estimate.DefaultPatch)),
			number("dims", "learn from the `N` leading principal components", "all"),
			number("samples", "learn from `N` patches or rows", "50000 patches, 100000 for a mixture; all rows"),
			&cli.BoolFlag{Name: "gain-control", Usage: "learn from patches divided by their contrast", Category: kinds},
			choice(kinds, "method", "ica: `METHOD` lbfgs, fastica, deflation or ml", "lbfgs"),
			choice(kinds, "nonlinearity", "ica: contrast `G` logcosh, gauss, skew, robust-skew or kurtosis", "logcosh"),
			number("subspace", "isa: `N` components in each subspace", fmt.Sprint(estimate.DefaultSubspace)),
			number("radius", "tica: neighbourhoods reach `N` cells", "1; 2 from 144 components"),
			number("classes", "mixture: `N` bases", fmt.Sprint(estimate.DefaultClasses)),
			choice(kinds, "density", "`FAMILY` gaussian, laplace, logistic, generalized-gaussian, power-law or student", "the best fit"),
			&cli.FloatFlag{Name: "tolerance", Usage: "stop when a step gains less than `T`", Value: estimate.DefaultTolerance, Category: kinds},

			choice(jobs, "for", "train the model that is best at `JOB`: denoise, compress or synth", ""),
			&cli.DurationFlag{Name: "budget", Usage: "train for about `TIME`, such as 90s or 10m", Value: 5 * time.Minute, Category: jobs},
			choice(jobs, "from", "denoise: start from `MODEL`, or from scratch", "the built-in model"),
			choice(jobs, "size", "denoise: `SIZE` of the stack, default or best", "default"),
			choice(jobs, "basis", "compress: `BASIS` learned, or dct for a matched baseline", "learned"),
			&cli.BoolFlag{Name: "symmetric", Usage: "compress: learn from turned and mirrored copies too, which suits photographs", Category: jobs},
		),
	}
}

func atLeastOne(n int) error {
	if n < 1 {
		return errors.New("must be at least 1")
	}
	return nil
}

// A training is what both forms of train share.
type training struct {
	cmd        *cli.Command
	screen     *console
	output     string
	checkpoint string // empty if the output is no ordinary file
	resume     bool
	skipped    int

	stage   string
	display *progress
}

func runTrain(ctx context.Context, cmd *cli.Command) error {
	t := &training{cmd: cmd, screen: newConsole(cmd), output: cmd.String("output")}
	if err := t.checkUsage(); err != nil {
		return err
	}
	if err := t.checkFiles(); err != nil {
		return err
	}
	learn := t.learnKind
	switch cmd.String("for") {
	case "denoise":
		learn = t.learnDenoiser
	case "compress":
		learn = t.learnCoder
	case "synth":
		learn = t.learnTexture
	}
	start := time.Now()
	model, err := learn(ctx)
	t.screen.setStatus("")
	if ctx.Err() != nil && t.hasCheckpoint() {
		return fmt.Errorf("interrupted: repeat the command with --resume to go on from %s", t.checkpoint)
	}
	if err != nil {
		return err
	}
	if err := t.write(model); err != nil {
		return err
	}
	return t.report(model, time.Since(start))
}

func (t *training) checkUsage() error {
	job, foreign, rule := t.cmd.String("for"), jobOnlyFlags, "needs --for"
	if t.cmd.IsSet("for") {
		foreign, rule = slices.Clone(kindOnlyFlags), "does not go with --for "+job
		for _, flag := range jobOnlyFlags {
			if flag != "budget" && !slices.Contains(jobFlags[job], flag) {
				foreign = append(foreign, flag)
			}
		}
	}
	switch i := slices.IndexFunc(foreign, t.cmd.IsSet); {
	case !t.cmd.Args().Present():
		return usagef("name at least one image, folder or .npy file")
	case t.output == "":
		return usagef("name the model file with -o, such as -o mine.prior")
	case t.output == walk.Stdin && t.screen.json:
		return usagef("--json and -o - cannot share standard output")
	case t.cmd.IsSet("for") && jobFlags[job] == nil:
		return usagef("unknown job %q: --for takes denoise, compress or synth", job)
	case i >= 0:
		return usagef("--%s %s", foreign[i], rule)
	case t.cmd.IsSet("budget") && t.cmd.IsSet("steps"):
		return usagef("give --budget or --steps, not both")
	case t.cmd.Duration("budget") <= 0:
		return usagef("--budget must be positive")
	case !slices.Contains([]string{"", "default", "best"}, t.cmd.String("size")):
		return usagef("unknown size %q: --size takes default or best", t.cmd.String("size"))
	case !slices.Contains([]string{"", "learned", "dct"}, t.cmd.String("basis")):
		return usagef("unknown basis %q: --basis takes learned or dct", t.cmd.String("basis"))
	case hasImageExtension(t.output) || isMatrix(t.output):
		return usagef("%s is no name for a model: end it in .prior", t.output)
	}
	if err := t.options().Check(); err != nil {
		return usageError{err}
	}
	return nil
}

// checkFiles finds what would stop the model from being written, before the work.
func (t *training) checkFiles() error {
	if t.output == walk.Stdin {
		return nil
	}
	if err := atomicfile.Check(t.output, atomicfile.Options{Replace: t.cmd.Bool("force")}); err != nil {
		return err
	}
	if info, err := os.Stat(t.output); err != nil || info.Mode().IsRegular() {
		t.checkpoint = t.output + ".checkpoint"
	}
	switch resume := t.cmd.Bool("resume"); {
	case t.hasCheckpoint() && !resume && !t.cmd.Bool("force"):
		return fmt.Errorf("%s holds an unfinished run: --resume goes on from it, and --force starts again", t.checkpoint)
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

func isMatrix(path string) bool { return hasExtension(path, ".npy") }

// images returns the set that the inputs name.
func (t *training) images() (*estimate.Set, error) {
	set, err := imageSet(t.cmd, t.screen, func() { t.skipped++ })
	if err == nil {
		set.Grey = t.cmd.Bool("grey")
	}
	return set, err
}

// imageSet returns the set that a command's inputs name. It reports each image
// that is passed over, and calls skipped.
func imageSet(cmd *cli.Command, screen *console, skipped func()) (*estimate.Set, error) {
	paths, err := findImages(screen, cmd.Args().Slice())
	if err != nil {
		return nil, err
	}
	set := estimate.NewSet(paths...)
	set.MaxPixels = decodeOptions(cmd).MaxPixels
	set.Skipped = func(err error) {
		skipped()
		screen.warn("passed over %v", err)
	}
	return set, nil
}

// show displays progress, with a new estimate of the time left for each stage.
func (t *training) show(p estimate.Progress) {
	if t.display == nil || p.Stage != t.stage {
		t.stage, t.display = p.Stage, t.screen.startProgress(p.Stage)
	}
	text := ""
	if p.Objective != 0 {
		text = fmt.Sprintf("step %d, objective %.6f", p.Step, p.Objective)
	}
	t.display.update(float64(p.Step)/float64(max(1, p.Total)), text)
}

func (t *training) options() estimate.Options {
	cmd := t.cmd
	return estimate.Options{
		Kind: prior.Kind(cmd.String("kind")), Patch: cmd.Int("patch"), Samples: cmd.Int("samples"), Dims: cmd.Int("dims"),
		GainControl: cmd.Bool("gain-control"), Density: prior.Family(cmd.String("density")),
		Method: estimate.Method(cmd.String("method")), Nonlinearity: estimate.Nonlinearity(cmd.String("nonlinearity")),
		Subspace: cmd.Int("subspace"), Radius: cmd.Int("radius"), Classes: cmd.Int("classes"),
		Tolerance: cmd.Float("tolerance"), Steps: cmd.Int("steps"), Seed: cmd.Uint64("seed"),
		Progress: t.show, Checkpoint: t.checkpoint, Resume: t.resume,
	}
}

// learnKind learns a model of patches, or of the rows of a matrix.
func (t *training) learnKind(ctx context.Context) (*prior.Model, error) {
	opts, inputs := t.options(), t.cmd.Args().Slice()
	if !slices.ContainsFunc(inputs, isMatrix) {
		set, err := t.images()
		if err != nil {
			return nil, err
		}
		opts.Noise = func(img *raster.Image) []prior.Spectrum {
			noise, err := denoise.EstimateNoise(ctx, img)
			if err != nil {
				return nil // the other images speak for the set
			}
			return noise.Spectra(img.Channels)
		}
		return estimate.Train(ctx, set, opts)
	}
	if len(inputs) > 1 || t.cmd.IsSet("patch") || t.cmd.IsSet("grey") {
		return nil, usagef("a .npy matrix is used as it is: give it alone, without --patch or --grey")
	}
	samples, err := readSamples(t.screen, inputs[0], opts.Samples)
	if err != nil {
		return nil, err
	}
	return estimate.Fit(ctx, samples, prior.Layout{Columns: samples.Cols}, opts)
}

// readSamples reads up to limit rows of a .npy matrix.
func readSamples(screen *console, path string, limit int) (prior.Matrix, error) {
	samples, dropped, err := estimate.ReadSamples(path, limit)
	if err == nil && dropped > 0 {
		screen.warn("%s: left out %s with NaN or an infinity", path, count(dropped, "row"))
	}
	return samples, err
}

// write saves the model, which makes the checkpoint needless.
func (t *training) write(model *prior.Model) error {
	if t.output == walk.Stdin {
		return atomicfile.Stream(os.Stdout, model.Write)
	}
	err := atomicfile.Write(t.output, atomicfile.Options{Replace: t.cmd.Bool("force")}, model.Write)
	if err == nil && t.hasCheckpoint() {
		err = os.Remove(t.checkpoint)
	}
	return err
}
