// Natprior learns priors of natural images, and uses them to denoise, compress
// and synthesize.
//
// Run "natprior help" for the commands; docs/command-line.md describes them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/urfave/cli/v3"
)

// Exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// cleanUpTime is how long a command gets to end by itself after an interrupt. One
// that is still waiting then, as for a pipe, is abandoned. Further interrupts are
// ignored meanwhile, so that a double press of Ctrl-C leaves no temporary file.
const cleanUpTime = time.Second

// savesOnInterrupt is set while a command would rather finish a step and save it.
var savesOnInterrupt atomic.Bool

// errReported makes the program fail without a further message, for commands
// that have said what went wrong as it happened.
var errReported = errors.New("failures were reported")

// usageError is a mistake in the command line, as opposed to a failure of the work.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef returns an error that ends the program with the status for wrong usage.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func commands() []*cli.Command {
	return []*cli.Command{
		denoiseCommand(),
		restoreCommand(),
		trainCommand(),
		compressCommand(),
		synthCommand(),
		decompressCommand(),
		mergeCommand(),
		inspectCommand(),
		analyzeCommand(),
		evalCommand(),
		compareCommand(),
		benchCommand(),
	}
}

func main() {
	// A closed pipe must surface as a write error, so that clean-up runs.
	signal.Ignore(syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGHUP}
	signals = slices.DeleteFunc(signals, signal.Ignored) // as under nohup
	ctx, stop := signal.NotifyContext(context.Background(), append(signals, syscall.SIGTERM)...)
	context.AfterFunc(ctx, func() {
		time.Sleep(cleanUpTime)
		stop()
		for savesOnInterrupt.Load() {
			time.Sleep(cleanUpTime)
		}
		abandon()
	})
	debug.SetMemoryLimit(heapRoom())
	os.Exit(run(ctx, os.Args))
}

// abandon ends the program without waiting for the command.
func abandon() {
	atomicfile.Abandon()
	time.AfterFunc(cleanUpTime, func() { os.Exit(exitFailed) }) // standard error may be stuck too
	fmt.Fprintln(os.Stderr, "natprior: interrupted")
	os.Exit(exitFailed)
}

func rootCommand() *cli.Command {
	root := &cli.Command{
		Name:           "natprior",
		Usage:          "learn priors of images; denoise, restore, compress and synthesize",
		Version:        version(),
		Commands:       commands(),
		Action:         needSubcommand,
		ExitErrHandler: func(context.Context, *cli.Command, error) {},

		CustomRootCommandHelpTemplate:   rootHelp,
		ConfigureShellCompletionCommand: showCompletion,
	}
	addExamples(root, root.Name)
	_ = root.Walk(func(cmd *cli.Command) error {
		cmd.HideHelpCommand = len(cmd.Commands) == 0 // a file may be called "help"
		cmd.DisableSliceFlagSeparator = true         // and may hold commas
		cmd.UseShortOptionHandling = true
		cmd.Before = keepPrivate
		cmd.OnUsageError = func(_ context.Context, cmd *cli.Command, err error, _ bool) error {
			return usagef("%w (see %s --help)", err, cmd.FullName())
		}
		return nil
	})
	return root
}

// run carries out a command line and returns the exit status.
func run(ctx context.Context, args []string) int {
	root := rootCommand()
	err := root.Run(ctx, args)
	if err == nil {
		return exitDone
	}
	screen := newConsole(root)
	switch {
	case errors.Is(err, errReported):
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
		screen.warn("interrupted")
	default:
		screen.warn("%s", screen.explain(err))
	}
	// A cli.ExitCoder is the complaint about an unknown help topic.
	if errors.As(err, new(usageError)) || errors.As(err, new(cli.ExitCoder)) {
		return exitUsage
	}
	return exitFailed
}

// needSubcommand is the action of a command that only groups others.
func needSubcommand(_ context.Context, cmd *cli.Command) error {
	if cmd.Args().Present() {
		return usagef("unknown command %q (see %s --help)", cmd.Args().First(), cmd.FullName())
	}
	show := cli.ShowSubcommandHelp
	if cmd == cmd.Root() {
		show = cli.ShowRootCommandHelp
	}
	cmd.Root().Writer = os.Stderr
	return usageError{errors.Join(errReported, show(cmd))}
}
