package main

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
)

// A queue holds the tasks of a batch as bytes. As objects they would be visited by
// each garbage collection, and the time for a file would grow with their number.
type queue struct {
	bytes  []byte
	weight float64 // of all tasks that were added
}

// texts returns the places of what a task has before it begins, besides numbers.
func (t *task) texts(failure *string) []*string {
	return []*string{&t.input.Input, &t.input.Rel, &t.output, &t.occupant, failure}
}

type queuedNumbers struct {
	Pixels, Format int64
	FolderPerm     fs.FileMode
	Skip, Replace  bool
}

func (q *queue) push(t *task) {
	failure := ""
	if t.err != nil {
		failure = t.err.Error()
	}
	for _, text := range t.texts(&failure) {
		q.bytes = append(binary.AppendUvarint(q.bytes, uint64(len(*text))), *text...)
	}
	numbers := queuedNumbers{t.pixels, int64(t.format), t.input.FolderPerm, t.skip, t.replace}
	q.bytes, _ = binary.Append(q.bytes, binary.NativeEndian, numbers) // its size is fixed
	q.weight += t.weight()
}

// pop returns the first task that is left, or nil.
func (q *queue) pop() *task {
	if len(q.bytes) == 0 {
		return nil
	}
	t, failure := new(task), ""
	for _, text := range t.texts(&failure) {
		length, n := binary.Uvarint(q.bytes)
		*text, q.bytes = string(q.bytes[n:][:length]), q.bytes[n:][length:]
	}
	var numbers queuedNumbers
	n, _ := binary.Decode(q.bytes, binary.NativeEndian, &numbers)
	q.bytes = q.bytes[n:]
	t.pixels, t.format, t.input.FolderPerm = numbers.Pixels, raster.Format(numbers.Format), numbers.FolderPerm
	t.skip, t.replace = numbers.Skip, numbers.Replace
	if failure != "" {
		t.err = errors.New(failure)
	} else if t.input.Input != walk.Stdin {
		t.input.Info, _ = os.Stat(t.input.Path()) // reading meets the same error
	}
	return t
}
