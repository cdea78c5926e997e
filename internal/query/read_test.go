package query

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"pgregory.net/rapid"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

func TestAnswers(t *testing.T) {
	service := newService(t)
	for sql, want := range map[string]string{
		"SELECT count(*), sum(qty), avg(qty), min(note) FROM orders":                               "0 | (null) | (null) | (null)",
		"SELECT current_user, current_database(), current_schema()":                                "anonymous | partial | main",
		"SELECT table_name FROM information_schema.tables WHERE table_catalog='bare'":              "lineitem,orders",
		`WITH "lİneitem" AS (SELECT 1) SELECT count(*) FROM lineitem`:                              "0",
		"SELECT lpad(rpad(lpad('a', 2, 'x'), 3, 'y'), 4, 'z')":                                     "zxay",
		"SELECT 2 AS n, repeat(repeat(repeat('a', n), n), 1 + 1)":                                  "2 | aaaaaaaa",
		"SELECT count(bare.orders.id), count(main.lineitem.l_tax) FROM bare.orders, main.lineitem": "0 | 0",
		"SHOW TABLES":    "lineitem,orders",
		"SHOW DATABASES": "bare,complete,partial",
		"SELECT data_type FROM information_schema.columns WHERE column_name = 'tags' AND table_catalog = 'bare'": "VARCHAR[]",
		"SELECT count(partial.main.orders.id) FROM partial.main.orders":                                          "0",
		"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT sum(i) FROM n":       "6",
		"SELECT length(s), s = 'a' FROM (SELECT 'a' || chr(0) || 'b' AS s FROM range(1))":                        "3 | false",
		"SELECT [1, NULL, 3][2:], {'a': NULL::INT}, 0.1::DOUBLE + 0.2":                                           `[null,3] | {"a":null} | 0.30000000000000004`,
		"SELECT count(*) FROM (SELECT DISTINCT repeat('x', 400) || i FROM range(300000) t(i))":                   "300000", // spills
	} {
		for _, off := range []bool{false, true} {
			result, err := run(t, service, Request{SQL: sql, Settings: Settings{NoPushdown: off}})
			if got := strings.Join(result.rows, ","); err != nil || got != want {
				t.Errorf("%s (pushdown off: %v) = %q, %v; want %q", sql, off, got, err, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	service := newService(t)
	for sql, want := range map[string]struct {
		code pushdown.Code
		text string
	}{
		"SELEC 1":                            {pushdown.InvalidArgument, "SELEC"},
		"SELECT 1; SELECT 2":                 {pushdown.InvalidArgument, "one statement"},
		"SELECT ?":                           {pushdown.InvalidArgument, "none were bound"},
		"SELECT rowid FROM orders":           {pushdown.InvalidArgument, "rowid"},
		"FROM ordrs":                         {pushdown.NotFound, "partial.main.orders"},
		"FROM duckdb_tables":                 {pushdown.NotFound, "does not exist"},
		"FROM flightgate_scan(0)":            {pushdown.PermissionDenied, "flightgate_scan"},
		"SELECT 'threads'.current_setting()": {pushdown.PermissionDenied, "current_setting"},
		"SELECT range(1000000000)":           {pushdown.ResourceExhausted, "limit"},
		"SELECT 9223372036854775807::HUGEINT + i FROM range(2) t(i)":                             {pushdown.OutOfRange, "hugeint = decimal"},
		"WITH duckdb_logs AS (FROM duckdb_logs) FROM duckdb_logs":                                {pushdown.NotFound, "does not exist"},
		`WITH "pg_settİngs" AS (SELECT 1) FROM pg_settings`:                                      {pushdown.NotFound, "does not exist"},
		`WITH RECURSIVE "pg_settİngs"(n) AS (SELECT 1 UNION SELECT 1 FROM pg_settings) SELECT 1`: {pushdown.NotFound, "does not exist"},
		"WITH gone AS (DELETE FROM orders RETURNING *) FROM gone":                                {pushdown.PermissionDenied, "writes"},
		"SELECT CASE WHEN i < 900000 THEN i ELSE error('late') END FROM range(1000000) t(i)":     {pushdown.InvalidArgument, "late"},
	} {
		_, err := run(t, service, Request{SQL: sql})
		if err == nil || pushdown.CodeOf(err) != want.code || !strings.Contains(err.Error(), want.text) {
			t.Errorf("%s: got %v (code %d), want code %d and %q", sql, err, pushdown.CodeOf(err), want.code, want.text)
		}
	}
}

func TestTheBinderFoldsOnlySmallConstants(t *testing.T) {
	service := newService(t)
	for sql, large := range map[string]bool{
		"SELECT range(100), repeat(note, 100000), list_transform([1], lambda n: n + 1) FROM orders": false,
		"SELECT id AS n, range(n) FROM orders":                                                      false,
		"SELECT 100000 AS n, n + 1 AS m, range(M)":                                                  true,
		"FROM (SELECT 100000 AS n) t WHERE len(range(t.n)) > 0":                                     true,
		"SELECT list_transform([100000], lambda n: range(n))":                                       true,
		"SELECT [range(300) FOR n IN range(300)]":                                                   true,
		"SELECT range(list_transform([100000], lambda n: n)[1])":                                    true,
		"SELECT repeat(current_user, 100000)":                                                       true,
	} {
		q, err := service.bind(t.Context(), Request{SQL: sql}, nil)
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		if size := constantSize(q.tree.root()); size > smallConstant != large {
			t.Errorf("%s: size %v, want large: %v", sql, size, large)
		}
	}
}

func TestErrorsHoldNoGeneratedName(t *testing.T) {
	_, err := run(t, newService(t), Request{SQL: "SELECT s::INT FROM (SELECT 'x' || i AS s FROM range(3) t(i) ORDER BY i)"})
	if err == nil || !strings.HasSuffix(err.Error(), "'x0' to INT32") {
		t.Errorf("got %v", err)
	}
}

func TestWideRowsAreCutToFitAMessage(t *testing.T) {
	result, err := run(t, newService(t), Request{SQL: "SELECT [repeat('x', 5000 + i::INT)] FROM range(3000) t(i)"})
	if err != nil || len(result.rows) != 3000 || result.largest > maxBatchBytes {
		t.Fatalf("%d rows, largest batch %d bytes, error %v", len(result.rows), result.largest, err)
	}
}

func TestDuplicateNamesGetASuffix(t *testing.T) {
	description, err := newService(t).Describe(t.Context(), Request{SQL: "SELECT 1 AS a, 2 AS A, 3 AS a_1, 4 AS é, 5 AS É, ? IS NULL"})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, field := range description.Schema.Fields() {
		names = append(names, field.Name)
	}
	if want := []string{"a", "A_2", "a_1", "é", "É", "($1 IS NULL)"}; !slices.Equal(names, want) {
		t.Errorf("names = %q, want %q", names, want)
	}
}

// numbers reads part*100, part*100+1 and so on, a batch each, and may then fail.
type numbers struct {
	allocator memory.Allocator
	next, end int
	then      error
	open      *atomic.Int32
}

func (n *numbers) Next() (arrow.RecordBatch, error) {
	if n.next == n.end {
		return nil, n.then
	}
	n.next++
	batch, _, err := array.RecordFromJSON(n.allocator, arrow.NewSchema([]arrow.Field{bigIntType.Field("n")}, nil),
		strings.NewReader(fmt.Sprintf(`[{"n": %d}]`, n.next-1)))
	return batch, err
}

func (n *numbers) Close() error {
	n.open.Add(-1)
	return nil
}

func TestReadInOrderGivesEveryRowOrAnError(t *testing.T) {
	broken := errors.New("broken")
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(0, 5), 0, 12).Draw(t, "sizes")
		failing := rapid.IntRange(0, 2*len(sizes)).Draw(t, "failing")
		workers := make(chan struct{}, rapid.IntRange(0, 4).Draw(t, "workers"))
		allocator := memory.NewCheckedAllocator(&pool{})
		var open atomic.Int32
		input := engine.Input{Parts: len(sizes), Open: func(_ context.Context, part int) (pushdown.Reader, error) {
			open.Add(1)
			reader := &numbers{allocator, part * 100, part*100 + sizes[part], io.EOF, &open}
			if part == failing {
				reader.then = broken
			}
			return reader, nil
		}}
		var got, want []int64
		err := readInOrder(context.Background(), workers, input, true, func(batch arrow.RecordBatch) error {
			got = append(got, batch.Column(0).(*array.Int64).Value(0))
			return nil
		})
		for part, size := range sizes[:min(len(sizes), failing+1)] {
			for i := range size {
				want = append(want, int64(part*100+i))
			}
		}
		if !slices.Equal(got, want) || errors.Is(err, broken) != (failing < len(sizes)) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
		if open.Load() != 0 || len(workers) != 0 || allocator.CurrentAlloc() != 0 {
			t.Fatalf("left %d readers, %d workers, %d bytes", open.Load(), len(workers), allocator.CurrentAlloc())
		}
	})
}

func TestPoolGivesZeroedBuffersOfTheSizeAsked(t *testing.T) {
	var p pool
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 1<<18).Draw(t, "size")
		buffer := p.Allocate(size)
		if len(buffer) != size || slices.ContainsFunc(buffer, func(b byte) bool { return b != 0 }) {
			t.Fatalf("a buffer of %d bytes has %d, or is not zeroed", size, len(buffer))
		}
		buffer[size-1], buffer[size/2] = 1, 1
		p.Free(buffer)
	})
}

func TestBudgetRefusesWhatExceedsIt(t *testing.T) {
	b := &budget{Allocator: &pool{}, limit: 1000}
	allocate := func(size int) (err error) {
		defer pushdown.Recover(&err)
		b.Free(b.Allocate(size))
		return nil
	}
	if over, within := allocate(1001), allocate(1000); pushdown.CodeOf(over) != pushdown.ResourceExhausted || within != nil {
		t.Errorf("over: %v; within: %v", over, within)
	}
}

func TestAKeptPlanDoesNotKeepTheTime(t *testing.T) {
	service, seen := newService(t), map[string]bool{}
	for _, off := range []bool{false, false, true, true, true} {
		result, err := run(t, service, Request{SQL: "SELECT epoch_us(now())", Settings: Settings{NoPushdown: off}})
		if err != nil || seen[result.rows[0]] {
			t.Fatalf("got %v, %v after %v", result.rows, err, seen)
		}
		seen[result.rows[0]] = true
	}
}
