package limits

// IsBarred reports whether the query's tickets are refused, as after a cancel.
// It may be asked after the call has returned.
func (c *Call) IsBarred() (barred bool) {
	c.locked(func(q *query) { barred = q.tracker.barred[q.ID] != nil })
	return barred
}

// IsQueued reports whether any call of the query waits for a slot.
func (c *Call) IsQueued() (queued bool) {
	c.locked(func(q *query) {
		live := q.tracker.live[q.ID]
		queued = live != nil && live.state() == Queued
	})
	return queued
}
