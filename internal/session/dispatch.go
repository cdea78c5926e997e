package session

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/query"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// Statement is SQL that has been told apart, but not yet bound.
type Statement struct{ parsed statement.Statement }

// Parse tells what kind of statement sql is, and refuses the kinds never run.
func Parse(sql string) (Statement, error) {
	parsed, err := statement.Parse(sql)
	if _, isQuery := parsed.(statement.Query); isQuery && statement.HasEscape(sql) {
		return Statement{}, pushdown.Errorf(pushdown.Unimplemented,
			"JDBC escapes are not supported; write plain SQL, such as upper(x) for {fn UCASE(x)} and DATE '2024-01-31' for {d '2024-01-31'}")
	}
	if show, ok := parsed.(statement.Show); ok && !IsSetting(show.Name) {
		parsed = show.Otherwise
	}
	return Statement{parsed}, err
}

// IsUpdate reports whether the statement is run for its effect, not its rows.
func (s Statement) IsUpdate() bool {
	switch s.parsed.(type) {
	case statement.Query, statement.Show, statement.ShowStreams, statement.Call:
		return false
	}
	return true
}

var (
	noParameters = arrow.NewSchema(nil, nil)
	// changedSchema is the answer to any other statement on the query path.
	changedSchema = textSchema("name", "value")
)

// Describe says what a statement takes and gives, without running it.
// Parameters may be nil.
func (s *Session) Describe(ctx context.Context, stmt Statement, parameters arrow.RecordBatch) (query.Description, error) {
	switch parsed := stmt.parsed.(type) {
	case statement.Query:
		request, err := s.request(ctx, parsed, parameters)
		if err != nil {
			return query.Description{}, err
		}
		return s.manager.queries.Describe(ctx, request)
	case statement.Show:
		return query.Description{Schema: textSchema(parsed.Name), Parameters: noParameters}, nil
	case statement.ShowStreams:
		return query.Description{Schema: query.LiteralSchema(streamsSchema), Parameters: noParameters}, nil
	case statement.Call:
		return describeCall(parsed), nil
	}
	if stmt.IsWrite() {
		return s.describeWrite(ctx, stmt)
	}
	return query.Description{Schema: changedSchema, Parameters: noParameters}, nil
}

// Plan is a result ready to be read, and how to send it.
type Plan struct {
	query.Plan
	Compression Compression
	// Done says that the statement has had its effect, and the plan only reports it.
	Done bool
	// Written is how many rows it wrote.
	Written int64
}

// Plan plans a query. Any other statement runs now, and the plan holds its answer.
func (s *Session) Plan(ctx context.Context, stmt Statement, parameters arrow.RecordBatch) (Plan, error) {
	if stmt.IsWrite() {
		return s.planWrite(ctx, stmt, parameters)
	}
	parsed, ok := stmt.parsed.(statement.Query)
	if !ok {
		_, isCall := stmt.parsed.(statement.Call)
		plan, err := s.answer(ctx, stmt, parameters)
		return Plan{Plan: plan, Compression: Uncompressed, Done: isCall || stmt.IsUpdate()}, err
	}
	current, err := s.current(ctx)
	if err != nil {
		return Plan{}, err
	}
	plan, err := s.manager.queries.Plan(ctx, s.requestWith(current, parsed, parameters))
	return Plan{Plan: plan, Compression: Compression(current[compressionSetting])}, err
}

func (s *Session) answer(ctx context.Context, stmt Statement, parameters arrow.RecordBatch) (query.Plan, error) {
	switch parsed := stmt.parsed.(type) {
	case statement.ShowStreams:
		return s.showStreams(ctx)
	case statement.Call:
		return s.call(ctx, parsed, parameters)
	}
	answer, err := s.run(ctx, stmt, parameters)
	if err != nil {
		return query.Plan{}, err
	}
	if stmt.IsUpdate() {
		return textPlan(changedSchema, answer[:]...)
	}
	return textPlan(textSchema(answer[0]...), answer[1])
}

// Update runs a statement for its effect and returns how many rows it changed.
// A write with parameters goes to [Session.Write] instead.
func (s *Session) Update(ctx context.Context, stmt Statement, parameters arrow.RecordBatch) (int64, error) {
	if stmt.IsWrite() {
		return s.Write(ctx, stmt, nil)
	}
	if call, ok := stmt.parsed.(statement.Call); ok && call.Procedure != statement.BeginBatch {
		_, err := s.call(ctx, call, parameters)
		return 0, err
	}
	if !stmt.IsUpdate() {
		// A syntax error is the more useful one.
		if _, err := s.Describe(ctx, stmt, nil); err != nil {
			return 0, err
		}
		return 0, pushdown.Errorf(pushdown.InvalidArgument, "the statement returns rows; run it as a query, not an update")
	}
	_, err := s.run(ctx, stmt, parameters)
	return 0, err
}

func (s *Session) request(ctx context.Context, parsed statement.Query, parameters arrow.RecordBatch) (query.Request, error) {
	current, err := s.current(ctx)
	return s.requestWith(current, parsed, parameters), err
}

func (s *Session) requestWith(current values, parsed statement.Query, parameters arrow.RecordBatch) query.Request {
	request := query.Request{Principal: s.Principal(), Settings: current.settings(), SQL: parsed.SQL, Parameters: parameters, Views: s.temporaryViews()}
	if parsed.Analyze {
		request.Mode = query.ExplainAnalyze
	} else if parsed.Explain {
		request.Mode = query.Explain
	}
	return request
}

// run carries out any statement but a query.
func (s *Session) run(ctx context.Context, stmt Statement, parameters arrow.RecordBatch) (report, error) {
	if parameters != nil {
		return report{}, pushdown.Errorf(pushdown.InvalidArgument, "only a query takes parameters")
	}
	answer, handled, err := s.manage(ctx, stmt)
	if handled {
		return answer, err
	}
	names, err := s.configure(ctx, stmt)
	if err != nil {
		return answer, err
	}
	current, err := s.Values(ctx)
	for _, name := range names {
		answer.add(name, current[name])
	}
	return answer, err
}

// configure carries out a statement about settings, and names those it concerns.
func (s *Session) configure(ctx context.Context, stmt Statement) ([]string, error) {
	switch parsed := stmt.parsed.(type) {
	case statement.Show:
		return []string{parsed.Name}, nil
	case statement.Reset:
		return affectedBy(parsed.Name), s.Reset(parsed.Name)
	case statement.Set:
		return s.change(ctx, parsed.Name, func(current values) (values, error) {
			return s.check(ctx, current, parsed.Name, parsed.Value)
		})
	case statement.Use:
		return s.change(ctx, catalogSetting, func(current values) (values, error) {
			place, err := s.manager.catalog.Use(ctx, s.Principal(), current.place(), parsed.Parts...)
			return placeValues(place), err
		})
	}
	return nil, pushdown.Errorf(pushdown.Internal, "internal error: nothing runs a %T", stmt.parsed)
}

// change saves what a statement changes, if the client has shown that it
// returns its token. Otherwise its next query would silently miss the change.
func (s *Session) change(ctx context.Context, name string, changesTo func(values) (values, error)) ([]string, error) {
	current, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := changesTo(current)
	if err != nil {
		return nil, err
	}
	if !IsToken(s.client.Token) {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition,
			"the setting would not last, because this call carried no session; send the header %q with each call, "+
				"or return this response's cookie or authorization header and repeat the statement",
			HeaderPrefix+name+": "+changes[name])
	}
	s.save(changes)
	return affectedBy(name), nil
}

func textSchema(names ...string) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = pushdown.Type{Kind: pushdown.Varchar}.Field(name)
	}
	return arrow.NewSchema(fields, nil)
}

func textPlan(schema *arrow.Schema, columns ...[]string) (query.Plan, error) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for i, column := range columns {
		builder.Field(i).(*array.StringBuilder).AppendValues(column, nil)
	}
	batch := builder.NewRecordBatch()
	defer batch.Release()
	return query.Literal(batch)
}
