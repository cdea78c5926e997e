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
	"flightgate/tests/harness"
)

// open starts a query's one stream and waits until the source is being read.
func open(c harness.Client, s *server, sql string) *flight.Reader {
	c.T.Helper()
	before := s.faults.given.Load()
	reader, err := c.DoGet(c.Ctx, c.Endpoints(sql, 1)[0].Ticket)
	harness.Must(c.T, err)
	c.T.Cleanup(reader.Release)
	harness.Eventually(c.T, "the source is read", func() bool { return s.faults.given.Load() >= before+2 })
	return reader
}

func TestLeavingFreesGoroutinesAndMemory(t *testing.T) {
	for _, sql := range []string{"FROM faults.endless", "SELECT n + 1 FROM faults.endless", "SELECT sum(n) FROM faults.endless"} {
		for _, how := range []string{"cancel", "drop"} {
			t.Run(how+" "+sql, func(t *testing.T) {
				s := serveLake(t)
				s.Dial(t).Want("SELECT sum(n) FROM (FROM faults.wide LIMIT 5)", "5")
				baseline := goleak.IgnoreCurrent()

				connections := make(chan net.Conn, 8)
				c := s.Dial(t, harness.FixedWindow, grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
					connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
					connections <- connection
					return connection, err
				}))
				ctx, cancel := context.WithCancel(c.Ctx)
				defer cancel()
				c.Ctx = ctx
				open(c, s, sql)
				if how == "cancel" {
					cancel()
				} else {
					harness.Must(t, (<-connections).Close())
				}
				harness.Eventually(t, "the readers are closed", func() bool { return s.faults.readers.Load() == 0 })
				harness.Eventually(t, "the memory is back", func() bool { return s.Memory.CurrentAlloc() == 0 })
				harness.Must(t, c.Close())
				goleak.VerifyNone(t, baseline)
			})
		}
	}
}

func TestStalledStreamStopsReading(t *testing.T) {
	s := serveLake(t)
	open(s.Dial(t, harness.FixedWindow), s, "FROM faults.endless")
	harness.Eventually(t, "reading stops", func() bool {
		before := s.faults.given.Load()
		time.Sleep(50 * time.Millisecond)
		return s.faults.given.Load() == before
	})
	if held := s.Memory.CurrentAlloc(); held > 8<<20 {
		t.Errorf("the stream holds %d bytes", held)
	}
}

func TestShutdownLetsAStreamFinish(t *testing.T) {
	s := serveLake(t)
	c := s.Dial(t, harness.FixedWindow)
	reader := open(c, s, "FROM faults.wide")
	stopped := make(chan error, 1)
	go func() { stopped <- s.Shutdown(c.Ctx) }()
	harness.Eventually(t, "new calls are refused", func() bool {
		_, err := c.Execute(c.Ctx, "SHOW pushdown")
		return err != nil
	})
	rows, err := harness.Drain(reader)
	harness.Must(t, errors.Join(err, <-stopped))
	if rows != wideSplits*wideBatches*pushdown.BatchRows {
		t.Errorf("got %d rows", rows)
	}
}

func TestShutdownDeadlineFailsAStream(t *testing.T) {
	s := serveLake(t)
	c := s.Dial(t, harness.FixedWindow)
	reader := open(c, s, "FROM faults.endless")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := s.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	s.Memory.AssertSize(t, 0)
	_, err := harness.Drain(reader)
	harness.WantStatus(t, err, codes.Unavailable, "")
}

func TestCancelFlightInfoStopsEveryStream(t *testing.T) {
	for _, sql := range []string{"FROM faults.wide", "FROM faults.endless", "SELECT sum(n) FROM faults.endless"} {
		s := serveLake(t)
		c, other := s.Dial(t, asADBC, harness.FixedWindow), s.Dial(t)
		info, spared := c.Plan(sql), c.Plan("SELECT 1")
		readers, err := c.Open(info, nil)
		harness.Must(t, err)
		harness.Eventually(t, "the source is read", func() bool { return s.faults.given.Load() >= 2 })
		result, err := other.CancelFlightInfo(c.Ctx, &flight.CancelFlightInfoRequest{Info: info})
		if err != nil || result.Status != flight.CancelStatusCancelled {
			t.Fatalf("got %v, %v", result, err)
		}
		harness.Eventually(t, "the unread streams stop", func() bool { return s.faults.readers.Load() == 0 })
		for _, reader := range readers {
			_, err := harness.Drain(reader)
			harness.WantStatus(t, err, codes.Canceled, "was cancelled")
		}
		_, err = c.Fetch(info, nil)
		harness.WantStatus(t, err, codes.Canceled, "was cancelled")
		c.All(spared, nil).Want(t, "1")
		harness.Eventually(t, "the memory is back", func() bool { return s.Memory.CurrentAlloc() == 0 })
	}
}
