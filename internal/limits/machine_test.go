package limits

import (
	"testing"
	"testing/fstest"
)

func TestMemoryIsTheLeastOfMachineAndCgroups(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		4 << 20: {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"},
		1000:    {"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "3000\n", "sys/fs/cgroup/a/memory.max": "1000\n"},
		2000:    {"proc/self/cgroup": "3:cpu:/x\n2:memory:/x\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "2000\n"},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:    4096 kB\nMemFree: 1 kB\n")}}
		for name, content := range files {
			root[name] = &fstest.MapFile{Data: []byte(content)}
		}
		if got := memoryIn(root); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
