// Package external runs other programs on users' files. A program gets no shell
// and none of the user's file names, works in a private folder, ends with its
// context, and leaves nothing behind.
package external

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Packages names the package that holds a program, for each package manager.
type Packages struct{ Debian, Fedora, Arch, Homebrew, Conda string }

// A Program is looked for on the PATH.
type Program struct {
	Name string
	Packages
}

// A MissingError says that a program is not installed.
type MissingError struct {
	Program string
	// Install is the command that installs it on this system.
	Install string
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("needs the program %s: %s", e.Program, e.Install)
}

// Find returns the program's absolute path, or a *MissingError.
func (p Program) Find() (string, error) {
	path, err := exec.LookPath(p.Name)
	if err != nil {
		release, _ := os.ReadFile("/etc/os-release") // other systems have none
		return "", &MissingError{p.Name, p.installOn(runtime.GOOS, string(release))}
	}
	return filepath.Abs(path)
}

var distributions = regexp.MustCompile(`(?m)^ID(?:_LIKE)?=["']?([^"'\n]*)`)

// installOn returns the command for a system with the given os-release file.
func (p Packages) installOn(system, release string) string {
	var family []string
	for _, match := range distributions.FindAllStringSubmatch(release, -1) {
		family = append(family, strings.Fields(match[1])...)
	}
	switch {
	case system == "darwin":
		return "brew install " + p.Homebrew
	case slices.Contains(family, "debian"), slices.Contains(family, "ubuntu"):
		return "sudo apt install " + p.Debian
	case slices.Contains(family, "fedora"):
		return "sudo dnf install " + p.Fedora
	case slices.Contains(family, "arch"):
		return "sudo pacman -S " + p.Arch
	}
	return "conda install -c conda-forge " + p.Conda
}
