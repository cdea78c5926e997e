package limits

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
)

func TestOneLineAndOneCountForEachQuery(t *testing.T) {
	s := serve(t, "")
	ann := s.dial("ann")
	ann.createParts()
	readers := ann.Stall("SELECT i FROM parts WHERE 'hunter2' <> '' /* hunter2 */")
	if _, err := harness.Drain(readers[:7]...); err != nil || len(s.logged("SELECT")) > 0 {
		t.Errorf("before the last endpoint is read: %v, %+v", err, s.logged("SELECT"))
	}
	_, err := harness.Drain(readers[7:]...)
	harness.Must(t, err)
	for _, sql := range []string{"VALUES ('hunter2'::INT)", "VALUES ('a' 'hunter2' x", "VALUES (strptime('hunter2', '%Y'))", "ATTACH 'hunter2'"} {
		if _, err := ann.Try(sql); err == nil {
			t.Errorf("%s succeeded", sql)
		}
	}
	lines := s.logged("")
	if len(lines) != 6 {
		t.Fatalf("got %+v", lines)
	}
	if write := lines[0]; write.Rows != 800000 || write.Outcome != "OK" {
		t.Errorf("the write is logged as %+v", write)
	}
	read := lines[1]
	if read.User != "ann" || read.Outcome != "OK" || read.Rows != 800000 || read.Bytes < 8*800000 || read.Bytes > 9*800000 || read.Duration <= 0 ||
		strings.TrimSpace(read.SQL) != "SELECT i FROM parts WHERE ? <> ?" {
		t.Errorf("the read is logged as %+v", read)
	}
	if text := s.log.String(); strings.Contains(text, "hunter2") || strings.Contains(text, "token-of") {
		t.Errorf("the log holds a secret:\n%s", text)
	}
	for series, want := range map[string]float64{
		`queries_total{outcome="finished"}`: 2, `queries_total{outcome="failed"}`: 4, "query_duration_seconds_count": 6,
		"rows_total": 1600000, "bytes_total": float64(read.Bytes), "queries_running": 0, "memory_bytes": 0,
	} {
		if got := s.metric("flightgate_" + series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	if s.metric("go_goroutines") == 0 || s.metric("process_resident_memory_bytes") == 0 {
		t.Error("the runtime's metrics are zero")
	}
	ann.Want("SELECT concat_ws(' ', \"user\", state, rows, started < now()) FROM system.queries WHERE id = '"+read.ID+"'", "ann finished 800000 true")
}

func TestAnUnreadQueryIsAbandonedButReadable(t *testing.T) {
	s := serve(t, "stream_idle: 300ms")
	ann := s.dial("ann")
	info, err := ann.Execute(ann.Ctx, "SELECT 1")
	harness.Must(t, err)
	harness.Eventually(t, "it is logged", func() bool { return len(s.logged("")) > 0 })
	reader, err := ann.DoGet(ann.Ctx, info.Endpoint[0].Ticket)
	harness.Must(t, err)
	if batch, err := reader.Read(); err != nil || batch.NumRows() != 1 || reader.Next() {
		t.Errorf("got %v, %v", batch, err)
	}
	if lines := s.logged(""); len(lines) != 1 || lines[0].Outcome != "Abandoned" || !strings.Contains(s.log.String(), `"message":"ticket"`) {
		t.Errorf("got %s", s.log.String())
	}
}

func TestOwnersAndAdminsSeeAndCancel(t *testing.T) {
	s := serve(t, "concurrent_queries: 1")
	ann, bob, root := s.dial("ann"), s.dial("bob"), s.dial("root")
	for prefix, sql := range map[string]string{"SELECT max": endlessWork, "EXPLAIN": "EXPLAIN ANALYZE " + endlessWork, "CREATE": "CREATE TABLE late AS " + endlessWork} {
		running := ann.inBackground(sql)
		id := root.await("running", prefix)
		bob.Want(`SELECT DISTINCT "user" FROM system.queries`, "bob")
		_, err := bob.Try("CALL cancel_query('" + id + "')")
		harness.WantStatus(t, err, codes.NotFound, "no query")
		root.Want("CALL cancel_query('"+id+"')", id+",cancelled")
		harness.WantStatus(t, <-running, codes.Canceled, "was cancelled")
		harness.Eventually(t, "it is logged", func() bool { return len(s.logged(prefix)) > 0 })
		if lines := s.logged(prefix); len(lines) != 1 || lines[0].Outcome != "Canceled" || lines[0].ID != id {
			t.Errorf("got %+v", lines)
		}
	}
	ann.Want("SHOW TABLES")

	ann.Stall(endlessRows)
	queued := ann.inBackground("VALUES (1)")
	ann.Query("CALL cancel_query('" + ann.await("queued", "VALUES") + "')")
	harness.WantStatus(t, <-queued, codes.Canceled, "was cancelled")
	ann.await("cancelled", "VALUES")
}
