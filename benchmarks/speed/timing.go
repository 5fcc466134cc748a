//go:build linux || darwin

package main

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Work is done again until it has had mostRounds or taken roundsTime.
const mostRounds, roundsTime = 15, time.Second

func repeat(work func() error) error {
	for round, start := 0, time.Now(); round < mostRounds && time.Since(start) < roundsTime; round++ {
		if err := work(); err != nil {
			return err
		}
	}
	return nil
}

// timings collects the runs of one command.
type timings struct {
	wall, processor []float64 // seconds
	peak            float64   // bytes resident
}

// run runs a command in a folder, and returns its standard output.
func (t *timings) run(folder string, command ...string) (string, error) {
	var messages strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = folder, &messages
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%v: %w\n%s", cmd, err, &messages)
	}
	t.wall = append(t.wall, time.Since(start).Seconds())
	t.processor = append(t.processor, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	t.peak = max(t.peak, peak)
	return string(output), nil
}

func (t *timings) cells() []string {
	return []string{figure(median(t.wall)), figure(median(t.processor)), fmt.Sprintf("%.0f", t.peak/1e6)}
}

// timeCall returns the median seconds of a library call.
func timeCall(work call) (float64, error) {
	var seconds []float64
	err := repeat(func() error {
		start := time.Now()
		err := work(context.Background())
		seconds = append(seconds, time.Since(start).Seconds())
		return err
	})
	return median(seconds), err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// figure prints three digits, but no more than three decimals.
func figure(x float64) string {
	return strconv.FormatFloat(x, 'f', int(min(max(2-math.Floor(math.Log10(x)), 0), 3)), 64)
}
