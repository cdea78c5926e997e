package scan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// addPartial collects one of an aggregate's partial rows. The gateway merges them, so
// a row may stand for a row group, a batch or a single row.
func (r *splitReader) addPartial(row []pushdown.Value) {
	for i, value := range row {
		value.AppendTo(r.partials.Field(i))
	}
}

// appendPartial merges a partial row into the last one if their keys are equal.
func appendPartial(rows [][]pushdown.Value, row []pushdown.Value, aggregate *pushdown.Aggregate) [][]pushdown.Value {
	keys := len(aggregate.Keys)
	same := func(a, b pushdown.Value) bool { return a.Null == b.Null && a.Compare(b) == 0 }
	if len(rows) == 0 || !slices.EqualFunc(rows[len(rows)-1][:keys], row[:keys], same) {
		return append(rows, row)
	}
	for i, measure := range aggregate.Measures {
		switch total, own := &rows[len(rows)-1][keys+i], row[keys+i]; {
		case measure.Func == pushdown.Count:
			*total = pushdown.IntValue(measure.Type, total.Int()+own.Int())
		case own.Null:
		case total.Null, (measure.Func == pushdown.Min) == (own.Compare(*total) < 0):
			*total = own
		}
	}
	return rows
}

// summarize returns a row group's partial row, if statistics prove it.
func (f fileScan) summarize(group int) ([]pushdown.Value, bool) {
	if f.aggregate == nil || !f.wantsAll(group) {
		return nil, false
	}
	row := f.counted(f.units.Units()[group].Rows)
	for i, measure := range f.aggregate.Measures {
		if !f.isStored(measure) {
			continue
		}
		summary, value := f.units.Exact(group, measure.Arg.Path, measure.Arg.Type), &row[len(f.aggregate.Keys)+i]
		switch {
		case measure.Func == pushdown.Count && summary.HasNonNull:
			*value = pushdown.IntValue(measure.Type, summary.NonNull)
		case summary.HasNonNull && summary.NonNull == 0:
			*value = pushdown.NullValue(measure.Type)
		case measure.Func == pushdown.Min && summary.HasMinMax:
			*value = summary.Min
		case measure.Func == pushdown.Max && summary.HasMinMax:
			*value = summary.Max
		default:
			return nil, false
		}
	}
	return row, true
}

func (s *Scan) isStored(measure pushdown.Measure) bool {
	return measure.Arg != nil && s.table.isStored(measure.Arg.Path)
}

// counted returns the partial row for so many rows of the file, but for the
// measures of stored columns.
func (f fileScan) counted(rows int64) []pushdown.Value {
	row := make([]pushdown.Value, 0, f.schema.NumFields())
	for _, key := range f.aggregate.Keys {
		value, _ := f.constant(key.Path)
		row = append(row, value)
	}
	for _, measure := range f.aggregate.Measures {
		value := pushdown.IntValue(measure.Type, rows)
		if measure.Arg != nil && !f.isStored(measure) {
			if own, _ := f.constant(measure.Arg.Path); measure.Func != pushdown.Count {
				value = own
			} else if own.Null {
				value = pushdown.IntValue(measure.Type, 0)
			}
		}
		row = append(row, value)
	}
	return row
}

// aggregateInputs asks for nothing if counting rows is enough. Otherwise it
// asks for each row as a partial row, with a column in place of its count.
func (f fileScan) aggregateInputs() []format.Column {
	if !slices.ContainsFunc(f.aggregate.Measures, f.isStored) {
		return nil
	}
	row := f.counted(1)
	columns := make([]format.Column, len(row))
	for i := range columns {
		field := f.schema.Field(i)
		columns[i] = format.Column{Path: pushdown.Path{field.Name}, Field: field, Constant: &row[i]}
		if m := i - len(f.aggregate.Keys); m >= 0 && f.isStored(f.aggregate.Measures[m]) {
			arg := f.aggregate.Measures[m].Arg
			columns[i] = format.Column{Path: arg.Path, Field: arg.Type.Field(field.Name)}
		}
	}
	return columns
}

// fromRows turns a batch of aggregateInputs into partial rows. It returns nil
// if they were collected instead.
func (r *splitReader) fromRows(f fileScan, batch arrow.RecordBatch) arrow.RecordBatch {
	if batch.NumCols() == 0 {
		if batch.NumRows() > 0 {
			r.addPartial(f.counted(batch.NumRows()))
		}
		return nil
	}
	columns := slices.Clone(batch.Columns())
	for m, measure := range f.aggregate.Measures {
		if at := len(f.aggregate.Keys) + m; measure.Func == pushdown.Count && f.isStored(measure) {
			columns[at] = onesWhereValid(r.options.Allocator, columns[at])
			defer columns[at].Release()
		}
	}
	return array.NewRecordBatch(f.schema, columns, batch.NumRows())
}

func onesWhereValid(allocator memory.Allocator, column arrow.Array) arrow.Array {
	counts := array.NewInt64Builder(allocator)
	defer counts.Release()
	counts.Reserve(column.Len())
	for row := range column.Len() {
		if column.IsValid(row) {
			counts.UnsafeAppend(1)
		} else {
			counts.UnsafeAppend(0)
		}
	}
	return counts.NewArray()
}
