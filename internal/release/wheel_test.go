package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"
)

func TestVersionsAreSpelledForPython(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3":                                    "1.2.3",
		"v1.2.3+dirty":                              "1.2.3+dirty",
		"v0.2.0-beta.3":                             "0.2.0b3",
		"v0.0.0-20270103020000-012345678901":        "0.0.0.dev20270103020000+g012345678901",
		"v0.1.1-0.20270103020000-abcdef123456":      "0.1.1.dev20270103020000+gabcdef123456",
		"v1.0.0-rc.1.0.20270103020000-abcdef123456": "1.0.0rc1.post0.dev20270103020000+gabcdef123456",
		"devel":          "0.dev0",
		"v1.0.0-nightly": "",
	} {
		if got, err := pythonVersion(version); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %q and %v, want %q", version, got, err, want)
		}
	}
}

// standIn returns a wheel whose program is a shell script.
func standIn(t *testing.T, on target) member {
	t.Chdir("../..")
	wheel, err := product{on, "v1.2.3", time.Now(), member{"natprior", 0o755, []byte("#!/bin/sh\necho found\n")},
		member{"THIRD-PARTY-NOTICES.txt", 0o644, nil}}.wheel()
	check(t, err)
	return wheel
}

func TestAWheelRecordsEachOfItsFiles(t *testing.T) {
	wheel := standIn(t, target{"darwin", "arm64"})
	if wheel.name != "natprior-1.2.3-py3-none-macosx_12_0_arm64.whl" {
		t.Errorf("its name is %s", wheel.name)
	}
	archive, err := zip.NewReader(bytes.NewReader(wheel.data), int64(len(wheel.data)))
	check(t, err)
	record, err := archive.Open("natprior-1.2.3.dist-info/RECORD")
	check(t, err)
	rows, err := csv.NewReader(record).ReadAll()
	check(t, err)
	if len(rows) != len(archive.File) {
		t.Fatalf("%d of %d files are recorded", len(rows), len(archive.File))
	}
	for _, row := range rows[:len(rows)-1] {
		data, err := fs.ReadFile(archive, row[0])
		check(t, err)
		sum := sha256.Sum256(data)
		if row[1] != "sha256="+base64.RawURLEncoding.EncodeToString(sum[:]) || row[2] != strconv.Itoa(len(data)) {
			t.Errorf("%q does not describe the file", row)
		}
	}
}

func TestPipInstallsThePackageAndTheCommand(t *testing.T) {
	host := target{runtime.GOOS, runtime.GOARCH}
	hasPip := exec.Command("python3", "-m", "pip", "--version").Run() == nil
	if !hasPip || host.system == "windows" || platformTags[host] == nil {
		t.Skip("needs pip and a shell")
	}
	wheel, folder := standIn(t, host), t.TempDir()
	path := filepath.Join(folder, wheel.name)
	check(t, os.WriteFile(path, wheel.data, wheel.mode))
	pip := exec.CommandContext(t.Context(), "python3", "-m", "pip", "install", "--quiet", "--no-index", "--no-deps",
		"--disable-pip-version-check", "--target", folder, path)
	pip.Stderr = t.Output()
	check(t, pip.Run())
	for _, name := range []string{"__init__.py", "py.typed"} {
		_, err := os.Stat(filepath.Join(folder, "natprior", name))
		check(t, err)
	}
	if output, err := exec.Command(filepath.Join(folder, "bin", "natprior")).Output(); string(output) != "found\n" {
		t.Errorf("the command prints %q: %v", output, err)
	}
}
