package write

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/carrier"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// cast converts a column of any Arrow type as DuckDB's INSERT would, except that
// an exact cast fails on a value that it would change. DuckDB casts one
// column at a time, so that a failure can name it. The caller releases the result.
func (l *loader) cast(from arrow.Field, column arrow.Array, to arrow.Field, exact bool) (cast arrow.Array, err error) {
	defer func() {
		if err != nil && l.ctx.Err() == nil {
			err = inColumn(to, err)
		}
	}()
	if column.NullN() == column.Len() {
		return array.MakeArrayOfNull(l.options.Allocator, to.Type, column.Len()), nil
	}
	if pushdown.TypeOf(to).Kind == pushdown.Variant { // which a query gives as text
		return nil, pushdown.Errorf(pushdown.Unimplemented, "values of this type cannot be written; leave the column out")
	}
	if from, err = carrier.OfResult(from); err != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "%w", err)
	}
	if pushdown.SameType(from, to) {
		from = to // whose nested fields may be named otherwise
	}
	converter := carrier.Converter{Allocator: l.options.Allocator}
	defer converter.Release()
	data, err := converter.Convert(column.Data(), from)
	if err != nil {
		return nil, err
	}
	if pushdown.SameType(from, to) {
		return array.MakeFromData(data), nil
	}
	sql := castOf("c0", pushdown.TypeName(to))
	if exact {
		refusal := pushdown.TextValue("a value of type " + pushdown.TypeName(from) + " would be changed to fit; cast it to " + pushdown.TypeName(to) + " if that is meant")
		sql = "CASE WHEN " + changedBy("c0", from, to, 1) + " THEN error(" + refusal.SQL() + ") ELSE " + sql + " END"
	}
	return l.evaluate(sql, from, converter.Array(data), to)
}

func inColumn(to arrow.Field, err error) error {
	return pushdown.Errorf(pushdown.CodeOf(err), "column %q of type %s: %w", to.Name, pushdown.TypeName(to), err)
}

func (l *loader) evaluate(sql string, from arrow.Field, column arrow.Array, to arrow.Field) (arrow.Array, error) {
	input := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{from}, nil), []arrow.Array{column}, int64(column.Len()))
	defer input.Release()
	batches, err := engine.Compute(l.ctx, l.service.Engine(), engine.Query{
		SQL: "SELECT " + sql + " FROM " + engine.Scan(0), Schema: arrow.NewSchema([]arrow.Field{to}, nil), TimeZone: l.request.Settings.TimeZone,
	}, input, l.options.Allocator)
	if err != nil {
		return nil, err
	}
	defer batches.Release()
	pieces := make([]arrow.Array, len(batches))
	for i, batch := range batches {
		pieces[i] = batch.Column(0)
	}
	return array.Concatenate(pieces, l.options.Allocator)
}

func (l *loader) timeZone() string { return cmp.Or(l.request.Settings.TimeZone, "UTC") }

func (l *loader) evaluator() pushdown.Evaluator {
	return engine.Evaluator(l.service.Engine(), l.timeZone(), l.options.Allocator)
}
