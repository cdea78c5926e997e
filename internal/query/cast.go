package query

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/carrier"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// caster gives columns a table's types. DuckDB casts them one at a time, so that
// a failure can name its column.
type caster struct {
	engine    *engine.Engine
	executor  *engine.Executor // borrowed at the first need
	allocator memory.Allocator
	timeZone  string
}

func (c *caster) close() {
	if c.executor != nil {
		c.engine.Return(c.executor)
	}
}

// cast converts a column of any Arrow type as DuckDB's INSERT would, except that
// an exact cast fails on a value that it would change. The caller releases the result.
func (c *caster) cast(ctx context.Context, from arrow.Field, column arrow.Array, to arrow.Field, exact bool) (cast arrow.Array, err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = inColumn(to, err)
		}
	}()
	if column.NullN() == column.Len() {
		return array.MakeArrayOfNull(c.allocator, to.Type, column.Len()), nil
	}
	if exact && hasZonedNanoseconds(column.Data()) {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "a zoned timestamp would lose its nanoseconds; cast it to TIMESTAMPTZ or TIMESTAMP_NS first")
	}
	if from, err = carrier.OfResult(from); err != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "%w", err)
	}
	if sameType(from, to) {
		from = to // whose nested fields may be named otherwise
	}
	converter := carrier.Converter{Allocator: c.allocator}
	defer converter.Release()
	data, err := converter.Convert(column.Data(), from)
	if err != nil {
		return nil, err
	}
	if sameType(from, to) {
		return array.MakeFromData(data), nil
	}
	sql := castOf("c0", pushdown.TypeName(to))
	if exact {
		refusal := textValue("a value of type " + pushdown.TypeName(from) + " would be changed to fit; cast it to " + pushdown.TypeName(to) + " if that is meant")
		sql = "CASE WHEN " + changedBy("c0", from, to, 1) + " THEN error(" + refusal.SQL() + ") ELSE " + sql + " END"
	}
	return c.evaluate(ctx, sql, from, converter.Array(data), to)
}

func inColumn(to arrow.Field, err error) error {
	return pushdown.Errorf(pushdown.CodeOf(err), "column %q of type %s: %w", to.Name, pushdown.TypeName(to), err)
}

func (c *caster) evaluate(ctx context.Context, sql string, from arrow.Field, column arrow.Array, to arrow.Field) (_ arrow.Array, err error) {
	if c.executor == nil {
		if c.executor, err = c.engine.Borrow(engine.OneThread); err != nil {
			return nil, err
		}
	}
	input := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{from}, nil), []arrow.Array{column}, int64(column.Len()))
	defer input.Release()
	var pieces []arrow.Array
	defer func() {
		for _, piece := range pieces {
			piece.Release()
		}
	}()
	if err := c.executor.Run(ctx, engine.Query{
		SQL: "SELECT " + sql + " FROM " + scanCall(0), Inputs: []engine.Input{heldRows{input}.input()},
		Schema: arrow.NewSchema([]arrow.Field{to}, nil), TimeZone: c.timeZone, Allocator: c.allocator,
	}, func(batch arrow.RecordBatch) error {
		batch.Column(0).Retain()
		pieces = append(pieces, batch.Column(0))
		return nil
	}); err != nil {
		return nil, err
	}
	return array.Concatenate(pieces, c.allocator)
}
