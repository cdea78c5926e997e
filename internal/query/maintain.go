package query

import (
	"context"
	"slices"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// CheckView makes sure that a view can be queried, and fills in its columns.
func (s *Service) CheckView(ctx context.Context, request bind.Request, view *catalog.View) (err error) {
	defer pushdown.Recover(&err)
	if view.Definition != nil {
		_, err := s.catalog.Define(ctx, request.Principal, view.From, *view.Definition)
		return err
	}
	if !view.Temporary {
		request.Views = nil
	}
	request.SQL = view.SQL
	q, err := s.binder.Bind(ctx, request)
	if err != nil {
		return err
	}
	columns := q.Columns
	switch {
	case slices.Contains(q.ViewNames, pushdown.FoldName(strings.Join(view.FullName(), "."))):
		return pushdown.Errorf(pushdown.InvalidArgument, "view %s would be defined in terms of itself", view.Name)
	case len(view.Aliases) > len(columns):
		return pushdown.Errorf(pushdown.InvalidArgument, "view %s names %d columns, but its query has %d", view.Name, len(view.Aliases), len(columns))
	}
	for i, field := range result.Schema(columns, result.Types{}).Fields() {
		if i < len(view.Aliases) {
			field.Name = view.Aliases[i]
		}
		view.Columns = append(view.Columns, catalog.Column{Name: field.Name, Type: pushdown.TypeName(columns[i])})
	}
	return nil
}

// SelectAll is the query for every row and column of a table or view.
func SelectAll(name ...string) string {
	quoted := make([]string, len(name))
	for i, part := range name {
		quoted[i] = pushdown.QuoteName(part)
	}
	return "FROM " + strings.Join(quoted, ".")
}

// Refresh drops what is cached of the tables that a query reads.
func (s *Service) Refresh(ctx context.Context, request bind.Request) (err error) {
	defer pushdown.Recover(&err)
	tables, err := s.binder.Tables(ctx, request)
	if err != nil { // the cause may be just what is out of date
		if err := s.catalog.Refresh(ctx, request.Principal); err != nil {
			return err
		}
		if tables, err = s.binder.Tables(ctx, request); err != nil {
			return err
		}
	}
	for _, table := range tables {
		if refresher, ok := table.Unguarded.(pushdown.Refresher); ok {
			if err := refresher.Refresh(ctx); err != nil {
				return table.Restriction.Conceal(err)
			}
		}
	}
	return nil
}

// Analyze counts the rows of each table that a query reads, where its source
// keeps such counts, and calls report with the result.
func (s *Service) Analyze(ctx context.Context, request bind.Request, report func(table string, size pushdown.Estimate)) (err error) {
	defer pushdown.Recover(&err)
	tables, err := s.binder.Tables(ctx, request)
	if err != nil {
		return err
	}
	ctx, options, leave := s.runner.Budget(ctx)
	defer leave()
	for _, table := range tables {
		if table.Restriction != nil {
			return pushdown.Errorf(pushdown.PermissionDenied, "ANALYZE counts all of %s, and a policy hides some of it; use count(*)", table.Restriction.Table)
		}
		var size pushdown.Estimate
		if analyzer, ok := table.Table.(pushdown.Analyzer); ok {
			size, err = analyzer.Analyze(ctx, options)
		} else if estimator, ok := table.Table.Scan().(pushdown.Estimator); ok {
			size, err = estimator.Estimate(ctx, pushdown.PlanOptions{Evaluate: engine.Evaluator(s.engine, request.Settings.TimeZone, s.allocator)})
		}
		if err != nil {
			return err
		}
		report(strings.Join(table.FullName(), "."), size)
	}
	return nil
}

// CheckStream is [bind.Binder.CheckStream].
func (s *Service) CheckStream(ctx context.Context, request bind.Request, source string) (_ bind.StreamQuery, err error) {
	defer pushdown.Recover(&err)
	return s.binder.CheckStream(ctx, request, source)
}
