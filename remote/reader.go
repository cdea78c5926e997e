package remote

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/carrier"
	"flightgate/internal/inference"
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
	column int
	// sent is that column's carrier, and field what it is cast to.
	sent, field arrow.Field
	members     []string
}

func newReader(s scan, batches *stream, promised int64) *reader {
	r, selected := &reader{scan: s, stream: batches, schema: s.Schema(), promised: promised}, s.selected()
	places := make(map[string]int, len(selected))
	for at, path := range selected {
		places[path.Key()] = at
	}
	for _, path := range s.columns {
		at, found := places[path.Key()]
		for length := len(path) - 1; !found; length-- {
			at, found = places[path[:length].Key()]
		}
		field, _ := s.fields.Path(selected[at])
		r.picks = append(r.picks, pick{at, s.sent(selected[at]), field, path[len(selected[at]):]})
	}
	return r
}

// sent returns the carrier in which a selected column arrives.
func (s scan) sent(path pushdown.Path) arrow.Field {
	if how, ok := s.table.recast[path[0]]; ok && !s.grouped {
		return how.sent
	}
	field, _ := s.fields.Path(path)
	return field
}

// check compares a result's columns with those that were asked for.
func (s scan) check(given *arrow.Schema) error {
	selected, d := s.selected(), s.table.dialect
	if len(selected) > 0 && given.NumFields() != len(selected) {
		return s.table.changed("the result has %d columns in place of %d", given.NumFields(), len(selected))
	}
	for i, path := range selected {
		want := s.sent(path)
		if want.Type == nil { // no query reads it
			continue
		}
		want = pushdown.AsResult(want)
		got, err := d.carrier(given.Field(i))
		if d.quote == "" && given.Field(i).Name != want.Name {
			return s.table.changed("column %q stands in place of %q", given.Field(i).Name, want.Name)
		}
		// A measure may be marked otherwise, such as a HUGEINT sent as a decimal.
		if err != nil || pushdown.TypeName(got) != pushdown.TypeName(want) && (!s.grouped && s.table.tree == nil || !arrow.TypeEqual(got.Type, want.Type)) {
			return s.table.changed("column %q is %s in place of %s", path, pushdown.TypeName(got), pushdown.TypeName(want))
		}
	}
	return nil
}

// nextAsSent lends the upstream's next batch.
func (r *reader) nextAsSent() (arrow.RecordBatch, error) {
	batch, err := r.stream.next()
	if errors.Is(err, io.EOF) && r.rows < r.promised {
		err = r.scan.table.short(r.rows, r.promised)
	} else if inference.IsOutgrown(err) { // the upstream's table is wider from now on
		r.scan.table.source.forget()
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
	return batch, nil
}

func (r *reader) Next() (_ arrow.RecordBatch, err error) {
	defer pushdown.Recover(&err)
	batch, err := r.nextAsSent()
	if err != nil {
		return nil, err
	}
	c := carrier.Converter{Allocator: r.stream.options.Allocator}
	defer c.Release()
	columns := make([]arrow.Array, len(r.picks))
	for i, p := range r.picks {
		data, err := r.convert(&c, batch.Column(p.column), p)
		if err != nil {
			return nil, err
		}
		for _, name := range p.members {
			data = c.Member(data, name)
		}
		columns[i] = c.Array(data)
	}
	return array.NewRecordBatch(r.schema, columns, batch.NumRows()), nil
}

func (r *reader) convert(c *carrier.Converter, values arrow.Array, p pick) (arrow.ArrayData, error) {
	t := r.scan.table
	if err := pushdown.WhyUnreadable(p.field); err != nil {
		return nil, err
	}
	inferred := !r.scan.grouped && t.recast[p.field.Name].inferred && p.sent.Type.ID() == arrow.STRING
	if inferred && isOrderedDictionary(values.DataType()) {
		if err := t.checkLabels(values, p.field); err != nil {
			return nil, err
		}
		p.sent = p.field
	}
	data, err := c.Convert(values.Data(), p.sent)
	if err != nil {
		return nil, t.source.errorf(pushdown.CodeOf(err), "table %s, column %q: %v", t.name.Table, p.field.Name, err)
	}
	switch data, err = c.Cast(data, p.sent, p.field); {
	case err == nil:
		return data, nil
	case inferred:
		return nil, t.widen(r.stream.ctx, p.field)
	}
	return nil, t.misfit(p.field, err)
}

func (r *reader) Close() error {
	r.stream.close()
	return nil
}
