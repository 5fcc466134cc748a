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
	return tag == resultTag || tag == previewTag || tag == restoredTag
}

func stem(path string) string { return strings.TrimSuffix(path, raster.Ext(path)) }

// A namer hands out output names that differ even where case is ignored, as it
// is on memory cards and most macOS and Windows disks.
type namer struct {
	destination
	listed map[string]bool // folders of inputs
	stems  map[string]int  // how many of their images have each stemKey
	taken  map[string]bool
}

// pick returns path with the tag and an extension that suits the format.
func (n *namer) pick(path string, j job) string {
	base, ext := stem(path), raster.Ext(path)
	if named, _ := raster.FormatFor(path); named != j.format || n.writes != "" {
		ext = cmp.Or(n.writes, j.format.Extension())
		if !hasExtension(path, n.reads) || j.namesakes > 1 {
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

// stemKey is the same for the files of a folder that differ only in case and extension.
func stemKey(path string) string {
	return filepath.Join(filepath.Dir(path), strings.ToLower(stem(filepath.Base(path))))
}

// namesakes looks at the input's folder and not at the other inputs, so that
// runs which each take a part of a folder agree on the names.
func (n *namer) namesakes(input string) int {
	if folder := filepath.Dir(input); !n.listed[folder] {
		n.listed[folder] = true
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if hasExtension(entry.Name(), n.reads) {
				n.stems[stemKey(filepath.Join(folder, entry.Name()))]++
			}
		}
	}
	return n.stems[stemKey(input)]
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
