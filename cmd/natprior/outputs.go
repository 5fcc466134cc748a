package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
	"github.com/natprior/natprior/raster/video"
	"golang.org/x/term"
)

// stdout is the output that stands for standard output.
const stdout = "-"

// Tags go before the extension of a result, and tell it from an original.
const (
	resultTag   = ".denoised"
	previewTag  = ".denoised-preview"
	restoredTag = ".restored"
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
	// namesakes counts the images in the input's folder that have its stem, itself included.
	namesakes int
	// occupant is the input, if any, that lies at the output and must not be replaced.
	occupant string
}

// A plan gives every input an output of its own.
type plan struct {
	selection
	jobs    []job
	earlier int    // results of earlier runs that were passed over
	marker  string // the resultsMarker to write, if any
	// omeResults has the output of each input that may be one of a set of OME-TIFF files.
	omeResults map[string]string
}

// A destination says how a command's outputs are named.
type destination struct {
	path   string        // the value of -o
	format raster.Format // the value of --format
	// tag marks results beside their inputs. A command that has one passes over earlier results.
	tag string
	// reads and writes are the extensions of inputs and results that are not images, if any.
	reads, writes string
	// aids may name files that serve all inputs, such as a mask. They are no inputs themselves.
	aids []string
	// video says that the command also takes videos that are named.
	video bool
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
	toFolder := dest.path == "" || dest.path != stdout &&
		(isFolder(dest.path) || os.IsPathSeparator(dest.path[len(dest.path)-1]))

	switch _, err := os.Stat(dest.path); {
	case single && !toFolder:
		return p, p.toFile(dest)
	case piped:
		return nil, usagef("input from a pipe has no name to keep: give -o a file name or -")
	case !toFolder && (dest.path == stdout || hasExtension(dest.path, dest.writes) || err == nil ||
		dest.video && video.Writable(filepath.Ext(dest.path))):
		return nil, usagef("with a folder or several inputs, -o must be a folder, not %s", dest.path)
	}
	// A file that was named stays safe even if it is passed over, unless its tag shows it to be a result.
	originals := slices.DeleteFunc(slices.Clone(p.files), func(file walk.File) bool {
		return !file.Named() || hasTag(file.Path())
	})
	for _, aid := range dest.aids {
		if info, err := os.Stat(aid); err == nil && !single {
			originals = append(originals, walk.File{Input: aid, Info: info})
			p.files = slices.DeleteFunc(p.files, func(file walk.File) bool { return os.SameFile(file.Info, info) })
		}
	}
	inputs, err := p.passOverOutputs(inputs, dest.path)
	if err != nil {
		return nil, err
	}
	if dest.tag != "" {
		p.passOverResults(inputs, dest.path)
	}
	if len(p.files) == 0 && p.earlier > 0 {
		return nil, fmt.Errorf("found only results of earlier runs (%d); name a file alone to take it again",
			p.earlier)
	} else if len(p.files) == 0 {
		return nil, p.noImages(inputs)
	}
	p.toFolders(inputs, dest, newFileSet(append(originals, p.files...)))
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
	case dest.tag != resultTag && dest.tag != restoredTag && statErr == nil && os.SameFile(info, j.input.Info):
		return usagef("the output would replace the input %s", j.input.Path())
	case dest.video && video.Writable(filepath.Ext(dest.path)):
		j.format = 0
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

// passOver drops files as results of earlier runs.
func (p *plan) passOver(isResult func(walk.File) bool) {
	before := len(p.files)
	p.files = slices.DeleteFunc(p.files, isResult)
	p.earlier += before - len(p.files)
}

// passOverOutputs drops the inputs that a pattern such as * or */*.jpg picks up
// on a second run: the output folder, and what is named in it after other inputs.
// It returns the inputs that remain.
func (p *plan) passOverOutputs(inputs []string, folder string) ([]string, error) {
	if folder == "" || !isFolder(folder) {
		return inputs, nil
	}
	out := walk.Real(folder)
	inside, outsideStems, dropped := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, input := range inputs {
		if inside[input] = walk.Inside(walk.Real(input), out); !inside[input] {
			outsideStems[stem(filepath.Base(input))] = true
		}
	}
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(input string) bool {
		dropped[input] = inside[input] && (walk.Real(input) == out || outsideStems[stem(filepath.Base(input))])
		return dropped[input]
	})
	if len(outsideStems) == 0 && len(inputs) < len(inside) {
		return nil, usagef("-o %s is the input folder; leave out -o to put results beside the originals", folder)
	}
	p.passOver(func(file walk.File) bool { return dropped[file.Input] })
	return inputs, nil
}

// passOverResults drops the files that earlier runs wrote: those with a tag,
// and those in an output folder inside an input folder.
func (p *plan) passOverResults(inputs []string, folder string) {
	out := walk.Real(folder)
	holdsOutput := func(input string) bool { return isFolder(input) && walk.Inside(out, walk.Real(input)) }
	if folder != "" && !isFolder(folder) && slices.ContainsFunc(inputs, holdsOutput) {
		p.marker = filepath.Join(folder, resultsMarker)
	}
	isResults := map[string]bool{}
	inResults := func(file walk.File) bool {
		for rel := file.Rel; rel != "" && rel != "."; {
			if rel = filepath.Dir(rel); rel == "." && len(inputs) == 1 {
				break // a folder that is named alone is meant
			}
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
	p.passOver(func(file walk.File) bool {
		alone := file.Named() && len(inputs) == 1
		return !alone && (hasTag(file.Path()) || inResults(file))
	})
}

// toFolders plans outputs that are named after their inputs, in the output
// folder or else beside them.
func (p *plan) toFolders(inputs []string, dest destination, originals fileSet) {
	if dest.tag == previewTag {
		dest.format = cmp.Or(dest.format, raster.PNG)
	} else if dest.path != "" {
		dest.tag = ""
	}
	tops := topNames(inputs)
	p.omeResults = map[string]string{}
	names := namer{destination: dest, listed: map[string]bool{}, stems: map[string]int{}, taken: map[string]bool{}}
	for _, file := range p.files {
		j := job{input: file, err: file.Err}
		if j.err == nil && !file.Info.Mode().IsRegular() {
			j.err = fmt.Errorf("%s: a pipe or device must be the only input", file.Path())
		}
		if j.err == nil {
			// If the header is bad, reading the file will say why.
			info := peek(file.Path(), dest)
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
			j.namesakes = names.namesakes(file.Path())
			if dest.video && dest.tag != previewTag && isVideo(file) {
				j.format = dest.format
				if !video.Writable(filepath.Ext(path)) {
					path += ".mp4"
				}
			}
			j.output = names.pick(path, j)
			j.occupant = originals.find(j.output)
			if j.format == raster.TIFF && strings.Contains(strings.ToLower(filepath.Base(file.Path())), ".ome.") {
				p.omeResults[filepath.Clean(file.Path())] = j.output
			}
		}
		p.jobs = append(p.jobs, j)
	}
}

// siblings returns the raster.EncodeOptions.Sibling of a job.
func (p *plan) siblings(j job) func(name string) string {
	return func(name string) string {
		output := p.omeResults[filepath.Join(filepath.Dir(j.input.Path()), name)]
		if rel, err := filepath.Rel(filepath.Dir(j.output), output); err == nil && output != "" {
			return filepath.ToSlash(rel)
		}
		return ""
	}
}
