package external

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A Folder is a temporary folder that only its owner can enter. Files go into it
// under fixed names, so no name can be taken for an option or a URL.
type Folder struct{ path string }

// NewFolder makes an empty folder.
func NewFolder() (*Folder, error) {
	path, err := os.MkdirTemp("", "natprior-")
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("making a temporary folder: %w", err)
	}
	return &Folder{path}, nil
}

// Path returns the path of a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.path, name) }

// Put makes a file of what r holds.
func (f *Folder) Put(name string, r io.Reader) error {
	file, err := os.Create(f.Path(name))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, r)
	return cmp.Or(err, file.Close())
}

// Close removes the folder with all that it holds.
func (f *Folder) Close() error { return os.RemoveAll(f.path) }

// A Command is a program that is ready to run. Its caller may connect its
// standard input and output.
type Command struct {
	*exec.Cmd
	ctx      context.Context
	name     string
	messages lastBytes
}

// pipeGrace is how long an ended program's own children may keep its pipes open.
const pipeGrace = time.Second

// Command prepares a program to run in the folder, where its own temporary
// files go too. It is killed when ctx is done.
func (f *Folder) Command(ctx context.Context, p Program, args ...string) (*Command, error) {
	path, err := p.Find()
	if err != nil {
		return nil, err
	}
	c := &Command{Cmd: exec.CommandContext(ctx, path, args...), ctx: ctx, name: p.Name}
	c.Dir, c.Stderr, c.WaitDelay = f.path, &c.messages, pipeGrace
	c.Env = append(c.Environ(), "TMPDIR="+f.path, "TMP="+f.path, "TEMP="+f.path)
	return c, nil
}

// Run starts the program and waits for it.
func (c *Command) Run() error { return c.explain(c.Cmd.Run()) }

// Wait waits for a program that has been started.
func (c *Command) Wait() error { return c.explain(c.Cmd.Wait()) }

// explain returns the context's error, or one with the program's last words.
func (c *Command) explain(err error) error {
	if err == nil {
		return nil
	} else if c.ctx.Err() != nil {
		return c.ctx.Err()
	}
	if c.LastWords() == "" {
		return fmt.Errorf("%s failed: %w", c.name, err)
	}
	return fmt.Errorf("%s failed: %s", c.name, c.LastWords())
}

// LastWords returns, as one line, the end of what a program that has ended wrote to standard error.
func (c *Command) LastWords() string {
	const kept = 2 // the cause often comes before a summary
	lines := strings.FieldsFunc(string(c.messages), func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.Join(strings.Fields(strings.Join(lines[max(0, len(lines)-kept):], " ")), " ")
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	const kept = 400
	*b = append(*b, p...)
	*b = (*b)[max(0, len(*b)-kept):]
	return len(p), nil
}
