package sqlgen_test

import (
	"fmt"
	"slices"
	"testing"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// Each dialect's statements are recorded in its own package. These tests cover
// what no query of ordinary size reaches.

var (
	bigint  = pushdown.Type{Kind: pushdown.BigInt}
	varchar = pushdown.Type{Kind: pushdown.Varchar}
	id      = pushdown.ColumnExpr(bigint, "id")
	email   = pushdown.ColumnExpr(varchar, "email")
)

// plain is a dialect with no functions.
type plain struct{ traits sqlgen.Traits }

func (p plain) Traits() sqlgen.Traits                           { return p.traits }
func (plain) Literal(v pushdown.Value) (string, bool)           { return v.String(), true }
func (plain) Computed(sql string, t pushdown.Type) sqlgen.Term  { return sqlgen.Plain(sql, t) }
func (plain) Output(sql string, _ pushdown.Type) (string, bool) { return sql, true }

func (plain) Translate(pushdown.Expr, []sqlgen.Term) (sqlgen.Term, bool) { return sqlgen.Term{}, false }

func (plain) Measure(m pushdown.Measure, arg sqlgen.Term, _ string) (sqlgen.Term, bool) {
	return sqlgen.Plain(sqlgen.Call(m, arg.Ordered), m.Type), true
}

// people has an email that the server compares only without regard to case.
func people(traits sqlgen.Traits) sqlgen.Select {
	return sqlgen.From(plain{traits}, sqlgen.Table{From: "people", Column: sqlgen.ByName(map[string]sqlgen.Term{
		"id": sqlgen.Plain("id", bigint), "email": {Type: varchar, SQL: "email", Loose: "email"},
	})})
}

func idIs(n int64) pushdown.Expr {
	return pushdown.Predicate(pushdown.Equal, id, pushdown.LiteralExpr(pushdown.IntValue(bigint, n)))
}

func ExampleSelect_WithFilters() {
	ann := pushdown.LiteralExpr(pushdown.BytesValue(varchar, []byte("ann")))
	filters := []pushdown.Expr{idIs(7), pushdown.Predicate(pushdown.Equal, email, ann), pushdown.Predicate(pushdown.Less, email, ann)}
	query, taken := people(sqlgen.Traits{}).WithFilters(filters)
	for i, predicate := range taken {
		fmt.Println(filters[i], "is", []string{"declined", "a superset", "exact"}[predicate.Fit])
	}
	fmt.Println(query.SQL([]string{"email"}))
	// Output:
	// id = 7 is exact
	// email = 'ann' is a superset
	// email < 'ann' is declined
	// SELECT email FROM people WHERE (id = 7) AND (email = 'ann')
}

func TestLargeFiltersStayInTheGateway(t *testing.T) {
	const exact, declined = pushdown.Exact, pushdown.Declined
	either := pushdown.Predicate(pushdown.Or, idIs(1), idIs(2), idIs(3))
	for _, c := range []struct {
		traits sqlgen.Traits
		want   []pushdown.Fit
	}{
		{sqlgen.Traits{}, []pushdown.Fit{exact, exact, exact, exact}},
		{sqlgen.Traits{MaxDepth: 2}, []pushdown.Fit{declined, exact, exact, exact}},
		{sqlgen.Traits{MaxOperands: 2}, []pushdown.Fit{declined, exact, exact, declined}},
		{sqlgen.Traits{MaxBytes: 10}, []pushdown.Fit{declined, exact, exact, declined}},
	} {
		var got []pushdown.Fit
		_, taken := people(c.traits).WithFilters([]pushdown.Expr{either, idIs(1), idIs(2), idIs(3)})
		for _, predicate := range taken {
			got = append(got, predicate.Fit)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, want %v", c.traits, got, c.want)
		}
	}
}

func TestNoWorkFollowsALimit(t *testing.T) {
	query, _ := people(sqlgen.Traits{}).WithLimit(pushdown.Limit{Rows: 5})
	query, taken := query.WithFilters([]pushdown.Expr{idIs(1)})
	query, grouped := query.WithAggregate(pushdown.Aggregate{Keys: []pushdown.Expr{id}})
	query, limited := query.WithLimit(pushdown.Limit{Rows: 9})
	if sql := query.SQL(nil); taken[0].Fit != pushdown.Declined || grouped || limited || sql != "SELECT 1 FROM people LIMIT 5" {
		t.Errorf("took %v, %t and %t: %s", taken, grouped, limited, sql)
	}
}

func TestSplitLeavesItsSelectAsItWas(t *testing.T) {
	whole, _ := people(sqlgen.Traits{}).WithAggregate(pushdown.Aggregate{Keys: []pushdown.Expr{id}})
	part := whole.WithSplit("people_1", "id < 5")
	if got := part.SQL(nil) + "; " + whole.SQL(nil); got != "SELECT id FROM people_1 WHERE (id < 5) GROUP BY 1; SELECT id FROM people GROUP BY 1" {
		t.Error(got)
	}
}
