package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/natprior/natprior/raster"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestArchivesKeepTheProgramExecutable(t *testing.T) {
	b := bundle{"natprior_v1", time.Date(2026, 1, 2, 3, 4, 6, 0, time.UTC),
		[]member{{"natprior", 0o755, []byte("code")}}}
	compare := func(name string, info fs.FileInfo, content io.Reader) {
		data, err := io.ReadAll(content)
		if err != nil || name != "natprior_v1/natprior" || info.Mode() != 0o755 ||
			!info.ModTime().Equal(b.time) || string(data) != "code" {
			t.Errorf("%s is %v with %q: %v", name, info, data, err)
		}
	}
	var tarred, zipped bytes.Buffer
	check(t, errors.Join(b.writeTarGzip(&tarred), b.writeZip(&zipped)))

	stream, err := gzip.NewReader(&tarred)
	check(t, err)
	tape := tar.NewReader(stream)
	header, err := tape.Next()
	check(t, err)
	compare(header.Name, header.FileInfo(), tape)

	archive, err := zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))
	check(t, err)
	content, err := archive.File[0].Open()
	check(t, err)
	compare(archive.File[0].Name, archive.File[0].FileInfo(), content)
}

func TestNoticesCoverWhatIsLinked(t *testing.T) {
	t.Chdir("../..")
	text, err := target{"windows", "arm64"}.notices()
	check(t, err)
	for pattern, want := range map[string]bool{
		`Go: LICENSE`:                        true,
		`gonum v.*: THIRD_PARTY_LICENSES/`:   true,
		`compress v.*: zstd/internal/xxhash`: true,
		`compress v.*: gzhttp`:               false,
		`rapid`:                              false,
	} {
		if regexp.MustCompile(`==== .*`+pattern).Match(text) != want {
			t.Errorf("a notice for %q: want %t", pattern, want)
		}
	}
	if _, err := (module{fstest.MapFS{"a/a.go": {}}, []string{"a"}}).licences(); err == nil {
		t.Error("a module without a licence was accepted")
	}
}

func TestAnotherModuleBuildsTheReadmeExample(t *testing.T) {
	const self = "github.com/natprior/natprior"
	root, err := filepath.Abs("../..")
	check(t, err)
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(root, name))
		check(t, err)
		return data
	}
	_, example, _ := strings.Cut(string(read("README.md")), "```go")
	example, _, _ = strings.Cut(example, "```")

	// Starting from this module's requirements spares a download.
	folder := t.TempDir()
	check(t, os.CopyFS(folder, fstest.MapFS{"main.go": {Data: []byte(example)}, "go.mod": {Data: read("go.mod")},
		"go.sum": {Data: read("go.sum")}}))
	photo := read("testdata/coffee.png")
	goTool := func(args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = folder, bytes.NewReader(photo), t.Output()
		output, err := cmd.Output()
		check(t, err)
		return output
	}
	goTool("mod", "edit", "-module=example", "-require="+self+"@v0.0.0", "-replace="+self+"="+root)

	before, err := raster.Decode(bytes.NewReader(photo), raster.DecodeOptions{})
	check(t, err)
	after, err := raster.Decode(bytes.NewReader(goTool("run", ".")), raster.DecodeOptions{})
	check(t, err)
	psnr, err := raster.PSNR(before.Pages[0], after.Pages[0], 0)
	check(t, err)
	if psnr < 18 || psnr > 45 {
		t.Errorf("the result is %.1f dB from its input, which is not the removal of its noise", psnr)
	}
}
