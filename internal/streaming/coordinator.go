package streaming

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

const (
	// partitionsEvery is how often a followed table is asked for new partitions.
	partitionsEvery = 2 * time.Second
	// trickleGap is the least time between two small batches. A client pays for each,
	// and with one for every record it falls behind.
	trickleGap = 2 * time.Millisecond
)

// report is a reader's rows and its position after them, or its failure.
type report struct {
	partition string
	position  int64
	rows      arrow.RecordBatch
	err       error
}

// coordinator cuts the rows of a reader per partition into epochs.
//
// A reader hands over each batch with its position, and waits until that is
// taken. So the positions that the coordinator holds are every reader's report of
// exactly the rows sent, an epoch can end between any two batches, and a slow
// client slows the readers.
type coordinator struct {
	*follow
	reports chan report
	readers sync.WaitGroup

	epoch            int64
	start, positions pushdown.Offset
	maxRows          int64
	// schema is that of the last rows that came.
	schema   *arrow.Schema
	lastSent time.Time
}

func (f *follow) coordinate(ctx context.Context) error {
	c := &coordinator{follow: f, reports: make(chan report)}
	ctx, cancel := context.WithCancel(ctx)
	defer c.readers.Wait()
	defer cancel()
	if err := f.step(ctx, func() error {
		c.epoch, c.start, c.maxRows = f.stream.progress.next(), f.stream.progress.end(), f.stream.definition.Options.MaxRows
		return nil
	}); err != nil {
		return err
	}
	c.positions = pushdown.Offset{}
	maps.Copy(c.positions, c.start)
	first := c.start
	c.readers.Go(func() { c.fail(ctx, c.startReaders(ctx, first)) })

	var due <-chan time.Time // nil while the epoch is empty
	for {
		closes := false
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-due:
			closes = true
		case next := <-c.reports:
			if due == nil {
				due = time.After(c.interval)
			}
			if err := c.send(ctx, next); err != nil {
				return err
			}
			closes = c.maxRows > 0 && distance(c.start, c.positions) >= c.maxRows
		}
		if closes {
			if err := c.closeEpoch(ctx); err != nil {
				return err
			}
			due = nil
		}
	}
}

// startReaders gives each partition a reader, now and as they appear.
func (c *coordinator) startReaders(ctx context.Context, from pushdown.Offset) (err error) {
	defer pushdown.Recover(&err)
	started := map[string]bool{}
	for err == nil {
		err = c.step(ctx, func() error {
			source, ok := c.stream.source.(pushdown.Follower)
			if !ok {
				return pushdown.Errorf(pushdown.FailedPrecondition, "its source has changed; follow it again")
			}
			partitions, err := source.Partitions(ctx)
			for _, partition := range partitions {
				if !started[partition] {
					tail, err := source.Follow(ctx, partition, from[partition], c.to.ReadOptions())
					if err != nil {
						return err
					}
					started[partition] = true
					c.readers.Go(func() { c.fail(ctx, c.read(ctx, partition, tail)) })
				}
			}
			return ofSource(err)
		})
		if err == nil {
			err = parallel.Sleep(ctx, partitionsEvery)
		}
	}
	return err
}

func (c *coordinator) read(ctx context.Context, partition string, tail pushdown.Tail) (err error) {
	defer func() { _ = tail.Close() }() // it has only read
	defer pushdown.Recover(&err)
	for {
		rows, position, err := tail.Next()
		if err != nil {
			return err
		}
		select {
		case c.reports <- report{partition: partition, position: position, rows: rows}:
		case <-ctx.Done():
			if rows != nil {
				rows.Release()
			}
			return context.Cause(ctx)
		}
	}
}

func (c *coordinator) fail(ctx context.Context, err error) {
	select {
	case c.reports <- report{err: err}:
	case <-ctx.Done():
	}
}

// send passes on a report's rows, with those of any that come within the gap.
func (c *coordinator) send(ctx context.Context, next report) error {
	var batches []arrow.RecordBatch
	defer func() {
		for _, batch := range batches {
			batch.Release()
		}
	}()
	gap := time.After(trickleGap - time.Since(c.lastSent))
	for rows, more := int64(0), true; more; {
		if next.err != nil {
			return next.err
		}
		if c.positions[next.partition] = next.position; next.rows != nil {
			batches, rows = append(batches, next.rows), rows+next.rows.NumRows()
		}
		if more = rows < pushdown.BatchRows; more {
			select {
			case next = <-c.reports:
			case <-gap:
				more = false
			}
		}
	}
	c.lastSent = time.Now()
	if len(batches) == 0 {
		return nil
	}
	c.schema = batches[0].Schema()
	if err := c.expect(ctx); err != nil {
		return err
	}
	return c.to.Feed(ctx, batches)
}

// expect bounds how old a view of joined tables and grants the next rows meet.
func (c *coordinator) expect(ctx context.Context) error {
	return c.to.Expect(ctx, c.query, c.epoch, c.schema, 2*min(c.interval, defaultInterval))
}

// closeEpoch logs the epoch's end before the client hears of it.
func (c *coordinator) closeEpoch(ctx context.Context) error {
	if distance(c.start, c.positions) == 0 {
		return nil
	}
	end := maps.Clone(c.positions)
	if err := c.step(ctx, func() (err error) {
		if err = c.checkRoom(); err == nil {
			_, err = c.stream.progress.begin(end)
		}
		return err
	}); err != nil {
		return err
	}
	c.stream.health.set(&c.stream.health.Source, nil)
	if err := c.close(ctx, c.epoch); err != nil {
		return err
	}
	if c.epoch, c.start = c.epoch+1, end; c.schema == nil {
		return nil
	}
	return c.expect(ctx)
}
