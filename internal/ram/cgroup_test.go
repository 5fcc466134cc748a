package ram

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestContainersLimitIsSeen(t *testing.T) {
	const v1, v2 = "sys/fs/cgroup/memory/", "sys/fs/cgroup/"
	for want, files := range map[float64]map[string]string{
		math.Inf(1): {"proc/self/cgroup": "0::/a\n", v2 + "a/memory.max": "max\n"},
		// The limit is that of a parent, and the cache can be freed.
		730: {"proc/self/cgroup": "0::/a/b\n", v2 + "a/b/memory.max": "max\n", v2 + "a/memory.max": "1000\n",
			v2 + "a/memory.current": "300\n", v2 + "a/memory.stat": "anon 7\ninactive_file 10\nactive_file 20\n"},
		// The host's path does not exist inside the container.
		410: {"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/1\n0::/\n", v1 + "memory.limit_in_bytes": "500\n",
			v1 + "memory.usage_in_bytes": "100\n", v1 + "memory.stat": "inactive_file 1\ntotal_inactive_file 10\n"},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := roomIn(root, limitingCgroups(root)); got != want {
			t.Errorf("room for %v bytes, want %v", got, want)
		}
	}
}
