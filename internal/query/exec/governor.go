package exec

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"flightgate/internal/engine"
	"flightgate/internal/limits"
)

// Reserving each query's whole allowance would let few run at once, and make a
// small query wait for large ones. So the governor measures instead. When memory
// runs short it lowers the largest executors' limits, which makes them spill,
// and if that is not enough it fails the largest query. What outruns it is left to
// the engine, which kills a worker.
const (
	// governEvery is also the age below which an executor is not measured.
	governEvery = 50 * time.Millisecond
	// leastShare is the smallest limit that an executor is lowered to.
	leastShare = 64 << 20
	// mostOverhead is the uncounted memory of one query that others make room for.
	mostOverhead = 64 << 20
	// smallFraction of a share is what a query may hold and still count as small.
	smallFraction = 16
	// editorBytes is what an edit's query leaves of its memory for the source to apply the
	// changes in, provided that it keeps as much itself.
	editorBytes = 256 << 20
)

type governor struct {
	limits *limits.Live
	engine engine.Engine
	stored storedFiles

	mu        sync.Mutex
	running   map[string]*runningQuery
	governing bool
}

// governSoon is called with the lock held.
func (g *governor) governSoon() {
	if !g.governing {
		g.governing = true
		time.AfterFunc(governEvery, g.govern)
	}
}

func (g *governor) all() []*runningQuery {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.running))
}

func (g *governor) usage() (memory, spill int64) {
	for _, running := range g.all() {
		memory, spill = memory+running.held(), spill+running.spilled.Load()
	}
	return memory, spill
}

func (r *runningQuery) held() int64 {
	return max(r.memory.Load(), r.resident.Load()) + r.allocator.used.Load()
}

func (g *governor) govern() {
	allowed := g.limits.Get()
	// What a stopped query has yet to give up is no reason to stop another.
	var all []*runningQuery
	var held, leaving int64
	for _, running := range g.all() {
		if running.stopped.Load() {
			leaving += running.held()
		} else {
			all, held = append(all, running), held+running.held()
		}
	}
	// The rest of the server has its own bounds. It cannot take all, or no query could run.
	resident := g.engine.Resident()
	room := allowed.Memory - min(max(resident.Bytes-resident.Spare-held-leaving, 0), allowed.Memory/2)
	tight := held > room/10*9
	share := fairShare(all, room, allowed.QueryMemory, tight)
	for _, running := range all {
		// Spilling can take seconds, which must not delay the others' measurements.
		if time.Since(running.since) >= governEvery && running.lending.TryLock() {
			go func() {
				defer running.lending.Unlock()
				running.adjust(share, allowed.QueryMemory, tight)
			}()
		}
	}
	// The figures are from before this round, so what is about to spill gets the time to.
	maySpill := slices.ContainsFunc(all, func(r *runningQuery) bool { return r.memory.Load() > share+share/4 && !r.cannotShrink.Load() })
	if !maySpill && held-overhead(all) > room || held > room+room/8 {
		if largest := findLargest(all, (*runningQuery).held, room); largest != nil && (largest.held() > leastShare || held > allowed.Memory) {
			largest.giveWay(limits.Largest(limits.Memory, "memory", allowed.Memory, largest.held()))
		}
	}
	_, unread := g.stored.usage()
	disk := max(allowed.Spill-unread, 0)
	if largest := findLargest(all, func(r *runningQuery) int64 { return r.spilled.Load() }, disk); largest != nil {
		largest.giveWay(limits.Largest(limits.Spill, "disk to spill to", disk, largest.spilled.Load()))
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.governing = false; len(g.running) > 0 {
		g.governSoon()
	}
}

// overhead is what honest queries' workers take beyond the memory that DuckDB counts.
func overhead(all []*runningQuery) (total int64) {
	for _, running := range all {
		total += min(max(running.resident.Load()-running.memory.Load(), 0), mostOverhead)
	}
	return total
}

// fairShare divides three quarters of the room, leaving the rest for overhead and for
// growth between two measurements. What small queries do not use goes to the large.
// Until memory is tight, those that already hold more than a share keep it.
func fairShare(all []*runningQuery, room, full int64, tight bool) int64 {
	left, sizes := room-max(room/4, overhead(all)), make([]int64, len(all))
	for i, running := range all {
		left, sizes[i] = left-running.allocator.used.Load(), running.memory.Load()
	}
	slices.Sort(sizes)
	for len(sizes) > 0 {
		switch share, last := left/int64(len(sizes)), len(sizes)-1; {
		case sizes[0] <= share/smallFraction:
			left, sizes = left-sizes[0], sizes[1:]
		case !tight && last > 0 && sizes[last] > share:
			left, sizes = left-sizes[last], sizes[:last]
		default:
			return min(max(share, leastShare), full)
		}
	}
	return full
}

// adjust measures the executor, and moves its limit to share if that is far off.
func (r *runningQuery) adjust(share, full int64, tight bool) {
	if r.borrowed == nil {
		return
	}
	r.resident.Store(r.borrowed.Resident())
	if usage, err := r.borrowed.Usage(); err == nil { // else the last figures stand
		r.memory.Store(usage.Memory)
		r.spilled.Store(usage.Spill)
	}
	if room := min(editorBytes, full-editorBytes); r.feedsEditor.Load() && room > 0 {
		full, share = full-room, min(share, full-room)
		if !r.leavesRoom && r.memory.Load() > full/smallFraction { // a small edit keeps its executor for the next query
			r.leavesRoom = r.borrowed.Resize(min(cmp.Or(r.share.Load(), full), full)) == nil
		}
	}
	current := cmp.Or(r.share.Load(), full)
	if !tight {
		// An operator counts on doubling what it holds, and fails if it then cannot.
		share = max(share, min(current, r.memory.Load()*5/2))
	}
	lower, raise := share < current-current/8 && r.memory.Load() > share/smallFraction, share > current+current/8 || share == full && current != full
	resized := (lower || raise) && r.borrowed.Resize(share) == nil
	if r.cannotShrink.Store(tight && !resized); resized {
		r.share.Store(share % full)
		r.memory.Store(min(r.memory.Load(), share))
		r.resident.Store(min(r.resident.Load(), share))
	}
}

// findLargest returns nil if all fit within the limit.
func findLargest(all []*runningQuery, size func(*runningQuery) int64, limit int64) *runningQuery {
	var total int64
	for _, running := range all {
		total += size(running)
	}
	if total <= limit {
		return nil
	}
	return slices.MaxFunc(all, func(a, b *runningQuery) int { return cmp.Compare(size(a), size(b)) })
}

func (r *runningQuery) giveWay(cause error) {
	r.stopped.Store(true)
	r.stop(cause)
}
