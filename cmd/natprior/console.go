package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/natprior/natprior/internal/escape"
	"github.com/urfave/cli/v3"
	"golang.org/x/term"
)

// A console carries everything that a command says: results to standard
// output, messages and progress to standard error. It is safe for concurrent use.
type console struct {
	quiet, json bool
	command     string // the first word after the program's name

	out, err io.Writer
	columns  func() int // of the terminal on standard error; 0 if that is none

	mu     sync.Mutex
	status string // the progress line now on the terminal
}

func newConsole(cmd *cli.Command) *console {
	return &console{
		quiet: cmd.Bool("quiet"), json: cmd.Bool("json"), command: cmd.Root().Args().First(),
		out: os.Stdout, err: os.Stderr,
		columns: func() int {
			width, _, _ := term.GetSize(int(os.Stderr.Fd()))
			return max(width, 0)
		},
	}
}

// note writes one line to standard error, unless --quiet was given.
func (c *console) note(format string, args ...any) {
	if !c.quiet {
		_ = c.write(c.err, escape.Line(fmt.Sprintf(format, args...))+"\n")
	}
}

// warn writes one line to standard error, even under --quiet.
func (c *console) warn(format string, args ...any) {
	_ = c.write(c.err, "natprior: "+escape.Line(fmt.Sprintf(format, args...))+"\n")
}

// warnLeftOut names the parts of an input that its result lacks, if there are any.
func (c *console) warnLeftOut(input string, parts []string) {
	if len(parts) > 0 {
		c.warn("%s: left out %s", input, strings.Join(parts, "; "))
	}
}

// print writes results to standard output as they are: pass file names and
// text from files through escape.Line first.
func (c *console) print(text string) error { return c.write(c.out, text) }

// printJSON writes value to standard output as one line of JSON.
func printJSON[T any](c *console, value T) error {
	var line strings.Builder
	if err := escape.WriteJSON(&line, value); err != nil {
		return err
	}
	return c.print(line.String())
}

// write puts text above the progress line.
func (c *console) write(w io.Writer, text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := c.status
	c.redraw("")
	_, err := io.WriteString(w, text)
	c.redraw(status)
	return err
}

// setStatus replaces the progress line on the terminal.
func (c *console) setStatus(status string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.redraw(status)
}

// redraw overwrites with spaces, which needs no escape codes and so suits every terminal.
func (c *console) redraw(status string) {
	if status != c.status {
		fmt.Fprintf(c.err, "\r%*s\r%s", utf8.RuneCountInString(c.status), "", status)
		c.status = status
	}
}

// count spells a number of things: "1 file", "2 files".
func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}
