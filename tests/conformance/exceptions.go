package conformance

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
	"flightgate/tests/harness"
)

// checkBinder covers the queries that do not survive a plain round trip through
// DuckDB's binder.
func (g *Gateway) checkBinder(t *testing.T) {
	g.CheckRefused(t, "SELECT current_query()", "current_query")
	g.CheckRefused(t, "SELECT id FROM items WHERE name = (SELECT current_query())", "current_query")
	g.CheckRefused(t, "PIVOT sales ON region USING sum(qty)", " IN ")
	g.CheckRefused(t, "SELECT sum(9000000000000000000) FROM items", "hugeint")
	for _, query := range []string{
		"SELECT id, min(name COLLATE NOCASE) OVER (PARTITION BY id) AS least FROM items",
		"SELECT id, length(repeat('ab', 5000000) || name) AS n FROM items WHERE id = 1",
	} {
		g.CheckAll(t, query)
		if plan := g.Explain(t, query); !plan.usesFallback() {
			t.Errorf("%s\nwant the binder's fallback, got:\n%v", query, plan)
		}
	}
	if plan := g.Explain(t, "SELECT repeat('ab', 3), range(3) FROM items"); plan.usesFallback() {
		t.Errorf("small constants use the fallback:\n%v", plan)
	}
}

// checkLists writes out the long filters that its cases only name.
func (g *Gateway) checkLists(t *testing.T) {
	var threes, evens, keys []string
	for i := range 1001 {
		threes, evens = append(threes, strconv.Itoa(3*i)), append(evens, strconv.Itoa(2*i))
	}
	for i := range pushdown.LongList + 20 {
		key := i % pushdown.LongList
		keys = append(keys, fmt.Sprintf("(item = %d AND qty = %d)", key%7, key*key%23))
	}
	long := strings.NewReplacer("@threes", strings.Join(threes, ","), "@evens", strings.Join(evens, ","), "@keys", "("+strings.Join(keys, " OR ")+")")
	for _, c := range readCases(t, "lists") {
		g.CheckAll(t, long.Replace(c.SQL))
	}
}

func (g *Gateway) checkSettings(t *testing.T) {
	for _, zone := range []string{"UTC", "Asia/Tokyo", "America/Los_Angeles"} {
		for _, c := range readCases(t, "zones") {
			c.Settings = Settings{"timezone": zone}
			g.Check(t, c)
		}
	}
	for _, query := range []string{
		"SELECT sum(9000000000000000000) FROM items",
		"SELECT region, sum(qty), [sum(id)] FROM sales GROUP BY region",
	} {
		g.Check(t, Case{SQL: query, Settings: Settings{"hugeint": "decimal"}})
	}
}

// parameter is a value as JSON, and as the constant that it must act as.
type parameter struct {
	dataType       arrow.DataType
	json, constant string
}

func (g *Gateway) checkParameters(t *testing.T) {
	of := func(kind pushdown.Kind, json, constant string) parameter {
		return parameter{pushdown.Type{Kind: kind}.Field("").Type, json, "(" + constant + ")::" + string(kind)}
	}
	seven, null := of(pushdown.BigInt, "7", "7"), parameter{arrow.Null, "null", "NULL"}
	text := func(s string) parameter { return of(pushdown.Varchar, strconv.Quote(s), Literal(s)) }
	for _, c := range []struct {
		query  string
		values []parameter
	}{
		{"FROM sales WHERE id = ?", []parameter{seven}},
		{"FROM sales WHERE id = ?", []parameter{of(pushdown.Double, "1.5", "1.5")}},
		{"FROM sales WHERE id < ?", []parameter{of(pushdown.Double, "1.5", "1.5")}},
		{"FROM items WHERE id < ?", []parameter{of(pushdown.BigInt, "9000000000", "9000000000")}},
		{"FROM sales WHERE id = ?", []parameter{null}},
		{"FROM sales WHERE region = ? AND qty > ?", []parameter{text("eu"), seven}},
		{"FROM sales WHERE sold = ?", []parameter{of(pushdown.Date, `"2023-01-05"`, "'2023-01-05'")}},
		{"FROM sales WHERE price > ?", []parameter{{&arrow.Decimal128Type{Precision: 6, Scale: 3}, `"98.995"`, "98.995::DECIMAL(6,3)"}}},
		{"FROM items WHERE name = ?", []parameter{text("it's")}},
		{"FROM items WHERE name = ?", []parameter{text("x' OR '1' = '1")}},
		{"FROM items WHERE name = ?", []parameter{of(pushdown.Varchar, `"apple\u0000x"`, "'apple' || chr(0) || 'x'")}},
		{"SELECT ? AS v", []parameter{of(pushdown.Varchar, `"a\u0000b"`, "'a' || chr(0) || 'b'")}},
		{"SELECT ? AS a, ? AS b, ? AS c", []parameter{
			of(pushdown.TinyInt, "-128", "-128"), of(pushdown.Float, "0.1", "0.1"), of(pushdown.Blob, `"AP8="`, `'\x00\xFF'`),
		}},
		{"SELECT id FROM items WHERE ? IS NULL OR id = ?", []parameter{null, seven}},
		{"SELECT id FROM items WHERE ? IS NULL OR id = ?", []parameter{seven, seven}},
		{"SELECT id FROM items WHERE name LIKE '%' || ?", []parameter{text("e")}},
		{"SELECT id FROM sales ORDER BY id LIMIT ? OFFSET ?", []parameter{seven, seven}},
	} {
		g.Check(t, parameterCase(t, c.query, c.values))
	}
}

func parameterCase(t *testing.T, query string, values []parameter) Case {
	c := Case{SQL: query, Native: query}
	var fields []arrow.Field
	var columns []arrow.Array
	for i, value := range values {
		column, _, err := array.FromJSON(memory.DefaultAllocator, value.dataType, strings.NewReader("["+value.json+"]"))
		harness.Must(t, err)
		columns = append(columns, column)
		fields = append(fields, arrow.Field{Name: strconv.Itoa(i), Type: value.dataType, Nullable: true})
		c.Native = strings.Replace(c.Native, "?", value.constant, 1)
	}
	c.Parameters = array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 1)
	return c
}

// checkSamples checks what holds for every draw: real rows, each once, and a
// count that chance cannot miss.
func (g *Gateway) checkSamples(t *testing.T) {
	all, err := g.native.answer("FROM sales", nil)
	harness.Must(t, err)
	for _, c := range []struct {
		query       string
		least, most int
	}{
		{"FROM sales USING SAMPLE 25 ROWS", 25, 25},
		{"FROM sales USING SAMPLE 50% (bernoulli)", 200, 400},
		{"FROM sales TABLESAMPLE bernoulli(50%) REPEATABLE (3) WHERE id < 300", 85, 215},
		{"FROM sales TABLESAMPLE reservoir(100 ROWS) WHERE id < 300", 15, 85},
		{"FROM sales USING SAMPLE 50% (bernoulli) LIMIT 10", 10, 10},
		{"FROM sales USING SAMPLE 50% (system)", 0, 600},
		{"FROM sales USING SAMPLE 100% (system)", 600, 600},
		{"FROM sales USING SAMPLE 0% (bernoulli)", 0, 0},
		{"FROM sales WHERE random() < 0.5", 200, 400},
	} {
		for _, mode := range modes {
			rows := g.Rows(t, c.query, mode)
			if stray := firstStray(rows, all.Rows, 0); stray >= 0 {
				t.Errorf("%s\n%v: row %v is repeated or not in the table", c.query, mode, rows[stray])
			}
			if len(rows) < c.least || len(rows) > c.most {
				t.Errorf("%s\n%v: %d rows, want %d to %d", c.query, mode, len(rows), c.least, c.most)
			}
		}
	}
}
