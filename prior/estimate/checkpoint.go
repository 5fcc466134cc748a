package estimate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/natprior/natprior/internal/atomicfile"
	"github.com/natprior/natprior/internal/npy"
	"github.com/natprior/natprior/prior"
)

const (
	stateName = "checkpoint.json"
	// checkpointInterval is the most work that a killed run loses.
	checkpointInterval = time.Minute
)

var (
	errDamaged  = errors.New("the checkpoint is damaged: --force without --resume starts again")
	errOtherRun = errors.New("it was made with other inputs or settings: repeat those, or start again with --force and without --resume")
)

// Progress is a report on a run that is under way.
type Progress struct {
	// Stage names the present part of the run.
	Stage string
	// Step counts up to Total within the stage. Where the stage runs until it
	// converges, Total is an estimate that may change.
	Step, Total int
	// Objective is the value being minimized, or zero if the stage has none.
	Objective float64
}

// SaveCheckpoint writes a trainer's state, as JSON, and its arrays. The file
// at path is replaced in one step, so it always holds a whole checkpoint.
func SaveCheckpoint[S any](path string, state S, arrays []prior.Array) error {
	text, err := json.Marshal(state)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return atomicfile.Write(path, atomicfile.Options{Replace: true}, func(w io.Writer) error {
		return npy.WriteArchive(w, stateName, text, arrays)
	})
}

// LoadCheckpoint reads what SaveCheckpoint wrote. It passes the state to
// prepare, which checks that it belongs to this run and returns the arrays to
// be filled. If there is no file, the error wraps fs.ErrNotExist.
func LoadCheckpoint[S any](path string, prepare func(state S) ([]prior.Array, error)) error {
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
		var arrays []prior.Array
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
