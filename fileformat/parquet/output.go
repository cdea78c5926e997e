package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// output produces one column of each batch.
type output struct {
	Column
	shape    *shape
	constant *dictionary
	// uniform is the last array made for a column whose rows are all alike.
	uniform arrow.ArrayData
}

func (r *reader) planOutput(column Column) *output {
	o := &output{Column: column, shape: &shape{dataType: column.Field.Type}}
	if column.Constant != nil || column.RowIndex {
		return o
	}
	stored := r.find(column.Path)
	if stored != nil && stored.leaf != nil {
		if s := r.filterSources[stored.leaf]; s != nil && !s.wanted && s.to == pushdown.TypeOf(column.Field) {
			s.wanted, o.shape.node, o.shape.source = true, stored, s
			return o
		}
	}
	o.shape = r.plan(column.Path.String(), column.Field, stored)
	if r.options.Dictionaries && o.shape.source != nil && stored.leaf != nil {
		o.shape.keepDecimal64()
	}
	return o
}

// keepDecimal64 leaves a decimal in its stored 64 bits, where an executor would
// only narrow it to them again.
func (s *shape) keepDecimal64() {
	const fewestDigits, mostDigits = 10, 18
	c := s.source.conversion
	if to := c.to; to.Kind == pushdown.Decimal && to.Precision >= fewestDigits && to.Precision <= mostDigits &&
		c.from.physical == format.Int64 && c.from.natural == to {
		c.apply, c.width, s.source.batch.width = nil, c.from.width, c.from.width
		s.dataType = &arrow.Decimal64Type{Precision: to.Precision, Scale: to.Scale}
	}
}

func (o *output) build(g *groupReader, rows selection) arrow.ArrayData {
	options, s := g.reader.options, o.shape
	switch {
	case o.RowIndex:
		return rowIndexes(options, g.firstRow, rows)
	case s.node == nil:
		return o.buildUniform(options, rows.count())
	}
	defer s.clear()
	s.read(rows)
	if s.node.leaf != nil {
		g.reader.current = s.node.leaf
		return s.source.batch.emit(options.Allocator, s.dataType, options.Dictionaries && s.source.width == 0)
	}
	return s.build(options.Allocator, depth{}, rows.count())
}

func rowIndexes(options pushdown.ReadOptions, firstRow int64, rows selection) arrow.ArrayData {
	v := vector{width: 8}
	defer v.reset()
	indexes := view[int64](v.extend(rows.count()))
	for i := range indexes {
		offset := i
		if rows.picks != nil {
			offset = int(rows.picks[i])
		}
		indexes[i] = firstRow + rows.first + int64(offset)
	}
	return v.emit(options.Allocator, arrow.PrimitiveTypes.Int64, false)
}

func (o *output) buildUniform(options pushdown.ReadOptions, n int) arrow.ArrayData {
	if o.uniform == nil || o.uniform.Len() != n {
		o.releaseUniform()
		if o.Constant == nil || o.Constant.Null {
			o.uniform = nullArray(options.Allocator, o.Field.Type, n)
		} else {
			o.uniform = o.repeatConstant(options, n)
		}
	}
	o.uniform.Retain()
	return o.uniform
}

func (o *output) repeatConstant(options pushdown.ReadOptions, n int) arrow.ArrayData {
	if o.constant == nil {
		o.constant = &dictionary{vector: vectorOf(*o.Constant)}
	}
	v := vector{width: o.constant.width}
	defer v.reset()
	clear(v.extendIndexes(o.constant, n))
	return v.emit(options.Allocator, o.Field.Type, options.Dictionaries)
}

func (o *output) releaseUniform() {
	if o.uniform != nil {
		o.uniform.Release()
		o.uniform = nil
	}
}

// buildBatch decodes the selected rows one column after another, so that they
// all share the same scratch memory.
func (r *reader) buildBatch(rows selection) arrow.RecordBatch {
	columns := make([]arrow.Array, 0, len(r.outputs))
	defer func() {
		for _, column := range columns {
			column.Release()
		}
	}()
	r.group.seekTogether(rows)
	for _, o := range r.outputs {
		data := o.build(r.group, rows)
		columns = append(columns, array.MakeFromData(data))
		data.Release()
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
