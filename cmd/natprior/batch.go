package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/raster"
	"github.com/urfave/cli/v3"
)

// An outcome is how a job ended.
type outcome string

const (
	done    outcome = "done"
	skipped outcome = "skipped"
	failed  outcome = "failed"
)

// A report is the start of what --json prints for one input.
type report struct {
	Input   string  `json:"input"`
	Output  string  `json:"output,omitempty"`
	Status  outcome `json:"status"`
	Error   string  `json:"error,omitempty"`
	Seconds float64 `json:"seconds,omitzero"`
}

// work is what a command does for one job. The methods are called in this
// order, until one fails. One job's compute overlaps with other jobs' files.
type work interface {
	// read returns errors that name the input; the batch names it in the others.
	read(ctx context.Context) error
	compute(ctx context.Context, progress func(done float64)) error
	write(w io.Writer) error
	// report tells the user of a job that was done, with r embedded in its JSON.
	report(screen *console, r report) error
}

// A stream is work that can be too large for memory. Its stream takes the place of compute and
// write, and errors of reading or computing are then an inputError.
type stream interface {
	stream(ctx context.Context, w io.Writer, progress func(done float64)) error
}

// A paged stream is one only if it has a stack after read.
type paged interface{ stack() *raster.Reader }

// An inputError names an input, although it ended the writing of a result.
type inputError struct{ cause error }

func (e inputError) Error() string { return e.cause.Error() }

// A task is a job on its way through a batch.
type task struct {
	job
	work          work // nil before reading and after the end, to free its memory
	skip, replace bool
	written       bool
	took          time.Duration
}

// A batch carries out a plan.
type batch struct {
	*plan
	screen              *console
	force, skipExisting bool
	label               string // of the progress display
	start               func(job) work

	queue   queue
	total   int  // of jobs
	several bool // or a folder
	tally   map[outcome]int
	memory  collector
	missing missingPrograms
	marking sync.Mutex // guards the plan's marker
	// outdated counts the results that were kept although their inputs came later.
	outdated      int
	firstOutdated string
}

// batchFlags are the flags that newBatch reads.
func batchFlags() []cli.Flag {
	return []cli.Flag{
		outputFlag("write to `OUT`: a file, a folder/, or - for standard output"),
		forceFlag(),
		&cli.BoolFlag{Name: "skip-existing", Usage: "pass over inputs whose result exists, to resume a batch"},
	}
}

// newBatch plans the work on a command's inputs; start makes that of one job.
func newBatch(cmd *cli.Command, label string, dest destination, start func(job) work) (*batch, error) {
	b := &batch{screen: newConsole(cmd), force: cmd.Bool("force"), skipExisting: cmd.Bool("skip-existing"),
		label: label, start: start}
	if b.force && b.skipExisting {
		return nil, usagef("give --force or --skip-existing, not both")
	}
	dest.path = cmd.String("output")
	var err error
	if b.plan, err = planOutputs(cmd.Args().Slice(), dest); err != nil {
		return nil, err
	}
	if b.screen.json && b.jobs[0].output == stdout {
		return nil, usagef("--json and the result cannot share standard output: give -o a file name")
	}
	return b, nil
}

// run does every job, reports each, and sums up.
func (b *batch) run(ctx context.Context) error {
	start := time.Now()
	b.tally = map[outcome]int{}
	b.several = len(b.jobs)+b.earlier > 1 || !b.jobs[0].input.Named()
	b.prepare()
	err := b.pipeline(ctx)
	b.missing.warn(b.screen)
	if b.several {
		b.summarize(time.Since(start))
	}
	if b.outdated > 0 {
		b.screen.warn("kept %s older than the input, such as %s: --force without --skip-existing makes new ones",
			count(b.outdated, "result"), b.firstOutdated)
	}
	if err == nil && b.tally[failed] > 0 {
		return errReported
	}
	return err
}

// pipeline writes the previous result and then reads the next input while the
// current one is computed. No more than these two images are ever in memory.
// It returns an error only if the batch cannot go on.
func (b *batch) pipeline(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	bar := b.screen.startProgress(b.label)
	defer bar.close()
	finished := 0.0

	var previous, current *task
	for i, next := 0, b.queue.pop(); cmp.Or(previous, current, next) != nil && ctx.Err() == nil; i++ {
		b.memory.collect()
		var files sync.WaitGroup
		files.Go(func() {
			if previous != nil {
				if err := b.finish(ctx, previous); err != nil {
					stop(err)
				}
			}
			if next != nil {
				b.memory.collect()
				next.step(func(t *task) error { return b.read(ctx, t) })
			}
		})
		if current != nil {
			weight, label := current.weight(), ""
			if b.total > 1 {
				label = fmt.Sprintf("%d of %d: %s", i, b.total, current.input.Path())
			}
			show := func(done float64) { bar.update((finished+done*weight)/b.queue.weight, label) }
			current.step(func(t *task) error { return b.compute(ctx, t, show) })
			finished += weight
		}
		files.Wait()
		if i == 0 {
			b.memory.measureFirst()
		}
		previous, current, next = current, next, b.queue.pop()
	}
	if b.tally[done]+b.tally[skipped] == b.total && errors.Is(context.Cause(ctx), context.Canceled) {
		return nil // the interrupt came too late to matter
	}
	return context.Cause(ctx)
}

// prepare moves the plan's jobs to the queue, and settles which are to be skipped.
func (b *batch) prepare() {
	planned := map[string]int{}
	for _, j := range b.jobs {
		planned[stemKey(j.input.Path())]++
	}
	for _, j := range b.jobs {
		t := &task{job: j, replace: b.force}
		if b.skipExisting && t.err == nil && t.output != stdout && t.occupant != t.input.Path() {
			b.judgeExisting(t, planned[stemKey(j.input.Path())])
		}
		b.queue.push(t)
	}
	b.total, b.jobs, b.files = len(b.jobs), nil, nil
	b.memory.held = cap(b.queue.bytes)
	b.memory.expectSmall()
}

// judgeExisting decides whether a file at a task's output is its result. planned
// counts the inputs of the batch that share its folder and stem.
func (b *batch) judgeExisting(t *task, planned int) {
	info, err := os.Stat(t.output)
	switch {
	case err != nil || !info.Mode().IsRegular():
	case info.Size() == 0:
		t.replace = true
	case t.namesakes <= 1:
		t.skip = true
		if arrivalTime(t.input.Path()).After(info.ModTime()) {
			b.outdated, b.firstOutdated = b.outdated+1, cmp.Or(b.firstOutdated, t.output)
		}
	case arrivalTime(t.input.Path()).Before(info.ModTime()):
		t.skip = true
	case planned >= t.namesakes:
		// Before x.jpg came, its name was that of x.webp's result, which is now made under another.
		t.replace = true
	default:
		t.err = fmt.Errorf("%s: %s is older, and may be the result of another image of that name: "+
			"give the whole folder, or --force", t.input.Path(), t.output)
	}
}

// weight is the task's share of the progress display.
func (t *task) weight() float64 {
	if t.skip {
		return 0
	}
	return float64(t.pixels + 1)
}

// step does one part of a task that is still alive, and times it.
func (t *task) step(part func(*task) error) {
	if t.skip || t.err != nil {
		return
	}
	start := time.Now()
	if t.err = part(t); t.err != nil {
		t.release()
	}
	t.took += time.Since(start)
}

// release frees the memory of a task's work, and closes any file that it holds.
func (t *task) release() {
	if holder, ok := t.work.(io.Closer); ok {
		_ = holder.Close() // it was only read
	}
	t.work = nil
}

// fileOptions make a result, and its folder, no more public than the input.
func (j job) fileOptions(replace bool) atomicfile.Options {
	opts := atomicfile.Options{Replace: replace, FolderPerm: j.input.FolderPerm | 0o700}
	if info := j.input.Info; info != nil && info.Mode().IsRegular() {
		opts.Perm = info.Mode()&0o666 | 0o600
	}
	return opts
}

func (b *batch) read(ctx context.Context, t *task) error {
	if t.occupant != "" {
		return fmt.Errorf("%s: its result would replace the input %s", t.input.Path(), t.occupant)
	}
	if t.output != stdout {
		if err := atomicfile.Check(t.output, t.fileOptions(t.replace)); errors.Is(err, atomicfile.ErrExists) {
			return fmt.Errorf("%s: already exists (--force replaces it, --skip-existing keeps it)", t.output)
		} else if err != nil {
			return err
		}
	}
	if info := t.input.Info; info != nil && (t.pixels > largePixels || info.Size() > largeHeap) {
		b.memory.expectLarge()
	}
	t.work = b.start(t.job)
	return t.work.read(ctx)
}

func (b *batch) compute(ctx context.Context, t *task, progress func(float64)) error {
	s, streams := t.work.(stream)
	p, hasPages := t.work.(paged)
	if streams && (!hasPages || p.stack() != nil) {
		b.memory.expectSmallPages(!hasPages || hasSmallPages(p.stack()))
		defer b.memory.expectSmallPages(false)
		err := b.write(ctx, t, func(w io.Writer) error { return s.stream(ctx, w, progress) })
		if e, ok := errors.AsType[inputError](err); ok {
			return e.cause
		}
		return err
	}
	if err := t.work.compute(ctx, progress); err != nil {
		return fmt.Errorf("%s: %w", t.input.Path(), err)
	}
	return nil
}

func (b *batch) write(ctx context.Context, t *task, write func(io.Writer) error) error {
	if err := b.mark(t); err != nil {
		return err
	}
	t.written = true
	return writeOutput(ctx, t.output, t.fileOptions(t.replace), write)
}

// mark writes the plan's marker before the first result.
func (b *batch) mark(t *task) error {
	b.marking.Lock()
	defer b.marking.Unlock()
	if b.marker == "" {
		return nil
	}
	err := atomicfile.Write(b.marker, t.fileOptions(true), func(w io.Writer) error {
		_, err := io.WriteString(w, "natprior denoise passes over this folder when it searches the folders above it.\n")
		return err
	})
	if err == nil {
		b.marker = ""
	}
	return err
}

// finish writes a task's result and reports it. An error ends the batch.
func (b *batch) finish(ctx context.Context, t *task) error {
	if !t.written {
		t.step(func(t *task) error { return b.write(ctx, t, t.work.write) })
	}
	if t.err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.As(t.err, new(usageError)) {
		return t.err
	}
	r := report{Input: t.input.Path(), Output: t.output, Status: done,
		Seconds: t.took.Round(time.Millisecond).Seconds()}
	if t.skip {
		r.Status = skipped
	} else if t.err != nil {
		r.Status, r.Output, r.Error = failed, "", b.screen.explain(t.err)
		if !b.several || !b.missing.add(t.input.Path(), t.err) {
			b.screen.warn("%s", r.Error)
		}
	}
	b.tally[r.Status]++
	if r.Status == done {
		defer t.release()
		return t.work.report(b.screen, r)
	}
	if b.screen.json {
		if err := printJSON(b.screen, r); err != nil {
			return err
		}
	}
	if errors.Is(t.err, syscall.ENOSPC) || errors.Is(t.err, syscall.EDQUOT) {
		return errReported // the rest would be computed only to fail too
	}
	return nil
}

// summarize is a note if all went well, and otherwise a warning.
func (b *batch) summarize(took time.Duration) {
	left := b.total - b.tally[done] - b.tally[skipped] - b.tally[failed]
	parts := []string{fmt.Sprintf("%s done in %v", count(b.tally[done], "image"), took.Round(100*time.Millisecond))}
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	add(b.tally[skipped], fmt.Sprint(b.tally[skipped], " done before"))
	add(b.tally[failed], fmt.Sprint(b.tally[failed], " failed"))
	add(left, fmt.Sprint(left, " left (--skip-existing resumes)"))
	add(b.earlier, "passed over "+count(b.earlier, "earlier result"))
	add(b.others, "passed over "+b.describeOthers())
	if b.tally[failed]+left > 0 {
		b.screen.warn("%s", strings.Join(parts, "; "))
	} else {
		b.screen.note("%s", strings.Join(parts, "; "))
	}
}
