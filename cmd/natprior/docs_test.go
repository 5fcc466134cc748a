package main

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natprior/natprior/raster/testimage"
	"github.com/rogpeppe/go-internal/testscript"
)

const module = "github.com/natprior/natprior"

var (
	repository = os.DirFS("../..")
	codeBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
)

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// TestReadmeCommands runs the README's sh blocks in order, in an empty folder.
// An input that no earlier command wrote is made up, and a file that -o or a
// comment "writes FILE" names must appear.
func TestReadmeCommands(t *testing.T) {
	var script strings.Builder
	for _, block := range codeBlock.FindAllStringSubmatch(readPage(t, "README.md"), -1) {
		for line := range strings.Lines(block[2]) {
			if command, comment, _ := strings.Cut(line, "#"); block[1] == "sh" && strings.TrimSpace(command) != "" {
				script.WriteString(readmeStep(t, strings.Fields(command), comment))
			}
		}
	}
	if !strings.Contains(script.String(), "exec natprior denoise") {
		t.Fatalf("the README's commands were not found: %q", &script)
	}
	file := filepath.Join(t.TempDir(), "readme.txt")
	if err := os.WriteFile(file, []byte(script.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Files: []string{file},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"given": scriptGiven}})
}

// readmeStep returns the lines of a script for one command. Those of the go tool
// are only checked: they would run these tests again, or install the program.
func readmeStep(t *testing.T, words []string, comment string) string {
	line := strings.Join(words, " ")
	program := `(\.|` + regexp.QuoteMeta(module) + `)/cmd/natprior(@\S+)?`
	if regexp.MustCompile(`^go (test \./\.\.\.|install ` + program + `)$`).MatchString(line) {
		return ""
	}
	line = regexp.MustCompile(`^go run `+program).ReplaceAllString(line, "natprior")
	if words = strings.Fields(line); words[0] != "natprior" || len(words) < 2 {
		t.Fatalf("this test cannot run %q", line)
	}
	// Long jobs are cut short.
	line = regexp.MustCompile(`--size \d+(x\d+)?`).ReplaceAllString(line, "--size 64x64")
	if slices.Contains(words, "train") || slices.Contains(words, "eval") {
		line = regexp.MustCompile(` --(budget|steps|samples) \S+`).ReplaceAllString(line, "")
		switch {
		case !slices.Contains(words, "--for"):
			line += " --samples 2000"
		case words[1] == "train":
			line += " --steps 1"
		}
	}
	var inputs, checks string
	for _, word := range words[2:] {
		if strings.HasPrefix(word, "-") {
			break
		}
		if words[1] != "inspect" && words[1] != "completion" &&
			(words[1] != "bench" && words[1] != "analyze" || word != words[2]) {
			inputs += "given " + word + "\n"
		}
	}
	for _, output := range regexp.MustCompile(`(?: -o| writes) ([\w./-]*[\w/])`).FindAllStringSubmatch(line+comment,
		-1) {
		checks += "exists " + output[1] + "\n"
	}
	return inputs + "exec " + line + "\n" + checks
}

// scriptGiven is "given PATH": unless it exists, it makes a small photo, or a
// folder of them if the name has no extension. A path with a folder and an
// extension is of the repository, and must be there.
func scriptGiven(ts *testscript.TestScript, _ bool, args []string) {
	if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
		return
	}
	names := args
	switch {
	case path.Ext(args[0]) == "":
		names = []string{args[0] + "/a.jpg", args[0] + "/b.png"}
	case !hasImageExtension(args[0]):
		ts.Fatalf("no earlier command wrote %s", args[0])
	case path.Dir(args[0]) != ".":
		_, err := fs.Stat(repository, args[0])
		ts.Check(err)
	}
	for _, name := range names {
		ts.Check(testimage.Write(ts.MkAbs(name),
			testimage.Photo(96, 64, 3, 4, uint64(crc32.ChecksumIEEE([]byte(name))))))
	}
}

// TestLinksLeadSomewhere follows the relative links of every page to their file
// and heading.
func TestLinksLeadSomewhere(t *testing.T) {
	pages, err := fs.Glob(repository, "docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found the pages %v: %v", pages, err)
	}
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range append(pages, "README.md") {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(readPage(t, page), ""), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			_, err := fs.Stat(repository, target)
			if err == nil && anchor != "" && !slices.Contains(anchors(readPage(t, target)), anchor) {
				err = fmt.Errorf("%s has no heading #%s", target, anchor)
			}
			if err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

// anchors returns the names by which links reach a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(
		codeBlock.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(heading[1], "")),
			" ", "-"))
	}
	return names
}
