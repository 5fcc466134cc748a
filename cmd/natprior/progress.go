package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/natprior/natprior/internal/escape"
	"github.com/natprior/natprior/prior"
)

// How often progress is shown: smoothly on a terminal, sparingly in a log.
const (
	terminalInterval = 200 * time.Millisecond
	logInterval      = 5 * time.Second
)

// A progress shows how far a job has come and the time left: in one line that
// is redrawn on a terminal, otherwise in plain lines. Short jobs show nothing.
type progress struct {
	screen   *console
	label    string
	interval time.Duration
	now      func() time.Time

	mu           sync.Mutex
	start, shown time.Time
	atStart      float64
}

// startProgress begins a display that the caller ends with close.
func (c *console) startProgress(label string) *progress {
	p := &progress{screen: c, label: label, interval: logInterval, now: time.Now}
	if c.columns() > 0 {
		p.interval = terminalInterval
	}
	return p
}

// update records the share of the job that is done, from 0 to 1 or negative if
// unknown, and a text such as the value of an objective. It is cheap and safe for
// concurrent use.
// The time left follows from the pace since the first update, so a job may
// resume half way.
func (p *progress) update(done float64, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	if p.start.IsZero() {
		p.start, p.shown, p.atStart = now, now, done
	}
	if p.screen.quiet || now.Sub(p.shown) < p.interval {
		return
	}
	p.shown = now

	line := fmt.Sprintf("%s %3d%%", p.label, int(100*min(done, 1)))
	if done < 0 {
		line = p.label
	} else if done > p.atStart && done < 1 {
		left := time.Duration(float64(now.Sub(p.start)) * (1 - done) / (done - p.atStart))
		line += fmt.Sprintf(", %v left", max(left.Round(time.Second), time.Second))
	}
	if text != "" {
		line += ", " + text
	}
	if columns := p.screen.columns(); columns > 0 {
		p.screen.setStatus(fmt.Sprintf("%.*s", columns-1, escape.Line(line)))
	} else {
		p.screen.note("%s", line)
	}
}

// close takes the progress line off the terminal.
func (p *progress) close() { p.screen.setStatus("") }

// show is update for a call of the library that has one stage.
func (p *progress) show(report prior.Progress) { p.update(report.Share(), "") }
