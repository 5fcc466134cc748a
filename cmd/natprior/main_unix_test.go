//go:build unix

package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestPipesDoNotOutlastASignal(t *testing.T) {
	for _, line := range []string{"denoise a.png -o pipe", "denoise a.png -m pipe", "train pipe -o m.prior"} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command("natprior", strings.Fields(line)...)
			cmd.Dir = t.TempDir()
			pipe, picture := filepath.Join(cmd.Dir, "pipe"), filepath.Join(cmd.Dir, "a.png")
			if err := errors.Join(syscall.Mkfifo(pipe, 0o600), writePixel(picture), cmd.Start()); err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(300*time.Millisecond, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
			deadline := time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() })
			if err := cmd.Wait(); !deadline.Stop() || err == nil {
				t.Errorf("it ended with %v", err)
			}
		})
	}
}
