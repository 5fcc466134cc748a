package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natprior/natprior/internal/walk"
	"github.com/natprior/natprior/raster"
)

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

func hasTag(path string) bool {
	tag := filepath.Ext(stem(path))
	return tag == resultTag || tag == previewTag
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

// find returns the set's name for the file at path, or nothing.
func (s fileSet) find(path string) string {
	if info, err := os.Stat(path); err == nil {
		for _, file := range s[keyOf(info)] {
			if os.SameFile(info, file.Info) {
				return file.Path()
			}
		}
	}
	return ""
}
