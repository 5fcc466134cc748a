// Release builds natprior's archives and Python wheels. From the root of a clone:
//
//	go run ./internal/release [-o DIR] [OS/ARCH]...
//
// docs/install.md says what they hold.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const program = "./cmd/natprior"

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64",
	"windows/amd64", "windows/arm64"}

// documents are the files and folders that go beside the program.
var documents = []string{"LICENSE", "README.md", "CHANGELOG.md", "docs", "testdata/README.md", "testdata/coffee.png"}

func main() {
	log.SetFlags(0)
	folder := flag.String("o", "dist", "write the archives and wheels to `DIR`")
	flag.Parse()
	targets := flag.Args()
	if len(targets) == 0 {
		targets = allTargets
	}
	if err := release(*folder, targets); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(folder string, targets []string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, text := range targets {
		system, arch, ok := strings.Cut(text, "/")
		if !ok {
			return fmt.Errorf("the target %q is not OS/ARCH", text)
		}
		files, err := target{system, arch}.build()
		if err != nil {
			return fmt.Errorf("%s: %w", text, err)
		}
		for _, f := range files {
			if err := os.WriteFile(filepath.Join(folder, f.name), f.data, f.mode); err != nil {
				return err
			}
			fmt.Println(filepath.Join(folder, f.name))
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(f.data), f.name)
		}
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o666)
}

type target struct{ system, arch string }

// goTool runs the go command for the target and returns what it prints.
func (t target) goTool(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.system, "GOARCH="+t.arch, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}

func (t target) compile() ([]byte, error) {
	folder, err := os.MkdirTemp("", "natprior")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "program")
	if _, err := t.goTool("build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-o", path, program); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// A product is what both an archive and a wheel hold.
type product struct {
	target
	// version is as Go records it.
	version          string
	time             time.Time
	program, notices member
}

// build returns the target's archive and, if Python has a name for the target, its wheel.
func (t target) build() ([]member, error) {
	binary, err := t.compile()
	if err != nil {
		return nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return nil, err
	}
	notices, err := t.notices()
	if err != nil {
		return nil, err
	}
	p := product{t, strings.Trim(info.Main.Version, "()"), commitTime(info),
		member{"natprior", 0o755, binary}, member{"THIRD-PARTY-NOTICES.txt", 0o644, notices}}
	if t.system == "windows" {
		p.program.name += ".exe"
	}
	archive, err := p.archive()
	if err != nil || platformTags[t] == nil {
		return []member{archive}, err
	}
	wheel, err := p.wheel()
	return []member{archive, wheel}, err
}

func (p product) archive() (member, error) {
	extension, pack := ".tar.gz", bundle.writeTarGzip
	if p.system == "windows" {
		extension, pack = ".zip", bundle.writeZip
	}
	b := bundle{
		folder: strings.Join([]string{"natprior", p.version, p.system, p.arch}, "_"),
		time:   p.time,
		files:  []member{p.program, p.notices},
	}
	for _, path := range documents {
		files, err := readTree(os.DirFS("."), path)
		if err != nil {
			return member{}, err
		}
		b.files = append(b.files, files...)
	}
	var packed bytes.Buffer
	err := pack(b, &packed)
	return member{b.folder + extension, 0o666, packed.Bytes()}, err
}

// commitTime dates an archive's files, so that one commit always gives the same bytes.
func commitTime(info *buildinfo.BuildInfo) time.Time {
	for _, s := range info.Settings {
		if t, err := time.Parse(time.RFC3339, s.Value); s.Key == "vcs.time" && err == nil {
			return t
		}
	}
	return time.Now()
}

// readTree returns the file at root, or all files under it.
func readTree(tree fs.FS, root string) (files []member, err error) {
	err = fs.WalkDir(tree, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, path)
		files = append(files, member{path, 0o644, data})
		return err
	})
	return files, err
}
