package pushdown_test

import (
	"context"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

var (
	bigint = pushdown.Type{Kind: pushdown.BigInt}
	id     = pushdown.ColumnExpr(bigint, "id")
)

func number(n int64) pushdown.Expr { return pushdown.LiteralExpr(pushdown.IntValue(bigint, n)) }

// indexScan stands for a source that can look rows up by equality, and stop early.
type indexScan struct{}

func (indexScan) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{bigint.Field("id")}, nil)
}

func (indexScan) Splits(context.Context, pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return pushdown.OneSplit
}

func (indexScan) Open(context.Context, pushdown.Split, pushdown.ReadOptions) (pushdown.Reader, error) {
	return pushdown.ReaderOf(), nil
}

func (s indexScan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	fits := make([]pushdown.Fit, len(filters))
	for i, filter := range filters {
		if filter.Op == pushdown.Equal && filter.IsSimple() {
			fits[i] = pushdown.Exact
		}
	}
	return s, fits
}

func (s indexScan) WithLimit(pushdown.Limit) (pushdown.Scan, pushdown.Fit) { return s, pushdown.Exact }

// A limit is offered only when no residual filter is left, since the gateway
// could not make up for the rows that it drops afterwards.
func ExampleOffer() {
	for _, op := range []pushdown.Op{pushdown.Equal, pushdown.Less} {
		filter := pushdown.Predicate(op, id, number(7))
		_, taken := pushdown.Offer(indexScan{}, pushdown.Work{Filters: []pushdown.Expr{filter}, Limit: &pushdown.Limit{Rows: 5}})
		fmt.Printf("%s: filter pushed %t, limit pushed %t\n", filter, taken.Filters[0] == pushdown.Exact, taken.Limit == pushdown.Exact)
	}
	// Output:
	// id = 7: filter pushed true, limit pushed true
	// id < 7: filter pushed false, limit pushed false
}

// A source skips data whose statistics rule a predicate out.
func ExampleExpr_MayMatch() {
	least, most := pushdown.IntValue(bigint, 100), pushdown.IntValue(bigint, 199)
	statistics := func(pushdown.Path) pushdown.Bounds { return pushdown.Bounds{Min: &least, Max: &most, NoNulls: true} }
	for _, bound := range []int64{50, 150, 250} {
		predicate := pushdown.Predicate(pushdown.Less, id, number(bound))
		fmt.Printf("%s: some rows may match %t, all must %t\n", predicate, predicate.MayMatch(statistics), predicate.MustMatch(statistics))
	}
	// Output:
	// id < 50: some rows may match false, all must false
	// id < 150: some rows may match true, all must false
	// id < 250: some rows may match true, all must true
}

func ExampleExpr_SQL() {
	predicate := pushdown.Predicate(pushdown.In, id, number(1), number(2))
	fmt.Println(predicate)
	fmt.Println(predicate.SQL(func(column pushdown.Path) string { return pushdown.QuoteName(column[0]) }))
	// Output:
	// id IN (1, 2)
	// "id" IN (CAST('1' AS BIGINT), CAST('2' AS BIGINT))
}

func ExampleQuoteText() {
	fmt.Println(pushdown.QuoteText("it's"))
	fmt.Println(pushdown.QuoteText("a\x00b"))
	// Output:
	// 'it''s'
	// 'a' || chr(0) || 'b'
}

// The client sees the whole message. The log gets it without the row's value.
func ExampleErrorf() {
	err := pushdown.Errorf(pushdown.OutOfRange, "column %q: %q is not a date", "born", "1999-13-01")
	fmt.Println(err)
	fmt.Println(pushdown.Redact(err))
	// Output:
	// column "born": "1999-13-01" is not a date
	// column "born": ? is not a date
}
