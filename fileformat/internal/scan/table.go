package scan

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/fileformat/internal/table"
	"flightgate/pushdown"
)

// Table is a version of a table as queries see it, with the hidden column _metadata.
type Table struct {
	*table.Table
	addressed *arrow.Schema // nil unless rows have their addresses
}

var _ interface {
	pushdown.Table
	pushdown.Analyzer
	pushdown.HiddenColumns
	pushdown.Partitioned
	pushdown.Untyped
	pushdown.Inferred
} = Table{}

// Scan implements [pushdown.Table].
func (t Table) Scan() pushdown.Scan { return &Scan{table: t, schema: t.Schema(), kept: &keptFiles{}} }

// Analyze counts the rows. The count stays with the version, which lasts for
// as long as its files do.
func (t Table) Analyze(ctx context.Context, options pushdown.ReadOptions) (pushdown.Estimate, error) {
	rowCount := pushdown.Measure{Func: pushdown.Count, Type: pushdown.Type{Kind: pushdown.BigInt}}
	counting, _ := t.Scan().(*Scan).WithAggregate(pushdown.Aggregate{Measures: []pushdown.Measure{rowCount}})
	var rows int64
	err := pushdown.ReadScan(ctx, counting, options, func(batch arrow.RecordBatch) error {
		for _, count := range batch.Column(0).(*array.Int64).Int64Values() {
			rows += count
		}
		return nil
	})
	if err != nil {
		return pushdown.Estimate{}, err
	}
	t.Analyzed.Store(&rows)
	return pushdown.Estimate{Rows: rows, Bytes: t.Bytes, TableRows: rows, Counted: true}, nil
}

// Hidden implements [pushdown.HiddenColumns].
func (t Table) Hidden() []arrow.Field {
	switch {
	case pushdown.FindColumn(t.Schema(), metadataName) >= 0:
		return nil
	case !t.HasFooters():
		return []arrow.Field{fileFieldsType}
	}
	return []arrow.Field{withRowIndex}
}

// find returns a column of the table, hidden or not.
func (t Table) find(column pushdown.Path) (arrow.Field, bool) {
	if t.isMetadata(column) {
		return column.Find(t.Hidden())
	}
	fields, _ := t.Schema().FieldsByName(column[0])
	return column.Find(fields)
}

// isMetadata reports whether a path names the hidden column or a field of it.
func (t Table) isMetadata(column pushdown.Path) bool {
	return column[0] == metadataName && !t.Schema().HasField(metadataName)
}

// fileFieldOf returns which of fileFields a path names, or -1.
func (t Table) fileFieldOf(column pushdown.Path) int {
	if len(column) != 2 || !t.isMetadata(column) {
		return -1
	}
	return slices.IndexFunc(fileFields, func(field fileField) bool { return field.name == column[1] })
}

// keyOf returns which partition column a path names, or -1.
func (t Table) keyOf(column pushdown.Path) int { return slices.Index(t.Keys, column[0]) }

func (t Table) isKey(column pushdown.Path) bool { return t.keyOf(column) >= 0 }

// isConstant reports whether a column has one value for each file, known
// without opening it.
func (t Table) isConstant(column pushdown.Path) bool {
	return t.isKey(column) || t.fileFieldOf(column) >= 0
}

func (t Table) isStored(column pushdown.Path) bool {
	return !t.isKey(column) && !t.isMetadata(column) && !t.isAddress(column)
}

// isPositional reports whether a column holds the row index, which only
// reading gives.
func (t Table) isPositional(column pushdown.Path) bool {
	return t.isMetadata(column) && !t.isConstant(column) || t.isAddress(column)
}

func (t Table) isWholeMetadata(path pushdown.Path) bool { return len(path) == 1 && t.isMetadata(path) }
