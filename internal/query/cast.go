package query

import (
	"context"
	"fmt"
	"slices"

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
	// strict refuses a cast that changes a value or its kind. SQL may ask for
	// those; a stream of rows that needs one has the wrong schema.
	strict bool
	// digits names the columns whose numbers are wanted as text.
	digits []string
}

func (c *caster) close() {
	if c.executor != nil {
		c.engine.Return(c.executor)
	}
}

// cast converts a column of any Arrow type. The caller releases the result.
func (c *caster) cast(ctx context.Context, from arrow.Field, column arrow.Array, to arrow.Field) (cast arrow.Array, err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = pushdown.Errorf(pushdown.CodeOf(err), "column %q of type %s: %w", to.Name, pushdown.TypeName(to), err)
		}
	}()
	if column.NullN() == column.Len() {
		return array.MakeArrayOfNull(c.allocator, to.Type, column.Len()), nil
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
	sql, err := c.castSQL(from, to)
	if err != nil {
		return nil, err
	}
	return c.evaluate(ctx, sql, from, converter.Array(data), to)
}

func (c *caster) castSQL(from, to arrow.Field) (string, error) {
	cast := "CAST(c0 AS " + pushdown.TypeName(to) + ")"
	source, target := pushdown.TypeOf(from).Kind, pushdown.TypeOf(to).Kind
	switch {
	case !c.strict || slices.Contains(c.digits, to.Name):
	case family(source) != family(target):
		return "", pushdown.Errorf(pushdown.InvalidArgument, "the rows have %s there; cast it before sending", pushdown.TypeName(from))
	case source != pushdown.Other && !source.IsBytes() && !target.IsFloat():
		return fmt.Sprintf("CASE WHEN CAST(%[1]s AS %[2]s) <> c0 THEN error('the value ' || c0 || ' does not fit') ELSE %[1]s END",
			cast, pushdown.TypeName(from)), nil
	}
	return cast, nil
}

// family is one kind for all those that stand for the same sort of thing.
func family(kind pushdown.Kind) pushdown.Kind {
	switch kind {
	case pushdown.UUID, pushdown.JSON:
		return pushdown.Varchar
	case pushdown.Date, pushdown.TimestampS, pushdown.TimestampMS, pushdown.TimestampNS, pushdown.TimestampTZ:
		return pushdown.Timestamp
	case pushdown.TimeNS:
		return pushdown.Time
	}
	if kind.IsInteger() || kind.IsFloat() {
		return pushdown.Decimal
	}
	return kind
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
