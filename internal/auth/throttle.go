package auth

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"
)

const (
	firstDelay = 125 * time.Millisecond
	maxDelay   = 2 * time.Second
	// maxWait is the longest that a login queues before it is refused.
	maxWait          = 10 * time.Second
	rememberFailures = 10 * time.Minute
)

// client is whose failures are counted together. Its size does not depend on the name's.
type client struct {
	network string
	name    uint64
}

var nameSeed = maphash.MakeSeed()

// clientAt ignores the port, and the half of an IPv6 address that its holder may choose.
func clientAt(address, name string) client {
	if parsed, err := netip.ParseAddrPort(address); err == nil {
		host := parsed.Addr().Unmap()
		if host.Is6() {
			host = netip.PrefixFrom(host, 64).Masked().Addr()
		}
		address = host.String()
	}
	return client{address, maphash.String(nameSeed, name)}
}

// throttle spaces out the attempts of clients that have failed lately.
type throttle struct {
	free int

	mu      sync.Mutex
	records expiring[client, *failures]
}

type failures struct {
	count    int
	nextTurn time.Time
}

// newThrottle lets each client fail free times without delay.
func newThrottle(free int) *throttle { return &throttle{free: free} }

func (t *throttle) delayAfter(count int) time.Duration {
	if count <= t.free {
		return 0
	}
	return min(firstDelay<<min(count-t.free-1, 16), maxDelay)
}

// fail counts a failure and returns the delay that it earns.
func (t *throttle) fail(who client, now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	record, ok := t.records.get(who, now)
	if !ok {
		record = &failures{}
	}
	record.count++
	delay := t.delayAfter(record.count)
	if next := now.Add(delay); next.After(record.nextTurn) {
		record.nextTurn = next
	}
	t.records.put(who, record, now.Add(rememberFailures))
	return delay
}

// reserve returns the time until the client's turn, or false if too many are ahead.
func (t *throttle) reserve(who client, now time.Time) (wait time.Duration, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	record, failed := t.records.get(who, now)
	if !failed {
		return 0, true
	}
	if wait = max(0, record.nextTurn.Sub(now)); wait > maxWait {
		return 0, false
	}
	record.nextTurn = now.Add(wait + t.delayAfter(record.count))
	return wait, true
}

func (t *throttle) forgive(who client) { t.records.remove(who) }
