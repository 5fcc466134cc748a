package walk

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Pair is the paths of a left and a right view.
type Pair [2]string

// viewMarks match the mark of a left view in their first group, and that of a
// right view in their second, in the words of a path. The numbered ones are those
// of the Middlebury, EuRoC and KITTI sets.
var viewMarks = []string{
	`(left)|(right)`, ` (l) | (r) `, ` (im 0) | (im 1) `, ` (im 2) | (im 6) `, ` (view 1) | (view 5) `,
	` (cam 0) | (cam 1) `, ` (image 0?2) / | (image 0?3) / `, ` (image 0?0) / | (image 0?1) / `,
}

// Pairs finds the two views of each scene by their names: by marks such as left
// and right in the names of files or folders; failing that, by the same names in
// two folders, or as neighbours in order of name. Two paths are a pair in any
// case, and the first is the left one unless they are marked.
//
// maps are the files that are named as depth or disparity, which are left out.
// Any other file without a partner is an error.
func Pairs(paths []string) (pairs []Pair, maps []string, err error) {
	words := pathWords(paths)
	if len(paths) > 2 {
		isMap := regexp.MustCompile(` (disp|disparity|depth) `).MatchString
		maps = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isMap(words[path]) })
		if len(maps) == len(paths) {
			maps = nil
		} else {
			paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return isMap(words[path]) })
		}
	}
	single := paths
	for _, pattern := range viewMarks {
		mark := regexp.MustCompile(pattern)
		marked, rest, err := pairMarked(single, words, mark)
		if err != nil {
			return nil, nil, err
		}
		// im0 and im1 are no marks if im2 and im3 follow.
		if len(marked) == 1 && rest != nil && len(pairs) == 0 && numberedAlike(paths, words) {
			continue
		}
		pairs, single = append(pairs, marked...), rest
	}
	oneSided := regexp.MustCompile(` (left|right) `)
	marked := slices.ContainsFunc(single, func(path string) bool { return oneSided.MatchString(words[path]) })
	switch {
	case len(single) == 0:
	case len(pairs) > 0 || marked && len(single) > 2:
		err = fmt.Errorf("%s has no other view: add that, or leave the file out", single[0])
	case len(single) == 2:
		pairs = []Pair{Pair(single)}
	default:
		pairs, err = pairUnmarked(single, words)
	}
	return pairs, maps, err
}

// numberedAlike reports whether the paths differ only in a last number.
func numberedAlike(paths []string, words map[string]string) bool {
	stem := func(path string) string { return strings.TrimRight(words[path], " 0123456789") }
	return !slices.ContainsFunc(paths, func(path string) bool { return stem(path) != stem(paths[0]) })
}

// pathWords returns each path below the folder that all share, without its
// extension, as lower-case words between spaces: " scene 1 / img l ".
func pathWords(paths []string) map[string]string {
	words, word := map[string]string{}, regexp.MustCompile(`\p{Lu}*[\p{Ll}\p{Lo}]+|\p{Lu}+|\d+|/`)
	var shared string
	for i, path := range paths {
		if i == 0 {
			shared = filepath.ToSlash(path)
		}
		for !strings.HasPrefix(filepath.ToSlash(path), shared) {
			shared = shared[:len(shared)-1]
		}
	}
	for _, path := range paths {
		rest := filepath.ToSlash(strings.TrimSuffix(path, filepath.Ext(path)))[strings.LastIndex(shared, "/")+1:]
		words[path] = " " + strings.ToLower(strings.Join(word.FindAllString(rest, -1), " ")) + " "
	}
	return words
}

// pairMarked pairs the paths that differ only in mark, and returns the others too.
func pairMarked(
	paths []string, words map[string]string, mark *regexp.Regexp,
) (pairs []Pair, single []string, err error) {
	scenes, scene := map[string][2][]string{}, func(path string) string {
		return mark.ReplaceAllString(words[path], " * ")
	}
	for _, path := range paths {
		if found := mark.FindAllStringSubmatch(words[path], -1); found != nil {
			views, view := scenes[scene(path)], min(1, len(found[len(found)-1][2]))
			views[view] = append(views[view], path)
			scenes[scene(path)] = views
		}
	}
	for _, path := range paths {
		switch views := scenes[scene(path)]; {
		case views[0] == nil || views[1] == nil:
			single = append(single, path)
		case len(views[0])+len(views[1]) > 2:
			return nil, nil, fmt.Errorf("%s are named as views of one scene: keep two of them",
				strings.Join(slices.Concat(views[:]...), ", "))
		case path == views[0][0]:
			pairs = append(pairs, Pair{path, views[1][0]})
		}
	}
	return pairs, single, nil
}

func pairUnmarked(paths []string, words map[string]string) (pairs []Pair, err error) {
	var folders []string
	files := map[string][]string{}
	for _, path := range paths {
		folder := filepath.Dir(path)
		if files[folder] == nil {
			folders = append(folders, folder)
		}
		files[folder] = append(files[folder], path)
	}
	for _, folder := range folders {
		slices.SortFunc(files[folder], CompareNumbered)
	}
	sameName := func(a, b string) bool { return filepath.Base(a) == filepath.Base(b) }
	if len(folders) == 2 && len(paths) > 4 && slices.EqualFunc(files[folders[0]], files[folders[1]], sameName) {
		for i, left := range files[folders[0]] {
			pairs = append(pairs, Pair{left, files[folders[1]][i]})
		}
		return pairs, nil
	}
	// Where some neighbours differ only in their last word, all must.
	stem := func(path string) string {
		return words[path][:strings.LastIndex(strings.TrimRight(words[path], " "), " ")+1]
	}
	alike := func(p Pair) bool { return stem(p[0]) == stem(p[1]) && stem(p[0]) != " " }
	odd := ""
	for _, folder := range folders {
		for two := range slices.Chunk(files[folder], 2) {
			if len(two) == 2 {
				pairs = append(pairs, Pair(two))
			} else if odd == "" {
				odd = two[0]
			}
		}
	}
	if i := slices.IndexFunc(pairs, func(p Pair) bool { return stem(p[0]) != stem(p[1]) }); i >= 0 &&
		slices.ContainsFunc(pairs, alike) {
		odd = pairs[i][0]
	}
	if odd != "" {
		return nil, fmt.Errorf("%s has no other view: name the two of each pair like NAME_left and NAME_right", odd)
	}
	return pairs, nil
}
