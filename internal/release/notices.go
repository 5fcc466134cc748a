package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// FreeType offers a choice of licences, and the one chosen asks for this credit.
const noticesHeading = `natprior contains the following software and fonts, under their own terms.

Portions of this software are copyright © The FreeType Project
(www.freetype.org). All rights reserved. They are used under the FreeType
License, not the GNU General Public License.
`

// legalName matches the names of licence files, and of folders of them.
var legalName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents|third_party_licenses)`)

// A module is another project's code of which some packages are linked in.
type module struct {
	tree     fs.FS
	packages []string // paths in tree
}

// notices returns the licences of Go and of every module in the target's program.
func (t target) notices() ([]byte, error) {
	goRoot, err := t.goTool("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	const format = "{{if and .Module (not " +
		".Module.Main)}}{{.Module.Path}}\t{{.Module.Version}}\t{{.Module.Dir}}\t{{.ImportPath}}{{end}}"
	list, err := t.goTool("list", "-deps", "-f", format, program)
	if err != nil {
		return nil, err
	}
	modules := map[string]module{"Go": {os.DirFS(goRoot), []string{"."}}}
	for line := range strings.SplitSeq(list, "\n") {
		fields := strings.Split(line, "\t")
		name, within := fields[0]+" "+fields[1], path.Clean("."+strings.TrimPrefix(fields[3], fields[0]))
		modules[name] = module{os.DirFS(fields[2]), append(modules[name].packages, within)}
	}
	text := []byte(noticesHeading)
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		files, err := modules[name].licences()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, f := range files {
			text = fmt.Appendf(text, "\n\n==== %s: %s\n\n%s", name, f.name, asUTF8(f.data))
		}
	}
	return text, nil
}

// licences returns the legal files in the packages' folders and in those above them.
func (m module) licences() (files []member, err error) {
	folders := map[string]bool{}
	for _, folder := range m.packages {
		for ; !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		entries, err := fs.ReadDir(m.tree, folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !legalName.MatchString(entry.Name()) {
				continue
			}
			found, err := readTree(m.tree, path.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, found...)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("found no licence for %v", m.packages)
	}
	return files, nil
}

// asUTF8 takes text that is not UTF-8, such as FreeType's licence, for Latin-1.
func asUTF8(text []byte) (converted []byte) {
	if utf8.Valid(text) {
		return text
	}
	for _, b := range text {
		converted = utf8.AppendRune(converted, rune(b))
	}
	return converted
}
