package query

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// A small side that proves larger than this is dropped, and read again as part
// of the remainder.
const (
	maxHeldRows  = 4 * smallRows
	maxHeldBytes = 64 << 20
)

var errNotSmall = errors.New("the side is not small")

// runSmallSides runs each side and gives its keys to the scans it is joined to.
// The remainder that it returns reads the very rows that the keys came from, so
// a source that changes meanwhile cannot make the two disagree.
func (e *execution) runSmallSides(ctx context.Context, remainder string, sides []smallSide) (string, error) {
	for _, side := range sides {
		if side.Scan != noScan {
			if err := e.listDeferred(ctx, side.Scan); err != nil {
				return "", err
			}
		}
		rows, err := e.hold(ctx, side.SQL)
		switch code := pushdown.CodeOf(err); {
		case err == nil:
			for _, key := range side.Keys {
				e.narrow(key, rows)
			}
		case errors.Is(err, errNotSmall), code == pushdown.Unimplemented, side.Scan == noScan && code == pushdown.InvalidArgument:
			// The last is a side that refers to the query around it.
			remainder = inlined(remainder, side)
			continue
		default:
			return "", err
		}
		if len(rows) == 0 {
			side.SQL = "FROM (" + side.SQL + ") LIMIT 0"
		} else {
			side.SQL = "FROM " + scanCall(len(e.scans)+len(e.held)) + " AS held(" + quotedNames(rows[0].Schema().Fields()) + ")"
			e.held = append(e.held, rows)
		}
		remainder = inlined(remainder, side)
	}
	return remainder, nil
}

func quotedNames(fields []arrow.Field) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = pushdown.QuoteName(field.Name)
	}
	return strings.Join(names, ", ")
}

func (e *execution) hold(ctx context.Context, sql string) (held heldRows, err error) {
	var rows, size int64
	if err := e.execute(ctx, engine.Query{SQL: sql}, func(batch arrow.RecordBatch) error {
		if rows, size = rows+batch.NumRows(), size+batchBytes(batch); rows > maxHeldRows || size > maxHeldBytes ||
			slices.ContainsFunc(batch.Schema().Fields(), cannotReturn) {
			return errNotSmall
		}
		batch.Retain()
		held = append(held, batch)
		return nil
	}); err != nil {
		held.release()
		return nil, err
	}
	return held, nil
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
func (e *execution) narrow(key joinKey, rows heldRows) {
	open := &e.scans[key.Scan]
	filterer, ok := open.scan.(pushdown.Filterer)
	keys, usable := distinctKeys(rows, key.Column, key.Target.Type)
	if !ok || !usable {
		return
	}
	if len(keys) == 0 {
		open.Splits, open.Deferred = nil, false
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
		open.scan = narrowed
	}
}

// distinctKeys returns a column's values in order, as values of type as. NULLs,
// and integers that the type cannot hold, match nothing and are left out.
func distinctKeys(rows heldRows, column int, as pushdown.Type) (keys []pushdown.Value, usable bool) {
	for _, batch := range rows {
		own := pushdown.TypeOf(batch.Schema().Field(column))
		integers := own.Kind.IsInteger() && as.Kind.IsInteger()
		if own != as && !integers || own.Kind == pushdown.Other || own.Kind == pushdown.Interval {
			return nil, false
		}
		for row := range int(batch.NumRows()) {
			if key := pushdown.ValueAt(own, batch.Column(column), row); !key.Null && (!integers || holds(as, key.Wide())) {
				key.Type = as
				keys = append(keys, key)
			}
		}
	}
	slices.SortFunc(keys, pushdown.Value.Compare)
	return slices.CompactFunc(keys, func(a, b pushdown.Value) bool { return a.Compare(b) == 0 }), true
}
