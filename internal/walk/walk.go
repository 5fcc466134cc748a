// Package walk turns the files and folders of a command line into a list of files.
package walk

import (
	"bufio"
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

// PipeSize is a buffer that is large enough to empty a pipe in one call.
const PipeSize = 1 << 16

// StdinBuffer is the one reader of standard input, so its start can be looked at and stay in it.
var StdinBuffer = bufio.NewReaderSize(os.Stdin, PipeSize)

// A File is one file that was named or found, or a place that could not be read.
type File struct {
	Input      string      // the input that led to it
	Rel        string      // the path below Input; empty if the file was named
	Info       fs.FileInfo // with links followed; nil for Stdin and on errors
	FolderPerm fs.FileMode // what all folders from Input down to the file permit
	Err        error       // names the path and the cause
}

// Named reports whether the file is itself an input.
func (f File) Named() bool { return f.Rel == "" }

// Path returns the name by which to open the file.
func (f File) Path() string {
	if f.Named() {
		return f.Input
	}
	return filepath.Join(f.Input, f.Rel)
}

// systemFolders hold thumbnails and deleted files, not the user's images.
var systemFolders = []string{"__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN",
	"System Volume Information", "lost+found"}

// Files lists the inputs in order, with each folder replaced by the regular
// files below it in lexical order.
//
// Links are followed, those to folders last. A folder or a name in it that is
// reached twice is listed once. Inside folders, names that start with a dot
// (AppleDouble files, caches, unfinished outputs) are ignored, and so are the
// thumbnail and waste folders of operating systems.
func Files(inputs []string) []File {
	w := walker{seen: map[string]bool{}}
	for _, input := range inputs {
		file := File{Input: input, FolderPerm: fs.ModePerm}
		if input == Stdin {
			w.add(file, Stdin)
			continue
		}
		w.visit(file, Real(filepath.Dir(input)), false)
	}
	for i := 0; i < len(w.linked); i++ {
		w.enter(w.linked[i])
	}
	return w.files
}

// Stat returns the file that is named, which must not be a folder.
func Stat(path string) File {
	file := File{Input: path, FolderPerm: fs.ModePerm}
	file.Info, file.Err = os.Stat(path)
	return file
}

type walker struct {
	seen   map[string]bool // real paths of folders, and of the names in them
	linked []File          // folders behind links, still to be entered
	files  []File
}

func (w *walker) add(file File, place string) {
	if !w.seen[place] {
		w.seen[place] = true
		w.files = append(w.files, file)
	}
}

func (w *walker) fail(file File, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	file.Info, file.Err = nil, fmt.Errorf("%s: %w", file.Path(), err)
	w.files = append(w.files, file)
}

// visit takes the real path of the folder that holds the file.
func (w *walker) visit(file File, parent string, isLink bool) {
	var err error
	file.Info, err = os.Stat(file.Path())
	switch {
	case err != nil:
		w.fail(file, err)
	case file.Info.IsDir() && isLink:
		// A link back up would pull in everything beside the input.
		if !Inside(parent, Real(file.Path())) {
			w.linked = append(w.linked, file)
		}
	case file.Info.IsDir():
		w.enter(file)
	case file.Named() || file.Info.Mode().IsRegular(): // a pipe in a folder would block for ever
		w.add(file, filepath.Join(parent, filepath.Base(file.Path())))
	}
}

func (w *walker) enter(folder File) {
	real := Real(folder.Path())
	if w.seen[real] {
		return
	}
	w.seen[real] = true
	entries, err := os.ReadDir(folder.Path())
	if err != nil {
		w.fail(folder, err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || slices.Contains(systemFolders, name) {
			continue
		}
		file := File{Input: folder.Input, Rel: filepath.Join(folder.Rel, name),
			FolderPerm: folder.FolderPerm & folder.Info.Mode()}
		w.visit(file, real, entry.Type()&fs.ModeSymlink != 0)
	}
}

// Real returns the absolute path, with the links resolved in as much of it as exists.
func Real(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		if filepath.IsAbs(real) {
			return real
		}
		// filepath.Abs would resolve a leading ".." against $PWD, which may hold links.
		here, _ := os.Getwd()
		here, _ = filepath.EvalSymlinks(here)
		return filepath.Join(here, real)
	}
	path = filepath.Clean(path)
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// Inside reports whether path is folder or lies below it. Both are real paths.
func Inside(path, folder string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}
