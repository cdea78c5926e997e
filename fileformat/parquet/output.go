package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/arrays"
	"flightgate/pushdown"
)

// output produces one column of each batch.
type output struct {
	format.Column
	shape    *shape
	constant format.Repeater
	// nulls is the last array made for a column that the file lacks.
	nulls arrow.ArrayData
}

func (r *reader) planOutput(column format.Column) *output {
	o := &output{Column: column, shape: &shape{dataType: column.Field.Type}}
	if column.Constant != nil || column.RowIndex {
		return o
	}
	stored := r.find(column.Path)
	if stored != nil && stored.Leaf != nil {
		if s := r.filterSources[stored.Leaf]; s != nil && !s.wanted && s.To == pushdown.TypeOf(column.Field) {
			s.wanted, o.shape.node, o.shape.source = true, stored, s
			return o
		}
	}
	o.shape = r.plan(column.Path.String(), column.Field, stored)
	if s := o.shape.source; r.options.Dictionaries && s != nil && stored.Leaf != nil && s.shortType() != nil {
		s.keepNarrow()
	}
	return o
}

func (o *output) array(g *groupReader, rows selection) arrow.Array {
	if o.Constant != nil {
		return o.constant.Repeat(o.Column, rows.count(), g.reader.options)
	}
	data := o.build(g, rows)
	defer data.Release()
	return array.MakeFromData(data)
}

func (o *output) build(g *groupReader, rows selection) arrow.ArrayData {
	options, s := g.reader.options, o.shape
	switch {
	case o.RowIndex:
		return rowIndexes(options, o.FirstIndex+g.firstRow, rows)
	case s.node == nil:
		return o.buildNulls(options, rows.count())
	}
	defer s.clear()
	s.read(rows)
	if s.node.Leaf != nil {
		g.reader.current = s.node.Leaf
		if s.source.batch.Width < s.source.Width {
			return s.source.emitNarrow(options, s.dataType)
		}
		return s.source.batch.Emit(options.Allocator, s.dataType, options.Dictionaries && s.source.Width == 0)
	}
	return s.build(options.Allocator, meta.Depth{}, rows.count())
}

func rowIndexes(options pushdown.ReadOptions, firstRow int64, rows selection) arrow.ArrayData {
	v := vector.Vector{Width: 8}
	defer v.Reset()
	indexes := vector.View[int64](v.Extend(rows.count()))
	for i := range indexes {
		offset := i
		if rows.picks != nil {
			offset = int(rows.picks[i])
		}
		indexes[i] = firstRow + rows.first + int64(offset)
	}
	return v.Emit(options.Allocator, arrow.PrimitiveTypes.Int64, false)
}

func (o *output) buildNulls(options pushdown.ReadOptions, n int) arrow.ArrayData {
	if o.nulls == nil || o.nulls.Len() != n {
		o.releaseNulls()
		o.nulls = arrays.Nulls(options.Allocator, o.Field.Type, n)
	}
	o.nulls.Retain()
	return o.nulls
}

func (o *output) releaseNulls() {
	if o.nulls != nil {
		o.nulls.Release()
		o.nulls = nil
	}
}

// buildBatch decodes the selected rows one column after another, so that they
// all share the same scratch memory. It fills in the columns that are not yet built.
func (r *reader) buildBatch(rows selection, columns []arrow.Array) arrow.RecordBatch {
	for _, s := range r.measured {
		s.read(rows)
		s.clear()
	}
	for i, o := range r.outputs {
		if columns[i] == nil {
			columns[i] = o.array(r.group, rows)
		}
	}
	return array.NewRecordBatch(r.schemaOf(columns), columns, int64(rows.count()))
}

// schemaOf reuses the last schema unless a column has gained or lost a
// dictionary.
func (r *reader) schemaOf(columns []arrow.Array) *arrow.Schema {
	same := r.schema != nil
	for i := 0; same && i < len(columns); i++ {
		same = r.schema.Field(i).Type.ID() == columns[i].DataType().ID()
	}
	if !same {
		fields := make([]arrow.Field, len(columns))
		for i, o := range r.outputs {
			fields[i] = o.Field
			fields[i].Type = columns[i].DataType()
		}
		r.schema = arrow.NewSchema(fields, nil)
	}
	return r.schema
}
