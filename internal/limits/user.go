package limits

import (
	"slices"
)

const (
	// reservedSlots lets users see and cancel queries when their slots are full.
	reservedSlots = 2
	// maxWaiting is how many of a user's unread queries are followed. The
	// tickets of older ones still work.
	maxWaiting = 1000
)

// user is one principal's share. Users never wait for each other's slots.
type user struct {
	queries, running, follows int
	// queue is in the order in which the queries started, so that one that has
	// been planned does not go to the back again to be read.
	queue   []*query
	waiting []*query
}

func (u *user) hasSlotFor(q *query, limits *Limits) bool {
	return u.running < limits.ConcurrentQueries || q.urgent && u.running < limits.ConcurrentQueries+reservedSlots
}

// request gives the query a slot, or a place in the queue.
func (u *user) request(q *query, limits *Limits) error {
	u.waiting = without(u.waiting, q)
	switch {
	case u.hasSlotFor(q, limits):
		u.running++
		q.hasSlot = true
	case len(u.queue) >= limits.QueuedQueries && !q.partlyRead:
		return QueuedQueries.Refuse("you have %d queries running and %d queued, which is the limit; wait for some to end, or cancel them",
			u.running, len(u.queue))
	default:
		at, _ := slices.BinarySearchFunc(u.queue, q, func(a, b *query) int { return a.Started.Compare(b.Started) })
		u.queue, q.admitted = slices.Insert(u.queue, at, q), make(chan struct{})
	}
	return nil
}

// release takes back the query's slot or its place in the queue.
func (u *user) release(q *query, limits *Limits) {
	if q.admitted != nil {
		u.queue, q.admitted = without(u.queue, q), nil
	}
	if q.hasSlot {
		q.hasSlot = false
		u.running--
		u.admit(limits)
	}
}

func (u *user) admit(limits *Limits) {
	u.queue = slices.DeleteFunc(u.queue, func(q *query) bool {
		if !u.hasSlotFor(q, limits) {
			return false
		}
		u.running++
		close(q.admitted)
		q.hasSlot, q.admitted = true, nil
		q.tick()
		return true
	})
}

// await keeps a query until its client opens an endpoint.
func (u *user) await(q *query) {
	if u.waiting = append(u.waiting, q); len(u.waiting) > maxWaiting {
		u.waiting[0].end(Abandoned, nil)
	}
}

func without[T comparable](items []T, item T) []T {
	if at := slices.Index(items, item); at >= 0 {
		return slices.Delete(items, at, at+1)
	}
	return items
}
