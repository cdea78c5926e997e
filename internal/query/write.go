package query

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Conflict says what a write that creates a table does if it exists.
type Conflict int

// The choices.
const (
	Fail Conflict = iota
	Skip
	AppendInstead
)

// PartitionValue names a partition column and, unless the rows decide, its
// value as SQL.
type PartitionValue struct{ Column, SQL string }

// Write is a change to a table. Its rows come from the request's SQL, or without
// any from Stream. A table that is only declared has neither.
type Write struct {
	Table []string
	// Mode is Create, Replace, Append or Overwrite.
	Mode     pushdown.WriteMode
	IfExists Conflict

	// These define a new table. Without Declared, the rows do.
	Declared    []catalog.Column
	PartitionBy []string
	Options     map[string]string

	// These say where the rows' columns go in a table that exists. A stream's
	// always go by name.
	Partition []PartitionValue
	Columns   []string
	ByName    bool

	// Batch is a stream's, to be recorded with the rows of an Append.
	Batch *pushdown.StreamBatch

	// Stream holds the rows or, if there is SQL, rows of parameters for it.
	Stream array.RecordReader
}

func (w Write) removesRows() bool { return w.Mode == pushdown.Replace || w.Mode == pushdown.Overwrite }

// Write makes a change, all of it or none, and returns the rows written.
func (s *Service) Write(ctx context.Context, request Request, write Write) (rows int64, err error) {
	defer pushdown.Recover(&err)
	request = request.forWriting()
	ctx, running, leave := s.join(ctx, rand.Text(), engine.OneThread)
	defer leave()
	l, err := s.newLoader(ctx, request, write)
	if err != nil || l.existing != nil && write.IfExists == Skip {
		return 0, err
	}
	l.allocator = running.allocator
	defer l.close()
	switch {
	case request.SQL != "":
		err = l.loadQuery()
	case write.Stream != nil:
		l.write.ByName = true
		err = copyStream(write.Stream, l)
	default:
		err = l.Start(arrow.NewSchema(nil, nil))
	}
	if err != nil || l.writer == nil { // which is so for no rows of parameters
		return 0, err
	}
	return l.rows, l.writer.Commit()
}

// forWriting leaves out the settings that only shape rows for a client.
func (r Request) forWriting() Request {
	given := r.Settings
	r.writes = true
	r.Settings = Settings{NoPushdown: given.NoPushdown, TimeZone: given.TimeZone, HugeintAsDecimal: given.HugeintAsDecimal, Place: given.Place}
	return r
}

func copyStream(stream array.RecordReader, sink Sink) error {
	if err := sink.Start(stream.Schema()); err != nil {
		return err
	}
	for stream.Next() {
		if err := sink.Write(stream.RecordBatch()); err != nil {
			return err
		}
	}
	return stream.Err()
}

// loadQuery runs the query once, or once for each row of parameters.
func (l *loader) loadQuery() error {
	stream, request := l.write.Stream, l.request
	values, err := l.service.parseValues(l.ctx, request)
	if err != nil {
		return err
	}
	if stream != nil && values.isParameters(stream.Schema().NumFields()) { // the usual executemany, which needs no planning
		return copyStream(stream, l)
	}
	if request.SQL, err = l.typeValues(&values); err != nil {
		return err
	}
	request.beforeRead = l.beforeRead
	if stream == nil {
		return l.runValues(request, values)
	}
	for stream.Next() {
		for row := range stream.RecordBatch().NumRows() {
			request.Parameters = stream.RecordBatch().NewSlice(row, row+1)
			err := l.runValues(request, values)
			request.Parameters.Release()
			if err != nil {
				return err
			}
		}
	}
	return stream.Err()
}

// run plans a query and reads all of it.
func (s *Service) run(ctx context.Context, request Request, sink Sink) error {
	plan, err := s.Plan(ctx, request)
	for _, endpoint := range plan.Endpoints {
		if err == nil {
			err = s.Read(ctx, request.Principal, endpoint, sink)
		}
	}
	return err
}

// DescribeWrite checks a write without making it, and returns its parameters.
// One that stands alone in VALUES has its column's type, which JDBC needs.
func (s *Service) DescribeWrite(ctx context.Context, request Request, write Write) (_ *arrow.Schema, err error) {
	defer pushdown.Recover(&err)
	l, err := s.newLoader(ctx, request, write)
	if err != nil || request.SQL == "" {
		return arrow.NewSchema(nil, nil), err
	}
	description, err := l.describeQuery()
	if err != nil || l.existing == nil || description.Parameters.NumFields() == 0 {
		return description.Parameters, err
	}
	values, err := s.parseValues(ctx, request)
	if err != nil {
		return nil, err
	}
	destinations, err := l.destinations(description.Schema.Fields())
	if err != nil {
		return nil, err
	}
	parameters := description.Parameters.Fields()
	for _, row := range values.rows {
		for column, cell := range row {
			if position := values.position(cell); position >= 0 {
				typed := parameterSchema(destinations[column:column+1], request.Settings).Field(0)
				parameters[position].Type, parameters[position].Metadata = typed.Type, typed.Metadata
			}
		}
	}
	return arrow.NewSchema(parameters, nil), nil
}

// describeQuery also takes a VALUES list whose cells have no type in common.
func (l *loader) describeQuery() (Description, error) {
	description, failure := l.service.Describe(l.ctx, l.request)
	if failure == nil {
		return description, nil
	}
	request := l.request
	values, err := l.service.parseValues(l.ctx, request)
	if err == nil {
		request.SQL, err = l.typeValues(&values)
	}
	if err != nil || len(values.typed) == 0 {
		return description, failure
	}
	description, err = l.service.Describe(l.ctx, request)
	return description, engine.WithoutSQL(err)
}

// DropTable removes a table.
func (s *Service) DropTable(ctx context.Context, request Request, name []string, purge bool) (err error) {
	defer pushdown.Recover(&err)
	target, err := s.catalog.WithTemporary(request.Views).Target(request.Principal, request.Settings.Place, name...)
	if err == nil {
		err = target.MayRemoveRows(ctx)
	}
	if err != nil {
		return err
	}
	return target.Source.DropTable(ctx, target.Name, purge)
}

// declaredFields has DuckDB read the types of a new table's columns.
func (s *Service) declaredFields(ctx context.Context, request Request, columns []catalog.Column) ([]arrow.Field, error) {
	casts := make([]string, len(columns))
	for i, column := range columns {
		if column.Type == "" {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "column %q needs a type", column.Name)
		}
		casts[i] = "CAST(NULL AS " + column.Type + ") AS " + pushdown.QuoteName(column.Name)
	}
	request.SQL, request.Parameters = "SELECT "+strings.Join(casts, ", "), nil
	_, fields, err := s.bindRow(ctx, request, 0)
	for i, field := range fields { // named as given, so that a name given twice shows
		fields[i] = resultSchema([]arrow.Field{field}, Settings{HugeintAsDecimal: true}).Field(0)
	}
	return fields, engine.WithoutSQL(err)
}
