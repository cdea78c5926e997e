package predicate

import (
	"fmt"
	"testing"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

func TestSelectivityOfARange(t *testing.T) {
	bigint := pushdown.Type{Kind: pushdown.BigInt}
	is := func(op pushdown.Op, n int64) pushdown.Expr {
		return pushdown.Predicate(op, pushdown.ColumnExpr(bigint, "id"), pushdown.LiteralExpr(pushdown.IntValue(bigint, n)))
	}
	low, high := pushdown.IntValue(bigint, 0), pushdown.IntValue(bigint, 1000)
	between := pushdown.Predicate(pushdown.And, is(pushdown.GreaterEqual, 400), is(pushdown.Less, 500))
	share := Selectivity(between, func(pushdown.Path) pushdown.Bounds { return pushdown.Bounds{Min: &low, Max: &high} },
		func(pushdown.Path) format.Spread { return format.Spread{} })
	if got := fmt.Sprintf("%.3f", share); got != "0.100" {
		t.Error(got)
	}
}
