package main

import (
	"strings"
	"testing"
	"time"
)

// showProgress resumes a job at 20% and does 5% more every second for 6 seconds.
func showProgress(columns int, quiet bool) string {
	var log strings.Builder
	screen := &console{quiet: quiet, err: &log, columns: func() int { return columns }}
	bar := screen.startProgress("job")
	for second := range int64(7) {
		bar.now = func() time.Time { return time.Unix(second, 0) }
		bar.update(0.201+0.05*float64(second), "cost 1.5")
	}
	screen.warn("oops")
	bar.close()
	return log.String()
}

func TestProgress(t *testing.T) {
	if got := showProgress(0, false); got != "job  45%, 11s left, cost 1.5\nnatprior: oops\n" {
		t.Errorf("in a log: %q", got)
	}
	if got := showProgress(80, true); got != "natprior: oops\n" {
		t.Errorf("quiet: %q", got)
	}
	line, erase := "job  50%, 10s left,", "\r"+strings.Repeat(" ", 19)+"\r"
	if got := showProgress(20, false); !strings.HasSuffix(got, line+erase+"natprior: oops\n\r\r"+line+erase) {
		t.Errorf("on a narrow terminal: %q", got)
	}
}
