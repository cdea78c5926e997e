package limits

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
)

func TestBadLimitsAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"query_tme: 1s":                      "query_time",
		"query_time: 30":                     "such as 30s",
		"memory: 4":                          "such as MiB",
		"sessions: 0":                        "whole number",
		"query_memory: 2GiB\n  memory: 1GiB": "larger than memory",
	} {
		if _, err := load(t, "limits:\n  "+text); err == nil || !strings.Contains(err.Error(), "line 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 2 and %q", text, err, want)
		}
	}
}

func TestLengthAndMessageSize(t *testing.T) {
	s := serve(t, "sql_length: 1KiB, message_size: 4KiB")
	c := s.dial("ann")
	padded := func(length int) string { return "SELECT 1" + strings.Repeat(" ", length-8) }
	c.Want(padded(1024), "1")
	c.wantRefusal(padded(1025), codes.ResourceExhausted, "sql_length")
	c.wantRefusal(padded(5000), codes.ResourceExhausted, "message_size")
	_, err := c.ExecuteUpdate(c.Ctx, padded(5000))
	harness.WantStatus(t, err, codes.ResourceExhausted, "limits.message_size")
	if got := s.metric(`flightgate_refusals_total{limit="message_size"}`); got != 2 {
		t.Errorf("counted %v refusals", got)
	}
}

func TestDepth(t *testing.T) {
	c := serve(t, "").dial("ann")
	for _, shape := range [][4]string{
		{"SELECT ", "(", "1", ")"}, {"SELECT ", "CASE WHEN true THEN ", "1", " END"}, {"", "FROM (", "SELECT 1", ")"},
		{"SELECT ", "", "1", "+1"}, {"SELECT ", "NOT ", "true", ""}, {"SELECT ", "", "1", "::INT"},
		{"", "", "SELECT 1, 2", " UNION SELECT 1, 2"}, {"FROM ", "", "(SELECT 1)", ", (SELECT 1)"},
	} {
		nested := func(n int) string {
			return shape[0] + strings.Repeat(shape[1], n) + shape[2] + strings.Repeat(shape[3], n)
		}
		c.Query(nested(20))
		c.wantRefusal(nested(1001), codes.ResourceExhausted, "sql_depth")
		c.wantRefusal(nested(40_000), codes.ResourceExhausted, "sql_depth")
	}
	c.Want("SELECT 1"+strings.Repeat("+1", 900), "901")
	c.Want("SELECT -1 IN (0"+strings.Repeat(", -1", 1100)+")", "true")
	c.Want("SELECT false"+strings.Repeat(" OR 1 = 2", 1100), "false")
	c.Want("SELECT length('"+strings.Repeat("(", 2000)+"')", "2000")
}

const (
	largeSort   = "SELECT count(*) FROM (SELECT DISTINCT repeat('x', 400) || i FROM range(500000) t(i))"
	cannotSpill = "SELECT len(list(i)) FROM range(1000000000) t(i)"
)

func TestQueryMemoryAndSpill(t *testing.T) {
	c := serve(t, "query_memory: 100MiB").dial("ann")
	c.Want(largeSort, "500000")
	c.wantRefusal(cannotSpill, codes.ResourceExhausted, "query_memory")
	serve(t, "query_memory: 100MiB, query_spill: 1MiB").dial("ann").wantRefusal(largeSort, codes.ResourceExhausted, "query_spill")
}

func TestAWriteSpillsWithinTheLimits(t *testing.T) {
	// Its 24 MB of rows are in too many partitions to go out before the end.
	const create = "CREATE TABLE t PARTITIONED BY (k) AS SELECT i % 40 AS k, i, repeat('x', 200) AS s FROM range(120000) t(i)"
	s := serve(t, "memory: 128MiB, query_spill: 4MiB")
	c := s.dial("ann")
	c.wantRefusal(create, codes.ResourceExhausted, "query_spill")
	s.reload("memory: 128MiB")
	c.Query(create)
	c.Want("SELECT count(DISTINCT k), count(*), sum(i), sum(strlen(s)) FROM t", "40,120000,7199940000,24000000")
	if spill := s.metric("flightgate_spill_bytes"); spill != 0 {
		t.Errorf("%v bytes of spill are still counted", spill)
	}
}

func TestQueriesShareMemoryBySpilling(t *testing.T) {
	s := serve(t, "query_memory: 600MiB, memory: 600MiB")
	var sorts []<-chan error
	for range 3 {
		sorts = append(sorts, s.dial("ann").inBackground(largeSort))
	}
	var spilled bool
	running := func(done <-chan error) bool { return len(done) == 0 }
	harness.Within(t, time.Minute, "they spill or end", func() bool {
		spilled = s.metric("flightgate_spill_bytes") > 0
		return spilled || !slices.ContainsFunc(sorts, running)
	})
	s.dial("bob").Want("SELECT sum(i) FROM range(4) t(i)", "6")
	for _, done := range sorts {
		harness.Must(t, <-done)
	}
	if !spilled {
		t.Errorf("the queries ended with no spill seen: %+v", s.logged("SELECT count"))
	}
}

func TestTheLargestQueryGivesWay(t *testing.T) {
	const holds = "WITH held AS MATERIALIZED (SELECT md5(i::VARCHAR) || repeat('x', 400) AS s FROM range(%s) t(i)) SELECT max(a.s || b.s) FROM held a, held b"
	for key, c := range map[string]struct{ limits, rows string }{
		"memory": {"query_memory: 60MiB, memory: 60MiB", "80000"},
		"spill":  {"query_memory: 32MiB, query_spill: 100MiB, spill: 100MiB", "210000"},
	} {
		s := serve(t, c.limits)
		bystander := s.dial("bob").Stall("FROM range(100000)")
		ann, sql := s.dial("ann"), strings.Replace(holds, "%s", c.rows, 1)
		first, second := ann.inBackground(sql), ann.inBackground(sql)
		var err error
		select {
		case err = <-first:
		case err = <-second:
		}
		harness.WantStatus(t, err, codes.ResourceExhausted, "(limits."+key+")")
		if rows, err := harness.Drain(bystander...); err != nil || rows != 100000 {
			t.Errorf("the bystander got %d rows, %v", rows, err)
		}
		harness.Must(t, ann.Close())
	}
}

func TestSessions(t *testing.T) {
	s := serve(t, "sessions: 2")
	session := func(s *server, user string) client {
		c := as(user, s.DialSession(t))
		c.Query("SELECT 1")
		c.Query("SET endpoints = 7")
		return c
	}
	bob, oldest := session(s, "bob"), session(s, "ann")
	session(s, "ann")
	session(s, "ann").Want("SHOW endpoints", "7")
	oldest.wantRefusal("SHOW endpoints", codes.FailedPrecondition, "sessions")
	bob.Want("SHOW endpoints", "7")
	if got := s.metric("flightgate_sessions"); got != 3 {
		t.Errorf("counted %v sessions", got)
	}
	s.reload("session_idle: 1ns")
	bob.wantRefusal("SHOW endpoints", codes.FailedPrecondition, "session_idle")
}

func (s *server) reload(limits string) {
	file, err := load(s.t, "limits: {"+limits+"}")
	harness.Must(s.t, err)
	s.SetLimits(file.Limits)
}
