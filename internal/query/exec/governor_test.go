package exec

import (
	"sync/atomic"
	"testing"

	"flightgate/internal/engine"
	"flightgate/internal/limits"
)

type measuredEngine struct {
	engine.Engine
	bytes int64
}

func (e measuredEngine) Resident() engine.Resident { return engine.Resident{Bytes: e.bytes} }

func TestOnlyAQueryThatMustGiveWayIsStopped(t *testing.T) {
	const server = 34
	for name, c := range map[string]struct {
		memory, resident int64 // of each of three queries, in MiB
		stops            int64
	}{
		"overhead":     {118, 160, 0},
		"cannot spill": {170, 170, 1},
		"uncounted":    {10, 200, 1},
	} {
		var stops atomic.Int64
		g := &governor{
			limits: limits.NewLive(limits.Limits{Memory: 512 << 20}), engine: measuredEngine{bytes: (server + 3*c.resident) << 20},
			running: map[string]*runningQuery{},
		}
		for _, id := range []string{"a", "b", "c"} {
			r := &runningQuery{allocator: &budget{}, stop: func(error) { stops.Add(1) }}
			r.memory.Store(c.memory << 20)
			r.resident.Store(c.resident << 20)
			r.cannotShrink.Store(true)
			g.running[id] = r
		}
		for range 2 { // the second round finds a stopped query's memory still there
			g.govern()
		}
		g.mu.Lock()
		clear(g.running)
		g.mu.Unlock()
		if stops.Load() != c.stops {
			t.Errorf("%s: %d queries were stopped", name, stops.Load())
		}
	}
}
