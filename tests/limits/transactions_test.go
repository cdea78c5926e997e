package limits

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
)

const insert = "INSERT INTO t VALUES (2)"

func serveTable(t *testing.T, limits string) (*server, client) {
	s := serve(t, limits)
	ann := s.dial("ann")
	ann.Query("CREATE TABLE t AS SELECT 1 AS id")
	return s, ann
}

func (c client) begin(statements ...string) *flightsql.Txn {
	c.T.Helper()
	tx, err := c.BeginTransaction(c.Ctx)
	harness.Must(c.T, err)
	for _, sql := range statements {
		c.All(tx.Execute(c.Ctx, sql))
	}
	return tx
}

func (s *server) awaitRollback(cause string) {
	s.t.Helper()
	harness.Eventually(s.t, "it is rolled back", func() bool { return s.metric("flightgate_transactions") == 0 })
	harness.WantText(s.t, s.log.String(), `"user":"ann","source":"lake","cause":"`+cause, "rolled back a transaction with uncommitted writes")
}

func TestOnlyAnIdleWriterExpires(t *testing.T) {
	s, ann := serveTable(t, "")
	reader, writer, busy := ann.begin("FROM t"), ann.begin(insert), ann.begin(insert)
	slow, err := ann.Open(busy.Execute(ann.Ctx, "FROM t, range(300000)"))
	harness.Must(t, err)
	time.Sleep(500 * time.Millisecond)
	s.reload("transaction_idle: 500ms")
	harness.Eventually(t, "one is rolled back", func() bool { return s.metric("flightgate_transactions") == 1 })
	time.Sleep(700 * time.Millisecond)
	s.reload("")
	_, err = writer.Execute(ann.Ctx, "FROM t")
	harness.WantStatus(t, err, codes.Aborted, "(limits.transaction_idle)")
	harness.Must(t, writer.Rollback(ann.Ctx))
	_, err = harness.Drain(slow...)
	harness.Must(t, err)
	harness.Must(t, busy.Commit(ann.Ctx))
	ann.All(reader.Execute(ann.Ctx, "SELECT count(*) FROM t")).Want(t, "2")
	harness.Must(t, reader.Commit(ann.Ctx))
	s.awaitRollback("it was idle")
	if lines := s.logged("COMMIT"); len(lines) != 1 || lines[0].Outcome != "OK" {
		t.Errorf("the commits are logged as %+v", lines)
	}
}

func TestLostClientIsRolledBack(t *testing.T) {
	s, ann := serveTable(t, "")
	ann.begin(insert)
	harness.Must(t, ann.Close())
	s.awaitRollback("its client's connection ended")
	s.dial("ann").Want("FROM t", "1")
}

func TestWritersAreCountedForEachUser(t *testing.T) {
	s, ann := serveTable(t, "transactions: 1")
	first, second, bob := ann.begin(insert), ann.begin("FROM t"), s.dial("bob")
	bob.begin(insert)
	_, err := second.Execute(ann.Ctx, insert)
	harness.WantStatus(t, err, codes.ResourceExhausted, "(limits.transactions)")
	if open := s.metric("flightgate_transactions"); open != 2 {
		t.Errorf("counted %v", open)
	}
	_, err = first.Execute(bob.Ctx, "FROM t")
	harness.WantStatus(t, err, codes.PermissionDenied, "another user")
	borrowed := *first
	harness.WantStatus(t, borrowed.Rollback(bob.Ctx), codes.PermissionDenied, "another user")
	harness.Must(t, first.Commit(ann.Ctx))
	ann.All(second.Execute(ann.Ctx, insert))
	harness.Must(t, second.Commit(ann.Ctx))
	ann.Want("SELECT count(*) FROM t", "3")
}

func TestWriterNeedsNoneOfItsUsersSlots(t *testing.T) {
	_, ann := serveTable(t, "concurrent_queries: 1, queued_queries: 1")
	tx := ann.begin(insert)
	ann.Stall(endlessRows)
	queued := ann.inBackground("VALUES (1)")
	id := ann.await("queued", "VALUES")
	ann.All(tx.Execute(ann.Ctx, insert))
	ann.All(tx.Execute(ann.Ctx, "SELECT count(*) FROM t")).Want(t, "3")
	harness.Must(t, tx.Commit(ann.Ctx))
	ann.Query("CALL cancel_query('" + id + "')")
	harness.WantStatus(t, <-queued, codes.Canceled)
}

func TestStoredResultsStayWithinTheSpillLimits(t *testing.T) {
	s, ann := serveTable(t, "query_spill: 2MiB, spill: 3MiB")
	const large = "SELECT id, i FROM t, range(75000) r(i)" // 1.7 MiB
	tx := ann.begin(insert)
	_, err := tx.Execute(ann.Ctx, strings.Replace(large, "75000", "150000", 1))
	harness.WantStatus(t, err, codes.ResourceExhausted, "(limits.query_spill)")
	unread, err := tx.Execute(ann.Ctx, large)
	harness.Must(t, err)
	_, err = tx.Execute(ann.Ctx, large)
	harness.WantStatus(t, err, codes.ResourceExhausted, "(limits.spill)")
	if bytes := s.metric("flightgate_spill_bytes"); bytes < 150000*12 || bytes > 2<<20 {
		t.Errorf("counted %v bytes", bytes)
	}
	ann.All(unread, nil)
	ann.All(tx.Execute(ann.Ctx, large))
	_, err = ann.Fetch(unread, nil)
	harness.WantStatus(t, err, codes.FailedPrecondition, "is gone")
	harness.Must(t, tx.Commit(ann.Ctx))
}
