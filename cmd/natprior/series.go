package main

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A number in a file's name may have a label before it, as in cells_t003_c2.tif.
var labelledNumber = regexp.MustCompile(`([a-z]*)[-_ ]?([0-9]+)`)

// These labels mark time, depth, and what must never be mixed: channels and stage positions.
var (
	timeLabels  = strings.Fields("t time frame f")
	depthLabels = strings.Fields("z slice plane")
	apartLabels = strings.Fields("c ch channel w wave s p pos position xy site well")
)

// numberedSeries groups the files whose names differ only in the numbers that count time, or else
// depth, or else nothing in particular. Each series has two or more, in the order of those numbers.
func numberedSeries(paths []string) (series [][]string) {
	type file struct {
		path            string
		labels, numbers []string
	}
	families := map[string][]file{}
	for _, path := range paths {
		f, name := file{path: path}, strings.ToLower(filepath.Base(stem(path)))
		for _, match := range labelledNumber.FindAllStringSubmatch(name, -1) {
			f.labels, f.numbers = append(f.labels, match[1]), append(f.numbers, strings.TrimLeft(match[2], "0"))
		}
		key := filepath.Join(filepath.Dir(path), labelledNumber.ReplaceAllString(name, "$1\x00")) +
			path[len(stem(path)):] + "\x00" + strconv.Itoa(len(f.numbers))
		families[key] = append(families[key], f)
	}
	for _, key := range slices.Sorted(maps.Keys(families)) {
		family, labels := families[key], families[key][0].labels
		counts := func(i int) bool { return !slices.Contains(apartLabels, labels[i]) }
		for _, wanted := range [][]string{depthLabels, timeLabels} {
			for i, label := range labels {
				varies := slices.ContainsFunc(family, func(f file) bool { return f.numbers[i] != family[0].numbers[i] })
				if varies && slices.Contains(wanted, label) {
					counts = func(k int) bool { return k == i }
				}
			}
		}
		slices.SortFunc(family, func(a, b file) int {
			return slices.CompareFunc(a.numbers, b.numbers, func(a, b string) int {
				return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
			})
		})
		lines := map[string][]string{}
		for _, f := range family {
			rest := ""
			for i, number := range f.numbers {
				if !counts(i) {
					rest += number + " "
				}
			}
			lines[rest] = append(lines[rest], f.path)
		}
		for _, rest := range slices.Sorted(maps.Keys(lines)) {
			if len(lines[rest]) > 1 {
				series = append(series, lines[rest])
			}
		}
	}
	return series
}
