package remote

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/carrier"
	"flightgate/pushdown"
)

// reader gives the upstream's batches the scan's schema.
type reader struct {
	scan    scan
	stream  *stream
	schema  *arrow.Schema
	picks   []pick
	checked *arrow.Schema
	// promised is how many rows must come, at least.
	rows, promised int64
}

// pick finds a column of the scan: in the upstream's result, then in structs.
type pick struct {
	column  int
	field   arrow.Field // that column's
	members []string
}

func newReader(s scan, batches *stream, promised int64) *reader {
	r, selected, fields := &reader{scan: s, stream: batches, schema: s.Schema(), promised: promised}, s.selected(), s.scope().fields
	for _, path := range s.columns {
		at := slices.IndexFunc(selected, func(p pushdown.Path) bool { return len(p) <= len(path) && slices.Equal(p, path[:len(p)]) })
		field, _ := selected[at].Find(fields)
		r.picks = append(r.picks, pick{at, field, path[len(selected[at]):]})
	}
	return r
}

// check compares a result's columns with those that were asked for.
func (s scan) check(given *arrow.Schema) error {
	selected, fields, d := s.selected(), s.scope().fields, s.table.dialect
	if len(selected) > 0 && given.NumFields() != len(selected) {
		return s.table.changed("the result has %d columns in place of %d", given.NumFields(), len(selected))
	}
	for i, path := range selected {
		want, _ := path.Find(fields)
		got, err := d.carrier(given.Field(i))
		if d.quote == "" && got.Name != want.Name {
			return s.table.changed("column %q stands in place of %q", given.Field(i).Name, want.Name)
		}
		// A measure may be marked otherwise, such as a HUGEINT sent as a decimal.
		if err != nil || pushdown.TypeName(got) != pushdown.TypeName(want) && (s.groups == nil || !arrow.TypeEqual(got.Type, want.Type)) {
			return s.table.changed("column %q is %s in place of %s", path, pushdown.TypeName(got), pushdown.TypeName(want))
		}
	}
	return nil
}

func (r *reader) Next() (_ arrow.RecordBatch, err error) {
	defer pushdown.Recover(&err)
	batch, err := r.stream.next()
	if errors.Is(err, io.EOF) && r.rows < r.promised {
		err = r.scan.table.short(r.rows, r.promised)
	}
	if err != nil {
		return nil, err
	}
	r.rows += batch.NumRows()
	if batch.Schema() != r.checked {
		if err := r.scan.check(batch.Schema()); err != nil {
			return nil, err
		}
		r.checked = batch.Schema()
	}
	c := carrier.Converter{Allocator: r.stream.options.Allocator}
	defer c.Release()
	columns := make([]arrow.Array, len(r.picks))
	for i, p := range r.picks {
		data, err := c.Convert(batch.Column(p.column).Data(), p.field)
		if err != nil {
			return nil, r.stream.upstream.errorf(pushdown.CodeOf(err), "table %s, column %q: %v", r.scan.table.name.Table, p.field.Name, err)
		}
		for _, name := range p.members {
			data = c.Member(data, name)
		}
		columns[i] = c.Array(data)
	}
	return array.NewRecordBatch(r.schema, columns, batch.NumRows()), nil
}

func (r *reader) Close() error {
	r.stream.close()
	return nil
}
