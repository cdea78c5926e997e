package parallel

import (
	"runtime"
	"sync"
	"time"
)

// Cores is how many threads the process can run at once.
var Cores = runtime.GOMAXPROCS(0)

var sharing struct {
	sync.Mutex
	end *time.Timer
}

// ShareCores gives Go more processors than [Cores], for the next few seconds. Go takes a processor
// from a busy goroutine, or looks for network input while all are busy, only every 10 ms, so a
// lookup would wait that long behind bulk scans at each of its steps. The system is quicker to run
// a thread that wakes. Spare processors cost memory, and time when nothing is busy.
func ShareCores() {
	const processorsPerCore, mostSpare, lasts = 3, 16, 2 * time.Second
	sharing.Lock()
	defer sharing.Unlock()
	runtime.GOMAXPROCS(min(processorsPerCore*Cores, Cores+mostSpare))
	if sharing.end == nil {
		sharing.end = time.AfterFunc(lasts, func() { runtime.GOMAXPROCS(Cores) })
	}
	sharing.end.Reset(lasts)
}
