package session

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// Parse tells what kind of statement sql is, and refuses the kinds never run.
func Parse(sql string) (statement.Statement, error) {
	parsed, err := statement.Parse(sql)
	if _, isQuery := parsed.(statement.Query); isQuery && statement.HasEscape(sql) {
		return nil, pushdown.Errorf(pushdown.Unimplemented,
			"JDBC escapes are not supported; write plain SQL, such as upper(x) for {fn UCASE(x)} and DATE '2024-01-31' for {d '2024-01-31'}")
	}
	if show, ok := parsed.(statement.Show); ok && !IsSetting(show.Name) {
		parsed = show.Otherwise
	}
	return parsed, err
}

var noParameters = arrow.NewSchema(nil, nil)

// Describe says what a statement takes and gives, without running it.
// Parameters may be nil.
func (s *Session) Describe(ctx context.Context, stmt statement.Statement, parameters arrow.RecordBatch) (query.Description, error) {
	switch parsed := stmt.(type) {
	case statement.Query:
		request, err := s.request(ctx, parsed, parameters)
		if err != nil {
			return query.Description{}, err
		}
		description, err := s.queries().Describe(ctx, request)
		if parsed.Analyze {
			description.Schema = query.LiteralSchema(query.AnalyzeColumns)
		} else if parsed.Explain {
			description.Schema = query.LiteralSchema(query.ExplainColumns)
		}
		return description, err
	case statement.Show:
		return query.Description{Schema: textSchema(parsed.Name), Parameters: noParameters}, nil
	case statement.ShowStreams:
		return query.Description{Schema: query.LiteralSchema(streamsSchema), Parameters: noParameters}, nil
	case statement.Call:
		return describeCall(parsed), nil
	}
	if statement.IsWrite(stmt) {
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
func (s *Session) Plan(ctx context.Context, stmt statement.Statement, parameters arrow.RecordBatch) (Plan, error) {
	parsed, isQuery := stmt.(statement.Query)
	if statement.IsWrite(stmt) {
		return s.planWrite(ctx, stmt, parameters)
	} else if !isQuery {
		schema, answer, err := s.execute(ctx, stmt, parameters)
		if err != nil {
			return Plan{}, err
		}
		_, isCall := stmt.(statement.Call)
		plan, err := query.LiteralRows(schema, answer)
		return Plan{Plan: plan, Compression: Uncompressed, Done: isCall || statement.IsUpdate(stmt)}, err
	}
	current, err := s.current(ctx)
	if err != nil {
		return Plan{}, err
	}
	planQuery := s.queries().Plan
	if parsed.Analyze {
		planQuery = s.queries().ExplainAnalyze
	} else if parsed.Explain {
		planQuery = s.queries().Explain
	}
	plan, err := planQuery(ctx, s.requestWith(current, parsed, parameters))
	return Plan{Plan: plan, Compression: Compression(current[compressionSetting])}, err
}

// Update runs a statement for its effect and returns how many rows it changed.
// A write with parameters goes to [Session.Write] instead.
func (s *Session) Update(ctx context.Context, stmt statement.Statement, parameters arrow.RecordBatch) (int64, error) {
	if statement.IsWrite(stmt) {
		return s.Write(ctx, stmt, nil)
	}
	call, isCall := stmt.(statement.Call)
	if !statement.IsUpdate(stmt) && (!isCall || call.Procedure == statement.BeginBatch) {
		// A syntax error is the more useful one.
		if _, err := s.Describe(ctx, stmt, nil); err != nil {
			return 0, err
		}
		return 0, pushdown.Errorf(pushdown.InvalidArgument, "the statement returns rows; run it as a query, not an update")
	}
	_, _, err := s.execute(ctx, stmt, parameters)
	return 0, err
}

func (s *Session) request(ctx context.Context, parsed statement.Query, parameters arrow.RecordBatch) (bind.Request, error) {
	current, err := s.current(ctx)
	return s.requestWith(current, parsed, parameters), err
}

func (s *Session) requestWith(current values, parsed statement.Query, parameters arrow.RecordBatch) bind.Request {
	return bind.Request{
		Principal: s.Principal(), Settings: current.settings(), SQL: parsed.SQL, Parameters: parameters,
		Views: s.temporaryViews(), Streams: s.manager.Streams,
	}
}

// execute carries out any statement but a query or a write, and returns its answer.
func (s *Session) execute(ctx context.Context, stmt statement.Statement, parameters arrow.RecordBatch) (_ *arrow.Schema, answer rows, err error) {
	switch parsed := stmt.(type) {
	case statement.ShowStreams:
		answer, err = s.showStreams(ctx)
		return streamsSchema, answer, err
	case statement.Call:
		answer, err = s.atOnce(stmt, func() (rows, error) { return s.call(ctx, parsed, parameters) })
		return callSchemas[parsed.Procedure], answer, err
	}
	if parameters != nil {
		return nil, nil, pushdown.Errorf(pushdown.InvalidArgument, "only a query takes parameters")
	}
	switch parsed := stmt.(type) {
	case statement.Begin:
		answer, err = changed("transaction", "begun"), s.part.Begin(parsed.ReadOnly)
	case statement.Commit:
		answer, err = changed("transaction", "committed"), s.part.End(ctx, true, true)
	case statement.Rollback:
		answer, err = changed("transaction", "rolled back"), s.part.End(ctx, false, true)
	case statement.Show:
		current, err := s.Values(ctx)
		return textSchema(parsed.Name), rows{{pushdown.TextValue(current[parsed.Name])}}, err
	case statement.Reset:
		if err = s.Reset(parsed.Name); err == nil {
			answer, err = s.settingRows(ctx, parsed.Name)
		}
	case statement.Set:
		answer, err = s.change(ctx, parsed.Name, func(current values) (values, error) {
			return s.check(ctx, current, parsed.Name, parsed.Value)
		})
	case statement.Use:
		answer, err = s.change(ctx, catalogSetting, func(current values) (values, error) {
			place, err := s.queries().Catalog().Use(ctx, s.Principal(), current.place(), parsed.Parts...)
			return placeValues(place), err
		})
	default:
		answer, err = s.atOnce(stmt, func() (rows, error) { return s.manage(ctx, stmt) })
	}
	return changedSchema, answer, err
}

// manage runs a statement about views, tables or streams.
func (s *Session) manage(ctx context.Context, stmt statement.Statement) (rows, error) {
	request, err := s.request(ctx, statement.Query{}, nil)
	if err != nil {
		return nil, err
	}
	switch parsed := stmt.(type) {
	case statement.CreateView:
		return s.createView(ctx, request, parsed)
	case statement.DropView:
		return s.dropView(ctx, request, parsed)
	case statement.RenameView:
		return s.renameView(ctx, request, parsed)
	case statement.Refresh:
		request.SQL = query.SelectAll(parsed.Name...)
		return changed(strings.Join(parsed.Name, "."), "refreshed"), s.queries().Refresh(ctx, request)
	case statement.Analyze:
		return s.analyze(ctx, request, parsed.Name)
	case statement.CreateStream:
		return s.createStream(ctx, request, parsed)
	case statement.AlterStream:
		return changed(parsed.Name, "altered"), s.manager.Streams.Alter(ctx, s.Principal(), parsed.Name, parsed.Options)
	case statement.DropStream:
		return dropped(parsed.Name, parsed.IfExists, s.manager.Streams.Drop(ctx, s.Principal(), parsed.Name))
	}
	return nil, pushdown.Errorf(pushdown.Internal, "internal error: nothing runs a %T", stmt)
}

// settingRows lists a setting, and those that change with it.
func (s *Session) settingRows(ctx context.Context, name string) (answer rows, _ error) {
	current, err := s.Values(ctx)
	for _, affected := range affectedBy(name) {
		answer = append(answer, changed(affected, current[affected])...)
	}
	return answer, err
}

// change saves what a statement changes, if the client has shown that it
// returns its token. Otherwise its next query would silently miss the change.
func (s *Session) change(ctx context.Context, name string, changesTo func(values) (values, error)) (rows, error) {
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
	return s.settingRows(ctx, name)
}
