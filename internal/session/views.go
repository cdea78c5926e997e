package session

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/query"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// A session keeps its temporary views beside its settings, as JSON.
const (
	viewPrefix        = "view "
	maxTemporaryBytes = 1 << 20
)

func viewKey(name string) string { return viewPrefix + pushdown.FoldName(name) }

func isViewKey(key, _ string) bool { return strings.HasPrefix(key, viewPrefix) }

func (s *Session) temporaryViews() (views []catalog.View) {
	for _, key := range slices.Sorted(maps.Keys(s.saved)) {
		var view catalog.View
		if isViewKey(key, "") && json.Unmarshal([]byte(s.saved[key]), &view) == nil {
			views = append(views, view)
		}
	}
	return views
}

// Catalog returns the catalog with the session's temporary views in it.
func (s *Session) Catalog() *catalog.Catalog {
	return s.manager.catalog.WithTemporary(s.temporaryViews())
}

// report is the answer to a statement about views or tables: names and values.
type report [2][]string

func (r *report) add(name, value string) { r[0], r[1] = append(r[0], name), append(r[1], value) }

// manage runs a statement about views, tables or streams. It reports false for any other.
func (s *Session) manage(ctx context.Context, stmt Statement) (answer report, handled bool, err error) {
	request, err := s.request(ctx, statement.Query{}, nil)
	var run func() error
	switch parsed := stmt.parsed.(type) {
	case statement.CreateView:
		run = func() error { return s.createView(ctx, request, parsed, &answer) }
	case statement.DropView:
		run = func() error { return s.dropView(ctx, request, parsed, &answer) }
	case statement.Refresh:
		request.SQL = query.SelectAll(parsed.Name...)
		answer.add(strings.Join(parsed.Name, "."), "refreshed")
		run = func() error { return s.manager.queries.Refresh(ctx, request) }
	case statement.Analyze:
		run = func() error { return s.analyze(ctx, request, parsed.Name, &answer) }
	case statement.CreateStream, statement.AlterStream, statement.DropStream:
		run = func() error { return s.defineStream(ctx, request, parsed, &answer) }
	default:
		return answer, false, nil
	}
	if err == nil {
		err = run()
	}
	return answer, true, err
}

func (s *Session) createView(ctx context.Context, request query.Request, create statement.CreateView, answer *report) (err error) {
	tables, who := s.manager.catalog, s.Principal()
	view := catalog.View{SQL: create.SQL, Aliases: create.Columns, Definition: create.Using, Temporary: create.Temporary}
	if view.From, err = tables.Complete(who, request.Settings.Place); err != nil {
		return err
	}
	if view.Place, view.Name, err = tables.Locate(ctx, who, view.From, create.Name...); err != nil {
		return err
	}
	if err := s.manager.queries.CheckView(ctx, request, &view); err != nil {
		return err
	}
	if view.Temporary {
		err = s.keepTemporary(view, create.Replace)
	} else {
		err = tables.CreateView(ctx, who, view, create.Replace)
	}
	if name := strings.Join(view.FullName(), "."); create.IfNotExists && pushdown.CodeOf(err) == pushdown.AlreadyExists {
		answer.add(name, "exists")
		return nil
	} else if err == nil {
		answer.add(name, "created")
	}
	return err
}

func (s *Session) keepTemporary(view catalog.View, replace bool) error {
	encoded, err := json.Marshal(view)
	if err != nil {
		return err
	}
	key, size := viewKey(view.Name), len(encoded)
	for other, value := range s.saved {
		if other != key {
			size += len(value)
		}
	}
	switch _, exists := s.saved[key]; {
	case !IsToken(s.client.Token):
		return pushdown.Errorf(pushdown.FailedPrecondition, "the view would not last, because this call carried no session; "+
			"return this response's cookie or authorization header and repeat the statement")
	case exists && !replace:
		return pushdown.Errorf(pushdown.AlreadyExists, "temporary view %s already exists; use CREATE OR REPLACE", view.Name)
	case size > maxTemporaryBytes:
		return pushdown.Errorf(pushdown.ResourceExhausted, "a session's temporary views may hold %d bytes in all", maxTemporaryBytes)
	}
	s.save(values{key: string(encoded)})
	return nil
}

func (s *Session) dropView(ctx context.Context, request query.Request, drop statement.DropView, answer *report) error {
	place, name, err := s.manager.catalog.Locate(ctx, s.Principal(), request.Settings.Place, drop.Name...)
	isNamed := func(view catalog.View) bool {
		return pushdown.SameName(view.Name, name) && (len(drop.Name) == 1 || view.Place == place)
	}
	switch {
	case err != nil:
	case slices.ContainsFunc(request.Views, isNamed):
		s.saved = s.manager.store.update(s.key, func(saved values) { delete(saved, viewKey(name)) })
	default:
		err = s.manager.catalog.DropView(s.Principal(), place, name)
	}
	if drop.IfExists && pushdown.CodeOf(err) == pushdown.NotFound {
		return nil
	}
	answer.add(strings.Join(drop.Name, "."), "dropped")
	return err
}

func (s *Session) analyze(ctx context.Context, request query.Request, name []string, answer *report) error {
	names := [][]string{name}
	if name == nil {
		place, err := s.manager.catalog.Complete(s.Principal(), request.Settings.Place)
		if err != nil {
			return err
		}
		tables, err := s.manager.catalog.Tables(ctx, s.Principal(), place.Catalog)
		if names = nil; err != nil {
			return err
		}
		for _, table := range tables {
			name := []string{place.Catalog, table.Schema, table.Table}
			if table.Schema != place.Schema {
				continue
			}
			entry, err := s.manager.catalog.Resolve(ctx, s.Principal(), place, name...)
			if entry.Restriction == nil && pushdown.CodeOf(err) != pushdown.PermissionDenied {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		request.SQL = query.SelectAll(name...)
		if err := s.manager.queries.Analyze(ctx, request, func(table string, size pushdown.Estimate) {
			about := map[bool]string{false: "about "}[size.Counted]
			answer.add(table, fmt.Sprintf("%s%d rows, %d bytes", about, size.TableRows, size.Bytes))
		}); err != nil {
			return err
		}
	}
	return nil
}
