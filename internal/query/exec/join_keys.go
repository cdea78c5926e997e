package exec

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

// keyColumn is the values of one of a side's columns.
type keyColumn struct {
	of     pushdown.Type
	arrays []arrow.Array
	// kept is the share of the side's table that they come from, or zero.
	kept float64
}

func columnOf(rows engine.Batches, field arrow.Field, at int) keyColumn {
	column := keyColumn{of: pushdown.TypeOf(field)}
	for _, batch := range rows {
		column.arrays = append(column.arrays, batch.Column(at))
	}
	return column
}

// giveKeys narrows the scans that some sides are joined to, and estimates those again that it is cheap to.
func (t *taskRun) giveKeys(ctx context.Context, sides []*sideRun) error {
	changed := map[int]bool{}
	for _, side := range sides {
		for _, key := range side.Keys {
			if side.isRun && t.giveKey(ctx, side, key) {
				changed[key.Scan] = true
			}
		}
	}
	for index := range changed {
		scan := &t.Scans[index]
		estimator, ok := scan.Source.(pushdown.Estimator)
		if _, sifts := scan.Source.(pushdown.KeySifter); len(scan.Splits) == 0 && !scan.Deferred {
			scan.Estimate.Rows = 0
		} else if !ok || !sifts {
			t.narrowed[index] = true
		} else if estimate, err := estimator.Estimate(ctx, pushdown.PlanOptions{Evaluate: t.evaluator()}); err != nil {
			return err
		} else {
			scan.Estimate = estimate
		}
	}
	return nil
}

func (t *taskRun) giveKey(ctx context.Context, side *sideRun, key plan.JoinKey) (changed bool) {
	rows, keys := side.rows, keyColumn{of: key.Target.Type}
	if key.Computed != nil && len(rows) > 0 {
		computed := smallRows{room: &t.roomToHold, most: plan.SmallRows}
		defer func() { computed.Release() }()
		// If this fails, so will the join, with the rows that make it.
		if t.execute(ctx, engine.Query{SQL: key.Computed[0] + t.sqlOf(side.SmallSide) + key.Computed[1]}, t, &computed) != nil {
			return false
		}
		rows = computed.Batches
	}
	if len(rows) > 0 {
		schema := rows[0].Schema()
		if side.IsScan { // whose batches may have dictionaries
			schema = t.Scans[side.Scans[0]].Source.Schema()
		}
		keys = columnOf(rows, schema.Field(key.Column), key.Column)
	}
	if side.IsFiltered {
		var count int64
		for _, batch := range rows {
			count += batch.NumRows()
		}
		if all := t.Scans[side.Scans[0]].Estimate.TableRows; all > 0 {
			keys.kept = float64(count) / float64(all)
		}
	}
	return narrow(&t.Scans[key.Scan], key, keys)
}

// narrow offers a scan the keys that it can match.
func narrow(scan *plan.Scan, key plan.JoinKey, keys keyColumn) (changed bool) {
	as := key.Target.Type
	if own := keys.of; own != as && (!own.Kind.IsInteger() || !as.Kind.IsInteger()) || own.Kind == pushdown.Other || own.Kind == pushdown.Interval ||
		key.Op == pushdown.NotDistinct && slices.ContainsFunc(keys.arrays, mayHaveNull) {
		return false
	}
	if sifter, ok := scan.Source.(pushdown.KeySifter); ok && key.Sifts {
		if set := pushdown.NewKeySet(key.Target, keys.arrays); set == nil {
			scan.Splits, scan.Deferred = nil, false
		} else {
			set.Kept, set.Dropped = keys.kept, pushdown.RowsDropped+pushdown.Metric(": "+key.Label)
			scan.Source = sifter.WithKeys(set)
		}
		return true
	}
	filterer, ok := scan.Source.(pushdown.Filterer)
	filters, possible := keys.filters(key)
	if !possible {
		scan.Splits, scan.Deferred = nil, false
		return true
	}
	if !ok || len(filters) == 0 {
		return false
	}
	narrowed, fits := filterer.WithFilters(filters)
	if changed = slices.Max(fits) != pushdown.Declined; changed {
		scan.Source = narrowed
	}
	return changed
}

func mayHaveNull(keys arrow.Array) bool {
	encoded, ok := keys.(*array.Dictionary)
	return keys.NullN() > 0 || ok && mayHaveNull(encoded.Dictionary())
}

// filters keep the rows that pass a comparison with some key. NULLs pass none.
func (k keyColumn) filters(key plan.JoinKey) (_ []pushdown.Expr, possible bool) {
	as, isEquality := key.Target.Type, key.Op == pushdown.Equal || key.Op == pushdown.NotDistinct
	var keys []pushdown.Value
	for _, values := range k.arrays {
		for row := range values.Len() {
			switch value := pushdown.ValueAt(as, values, row); {
			case value.Null:
			case !as.Kind.IsInteger() || as.Holds(value.Wide()):
				keys = append(keys, value)
			case !isEquality: // every row may be on the right side of it
				return nil, true
			}
		}
	}
	if len(keys) == 0 {
		return nil, false
	}
	if !isEquality && !as.Kind.IsOrdered() {
		return nil, true
	}
	slices.SortFunc(keys, pushdown.Value.Compare)
	keys = slices.CompactFunc(keys, func(a, b pushdown.Value) bool { return a.Compare(b) == 0 })
	bound := func(op pushdown.Op, at int) pushdown.Expr {
		return pushdown.Predicate(op, key.Target, pushdown.LiteralExpr(keys[at]))
	}
	switch {
	case key.Op == pushdown.Greater || key.Op == pushdown.GreaterEqual:
		return []pushdown.Expr{bound(key.Op, 0)}, true
	case !isEquality:
		return []pushdown.Expr{bound(key.Op, len(keys)-1)}, true
	case len(keys) > key.Most:
		return []pushdown.Expr{bound(pushdown.GreaterEqual, 0), bound(pushdown.LessEqual, len(keys)-1)}, true
	}
	list := pushdown.Predicate(pushdown.In, key.Target)
	for _, value := range keys {
		list.Args = append(list.Args, pushdown.LiteralExpr(value))
	}
	return []pushdown.Expr{list}, true
}
