package storage

import (
	"os"
	"sync/atomic"
)

// No folder has a watch on this system.
type watch struct {
	events atomic.Uint64
	id     int
}

func watchFolder(*os.File) (*watch, uint64) { return nil, 0 }
func eventsSince(uint64) ([]event, bool)    { return nil, false }
func countEvents() uint64                   { return 0 }
