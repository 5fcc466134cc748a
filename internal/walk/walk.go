// Package walk turns the files and folders of a command line into a list of files.
package walk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the input that stands for standard input.
const Stdin = "-"

// A File is one file that was named or found, or a place that could not be read.
type File struct {
	Path  string      // the input, joined with Rel if the input is a folder
	Rel   string      // the path below the input folder; the base name of a named file
	Real  string      // absolute, with links resolved
	Named bool        // it is itself an input
	Info  fs.FileInfo // with links followed; nil for Stdin and on errors
	Err   error       // names the path and the cause
}

// systemFolders hold thumbnails and deleted files, not the user's images.
var systemFolders = []string{"__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}

// Files lists the inputs in order, with each folder replaced by the regular
// files below it in lexical order.
//
// Links are followed, and a file or folder that is reached twice is listed
// once. Inside folders, names that start with a dot (AppleDouble files, caches,
// unfinished outputs) are ignored, and so are the folders of operating systems
// and those for which prune, if not nil, returns true given the real path.
func Files(inputs []string, prune func(real string) bool) []File {
	w := walker{prune: prune, seen: map[string]bool{}}
	for _, input := range inputs {
		if input == Stdin {
			w.add(File{Path: Stdin, Rel: Stdin, Real: Stdin, Named: true})
			continue
		}
		w.visit(File{Path: input, Rel: filepath.Base(input), Real: Real(input), Named: true})
	}
	return w.files
}

// Real returns the absolute path, with the links resolved in as much of it as exists.
func Real(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		if filepath.IsAbs(real) {
			return real
		}
		here, _ := os.Getwd()
		here, _ = filepath.EvalSymlinks(here)
		return filepath.Join(here, real)
	}
	parent := filepath.Dir(filepath.Clean(path))
	if parent == filepath.Clean(path) {
		return parent
	}
	return filepath.Join(Real(parent), filepath.Base(path))
}

type walker struct {
	prune func(real string) bool
	seen  map[string]bool
	files []File
}

func (w *walker) add(file File) {
	if !w.seen[file.Real] {
		w.seen[file.Real] = true
		w.files = append(w.files, file)
	}
}

func (w *walker) fail(file File, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	file.Info, file.Err = nil, fmt.Errorf("%s: %w", file.Path, err)
	w.files = append(w.files, file)
}

func (w *walker) visit(file File) {
	var err error
	file.Info, err = os.Stat(file.Path)
	switch {
	case err != nil:
		w.fail(file, err)
	case file.Info.IsDir():
		w.enter(file)
	case file.Named || file.Info.Mode().IsRegular(): // a pipe in a folder would block for ever
		w.add(file)
	}
}

func (w *walker) enter(folder File) {
	if w.seen[folder.Real] || !folder.Named && w.prune != nil && w.prune(folder.Real) {
		return
	}
	w.seen[folder.Real] = true
	if folder.Named {
		folder.Rel = ""
	}
	entries, err := os.ReadDir(folder.Path)
	if err != nil {
		w.fail(folder, err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || slices.Contains(systemFolders, name) {
			continue
		}
		file := File{Path: filepath.Join(folder.Path, name), Rel: filepath.Join(folder.Rel, name), Real: filepath.Join(folder.Real, name)}
		if entry.Type()&fs.ModeSymlink != 0 {
			file.Real = Real(file.Real)
			if Inside(folder.Real, file.Real) {
				continue // a link back up would pull in everything beside the input
			}
		}
		w.visit(file)
	}
}

// Inside reports whether path is folder or lies below it. Both are real paths.
func Inside(path, folder string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}
