package planner

import (
	"context"
	"slices"
	"strings"

	"flightgate/internal/query/bind"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// These mend what would not bind as the binder printed it.

// mendDistinctOrder serves an aggregate such as string_agg(DISTINCT id, ',' ORDER BY id),
// which may sort only by its arguments. The binder prints those in casts, and the keys
// without. Binding adds such a cast again, so it can go; if that does not help, it is an error.
func mendDistinctOrder(ctx context.Context, q *bind.Query, root sqltree.Query) error {
	found := false
	for call := range sqltree.All[*sqltree.Call](root) {
		if !call.Distinct || call.Order == nil {
			continue
		}
		for _, key := range call.Order.Keys {
			found, key.Value = true, *uncollated(&key.Value)
			sorted, _ := key.Value.(*sqltree.Column)
			for _, argument := range call.Arguments {
				if inner, ok := sqltree.Uncast(argument.Value).(*sqltree.Column); ok && sorted != nil && slices.Equal(inner.Names, sorted.Names) {
					argument.Value = inner
				}
			}
		}
	}
	if !found {
		return nil
	}
	sql, err := sqltree.Print(ctx, q.Binder, root)
	if err == nil {
		_, err = q.Binder.Describe(ctx, q.Scope, sql)
	}
	return err
}

// exactFloat has a printed float read as text. As a number it would pass
// through DECIMAL, and could come back one bit different.
func exactFloat(cast *sqltree.Cast) {
	if constant, ok := cast.Value.(*sqltree.Constant); ok && constant.Kind == sqltree.Numeric && pushdown.Kind(cast.To.Name).IsFloat() {
		constant.Kind = sqltree.String
	}
}

// unwidenConstant undoes the widening of a constant in a decimal sum. The binder
// prints it with the sum's own type, so the sum would bind one digit wider, and
// the cast around it would check every row. That cast still sets the type.
func unwidenConstant(cast *sqltree.Cast) {
	const int64Digits = 18 // a narrower sum than one beyond them could overflow
	sum, ok := cast.Value.(*sqltree.Call)
	if !ok || sum.Function != "+" && sum.Function != "-" || len(sum.Arguments) != 2 || cast.Try {
		return
	}
	to, ok := cast.To.Scalar()
	if !ok || to.Kind != pushdown.Decimal || to.Precision >= int64Digits {
		return
	}
	for _, term := range sum.Arguments {
		widened, ok := term.Value.(*sqltree.Cast)
		if !ok {
			continue
		}
		own, _ := widened.To.Scalar()
		constant := sqltree.ConstantOf(widened.Value)
		_, fraction, _ := strings.Cut(constant.Text, ".")
		if own == to && constant.Kind == sqltree.Numeric && len(fraction) == int(to.Scale) && !strings.ContainsAny(constant.Text, "eE") {
			term.Value = widened.Value
			return
		}
	}
}
