package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// lockWait is how long a read waits for a writer.
const lockWait = 5 * time.Second

// transaction runs read on the open snapshot, or else on one of its own. After
// an error the source closes the connection, which ends the transaction.
func (c *conn) transaction(ctx context.Context, read func() error) error {
	if !c.begun {
		if err := c.begin(ctx, lockWait); err != nil {
			return err
		}
		if err := c.transaction(ctx, read); err != nil {
			return err
		}
		return c.End(ctx)
	}
	defer c.interruptOn(ctx)()
	return read()
}

func (c *conn) Begin(ctx context.Context, _ *pushdown.Snapshot) error { return c.begin(ctx, lockWait) }

func (c *conn) End(context.Context) error {
	c.begun = false
	_, err := c.texts("COMMIT")
	return err
}

func (c *conn) begin(ctx context.Context, wait time.Duration) error {
	if err := c.reopenIfChanged(); err != nil {
		return err
	}
	if _, err := c.texts("BEGIN"); err != nil {
		return fmt.Errorf("%s: %w", c.path, err)
	}
	for deadline := time.Now().Add(wait); ; time.Sleep(2 * time.Millisecond) {
		version, err := c.text("PRAGMA data_version") // takes the read lock
		if errors.Is(err, errLocked) && ctx.Err() == nil && time.Now().Before(deadline) {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", c.path, err)
		}
		if c.begun = true; version != c.version {
			c.version, c.checked = version, map[string]bool{}
		}
		return nil
	}
}

// reopenIfChanged is needed because SQLite would go on reading a file that was
// replaced, or trust its cache of one that was copied over.
func (c *conn) reopenIfChanged() error {
	if now, err := os.Stat(c.path); err == nil && os.SameFile(now, c.file) && now.ModTime().Equal(c.file.ModTime()) {
		return nil
	}
	fresh, err := connect(c.path)
	if err != nil {
		return err
	}
	stale := c.handle
	*c = *fresh.(*conn)
	return stale.Close()
}

// CanAlign refuses a view, which may give other rows each time.
func (database) CanAlign(table *dialect.Table) bool { return !table.IsView }

// BeginTogether has the first connection look at the data's version before the
// others begin, and again as it begins itself. If that is the same, nothing was
// committed in between. It waits for no writer, which may be waiting for it.
func (database) BeginTogether(ctx context.Context, _ *dialect.Table, conns []dialect.Conn) ([]dialect.Conn, error) {
	first := conns[0].(*conn)
	if err := first.transaction(ctx, func() error { return nil }); err != nil {
		return nil, err
	}
	handle, version := first.handle, first.version
	for _, c := range slices.Backward(conns) {
		if err := c.(*conn).begin(ctx, 0); err != nil {
			return nil, err
		}
	}
	if first.handle == handle && first.version == version {
		return conns, nil
	}
	for _, c := range conns[1:] {
		if err := c.End(ctx); err != nil {
			return nil, err
		}
	}
	return conns[:1], nil
}
