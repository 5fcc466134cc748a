// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// bufferSize keeps system calls rare for encoders that write in small pieces.
const bufferSize = 256 << 10

// ErrExists is the cause of a refusal to replace a file.
var ErrExists = errors.New("already exists")

// Options say how a file is written. The zero value makes a new, ordinary file.
type Options struct {
	// Replace allows an existing file to be replaced.
	Replace bool
	// Perm is the most that the file permits, before the umask; zero means 0666.
	// A replacement also permits no more than the file that it replaces.
	Perm fs.FileMode
	// FolderPerm is the same for folders that have to be made; zero means 0777.
	FolderPerm fs.FileMode
}

// Check reports what would stop Write, so that a long job can fail before it
// starts. It leaves nothing behind.
func Check(path string, opts Options) error {
	dest, err := examine(path, opts)
	if err != nil || dest.stream {
		return describe(path, err)
	}
	folder := filepath.Dir(dest.path)
	for parent := filepath.Dir(folder); parent != folder; folder, parent = parent, filepath.Dir(parent) {
		if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	probe, err := createTemp(folder, dest.perm)
	if err != nil {
		return describe(path, err)
	}
	return describe(path, cmp.Or(probe.Close(), removeTemp(probe.Name())))
}

// Write creates the file at path, and the folders above it, with what fill
// writes. The data go to a hidden file in the same folder, which takes the
// name once it is complete and on disk. Errors name path.
//
// A link is written through, even if its target does not exist yet, and a device or pipe is written directly.
func Write(path string, opts Options, fill func(io.Writer) error) error {
	return describe(path, write(path, opts, fill))
}

func write(path string, opts Options, fill func(io.Writer) error) error {
	dest, err := examine(path, opts)
	if err != nil {
		return err
	}
	if dest.stream {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(Stream(file, fill), file.Close())
	}

	folder := filepath.Dir(dest.path)
	if err := os.MkdirAll(folder, cmp.Or(opts.FolderPerm, 0o777)); err != nil {
		return err
	}
	temp, err := createTemp(folder, dest.perm)
	if err != nil {
		return err
	}
	defer removeTemp(temp.Name())
	if err = Stream(temp, fill); err == nil {
		err = temp.Sync()
	}
	if err := cmp.Or(err, temp.Close()); err != nil {
		return err
	}
	if !opts.Replace {
		// Unlike a rename, a link fails if another process took the name meanwhile.
		if os.Link(temp.Name(), dest.path) == nil {
			return nil
		}
		// Memory cards and many network shares have no links.
		if _, err := os.Lstat(dest.path); err == nil {
			return ErrExists
		}
	}
	return os.Rename(temp.Name(), dest.path)
}

// Stream passes what fill writes on to w, through a buffer.
func Stream(w io.Writer, fill func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, bufferSize)
	if err := fill(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

type destination struct {
	path   string // with links resolved
	perm   fs.FileMode
	stream bool // a device or pipe
}

func examine(path string, opts Options) (destination, error) {
	dest := destination{path: path, perm: cmp.Or(opts.Perm, 0o666)}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir(), path == "" || os.IsPathSeparator(path[len(path)-1]):
		return dest, syscall.EISDIR
	case errors.Is(err, fs.ErrNotExist):
		dest.path, err = followDangling(path)
		return dest, err
	case err != nil:
		return dest, err
	case !info.Mode().IsRegular():
		dest.stream = true
		return dest, nil
	case !opts.Replace:
		return dest, ErrExists
	}
	dest.perm &= info.Mode().Perm()
	dest.path, err = filepath.EvalSymlinks(path)
	return dest, err
}

// followDangling returns the end of the links that start at a path which does not
// exist. A link's target must lie in a folder that does, for a missing one is most
// often a disk that is not mounted.
func followDangling(path string) (string, error) {
	const maxLinks = 255
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		// Joining would clean away a ".." that follows a link.
		folder, _ := filepath.Split(path)
		if !filepath.IsAbs(target) {
			target = folder + target
		}
		folder, name := filepath.Split(target)
		if folder, err = filepath.EvalSymlinks(cmp.Or(folder, ".")); err != nil {
			return "", fmt.Errorf("it is a link to %s, whose folder does not exist", target)
		}
		path = filepath.Join(folder, name)
	}
	return "", syscall.ELOOP
}

// createTemp differs from os.CreateTemp in that the umask applies to perm.
func createTemp(folder string, perm fs.FileMode) (*os.File, error) {
	name := fmt.Sprintf(".natprior-%016x.tmp", rand.Uint64())
	path := filepath.Join(folder, name)
	unfinished.Store(path, nil)
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
}

// unfinished has the paths of the hidden files as its keys.
var unfinished sync.Map

func removeTemp(path string) error {
	defer unfinished.Delete(path)
	return os.Remove(path)
}

// Abandon removes the hidden files of all writes that are under way, for a program
// that is about to exit without waiting for them.
func Abandon() {
	for path := range unfinished.Range {
		_ = removeTemp(path.(string)) // nothing more can be done
	}
}

// describe names the user's path in place of the temporary file's.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	} else if e, ok := errors.AsType[*os.LinkError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
