package pool

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

var errLost = pushdown.Errorf(pushdown.Unavailable, "the connection was lost")

// server answers every statement with its number of batches, which are numbered by their rows.
type server struct {
	dialect.Dialect
	batches int64
	// failAt, if not zero, is the batch in place of which the next statement fails.
	failAt       atomic.Int64
	opened, open atomic.Int64
}

func (s *server) Connect(context.Context) (dialect.Conn, error) {
	s.opened.Add(1)
	s.open.Add(1)
	return &conn{server: s}, nil
}

type conn struct {
	dialect.Conn
	server *server
	closed sync.Once
}

func (*conn) Begin(context.Context, *pushdown.Snapshot) error { return nil }
func (*conn) End(context.Context) error                       { return nil }

func (c *conn) Close() error {
	c.closed.Do(func() { c.server.open.Add(-1) })
	return nil
}

func (c *conn) Query(_ context.Context, _ dialect.Statement, emit func(arrow.RecordBatch) error) error {
	for n := int64(1); n <= c.server.batches; n++ {
		if c.server.failAt.CompareAndSwap(n, 0) {
			return errLost
		}
		if err := emit(array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, n)); err != nil {
			return err
		}
	}
	return nil
}

// newPool has one connection, and checks that none is left open.
func newPool(t *testing.T) (*Pool, *server) {
	s := &server{batches: 10}
	p := New(s, 1, 1)
	t.Cleanup(func() {
		if err := p.Close(); err != nil || s.open.Load() != 0 {
			t.Errorf("closing gave %v and left %d connections", err, s.open.Load())
		}
	})
	return p, s
}

func start(t *testing.T, p *Pool, within *Snapshot) pushdown.Reader {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	query := p.Query
	if within != nil {
		query = within.Query
	}
	return p.Read(ctx, Read{
		Within: within, Options: pushdown.ReadOptions{Allocator: memory.DefaultAllocator},
		Run: func(ctx context.Context, emit func(arrow.RecordBatch) error) error {
			return query(ctx, dialect.Statement{}, emit)
		},
	})
}

// drain reads from the batch numbered next, and returns nil if all of the rest came in order.
func drain(reader pushdown.Reader, next int64) error {
	defer func() { _ = reader.Close() }()
	for ; ; next++ {
		batch, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF) && next == 11:
			return nil
		case err != nil:
			return err
		case batch.NumRows() != next:
			return errors.New("a batch is out of order")
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStalledReaderGivesUpItsConnection(t *testing.T) {
	for _, inTransaction := range []bool{false, true} {
		p, s := newPool(t)
		var within *Snapshot
		if inTransaction {
			within = p.Snapshot(new(pushdown.Snapshot))
			within.Begin(nil, 1)
			defer within.Release()
		}
		stalled := start(t, p, within)
		_, err := stalled.Next()
		must(t, err)
		must(t, drain(start(t, p, within), 1))
		must(t, drain(stalled, 2))
		if s.opened.Load() != 1 {
			t.Errorf("%d connections were opened", s.opened.Load())
		}
	}
}

func TestStatementIsRepeatedOnlyBeforeItsFirstRow(t *testing.T) {
	p, s := newPool(t)
	must(t, drain(start(t, p, nil), 1)) // which leaves an idle connection
	s.failAt.Store(1)
	must(t, drain(start(t, p, nil), 1))
	s.failAt.Store(2)
	if err := drain(start(t, p, nil), 1); !errors.Is(err, errLost) {
		t.Errorf("got %v", err)
	}
}

func TestFailureEndsASnapshot(t *testing.T) {
	p, s := newPool(t)
	within := p.Snapshot(new(pushdown.Snapshot))
	within.Begin(nil, 1)
	defer within.Release()
	s.failAt.Store(1)
	for range 2 { // the second would succeed, but at another instant
		if err := drain(start(t, p, within), 1); !errors.Is(err, errLost) {
			t.Errorf("got %v", err)
		}
	}
}
