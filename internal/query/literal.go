package query

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/query/plan"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// LiteralSchema is how clients see [LiteralRows] with these columns.
func LiteralSchema(columns *arrow.Schema) *arrow.Schema {
	return result.Schema(columns.Fields(), result.Types{})
}

// LiteralRows returns a plan whose one endpoint holds a few rows itself.
func LiteralRows(schema *arrow.Schema, rows [][]pushdown.Value) (Plan, error) {
	return literalRows(schema, rows, nil)
}

func literalRows(schema *arrow.Schema, rows [][]pushdown.Value, permits []plan.Permit) (Plan, error) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for _, row := range rows {
		for i, value := range row {
			value.AppendTo(builder.Field(i))
		}
	}
	batch := builder.NewRecordBatch()
	defer batch.Release()
	columns, err := plan.EncodeBatches(schema, batch)
	if err != nil {
		return Plan{}, err
	}
	encoded, err := plan.Endpoint{Columns: columns, Permits: permits}.Encode()
	return Plan{Schema: LiteralSchema(schema), Endpoints: []Endpoint{encoded}, Ordered: true}, err
}
