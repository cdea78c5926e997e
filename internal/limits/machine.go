package limits

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
)

// assumedMemory is for systems that have no /proc.
const assumedMemory = 8 << 30

var machineMemory = sync.OnceValue(func() int64 { return memoryIn(os.DirFS("/")) })

// memoryIn returns the machine's memory, or the least that the process's
// cgroup or any above it allows.
func memoryIn(root fs.FS) int64 {
	read := func(name string) string {
		content, _ := fs.ReadFile(root, name) // a missing file sets no limit
		return string(content)
	}
	least := int64(assumedMemory)
	if _, rest, found := strings.Cut(read("proc/meminfo"), "MemTotal:"); found {
		amount, _, _ := strings.Cut(rest, "kB")
		if kib, err := strconv.ParseInt(strings.TrimSpace(amount), 10, 64); err == nil {
			least = kib << 10
		}
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(line, ":")
		file, known := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for group = path.Join("/", group); known; group = path.Dir(group) {
			text := read(path.Join("sys/fs/cgroup", controller, group, file))
			if allowed, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && allowed > 0 {
				least = min(least, allowed)
			}
			if group == "/" {
				break
			}
		}
	}
	return least
}
