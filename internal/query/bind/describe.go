package bind

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

var textType = pushdown.Type{Kind: pushdown.Varchar}

func (b *Binder) describe(ctx context.Context, q *Query) (engine.Shape, error) {
	if a := q.abridge(ctx); a != nil {
		if shape, err := q.Binder.Describe(ctx, q.Scope, a.sql); err == nil {
			shape.Columns = withOrigins(q, shape.Columns)
			return shape, nil
		}
	}
	shape, err := q.Binder.Describe(ctx, q.Scope, q.Tree.SQL)
	if q.Tree.SQL != q.SQL { // an error should quote only the user's own text
		err = engine.WithoutSQL(err)
	}
	shape.Columns = withOrigins(q, shape.Columns)
	return shape, err
}

// Describe returns a query's columns and parameters, whether or not those are bound.
func (b *Binder) Describe(ctx context.Context, request Request) (engine.Shape, error) {
	return withSurvey(ctx, b, request, b.shapeOf)
}

func (b *Binder) shapeOf(ctx context.Context, request Request) (engine.Shape, error) {
	if shape, err := b.describeTemplate(ctx, request); shape.Columns != nil || err != nil {
		return shape, err
	}
	q, err := b.resolve(ctx, request, nil)
	if unnamed, ok := errors.AsType[unnamedStream](err); ok {
		return b.describeUnnamed(ctx, request, unnamed)
	} else if err != nil {
		return engine.Shape{}, err
	}
	shape, err := b.describe(ctx, q)
	count := len(q.Tree.Parameters)
	if count == 0 || err == nil && shape.Columns != nil && !request.HasParameters() {
		return shape, err
	}
	if shape.Parameters == nil {
		shape.Parameters = slices.Repeat([]arrow.Field{textType.Field("")}, count)
	}
	return b.withBoundColumns(ctx, request, shape)
}

// withBoundColumns finds the columns that the request's parameters give, or else
// NULLs in their place: one parameter of unknown type erases the whole schema.
func (b *Binder) withBoundColumns(ctx context.Context, request Request, shape engine.Shape) (_ engine.Shape, err error) {
	var q *Query
	if request.HasParameters() {
		q, err = b.BindTemplate(ctx, request)
	} else {
		q, err = b.bindWith(ctx, request, &arguments{})
	}
	if err == nil {
		shape.Columns = q.Columns
	}
	return shape, err
}

// describeUnnamed describes a query whose columns depend on a stream's name. Until
// that is bound it promises one column of NULLs, as no columns would mean an update.
func (b *Binder) describeUnnamed(ctx context.Context, request Request, unnamed unnamedStream) (engine.Shape, error) {
	parsed, err := sqltree.Parse(ctx, b.engine.Binder(request.Principal.ID()), request.SQL)
	if err != nil {
		return engine.Shape{}, err
	}
	shape := engine.Shape{Columns: []arrow.Field{textType.Field("unknown")}, Parameters: slices.Repeat([]arrow.Field{textType.Field("")}, len(parsed.Parameters))}
	if position, ok := parsed.Parameters[unnamed.batch]; ok && position < len(shape.Parameters) {
		shape.Parameters[position] = pushdown.Type{Kind: pushdown.BigInt}.Field("")
	}
	if request.HasParameters() {
		return b.withBoundColumns(ctx, request, shape)
	}
	return shape, nil
}
