package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"golang.org/x/term"
)

// stdout is the output that stands for standard output.
const stdout = "-"

// Tags go before the extension of a result, and tell it from an original.
const (
	resultTag  = ".denoised"
	previewTag = ".denoised-preview"
)

// resultsMarker is the hidden file by which an output folder that was made
// inside an input folder is known again in later runs.
const resultsMarker = ".natprior-results"

// A job is one input and the place for its result.
type job struct {
	input  walk.File
	output string
	format raster.Format // zero: the one that suits the input
	pixels int64         // from the header, if that was read
	err    error         // why it cannot be done
}

// A plan gives every input an output of its own.
type plan struct {
	selection
	jobs    []job
	earlier int    // results of earlier runs that were passed over
	marker  string // the resultsMarker to write, if any
}

// A destination says how a command's outputs are named.
type destination struct {
	path   string        // the value of -o
	format raster.Format // the value of --format
	// tag marks results beside their inputs. A command that has one passes over earlier results.
	tag string
	// reads and writes are the extensions of inputs and results that are not images, if any.
	reads, writes string
}

// planOutputs decides all names before any work starts, from the inputs alone:
// a run that resumes arrives at the same names.
func planOutputs(inputs []string, dest destination) (*plan, error) {
	if len(inputs) == 0 {
		return nil, usagef("name at least one image or folder, or - for standard input")
	}
	if len(inputs) > 1 && slices.Contains(inputs, walk.Stdin) {
		return nil, usagef("standard input cannot be combined with other inputs")
	}
	p := &plan{selection: selectFiles(inputs, dest.reads)}
	single := len(inputs) == 1 && !isFolder(inputs[0])
	if single && p.files[0].Err != nil {
		p.jobs = []job{{input: p.files[0], err: p.files[0].Err}}
		return p, nil
	}
	piped := single && (p.files[0].Info == nil || !p.files[0].Info.Mode().IsRegular())
	if piped {
		dest.path = cmp.Or(dest.path, stdout)
	}
	toFolder := dest.path == "" || dest.path != stdout && (isFolder(dest.path) || os.IsPathSeparator(dest.path[len(dest.path)-1]))

	switch _, err := os.Stat(dest.path); {
	case single && !toFolder:
		return p, p.toFile(dest)
	case piped:
		return nil, usagef("input from a pipe has no name to keep: give -o a file name or -")
	case !toFolder && (dest.path == stdout || hasExtension(dest.path, dest.writes) || err == nil):
		return nil, usagef("with a folder or several inputs, -o must be a folder, not %s", dest.path)
	}
	if err := p.passOverResults(inputs, dest, single); err != nil {
		return nil, err
	}
	if len(p.files) == 0 && p.earlier > 0 {
		return nil, fmt.Errorf("found only results of earlier runs (%d); name a file alone to denoise it again", p.earlier)
	} else if len(p.files) == 0 {
		return nil, p.noImages(inputs)
	}
	p.toFolders(inputs, dest)
	return p, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != walk.Stdin && err == nil && info.IsDir()
}

// toFile plans one input whose output was named in full.
func (p *plan) toFile(dest destination) error {
	j := job{input: p.files[0], output: dest.path, format: dest.format}
	format, formatErr := raster.FormatFor(dest.path)
	info, statErr := os.Stat(dest.path)
	switch {
	case dest.path == stdout:
		if term.IsTerminal(int(os.Stdout.Fd())) {
			return usagef("standard output is a terminal: redirect it, or give -o a file name")
		}
	case dest.tag != resultTag && statErr == nil && os.SameFile(info, j.input.Info):
		return usagef("the output would replace the input %s", j.input.Path())
	case dest.writes != "":
		if hasImageExtension(dest.path) {
			return usagef("%s: the result is not an image of that format; end the name in %s", dest.path, dest.writes)
		}
	case formatErr == nil && cmp.Or(dest.format, format) != format:
		return usagef("--format asks for %v, but the name %s for %v", dest.format, dest.path, format)
	case formatErr == nil:
		j.format = format
	case statErr == nil && !info.Mode().IsRegular(): // a device or pipe
	case dest.format == 0 || hasImageExtension(dest.path):
		return usagef("%v; for a folder, end it with /", formatErr)
	}
	p.jobs = []job{j}
	return nil
}

// passOverResults drops the files that earlier runs wrote: those with a tag,
// and those in an output folder inside an input folder.
func (p *plan) passOverResults(inputs []string, dest destination, single bool) error {
	folder, out := dest.path, walk.Real(dest.path)
	if dest.tag == "" {
		return nil
	}
	for _, input := range inputs {
		if folder == "" || !isFolder(input) {
			continue
		}
		in := walk.Real(input)
		if in == out {
			return usagef("-o %s is the input folder; leave out -o to put results beside the originals", folder)
		}
		if walk.Inside(out, in) && !isFolder(folder) {
			p.marker = filepath.Join(folder, resultsMarker)
		}
	}
	isResults := map[string]bool{}
	inResults := func(file walk.File) bool {
		for rel := filepath.Dir(file.Rel); rel != "."; rel = filepath.Dir(rel) {
			dir := filepath.Join(file.Input, rel)
			if _, known := isResults[dir]; !known {
				_, err := os.Lstat(filepath.Join(dir, resultsMarker))
				isResults[dir] = err == nil || folder != "" && walk.Real(dir) == out
			}
			if isResults[dir] {
				return true
			}
		}
		return false
	}
	before := len(p.files)
	p.files = slices.DeleteFunc(p.files, func(file walk.File) bool {
		tag := filepath.Ext(stem(file.Path()))
		return !single && (tag == resultTag || tag == previewTag || inResults(file))
	})
	p.earlier = before - len(p.files)
	return nil
}

// toFolders plans outputs that are named after their inputs, in the output
// folder or else beside them.
func (p *plan) toFolders(inputs []string, dest destination) {
	if dest.tag == previewTag {
		dest.format = cmp.Or(dest.format, raster.PNG)
	} else if dest.path != "" {
		dest.tag = ""
	}
	tops := topNames(inputs)
	names := namer{destination: dest, stems: map[string]map[string]int{}, taken: map[string]bool{}}
	originals := newFileSet(p.files)
	for _, file := range p.files {
		j := job{input: file, err: file.Err}
		if j.err == nil && !file.Info.Mode().IsRegular() {
			j.err = fmt.Errorf("%s: a pipe or device must be the only input", file.Path())
		}
		if j.err == nil {
			// If the header is bad, reading the file will say why.
			info, _ := raster.ReadInfo(file.Path())
			j.pixels = int64(info.Width) * int64(info.Height)
			named, _ := raster.FormatFor(file.Path())
			if info.Format != 0 {
				named = info.OutputFormat()
			}
			j.format = cmp.Or(dest.format, named, raster.PNG)

			path := file.Path()
			if dest.path != "" {
				path = filepath.Join(dest.path, tops[file.Input], file.Rel)
			}
			j.output = names.pick(path, file.Path(), j.format)
			if original, ok := originals.find(j.output); ok {
				j.err = fmt.Errorf("%s: its result would replace the input %s", file.Path(), original)
			}
		}
		p.jobs = append(p.jobs, j)
	}
}

// topNames returns the name of each input in the output folder. The content of
// a lone folder goes straight into it. Otherwise inputs keep their base names,
// or, if two of these are alike, their paths below the folder that holds them all.
func topNames(inputs []string) map[string]string {
	if len(inputs) == 1 && isFolder(inputs[0]) {
		return nil
	}
	paths, folders := map[string]string{}, map[string]string{}
	common, alike := "", false
	for _, input := range inputs {
		path, _ := filepath.Abs(input)
		paths[input] = path
		folder, name := filepath.Dir(path), strings.ToLower(filepath.Base(path))
		alike = alike || cmp.Or(folders[name], folder) != folder
		folders[name] = folder
		for common = cmp.Or(common, folder); !walk.Inside(folder, common) && common != filepath.Dir(common); {
			common = filepath.Dir(common)
		}
	}
	for input, path := range paths {
		paths[input] = filepath.Base(path)
		if rel, err := filepath.Rel(common, path); alike && err == nil {
			paths[input] = rel
		}
	}
	return paths
}

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// A namer hands out output names that differ even where case is ignored, as it
// is on memory cards and most macOS and Windows disks.
type namer struct {
	destination
	stems map[string]map[string]int // for a folder of inputs, how many images share each stem
	taken map[string]bool
}

// pick returns path with the tag and an extension that suits the format.
func (n *namer) pick(path, input string, format raster.Format) string {
	base, ext := stem(path), filepath.Ext(path)
	if named, _ := raster.FormatFor(path); named != format || n.writes != "" {
		ext = cmp.Or(n.writes, format.Extension())
		if !hasExtension(path, n.reads) || n.sharesStem(input) {
			base = path // a.webp.jpg leaves a.jpg to the other file
		}
	}
	name := base + n.tag + ext
	for number := 2; !n.claim(name); number++ {
		name = fmt.Sprintf("%s-%d%s%s", base, number, n.tag, ext)
	}
	return name
}

func (n *namer) claim(path string) bool {
	key := strings.ToLower(walk.Real(path))
	free := !n.taken[key]
	n.taken[key] = true
	return free
}

// sharesStem looks at the input's folder and not at the other inputs, so that
// runs which each take a part of a folder agree on the names.
func (n *namer) sharesStem(input string) bool {
	folder := filepath.Dir(input)
	if n.stems[folder] == nil {
		n.stems[folder] = map[string]int{}
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if hasExtension(entry.Name(), n.reads) {
				n.stems[folder][strings.ToLower(stem(entry.Name()))]++
			}
		}
	}
	return n.stems[folder][strings.ToLower(stem(filepath.Base(input)))] > 1
}

// A fileSet knows files by their identity, whatever name or link leads to them.
type fileSet map[fileKey][]walk.File

type fileKey struct{ size, modified int64 }

func keyOf(info fs.FileInfo) fileKey { return fileKey{info.Size(), info.ModTime().UnixNano()} }

func newFileSet(files []walk.File) fileSet {
	set := fileSet{}
	for _, file := range files {
		if file.Info != nil {
			set[keyOf(file.Info)] = append(set[keyOf(file.Info)], file)
		}
	}
	return set
}

// find returns the set's name for the file at path.
func (s fileSet) find(path string) (string, bool) {
	if info, err := os.Stat(path); err == nil {
		for _, file := range s[keyOf(info)] {
			if os.SameFile(info, file.Info) {
				return file.Path(), true
			}
		}
	}
	return "", false
}
