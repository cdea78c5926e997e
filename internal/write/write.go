package write

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/policy"
	"flightgate/internal/query/result"
	"flightgate/internal/statement"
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

// Statement is a change to a table. Its rows come from the request's SQL, or without
// any from Stream. A table that is only declared has neither.
type Statement struct {
	Table []string
	// Mode is Create, Replace, Append or Overwrite.
	Mode     pushdown.WriteMode
	IfExists Conflict

	// These define a new table. Without Declared, the rows do.
	Declared    []catalog.Column
	Constraints statement.Constraints
	PartitionBy []string
	Options     map[string]string

	// These say where the rows' columns go in a table that exists. A stream's
	// always go by name.
	Partition []PartitionValue
	Columns   []string
	ByName    bool

	// Batch is a stream's, to be recorded with the rows of an Append.
	Batch *pushdown.StreamBatch
	// BeforeRows and AfterRows, if set, are called around the writer's work on each batch of rows.
	BeforeRows, AfterRows func()
	// BeforeCommit, if set, is called once the writer has all of the rows.
	BeforeCommit func()

	// Stream holds the rows or, if there is SQL, rows of parameters for it.
	Stream array.RecordReader
}

func (w Statement) removesRows() bool {
	return w.Mode == pushdown.Replace || w.Mode == pushdown.Overwrite
}

// Run makes a change, all of it or none, and returns the rows written.
func Run(ctx context.Context, s *query.Service, request bind.Request, write Statement) (rows int64, err error) {
	defer pushdown.Recover(&err)
	ctx, options, leave := s.Runner().Budget(ctx)
	defer leave()
	write.Stream = counted(ctx, write.Stream)
	l, err := newLoader(ctx, s, forWriting(request), write)
	if err != nil || l.existing != nil && write.IfExists == Skip {
		return 0, err
	}
	l.options = options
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
	if l.writer == nil { // which is so for no rows of parameters
		return 0, err
	} else if err == nil {
		if write.BeforeCommit != nil {
			write.BeforeCommit()
		}
		err = l.writer.Commit()
	}
	if err != nil {
		return 0, halfDone{err}
	}
	return l.rows, nil
}

// forWriting leaves out the settings that only shape rows for a client.
func forWriting(r bind.Request) bind.Request {
	given := r.Settings
	r.Settings = plan.Settings{NoPushdown: given.NoPushdown, Trees: given.Trees, Place: given.Place}
	r.Settings.TimeZone, r.Settings.HugeintAsDecimal = given.TimeZone, given.HugeintAsDecimal
	return r
}

func copyStream(stream array.RecordReader, sink result.Sink) error {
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
	values, err := l.parseValues()
	if err != nil {
		return err
	}
	if stream != nil && values.isParameters(stream.Schema().NumFields()) { // the usual executemany, which needs no planning
		return copyStream(stream, l)
	}
	if request.SQL, err = l.typeValues(&values); err != nil {
		return err
	}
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

// prepare plans a query that the write needs all the rows of.
func (l *loader) prepare(request bind.Request) (*planner.Plan, error) {
	p, err := planner.Prepare(l.ctx, l.service.Binder(), request)
	if err == nil && p.Follow != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "follow never ends, so a write of it would never commit; use CREATE STREAM … INTO")
	}
	return p, err
}

// read sends a query's rows to another sink than the table.
func (l *loader) read(request bind.Request, sink result.Sink) error {
	p, err := l.prepare(request)
	if err == nil {
		err = l.service.Run(l.ctx, p, sink)
	}
	return engine.WithoutSQL(err)
}

// load writes a query's rows. The write starts, and a [pushdown.Rewriter] sees the
// query's scans, before any of them takes a snapshot.
func (l *loader) load(request bind.Request) error {
	p, err := l.prepare(request)
	if err == nil {
		err = l.Start(result.Schema(p.Query.Columns, request.Settings.Types))
	}
	if err == nil {
		err = beforeRead(l.writer, p)
	}
	if err != nil {
		return err
	}
	if isTaken, err := l.copy(request, p); isTaken || err != nil {
		return err
	}
	return l.service.Run(l.ctx, p, l)
}

func beforeRead(writer any, p *planner.Plan) error {
	rewriter, ok := writer.(pushdown.Rewriter)
	if !ok {
		return nil
	}
	scans := make([]pushdown.Scan, len(p.Scans))
	for i, scan := range p.Scans {
		scans[i] = policy.Beneath(scan.Source)
	}
	return rewriter.BeforeRead(scans)
}

// describe checks a write without making it, and returns its parameters.
// One that stands alone in VALUES has its column's type, which JDBC needs.
func describe(ctx context.Context, s *query.Service, request bind.Request, write Statement) (*arrow.Schema, error) {
	l, err := newLoader(ctx, s, request, write)
	if err != nil || request.SQL == "" {
		return arrow.NewSchema(nil, nil), err
	}
	description, err := l.describeQuery()
	if err != nil || l.existing == nil || description.Parameters.NumFields() == 0 {
		return description.Parameters, err
	}
	values, err := l.parseValues()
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
				typed := result.ParameterSchema(destinations[column:column+1], request.Settings.Types).Field(0)
				parameters[position].Type, parameters[position].Metadata = typed.Type, typed.Metadata
			}
		}
	}
	return arrow.NewSchema(parameters, nil), nil
}

// describeQuery also takes a VALUES list whose cells have no type in common.
func (l *loader) describeQuery() (query.Description, error) {
	description, failure := l.service.Describe(l.ctx, l.request)
	if failure == nil {
		return description, nil
	}
	request := l.request
	values, err := l.parseValues()
	if err == nil {
		request.SQL, err = l.typeValues(&values)
	}
	if err != nil || len(values.typed) == 0 {
		return description, failure
	}
	description, err = l.service.Describe(l.ctx, request)
	return description, engine.WithoutSQL(err)
}

// declaredFields has DuckDB read the types of a new table's columns.
func (l *loader) declaredFields() ([]arrow.Field, error) {
	request, columns := l.request, l.write.Declared
	casts := make([]string, len(columns))
	for i, column := range columns {
		if column.Type == "" {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "column %q needs a type", column.Name)
		}
		casts[i] = "CAST(NULL AS " + column.Type + ") AS " + pushdown.QuoteName(column.Name)
	}
	request.SQL, request.Parameters = "SELECT "+strings.Join(casts, ", "), nil
	q, err := l.service.Binder().Bind(l.ctx, request)
	if err != nil {
		return nil, engine.WithoutSQL(err)
	}
	fields := make([]arrow.Field, len(q.Columns))
	for i := range fields { // named as given, so that a name given twice shows
		fields[i] = result.Schema(q.Columns[i:i+1], result.Types{HugeintAsDecimal: true}).Field(0)
	}
	return fields, nil
}
