package protocol

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"flightgate/pushdown"
)

// open starts a query's one stream and waits until the source is being read.
func (c client) open(s *server, sql string) *flight.Reader {
	c.t.Helper()
	before := s.faults.given.Load()
	reader, err := c.DoGet(c.ctx, c.endpoints(sql, 1)[0].Ticket)
	check(c.t, err)
	c.t.Cleanup(reader.Release)
	eventually(c.t, "the source is read", func() bool { return s.faults.given.Load() >= before+2 })
	return reader
}

func TestLeavingFreesGoroutinesAndMemory(t *testing.T) {
	for _, sql := range []string{"FROM faults.endless", "SELECT n + 1 FROM faults.endless", "SELECT sum(n) FROM faults.endless"} {
		for _, how := range []string{"cancel", "drop"} {
			t.Run(how+" "+sql, func(t *testing.T) {
				s := serveLake(t)
				s.dial(t).wantQuery("SELECT sum(n) FROM (FROM faults.wide LIMIT 5)", "5")
				baseline := goleak.IgnoreCurrent()

				connections := make(chan net.Conn, 8)
				c := s.dial(t, fixedWindow, grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
					connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
					connections <- connection
					return connection, err
				}))
				ctx, cancel := context.WithCancel(c.ctx)
				defer cancel()
				c.ctx = ctx
				c.open(s, sql)
				if how == "cancel" {
					cancel()
				} else {
					check(t, (<-connections).Close())
				}
				eventually(t, "the readers are closed", func() bool { return s.faults.readers.Load() == 0 })
				eventually(t, "the memory is back", func() bool { return s.memory.CurrentAlloc() == 0 })
				check(t, c.Close())
				goleak.VerifyNone(t, baseline)
			})
		}
	}
}

func TestStalledStreamStopsReading(t *testing.T) {
	s := serveLake(t)
	s.dial(t, fixedWindow).open(s, "FROM faults.endless")
	eventually(t, "reading stops", func() bool {
		before := s.faults.given.Load()
		time.Sleep(50 * time.Millisecond)
		return s.faults.given.Load() == before
	})
	if held := s.memory.CurrentAlloc(); held > 8<<20 {
		t.Errorf("the stream holds %d bytes", held)
	}
}

func TestShutdownLetsAStreamFinish(t *testing.T) {
	s := serveLake(t)
	c := s.dial(t, fixedWindow)
	reader := c.open(s, "FROM faults.wide")
	stopped := make(chan error, 1)
	go func() { stopped <- s.Shutdown(c.ctx) }()
	eventually(t, "new calls are refused", func() bool {
		_, err := c.Execute(c.ctx, "SHOW pushdown")
		return err != nil
	})
	var rows int64
	for reader.Next() {
		rows += reader.RecordBatch().NumRows()
	}
	check(t, errors.Join(reader.Err(), <-stopped))
	if rows != wideSplits*wideBatches*pushdown.BatchRows {
		t.Errorf("got %d rows", rows)
	}
}

func TestShutdownDeadlineFailsAStream(t *testing.T) {
	s := serveLake(t)
	c := s.dial(t, fixedWindow)
	reader := c.open(s, "FROM faults.endless")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := s.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	s.memory.AssertSize(t, 0)
	for reader.Next() {
		continue
	}
	c.wantError(reader.Err(), codes.Unavailable, "")
}

func TestCancelFlightInfoStopsEveryStream(t *testing.T) {
	for _, sql := range []string{"FROM faults.wide", "FROM faults.endless", "SELECT sum(n) FROM faults.endless"} {
		s := serveLake(t)
		c, other := s.dial(t, asADBC, fixedWindow), s.dial(t)
		info, spared := c.plan(sql), c.plan("SELECT 1")
		var readers []*flight.Reader
		for _, endpoint := range info.Endpoint {
			reader, err := c.DoGet(c.ctx, endpoint.Ticket)
			check(t, err)
			readers = append(readers, reader)
		}
		eventually(t, "the source is read", func() bool { return s.faults.given.Load() >= 2 })
		result, err := other.CancelFlightInfo(c.ctx, &flight.CancelFlightInfoRequest{Info: info})
		if err != nil || result.Status != flight.CancelStatusCancelled {
			t.Fatalf("got %v, %v", result, err)
		}
		eventually(t, "the unread streams stop", func() bool { return s.faults.readers.Load() == 0 })
		for _, reader := range readers {
			for reader.Next() {
				continue
			}
			c.wantError(reader.Err(), codes.Canceled, "was cancelled")
			reader.Release()
		}
		_, err = c.fetch(info, nil)
		c.wantError(err, codes.Canceled, "was cancelled")
		c.wantRows(c.all(spared, nil), "1")
		eventually(t, "the memory is back", func() bool { return s.memory.CurrentAlloc() == 0 })
	}
}
