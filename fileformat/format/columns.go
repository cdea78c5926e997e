package format

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/carrier"
	"flightgate/pushdown"
)

// Project serves a request's constants and nested fields for a format that decodes
// only whole columns. It calls open with the names of those that it needs.
func Project(columns []Column, allocator memory.Allocator, open func(names []string) (pushdown.Reader, error)) (pushdown.Reader, error) {
	p := &projection{allocator: allocator, columns: columns, constants: make([]Repeater, len(columns)), decoded: map[string]int{}}
	var names []string
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		if fields[i] = column.Field; column.Constant != nil {
			continue
		}
		if _, known := p.decoded[column.Path[0]]; !known {
			p.decoded[column.Path[0]], names = len(names), append(names, column.Path[0])
		}
	}
	whole, err := open(names)
	if err != nil {
		return nil, err
	}
	p.whole, p.schema = whole, arrow.NewSchema(fields, nil)
	return p, nil
}

type projection struct {
	whole     pushdown.Reader
	decoded   map[string]int // the columns of whole's batches
	allocator memory.Allocator
	columns   []Column
	schema    *arrow.Schema
	constants []Repeater // by column
}

func (p *projection) Next() (arrow.RecordBatch, error) {
	batch, err := p.whole.Next()
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	fields, columns := carrier.Converter{Allocator: p.allocator}, make([]arrow.Array, len(p.columns))
	defer fields.Release()
	for i, column := range p.columns {
		if column.Constant != nil {
			columns[i] = p.constants[i].Repeat(column, int(batch.NumRows()), pushdown.ReadOptions{Allocator: p.allocator})
			defer columns[i].Release()
			continue
		}
		columns[i] = batch.Column(p.decoded[column.Path[0]])
		for _, name := range column.Path[1:] {
			columns[i] = fields.Array(fields.Member(columns[i].Data(), name))
		}
	}
	return array.NewRecordBatch(p.schema, columns, batch.NumRows()), nil
}

func (p *projection) Close() error {
	for i := range p.constants {
		p.constants[i].Release()
	}
	return p.whole.Close()
}

// AllUnits is the value of [Request.Units] that reads a whole file.
func AllUnits(footer Footer) []int {
	all := make([]int, len(footer.Units()))
	for i := range all {
		all[i] = i
	}
	return all
}
