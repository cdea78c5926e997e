package limits

import (
	"slices"
)

const (
	// reservedSlots lets users see and cancel queries when their slots are full.
	reservedSlots = 2
	// spareSlots are a transaction's own: for a statement, and for a result that is still being read.
	spareSlots = 2
	// maxWaiting is how many of a user's unread queries are followed. The
	// tickets of older ones still work.
	maxWaiting = 1000
)

// slot is the kind that a query runs in.
type slot int

const (
	noSlot slot = iota
	userSlot
	spareSlot
)

// user is one principal's share. Users never wait for each other's slots.
type user struct {
	queries, running, follows int
	// spare counts the spare slots in use, by transaction.
	spare map[uint64]int
	// queue is in the order in which the queries started, so that one that has
	// been planned does not go to the back again to be read.
	queue   []*query
	waiting []*query
}

// seat gives the query a slot, if one is free.
func (u *user) seat(q *query, limits *Limits) bool {
	switch {
	case u.running < limits.ConcurrentQueries || q.urgent && u.running < limits.ConcurrentQueries+reservedSlots:
		u.running++
		q.slot = userSlot
	case q.transaction != 0 && u.spare[q.transaction] < spareSlots:
		u.spare[q.transaction]++
		q.slot = spareSlot
	}
	return q.slot != noSlot
}

// request gives the query a slot, or a place in the queue.
func (u *user) request(q *query, limits *Limits) error {
	u.waiting = without(u.waiting, q)
	switch {
	case q.slotless || u.seat(q, limits):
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
	switch q.slot {
	case noSlot:
		return
	case userSlot:
		u.running--
	case spareSlot:
		if u.spare[q.transaction]--; u.spare[q.transaction] == 0 {
			delete(u.spare, q.transaction)
		}
	}
	q.slot = noSlot
	u.admit(limits)
}

func (u *user) admit(limits *Limits) {
	u.queue = slices.DeleteFunc(u.queue, func(q *query) bool {
		if !u.seat(q, limits) {
			return false
		}
		close(q.admitted)
		q.admitted = nil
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
