package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantFiles compares all files below the current folder, hidden ones too, with want.
func wantFiles(t *testing.T, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			got[path] = string(data)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("files are %.40q, want %q", got, want)
	}
}

func TestReplacesOnlyOnRequest(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Check("d/e/a", Options{}))
	wantFiles(t, nil)
	must(t, Write("d/e/a", Options{}, text("old")))
	for _, err := range []error{Check("d/e/a", Options{}), Write("d/e/a", Options{}, text("new"))} {
		if !errors.Is(err, ErrExists) {
			t.Errorf("got %v, want ErrExists", err)
		}
	}
	wantFiles(t, map[string]string{"d/e/a": "old"})
	must(t, Write("d/e/a", Options{Replace: true}, text("new")))
	wantFiles(t, map[string]string{"d/e/a": "new"})
}

func TestFailureKeepsTheOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Write("a", Options{}, text("old")))
	err := Write("a", Options{Replace: true}, func(w io.Writer) error {
		must(t, text(strings.Repeat("x", 2*bufferSize))(w))
		return &fs.PathError{Op: "write", Path: "temporary", Err: syscall.ENOSPC}
	})
	if !errors.Is(err, syscall.ENOSPC) || err.Error() != "a: "+syscall.ENOSPC.Error() {
		t.Errorf("got %v", err)
	}
	wantFiles(t, map[string]string{"a": "old"})
}

func TestFileThatAppearsMeanwhileIsKept(t *testing.T) {
	t.Chdir(t.TempDir())
	err := Write("a", Options{}, func(io.Writer) error { return Write("a", Options{}, text("first")) })
	if !errors.Is(err, ErrExists) {
		t.Errorf("got %v, want ErrExists", err)
	}
	wantFiles(t, map[string]string{"a": "first"})
}

func TestImpossibleNames(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Write("d/a", Options{}, text("a")))
	for _, path := range []string{"", "d", "new/", "d/a/b"} {
		if Check(path, Options{Replace: true}) == nil || Write(path, Options{Replace: true}, text("b")) == nil {
			t.Errorf("%q was accepted", path)
		}
	}
	wantFiles(t, map[string]string{"d/a": "a"})
}

func TestPermissionsLinksAndDevices(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix files")
	}
	t.Chdir(t.TempDir())
	must(t, Write("d/a", Options{Perm: 0o600, FolderPerm: 0o700}, text("old")))
	must(t, os.Symlink("d/a", "link"))
	must(t, Write("link", Options{Replace: true}, text("new")))
	must(t, Write(os.DevNull, Options{}, text("gone")))
	wantFiles(t, map[string]string{"d/a": "new"})
	for _, path := range []string{"d", filepath.Join("d", "a")} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v, want it private", path, info.Mode())
		}
	}
}
