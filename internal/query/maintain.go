package query

import (
	"context"
	"path"
	"slices"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// CheckView makes sure that a view can be queried, and fills in its columns.
func (s *Service) CheckView(ctx context.Context, request Request, view *catalog.View) (err error) {
	defer pushdown.Recover(&err)
	if view.Definition != nil {
		_, err := s.catalog.Define(ctx, request.Principal, view.From, *view.Definition)
		return err
	}
	if !view.Temporary {
		request.Views = nil
	}
	request.SQL = view.SQL
	q, columns, err := s.bindRow(ctx, request, 0)
	switch {
	case err != nil:
		return err
	case slices.Contains(q.viewsUsed, pushdown.FoldName(strings.Join(view.FullName(), "."))):
		return pushdown.Errorf(pushdown.InvalidArgument, "view %s would be defined in terms of itself", view.Name)
	case len(view.Aliases) > len(columns):
		return pushdown.Errorf(pushdown.InvalidArgument, "view %s names %d columns, but its query has %d", view.Name, len(view.Aliases), len(columns))
	}
	for i, field := range resultSchema(columns, Settings{}).Fields() {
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
func (s *Service) Refresh(ctx context.Context, request Request) (err error) {
	defer pushdown.Recover(&err)
	q, err := s.bind(ctx, request, nil)
	if err != nil { // the cause may be just what is out of date
		if err := s.catalog.Refresh(ctx, request.Principal); err != nil {
			return err
		}
		if q, err = s.bind(ctx, request, nil); err != nil {
			return engine.WithoutSQL(err)
		}
	}
	for _, table := range q.shadows {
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
func (s *Service) Analyze(ctx context.Context, request Request, report func(table string, size pushdown.Estimate)) (err error) {
	defer pushdown.Recover(&err)
	q, err := s.bind(ctx, request, nil)
	if err != nil {
		return engine.WithoutSQL(err)
	}
	options := pushdown.ReadOptions{Allocator: s.newBudget(), SpillDir: s.spillDir}
	for _, table := range q.shadows {
		if table.Restriction != nil {
			return pushdown.Errorf(pushdown.PermissionDenied, "ANALYZE counts all of %s, and a policy hides some of it; use count(*)", table.Restriction.Table)
		}
		var size pushdown.Estimate
		if analyzer, ok := table.Table.(pushdown.Analyzer); ok {
			size, err = analyzer.Analyze(ctx, options)
		} else if estimator, ok := table.Table.Scan().(pushdown.Estimator); ok {
			size, err = estimator.Estimate(ctx, s.planOptions(request.Settings))
		}
		if err != nil {
			return err
		}
		report(strings.Join(table.FullName(), "."), size)
	}
	return nil
}

// PrepareSink makes sure that a stream's rows can be appended to a table, which
// it creates if need be, and returns the table's full name.
func (s *Service) PrepareSink(ctx context.Context, request Request, stream StreamQuery, table []string) (_ []string, err error) {
	defer pushdown.Recover(&err)
	request.Views, request.SQL = nil, "FROM (\n"+stream.SQL+"\n) LIMIT 0"
	write := Write{Table: table, Mode: pushdown.Create, IfExists: Skip, ByName: true}
	l, err := s.newLoader(ctx, request.forWriting(), write)
	if err != nil {
		return nil, err
	}
	name := []string{l.target.Catalog, l.target.Name.Schema, l.target.Name.Table}
	if _, ok := l.target.Source.(pushdown.BatchRecorder); !ok {
		return nil, l.invalid("its source cannot store a batch's id with its rows, which a stream needs to write each row once")
	}
	if stream.Source.mayHold(name) {
		return nil, l.invalid("a stream cannot write into the table that it reads")
	}
	if l.existing == nil {
		_, err = s.Write(ctx, request, write)
		return name, err
	}
	description, err := s.Describe(ctx, request)
	if err == nil {
		_, err = l.destinations(description.Schema.Fields())
	}
	return name, err
}

// mayHold reports whether the rows of the table with this full name may be among
// the referenced table's.
func (r TableRef) mayHold(name []string) bool {
	if r.Definition == nil || r.Name[0] != name[0] {
		return slices.EqualFunc(name, r.Name, pushdown.SameName)
	}
	return slices.ContainsFunc(r.Definition.Paths, func(location string) bool {
		folders := strings.Split(path.Clean(location), "/")
		anyTop, _ := path.Match(folders[0], name[2])
		return anyTop || folders[0] == "." || slices.ContainsFunc(folders, func(folder string) bool { return pushdown.SameName(folder, name[2]) })
	})
}
