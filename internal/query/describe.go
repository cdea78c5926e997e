package query

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// bindRow binds a query with one row of its parameters, and gives its columns.
func (s *Service) bindRow(ctx context.Context, request Request, row int) (*boundQuery, []arrow.Field, error) {
	if q, err := s.bindPeeled(ctx, request, row); err != nil {
		return nil, nil, err
	} else if q != nil {
		if shape, err := q.describe(); err == nil { // an error should quote the user's own text
			return q, q.withOrigins(shape.Columns), nil
		}
	}
	attempt := func(args *arguments) (*boundQuery, []arrow.Field, error) {
		q, err := s.bind(ctx, request, args)
		if err != nil {
			return nil, nil, err
		}
		if count := len(parameterPositions(q.tree)); count > 0 {
			return nil, nil, pushdown.Errorf(pushdown.InvalidArgument, "the query has %d parameters, but none were bound", count)
		}
		shape, err := q.describe()
		return q, q.withOrigins(shape.Columns), err
	}
	if !request.hasParameters() {
		return attempt(nil)
	}
	q, columns, err := attempt(&arguments{batch: request.Parameters, row: row})
	if err != nil {
		if q, columns, again := attempt(&arguments{request.Parameters, row, true}); again == nil {
			return q, columns, nil
		}
	}
	return q, columns, err
}

func (r Request) hasParameters() bool {
	return r.Parameters != nil && r.Parameters.NumCols() > 0 && r.Parameters.NumRows() > 0
}

// Describe returns a query's result and parameter schemas without running it.
func (s *Service) Describe(ctx context.Context, request Request) (_ Description, err error) {
	defer pushdown.Recover(&err)
	q, err := s.bindPeeled(ctx, request, 0)
	isPeeled := q != nil
	if !isPeeled && err == nil {
		q, err = s.bind(ctx, request, nil)
	}
	if unnamed, ok := errors.AsType[unnamedStream](err); ok {
		return s.describeUnnamed(ctx, request, unnamed)
	} else if err != nil {
		return Description{}, err
	}
	if len(parameterPositions(q.tree)) == 0 && !request.Settings.NoPushdown && q.isTimeless() && constantSize(q.tree.root()) <= smallConstant {
		s.engine.RegularizeAhead(request.Principal.ID(), q.scope, q.tree.sql)
	}
	shape, err := q.describe()
	if request.unpeeled = true; isPeeled && (err != nil || request.hasParameters()) {
		return s.Describe(ctx, request)
	}
	shape.Columns = q.withOrigins(shape.Columns)
	if count := len(parameterPositions(q.tree)); count > 0 && (err != nil || shape.Columns == nil || request.hasParameters()) {
		shape, err = s.describeSubstituted(ctx, request, shape, count)
	}
	if err != nil {
		return Description{}, err
	}
	description := Description{resultSchema(shape.Columns, request.Settings), parameterSchema(shape.Parameters, request.Settings)}
	switch request.Mode {
	case Explain:
		description.Schema = resultSchema(explainSchema.Fields(), request.Settings)
	case ExplainAnalyze:
		description.Schema = resultSchema(analyzeSchema.Fields(), request.Settings)
	}
	return description, nil
}

// describeSubstituted finds the columns of a query whose parameters are bound,
// or else hide them: one parameter of unknown type erases the whole schema.
func (s *Service) describeSubstituted(ctx context.Context, request Request, shape engine.Shape, parameters int) (engine.Shape, error) {
	if shape.Parameters == nil {
		shape.Parameters = slices.Repeat([]arrow.Field{pushdown.Type{Kind: pushdown.Varchar}.Field("")}, parameters)
	}
	if request.hasParameters() {
		_, columns, err := s.bindRow(ctx, request, 0)
		return engine.Shape{Columns: columns, Parameters: shape.Parameters}, err
	}
	q, err := s.bind(ctx, request, &arguments{})
	if err != nil {
		return shape, err
	}
	withNulls, err := q.describe()
	return engine.Shape{Columns: q.withOrigins(withNulls.Columns), Parameters: shape.Parameters}, err
}
