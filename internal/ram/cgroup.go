package ram

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Linux holds a container to its limit by killing, so that limit has to be read.

// A cgroup is the folder of a control group that limits memory.
type cgroup struct {
	folder string
	files  *cgroupFiles
}

// cgroupFiles has the names that differ between the two versions of control groups.
type cgroupFiles struct {
	mount, limit, usage string
	// cache are the entries of memory.stat that the kernel frees before it kills.
	cache [2]string
}

var (
	version1 = cgroupFiles{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
		[2]string{"total_inactive_file", "total_active_file"}}
	version2 = cgroupFiles{"sys/fs/cgroup", "memory.max", "memory.current", [2]string{"inactive_file", "active_file"}}
)

// noLimit is below the number by which version 1 says that there is none.
const noLimit = 1 << 60

var (
	system     = os.DirFS("/")
	ownCgroups = sync.OnceValue(func() []cgroup { return limitingCgroups(system) })
)

// containerRoom returns how many more bytes the process may fill, swap aside.
func containerRoom() float64 { return roomIn(system, ownCgroups()) }

// limitingCgroups returns those of the process, and those above them, that have a
// limit. Inside a container the group's own folder may be the top one.
func limitingCgroups(root fs.FS) (groups []cgroup) {
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // other systems have none
	for line := range strings.Lines(string(memberships)) {
		fields, files := strings.SplitN(strings.TrimSpace(line), ":", 3), &version2
		if len(fields) < 3 {
			continue
		}
		if slices.Contains(strings.Split(fields[1], ","), "memory") {
			files = &version1
		} else if fields[1] != "" {
			continue
		}
		for name := path.Join("/", fields[2]); ; name = path.Dir(name) {
			g := cgroup{path.Join(files.mount, name), files}
			if limit := g.number(root, files.limit, ""); limit > 0 && limit < noLimit {
				groups = append(groups, g)
			}
			if name == "/" {
				break
			}
		}
	}
	return groups
}

func roomIn(root fs.FS, groups []cgroup) float64 {
	room := math.Inf(1)
	for _, g := range groups {
		free := g.number(root, g.files.limit, "") - g.number(root, g.files.usage, "")
		for _, key := range g.files.cache {
			free += g.number(root, "memory.stat", key)
		}
		room = min(room, free)
	}
	return room
}

// number returns what follows key at the start of a line of a file, or else zero.
func (g cgroup) number(root fs.FS, file, key string) float64 {
	text, _ := fs.ReadFile(root, path.Join(g.folder, file))
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			value, _ := strconv.ParseFloat(strings.TrimSpace(rest), 64)
			return value
		}
	}
	return 0
}
