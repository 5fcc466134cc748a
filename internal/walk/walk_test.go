package walk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// tree makes the current folder a new one with empty files and "name -> target" links.
func tree(t *testing.T, entries ...string) {
	t.Chdir(t.TempDir())
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if isLink {
			if err := os.Symlink(target, name); err != nil {
				t.Skip("no links here:", err)
			}
		} else if err := os.WriteFile(name, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFiles(t *testing.T) {
	for _, c := range []struct {
		name               string
		tree, inputs, want []string
	}{
		{"lexical order", []string{"d/b", "d/a/z", "c"}, []string{"d", "c", "-"}, []string{"d/a/z", "d/b", "c", "-"}},
		{"hidden", []string{"d/a", "d/._a", "d/.cache/b", "d/@eaDir/c", "d/__MACOSX/d"},
			[]string{"d"}, []string{"d/a"}},
		{"hidden but named", []string{".d/a", ".b"}, []string{".d", ".b"}, []string{".d/a", ".b"}},
		{"named twice", []string{"d/a", "d/e/b"}, []string{"d/a", "d", "./d/a", "d/e/"}, []string{"d/a", "d/e/b"}},
		{"linked file", []string{"d/z", "d/a -> z"}, []string{"d"}, []string{"d/a", "d/z"}},
		{"linked folder", []string{"e/b", "d/a -> ../e"}, []string{"d"}, []string{"d/a/b"}},
		{"folder before its link", []string{"d/z/b", "d/a -> z"}, []string{"d"}, []string{"d/z/b"}},
		{"link back up", []string{"secret", "d/a", "d/up -> ..", "d/self -> ."}, []string{"d"}, []string{"d/a"}},
		{"cycle", []string{"d/a", "e/b", "d/l -> ../e", "e/l -> ../d"}, []string{"d"}, []string{"d/a", "d/l/b"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			tree(t, c.tree...)
			var got []string
			for _, file := range Files(c.inputs) {
				if file.Err != nil {
					t.Error(file.Err)
				}
				got = append(got, filepath.ToSlash(file.Path()))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestErrorsNameThePath(t *testing.T) {
	tree(t, "d/a -> gone", "d/b")
	files := Files([]string{"missing", "d"})
	if len(files) != 3 || files[2].Err != nil {
		t.Fatalf("got %v, want two errors and d/b", files)
	}
	for _, file := range files[:2] {
		if !errors.Is(file.Err, fs.ErrNotExist) || !strings.HasPrefix(file.Err.Error(), file.Path()+": ") {
			t.Errorf("%s: error is %q", file.Path(), file.Err)
		}
	}
}

func TestRealOfPathYetToBeMade(t *testing.T) {
	tree(t, "d/a", "link -> d", "d2/a")
	if got := Real("link/new/file"); got != filepath.Join(Real("d"), "new", "file") || !Inside(got, Real("d")) {
		t.Errorf("got %s", got)
	}
	if Inside(Real("d2"), Real("d")) {
		t.Error("d2 counts as inside d")
	}
}
