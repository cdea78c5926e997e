package mysql

import (
	"cmp"
	"context"
	"strings"
	"time"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// Create fills a table under another name and then renames it, because MySQL
// commits each change of definition at once. That also ends the lock.
func (t *transaction) Create(change dialect.Change, relock func() error) error {
	table, staged := qualified(t.Name), t.leftover()
	if err := t.stage(staged, change); err != nil {
		return err
	}
	if t.Verb == dialect.Create {
		return t.decide("RENAME TABLE " + staged + " TO " + table)
	}
	defer t.Hurry()()
	if t.Rewrites {
		if err := t.run("LOCK TABLES " + table + " WRITE"); err != nil {
			return err
		}
	}
	if err := relock(); err != nil {
		return err
	}
	swap := "RENAME TABLE " + table + " TO " + t.leftover() + ", " + staged + " TO " + table
	if t.Rewrites {
		return t.handOver(swap)
	}
	return t.decide(swap)
}

// leftover names a table that is dropped at the end, if it exists by then.
func (t *transaction) leftover() string {
	name := qualified(pushdown.TableName{Schema: t.Name.Schema, Table: dialect.StagingName()})
	t.leftovers = append(t.leftovers, name)
	return name
}

// dropLeftovers reports nothing, as the write's outcome stands either way.
func (t *transaction) dropLeftovers() {
	if len(t.leftovers) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), dialect.LockWait)
	defer cancel()
	if cleaner, err := t.conn.server.begin(ctx, dialect.OneWrite); err == nil {
		defer cleaner.Close()
		_ = cleaner.run("DROP TABLE IF EXISTS " + strings.Join(t.leftovers, ", "))
	}
}

func (t *transaction) stage(staged string, change dialect.Change) error {
	if err := t.declare(change); err != nil {
		return err
	}
	if err := t.run("CREATE TABLE " + staged + " " + change.Definition(quoteName) + tableOptions); err != nil {
		return err
	}
	if err := t.conn.insert(t.ctx, staged, change, 0); err != nil {
		return err
	}
	return t.run("COMMIT")
}

// handOver passes the table's lock straight to a RENAME, which MariaDB does not
// allow under LOCK TABLES. Once that is waiting on another connection, it goes
// ahead of every writer.
func (t *transaction) handOver(rename string) error {
	other, err := t.conn.server.begin(t.ctx, dialect.OneWrite)
	if err != nil {
		return err
	}
	waiting := "SELECT 1 FROM information_schema.processlist WHERE state = 'Waiting for table metadata lock' AND info LIKE '" + other.conn.tag + "%'"
	renamed := make(chan error, 1)
	go func() {
		defer other.Close()
		renamed <- other.explain(other.decide(rename))
	}()
	// A cancel would close the connection, and so end the lock too early.
	ctx := context.WithoutCancel(t.ctx)
	for found := [][]string(nil); err == nil && len(found) == 0 && len(renamed) == 0; time.Sleep(time.Millisecond) {
		found, err = t.conn.texts(ctx, waiting)
	}
	if err != nil {
		other.conn.kill(ctx)
	}
	_ = t.conn.Close()
	failure := <-renamed
	if t.committed = failure == nil; t.committed || pushdown.CodeOf(failure) == pushdown.Unavailable {
		return failure
	}
	return cmp.Or(err, failure)
}
