package query

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
)

// items returns a long list or OR that lacks 1 and 2, and has 3 in its middle.
func items(format, separator string) string {
	all := make([]string, 1001)
	for i := range all {
		all[i] = fmt.Sprintf(format, 10+2*i)
	}
	all[500] = fmt.Sprintf(format, 3)
	return strings.Join(all, separator)
}

// measuringBinder notes the longest query that it was to regularize.
type measuringBinder struct {
	engine.Binder
	longest int
}

func (b *measuringBinder) Regularize(ctx context.Context, scope engine.Scope, sql string) (string, error) {
	b.longest = max(b.longest, len(sql))
	return b.Binder.Regularize(ctx, scope, sql)
}

func TestStandInsForLongListsChangeNoAnswer(t *testing.T) {
	service, numbers, texts := typedService(t, nil), items("%d", ","), items("'a%d'", ",")
	for _, c := range []struct {
		sql, list, want string
		isShort         bool
	}{
		{"FROM t WHERE id + 1 IN (@)", numbers, "[2]", true},
		{"FROM (SELECT id FROM t WHERE id <> 2) WHERE id NOT IN (@)", numbers, "[1 4]", true},
		{"FROM t WHERE (id + 1 NOT IN (@, NULL)) IS NULL", numbers, "[1 3 4]", true},
		{"FROM t WHERE id::TINYINT IN (@, -6000000000)", numbers, "[3]", true},
		{"FROM t WHERE id / 1 IN (@)", numbers, "[3]", true},
		{"FROM t WHERE id * 1.5 IN (@, 1.50, 6.001)", numbers, "[1 2]", true},
		{"FROM t WHERE id + 0 IN (@)", items("CAST(%d AS SMALLINT)", ","), "[3]", true},
		{"FROM t WHERE 'a' || id IN (@) OR id * 3 IN (" + numbers + ")", texts, "[1 3 4]", true},
		{"FROM (SELECT 3 AS id UNION ALL SELECT 1 UNION ALL SELECT id FROM t) WHERE id NOT IN (@)", numbers, "[1 1 2 4]", true},
		{"FROM (SELECT a.id FROM t a JOIN t b USING (id)) WHERE id IN (@)", numbers, "[3]", true},
		{"FROM t WHERE try(3 IN (@)) AND id < 3", numbers, "[1 2]", false},
		{"FROM (SELECT a.id, b.id AS k FROM t a LEFT JOIN t b ON a.id = b.id + 3) WHERE coalesce(k, 3) IN (@)", numbers, "[1 2 3]", false},
		{"FROM t WHERE ('A' || id) COLLATE nocase IN (@)", texts, "[3]", false},
		{"FROM t WHERE id + 0 IN (@, '1.5')", items("'%d'", ","), "[2 3]", false},
		{"FROM t WHERE id + 0 IN (@, 'x')", items("'%d'", ","), "Could not convert string 'x'", false},
		{"FROM t WHERE ls IN (@)", numbers, "Unimplemented type for cast", false},
	} {
		sql := "SELECT id " + strings.Replace(c.sql, "@", c.list, 1) + " ORDER BY id"
		for _, off := range []bool{false, true} {
			rows, err := run(t, service, bind.Request{SQL: sql, Settings: plan.Settings{NoPushdown: off}})
			if got := fmt.Sprint(rows.rows, err); !strings.Contains(got, c.want) || strings.Contains(got, "list_") {
				t.Errorf("%.100s (pushdown off: %t) gave %.300s, want %s", c.sql, off, got, c.want)
			}
		}
		if q, err := service.binder.Bind(t.Context(), bind.Request{SQL: sql}); err == nil {
			measuring := &measuringBinder{Binder: q.Binder}
			q.Binder = measuring
			if _, err := q.Regular(t.Context()); err != nil || measuring.longest < 1000 != c.isShort {
				t.Errorf("%.100s was bound as %d bytes: %v", c.sql, measuring.longest, err)
			}
		}
	}
}

func TestLongOrOfCompositeKeysMatchesWholeKeys(t *testing.T) {
	const key = "(id = %d AND z = '2020-01-01 00:00:00.00000000%d+00')"
	keys := items("(id = %d AND z = '2020-01-01 00:00:00.000000002+00')", " OR ") + " OR " + fmt.Sprintf(key+" OR "+key, 1, 1, 2, 1)
	request := bind.Request{SQL: "SELECT id FROM t WHERE " + keys}
	service := typedService(t, nil)
	if rows, err := run(t, service, request); fmt.Sprint(rows.rows) != "[2]" || err != nil {
		t.Errorf("got %v, %v", rows.rows, err)
	}
	request.SQL = "SELECT id FROM bare.orders WHERE " + items("(id = %[1]d AND qty = %[1]d)", " OR ")
	planned, err := newService(t).Plan(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(planned.Endpoints[0]), "string_split") || strings.Contains(string(planned.Endpoints[0]), "coalesce(") {
		t.Error("the remainder has the terms, and not a join")
	}
}

func TestLongOrOnAnOpaqueColumnReachesItsSource(t *testing.T) {
	service := newService(t)
	for _, format := range []string{"ip = '10.0.0.%d'", "(ip > '10.0.0.%[1]d' AND id = %[1]d)", "(ip > '10.0.0.%d' AND id + 1 > 0)", "ip LIKE '10.%d%%'"} {
		sql := "SELECT id FROM complete.hosts WHERE " + items(format, " OR ")
		p, err := planner.Prepare(t.Context(), service.binder, bind.Request{SQL: sql})
		if err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		if taken := fmt.Sprint(p.Scans[0].Work.Filters); !strings.Contains(taken, ".2010") || strings.Contains(taken, "hash") {
			t.Errorf("%s: the source was offered %.300s", format, taken)
		}
	}
}
