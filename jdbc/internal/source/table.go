package source

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

type table struct {
	source    *source
	remote    *dialect.Table
	described time.Time
	schema    *arrow.Schema
	columns   []*dialect.Column
	writer    writer
	ranges    *ranges // nil without a partition_column
}

func newTable(s *source, remote *dialect.Table) (*table, error) {
	t := &table{source: s, remote: remote, described: time.Now(), writer: writer{s.dialect, map[string]dialect.Term{}}}
	fields := make([]arrow.Field, len(remote.Columns))
	for i := range remote.Columns {
		column := &remote.Columns[i]
		term := column.Term
		term.Type, term.Column = pushdown.TypeOf(column.Field), column
		fields[i], t.columns, t.writer.columns[column.Field.Name] = column.Field, append(t.columns, column), term
	}
	t.schema = arrow.NewSchema(fields, nil)
	var err error
	if t.ranges, err = newRanges(t); err != nil {
		return nil, t.blame(err)
	}
	return t, nil
}

func (t *table) Name() pushdown.TableName { return t.remote.Name }
func (t *table) Schema() *arrow.Schema    { return t.schema }

func (t *table) Scan() pushdown.Scan { return t.scan() }

func (t *table) scan() *scan {
	return &scan{table: t, schema: t.schema, columns: t.columns, share: 1}
}

func (t *table) isFresh() bool { return time.Since(t.described) < metadataLife }

func (t *table) column(path pushdown.Path) *dialect.Column { return t.writer.columns[path[0]].Column }

func (t *table) blame(err error) error { return blame(t.Name(), err) }
