package duck

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trimHeap(void) { malloc_trim(0); }
#else
static void trimHeap(void) {}
#endif
*/
import "C"

import (
	"slices"
	"sync"
	"time"
)

// spareFor is how long an instance that a burst of queries left behind is kept.
const spareFor = 10 * time.Second

// idle is a bounded stack of instances, so that the warmest is used first. The
// top few stay for good, and the others until they have been unused for spareFor.
type idle[T interface{ close() }] struct {
	mu          sync.Mutex
	items       []T
	least, most int
	// untouched is how many at the bottom have not been taken since sweeper was set.
	untouched int
	sweeper   *time.Timer
}

func (p *idle[T]) take() (item T, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.items) == 0 {
		return item, false
	}
	item, p.items = p.items[len(p.items)-1], p.items[:len(p.items)-1]
	p.untouched = min(p.untouched, len(p.items))
	return item, true
}

func (p *idle[T]) put(item T) {
	p.mu.Lock()
	room := len(p.items) < p.most
	if room {
		p.items = append(p.items, item)
		p.planSweep()
	}
	p.mu.Unlock()
	if !room {
		item.close()
	}
}

func (p *idle[T]) planSweep() {
	if p.sweeper == nil && len(p.items) > p.least {
		p.untouched, p.sweeper = len(p.items), time.AfterFunc(spareFor, p.sweep)
	}
}

func (p *idle[T]) sweep() {
	p.mu.Lock()
	count := max(0, min(p.untouched, len(p.items)-p.least))
	spares := slices.Clone(p.items[:count])
	p.items, p.sweeper = slices.Delete(p.items, 0, count), nil
	p.planSweep()
	p.mu.Unlock()
	for _, spare := range spares {
		spare.close()
	}
	if count > 0 {
		C.trimHeap() // glibc would otherwise keep their pages
	}
}

func (p *idle[T]) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	for _, item := range p.items {
		item.close()
	}
	p.items, p.most = nil, 0
}
