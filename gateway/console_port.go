package gateway

import (
	"context"
	"net"
	"sync"

	"flightgate/pushdown"
)

var errShuttingDown = pushdown.Errorf(pushdown.Unavailable, "the server is shutting down; try again later, or on another replica")

// consoleState is what the console knows of its server, and its running statements.
// The zero value is ready.
type consoleState struct {
	mu       sync.Mutex
	flight   net.Addr
	draining bool
	running  map[context.Context]context.CancelFunc
	finished sync.WaitGroup
}

// flightListensOn notes where the connection snippets should point.
func (c *consoleState) flightListensOn(address net.Addr) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flight = address
}

func (c *consoleState) flightAddress() net.Addr {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.flight
}

// during does work that drain has to wait for.
func (c *consoleState) during(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.mu.Lock()
	if c.draining {
		c.mu.Unlock()
		return errShuttingDown
	}
	if c.running == nil {
		c.running = map[context.Context]context.CancelFunc{}
	}
	c.running[ctx] = cancel
	c.finished.Add(1)
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, ctx)
		c.finished.Done()
	}()
	return work(ctx)
}

// drain refuses new statements and waits for the running ones, which it cancels once ctx ends.
func (c *consoleState) drain(ctx context.Context) {
	c.mu.Lock()
	c.draining = true
	for _, cancel := range c.running {
		defer context.AfterFunc(ctx, cancel)()
	}
	c.mu.Unlock()
	c.finished.Wait()
}
