package query

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/catalog"
	"flightgate/examples/inmemory"
	"flightgate/internal/auth"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

func typedService(t *testing.T, grant *auth.Grant) *Service {
	t.Helper()
	level := pushdown.EnumOf("low", "it's medium", "high")
	schema := arrow.NewSchema([]arrow.Field{
		kindField("id", pushdown.BigInt), level.Field("l"), {Name: "ls", Type: arrow.ListOfField(level.Field("item")), Nullable: true},
		kindField("v", pushdown.Variant), kindField("z", pushdown.TimestampTZNS), pushdown.OpaqueOf("citext", false).Field("e"),
	}, nil)
	// The variants are {"a": 5} and {"a": 7}, as Parquet encodes them.
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"id": 1, "l": "high", "ls": ["high", "low"], "v": "AQEAAWECAQAAAgwF", "z": "2020-01-01T00:00:00.000000002Z"},
		{"id": 2, "e": "Ann", "l": "low", "v": "AQEAAWECAQAAAgwH", "z": "2020-01-01T00:00:00.000000001Z"},
		{"id": 3, "l": "it's medium"}, {"id": 4}]`))
	if err != nil {
		t.Fatal(err)
	}
	mount := catalog.Mount{Name: "m", Source: inmemory.Source{{Title: "t", Columns: schema, Batches: []arrow.RecordBatch{batch}}}}
	tables, err := catalog.New(mount)
	if err == nil && grant != nil {
		grant.Privilege, grant.On = auth.Read, []string{"m", "main", "t"}
		err = tables.Replace(&auth.Policy{Members: map[string]auth.Member{"Ann": {Roles: []string{"r"}}}, Roles: map[string][]auth.Grant{"r": {*grant}}}, mount)
	}
	if err != nil {
		t.Fatal(err)
	}
	service, err := New(Options{Catalog: tables})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(service.Close)
	return service
}

func TestValuesCompareAsTheirOwnTypes(t *testing.T) {
	service := typedService(t, nil)
	for sql, want := range map[string]string{
		"SELECT id FROM t WHERE l >= 'it''s medium'":                               "[1 3]",
		"SELECT id FROM t WHERE 'high' > l AND l NOT BETWEEN 'low' AND 'low'":      "[3]",
		"SELECT id FROM t WHERE l::VARCHAR > 'high'":                               "[2 3]",
		"SELECT id FROM t WHERE l = 'none'":                                        "[]",
		"SELECT greatest(l, 'it''s medium') FROM t WHERE id < 3":                   "[high it's medium]",
		"SELECT max(coalesce(l, 'low')) FROM t":                                    "[high]",
		"SELECT id FROM t ORDER BY CASE WHEN id < 4 THEN l ELSE 'low' END, id":     "[2 4 3 1]",
		"SELECT id FROM t WHERE coalesce(l, 'high') > 'low'":                       "[1 3 4]",
		"SELECT coalesce(l, 'a') FROM t ORDER BY 1":                                "[a high it's medium low]",
		"SELECT l FROM t WHERE l LIKE 'h%' OR l LIKE 'l%' ORDER BY l::TEXT":        "[high low]",
		"SELECT id FROM t WHERE l LIKE 'lo%'":                                      "[2]",
		"SELECT id FROM t JOIN (VALUES ('low')) v(s) ON l = s":                     "[2]",
		"SELECT list(l ORDER BY l) FROM t WHERE id < 3 ORDER BY 1":                 `[["low","high"]]`,
		"SELECT l FROM t ORDER BY l":                                               "[low it's medium high (null)]",
		"SELECT l FROM t":                                                          "[high low it's medium (null)]",
		"SELECT min(l), max(l) FROM t HAVING max(l) > 'low'":                       "[low | high]",
		"SELECT list_sort(ls) FROM t WHERE ls[1] > 'low'":                          `[["low","high"]]`,
		"SELECT a.id FROM t a JOIN t b ON a.l > b.l WHERE b.id = 3":                "[1]",
		"SELECT v.a::INT FROM t WHERE v.a > 5":                                     "[7]",
		"SELECT v FROM t WHERE id IN (1, 3)":                                       "[{'a': 5} (null)]",
		"SELECT id FROM t WHERE z > '2020-01-01 00:00:00.000000001+00'":            "[1]",
		"SELECT min(z) FROM t":                                                     "[2020-01-01T00:00:00.000000001Z]",
		"SELECT string_agg(DISTINCT id % 3, ',' ORDER BY id % 3 DESC) FROM t":      "[2,1,0]",
		"SELECT string_agg(DISTINCT id, ',' ORDER BY id DESC) FROM t WHERE id > 1": "[4,3,2]",
	} {
		for _, off := range []bool{false, true} {
			rows, err := run(t, service, bind.Request{SQL: sql, Settings: plan.Settings{NoPushdown: off}})
			if got := fmt.Sprint(rows.rows); got != want || err != nil {
				t.Errorf("%s (pushdown off: %t) gave %s, %v; want %s", sql, off, got, err, want)
			}
		}
	}
}

func TestPoliciesCompareValuesAsTheirOwnTypes(t *testing.T) {
	for _, c := range []struct {
		grant auth.Grant
		want  string
	}{
		{auth.Grant{Where: "l < 'high'"}, "[2 | low | 7 3 | it's medium | (null)]"},
		{auth.Grant{Where: "v.a = 5", Mask: map[string]string{"l": "'low'"}}, "[1 | low | 5]"},
		{auth.Grant{Where: "e = current_user", Mask: map[string]string{"v": "{'a': 0}"}}, "[2 | low | 0]"},
		{auth.Grant{Where: "e <> 'ann'"}, "only = and IN may"},
		{auth.Grant{Where: "e NOT IN ('ann', 'bo')"}, "only = and IN may"},
	} {
		request := bind.Request{SQL: "SELECT id, l, v.a::INT FROM m.t ORDER BY l", Principal: auth.Principal{Name: "Ann"}}
		tables := typedService(t, &c.grant)
		planned, err := tables.Plan(t.Context(), request)
		rows := &lines{}
		if err == nil {
			err = tables.Read(t.Context(), request.Principal, nil, planned.Endpoints[0], rows)
		}
		if got := fmt.Sprint(rows.rows, err); !strings.Contains(got, c.want) {
			t.Errorf("%v gave %s, want %s", c.grant, got, c.want)
		}
	}
}

func TestWhatWouldCompareOtherwiseIsRefused(t *testing.T) {
	service := typedService(t, nil)
	for sql, want := range map[string]string{
		"SELECT l FROM t UNION ALL SELECT 'low' ORDER BY 1":     `"l" is an enum`,
		"SELECT id FROM t WHERE (l, id) > ('low', 0)":           `"l" is an enum`,
		"SELECT id FROM t WHERE (SELECT max(l) FROM t) > 'low'": `"l" is an enum`,
		"SELECT id FROM t WHERE COLUMNS('^l$') >= 'low'":        `"l" is an enum`,
		"SELECT id FROM t JOIN (VALUES ('low')) v(s) ON l >= s": `"l" is an enum`,
		"SELECT id::DECIMAL(38,20) * id::DECIMAL(38,20) FROM t": "option types",
	} {
		for _, off := range []bool{false, true} {
			if rows, err := run(t, service, bind.Request{SQL: sql, Settings: plan.Settings{NoPushdown: off}}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s (pushdown off: %t) gave %s, %v", sql, off, rows.rows, err)
			}
		}
	}
}
