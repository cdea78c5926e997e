package exec

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// A small side that proves larger than this is dropped, and read again as part
// of the remainder.
const (
	maxHeldRows  = 4 * plan.SmallRows
	maxHeldBytes = 64 << 20
)

var errNotSmall = errors.New("the side is not small")

// runSmallSides runs each side and gives its keys to the scans it is joined to.
// The remainder that it returns reads the very rows that the keys came from, so
// a source that changes meanwhile cannot make the two disagree.
func (t *taskRun) runSmallSides(ctx context.Context) (string, error) {
	remainder := slices.Clone(t.Remainder)
	for _, side := range t.SmallSides {
		if side.Scan != plan.NoScan {
			if err := t.listDeferred(ctx, side.Scan); err != nil {
				return "", err
			}
		}
		var small smallRows
		err := t.execute(ctx, engine.Query{SQL: remainder[side.Piece]}, t, &small)
		if err != nil {
			small.Release()
			// The last is a side that refers to the query around it.
			if code := pushdown.CodeOf(err); errors.Is(err, errNotSmall) || code == pushdown.Unimplemented || side.Scan == plan.NoScan && code == pushdown.InvalidArgument {
				continue
			}
			return "", err
		}
		if len(small.Batches) == 0 {
			remainder[side.Piece] = "FROM (" + remainder[side.Piece] + ") LIMIT 0"
		} else {
			remainder[side.Piece] = "FROM " + engine.Scan(len(t.Scans)+len(t.held)) + " AS held(" + pushdown.QuoteNames(small.Batches[0].Schema().Fields()) + ")"
			t.held = append(t.held, small.Batches)
		}
		for _, key := range side.Keys {
			narrow(&t.Scans[key.Scan], key, small.Batches)
		}
	}
	return strings.Join(remainder, ""), nil
}

// smallRows holds a side's rows, for as long as they are few.
type smallRows struct {
	engine.Batches
	rows, bytes int64
}

func (s *smallRows) Write(batch arrow.RecordBatch) error {
	s.rows, s.bytes = s.rows+batch.NumRows(), s.bytes+result.Bytes(batch)
	if s.rows > maxHeldRows || s.bytes > maxHeldBytes || slices.ContainsFunc(batch.Schema().Fields(), cannotReturn) {
		return errNotSmall
	}
	return s.Batches.Write(batch)
}

// cannotReturn reports whether an executor gives a type that it cannot take in
// unchanged.
func cannotReturn(field arrow.Field) bool {
	if field.Name == "element1" { // what Arrow calls the first field of an unnamed struct
		return true
	}
	if nested, ok := field.Type.(arrow.NestedType); ok {
		return nested.ID() == arrow.FIXED_SIZE_LIST || slices.ContainsFunc(nested.Fields(), cannotReturn)
	}
	return pushdown.TypeOf(field).Kind == pushdown.Other
}

// narrow offers a scan the keys that it can match.
func narrow(scan *plan.Scan, key plan.JoinKey, rows engine.Batches) {
	filterer, ok := scan.Source.(pushdown.Filterer)
	keys, usable := distinctKeys(rows, key.Column, key.Target.Type)
	if !ok || !usable {
		return
	}
	if len(keys) == 0 {
		scan.Splits, scan.Deferred = nil, false
		return
	}
	filters := []pushdown.Expr{
		pushdown.Predicate(pushdown.GreaterEqual, key.Target, pushdown.LiteralExpr(keys[0])),
		pushdown.Predicate(pushdown.LessEqual, key.Target, pushdown.LiteralExpr(keys[len(keys)-1])),
	}
	if len(keys) <= key.Most {
		list := pushdown.Predicate(pushdown.In, key.Target)
		for _, value := range keys {
			list.Args = append(list.Args, pushdown.LiteralExpr(value))
		}
		filters = []pushdown.Expr{list}
	}
	if narrowed, fits := filterer.WithFilters(filters); slices.Max(fits) != pushdown.Declined {
		scan.Source = narrowed
	}
}

// distinctKeys returns a column's values in order, as values of type as. NULLs,
// and integers that the type cannot hold, match nothing and are left out.
func distinctKeys(rows engine.Batches, column int, as pushdown.Type) (keys []pushdown.Value, usable bool) {
	for _, batch := range rows {
		own := pushdown.TypeOf(batch.Schema().Field(column))
		integers := own.Kind.IsInteger() && as.Kind.IsInteger()
		if own != as && !integers || own.Kind == pushdown.Other || own.Kind == pushdown.Interval {
			return nil, false
		}
		for row := range int(batch.NumRows()) {
			if key := pushdown.ValueAt(own, batch.Column(column), row); !key.Null && (!integers || as.Holds(key.Wide())) {
				key.Type = as
				keys = append(keys, key)
			}
		}
	}
	slices.SortFunc(keys, pushdown.Value.Compare)
	return slices.CompactFunc(keys, func(a, b pushdown.Value) bool { return a.Compare(b) == 0 }), true
}
