// Package checkpoint saves the state of a training run, so that it can resume.
package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/internal/npy"
)

const (
	stateName = "checkpoint.json"
	// Interval is the most work that a killed run loses.
	Interval = time.Minute
)

// The reasons for which a trainer refuses a state.
var (
	ErrDamaged  = errors.New("the checkpoint is damaged")
	ErrOtherRun = errors.New("it was made with other inputs or settings")
)

// Save writes a trainer's state, as JSON, and its arrays. The file
// at path is replaced in one step, so it always holds a whole checkpoint.
func Save[S any](path string, state S, arrays []npy.Array) error {
	text, err := json.Marshal(state)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return atomicfile.Write(path, atomicfile.Options{Replace: true}, func(w io.Writer) error {
		return npy.WriteArchive(w, stateName, text, arrays)
	})
}

// Load reads what Save wrote. It passes the state to
// prepare, which checks that it belongs to this run and returns the arrays to
// be filled. If there is no file, the error wraps fs.ErrNotExist.
func Load[S any](path string, prepare func(state S) ([]npy.Array, error)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return err
	}
	var text []byte
	var state S
	archive, err := npy.OpenArchive(file, stat.Size())
	if err == nil {
		text, err = archive.Text(stateName)
	}
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err == nil {
		var arrays []npy.Array
		if arrays, err = prepare(state); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		err = archive.Fill(arrays)
	}
	if err != nil {
		return fmt.Errorf("%s: not a checkpoint, or a damaged one: %w", path, err)
	}
	return nil
}
