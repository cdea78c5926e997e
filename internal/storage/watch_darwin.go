package storage

import (
	"os"
	"sync/atomic"
)

// No folder has a watch on this system.
type watch struct{ events atomic.Uint64 }

func watchFolder(*os.File) (*watch, uint64) { return nil, 0 }
func countEvents() uint64                   { return 0 }
