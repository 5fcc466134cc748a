package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

// maxThreads is above the processor count of any one machine; far more
// threads than processors would only take memory.
const maxThreads = 4096

// withCommonFlags adds --threads, --quiet and --json to a command's own flags.
// newConsole reads the last two.
func withCommonFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		&cli.IntFlag{
			Name: "threads", Usage: "use `N` processor cores", DefaultText: "all",
			Validator: between(1, maxThreads),
			Action: func(_ context.Context, _ *cli.Command, n int) error {
				runtime.GOMAXPROCS(n)
				return nil
			},
		},
		&cli.BoolFlag{Name: "quiet", Aliases: []string{"q"},
			Usage: "show no progress or notes, only warnings and errors"},
		&cli.BoolFlag{Name: "json", Usage: "print results as JSON, one object a line"},
	)
}

// seedFlag is read with cmd.Uint64("seed").
func seedFlag() cli.Flag {
	return &cli.Uint64Flag{Name: "seed", Usage: "seed `N` of the random numbers"}
}

// forceFlag is read with cmd.Bool("force").
func forceFlag() cli.Flag {
	return &cli.BoolFlag{Name: "force", Aliases: []string{"f"}, Usage: "replace existing files"}
}

// modelFlag is read with cmd.String("model").
func modelFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "model", Aliases: []string{"m"}, Usage: usage, OnlyOnce: true}
}

// outputFlag is read with cmd.String("output").
func outputFlag(usage string) cli.Flag {
	return &cli.StringFlag{
		Name: "output", Aliases: []string{"o"}, Usage: usage, OnlyOnce: true,
		Validator: func(path string) error {
			if path == "" {
				return errors.New("the name is empty")
			}
			return nil
		},
	}
}

// formatFlag is read with outputFormat.
func formatFlag(fallback string) cli.Flag {
	return &cli.StringFlag{Name: "format", Usage: "write `FORMAT`: png, jpg, tif, fits, npy, pnm or pfm",
		DefaultText: fallback}
}

// outputFormat returns the format that was asked for, or zero.
func outputFormat(cmd *cli.Command) (raster.Format, error) {
	format, err := raster.FormatFor("." + cmd.String("format"))
	if err != nil && cmd.IsSet("format") {
		return 0, usagef("--format must be png, jpg, tif, fits, npy, pnm or pfm")
	}
	return format, nil
}

// jpegQualityFlag is read with cmd.Int("jpeg-quality").
func jpegQualityFlag() cli.Flag {
	return &cli.IntFlag{Name: "jpeg-quality", Value: raster.DefaultJPEGQuality,
		Usage: "write JPEG at quality `Q`, from 1 to 100", Validator: between(1, 100)}
}

// between returns a validator of a flag's range. It refuses NaN.
func between[T int | float64](low, high T) func(T) error {
	return func(value T) error {
		if value >= low && value <= high {
			return nil
		}
		return fmt.Errorf("must be from %v to %v", low, high)
	}
}
