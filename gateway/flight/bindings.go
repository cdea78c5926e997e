package flight

import (
	"maps"
	"sync"
	"time"

	"flightgate/internal/app"
)

const (
	bindingLifetime = time.Minute
	maxBindingBytes = 64 << 20
	bindingOverhead = 256 // charged for each entry, so that their number is bounded too
)

// recentBindings serves clients older than Arrow 16. They ignore the handle
// that binding returns, and execute the unbound one straight afterwards. Each
// binding is used once; one that is missing is an error about parameters.
type recentBindings struct {
	mu    sync.Mutex
	byID  map[string]binding
	bytes int
	swept time.Time
}

type binding struct {
	parameters []byte
	expiry     time.Time
}

func (b binding) cost() int { return len(b.parameters) + bindingOverhead }

func (r *recentBindings) put(bound app.Request) {
	r.take(bound.ID)
	now := time.Now()
	entry := binding{bound.Parameters, now.Add(bindingLifetime)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sweep(now)
	if _, raced := r.byID[bound.ID]; raced || r.bytes+entry.cost() > maxBindingBytes {
		return
	}
	if r.byID == nil {
		r.byID = map[string]binding{}
	}
	r.byID[bound.ID] = entry
	r.bytes += entry.cost()
}

func (r *recentBindings) sweep(now time.Time) {
	if now.Sub(r.swept) < bindingLifetime {
		return
	}
	r.swept = now
	maps.DeleteFunc(r.byID, func(_ string, entry binding) bool {
		expired := now.After(entry.expiry)
		if expired {
			r.bytes -= entry.cost()
		}
		return expired
	})
}

// take removes and returns a statement's parameters, if it has any.
func (r *recentBindings) take(id string) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry, ok := r.byID[id]
	if !ok {
		return nil
	}
	delete(r.byID, id)
	r.bytes -= entry.cost()
	if time.Now().After(entry.expiry) {
		return nil
	}
	return entry.parameters
}

// complete gives a request that has no parameters those just bound to it.
func (r *recentBindings) complete(asked app.Request) app.Request {
	if asked.ID == "" {
		return asked
	}
	if parameters := r.take(asked.ID); len(asked.Parameters) == 0 {
		asked.Parameters = parameters
	}
	return asked
}
