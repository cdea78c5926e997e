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
	"flightgate/internal/query/bind"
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
	return s.queries().Catalog().WithTemporary(s.temporaryViews())
}

func (s *Session) createView(ctx context.Context, request bind.Request, create statement.CreateView) (_ rows, err error) {
	tables, who := s.queries().Catalog(), s.Principal()
	view := catalog.View{SQL: create.SQL, Aliases: create.Columns, Definition: create.Using, Temporary: create.Temporary}
	if view.From, err = tables.Complete(who, request.Settings.Place); err != nil {
		return nil, err
	}
	if view.Place, view.Name, err = tables.Locate(ctx, who, view.From, create.Name...); err != nil {
		return nil, err
	}
	if err := s.queries().CheckView(ctx, request, &view); err != nil {
		return nil, err
	}
	if view.Temporary {
		err = s.keepTemporary(view, create.Replace)
	} else {
		err = tables.CreateView(ctx, who, view, create.Replace)
	}
	name := strings.Join(view.FullName(), ".")
	if create.IfNotExists && pushdown.CodeOf(err) == pushdown.AlreadyExists {
		return changed(name, exists), nil
	}
	return changed(name, "created"), err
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
	switch _, taken := s.saved[key]; {
	case !IsToken(s.client.Token):
		return pushdown.Errorf(pushdown.FailedPrecondition, "the view would not last, because this call carried no session; "+
			"return this response's cookie or authorization header and repeat the statement")
	case taken && !replace:
		return pushdown.Errorf(pushdown.AlreadyExists, "temporary view %s already exists; use CREATE OR REPLACE", view.Name)
	case size > maxTemporaryBytes:
		return pushdown.Errorf(pushdown.ResourceExhausted, "a session's temporary views may hold %d bytes in all", maxTemporaryBytes)
	}
	s.save(values{key: string(encoded)})
	return nil
}

// findView returns where a name's view would be, and the session's own if that is what it means.
func (s *Session) findView(ctx context.Context, request bind.Request, parts []string) (place catalog.Place, name string, temporary *catalog.View, err error) {
	place, name, err = s.queries().Catalog().Locate(ctx, s.Principal(), request.Settings.Place, parts...)
	for _, view := range request.Views {
		if pushdown.SameName(view.Name, name) && (len(parts) == 1 || view.Place == place) {
			temporary = &view
		}
	}
	return place, name, temporary, err
}

func (s *Session) forgetTemporary(name string) {
	s.saved = s.manager.store.update(s.key, func(saved values) { delete(saved, viewKey(name)) })
}

func (s *Session) dropView(ctx context.Context, request bind.Request, drop statement.DropView) (rows, error) {
	place, name, temporary, err := s.findView(ctx, request, drop.Name)
	switch {
	case err != nil:
	case temporary != nil:
		s.forgetTemporary(name)
	default:
		err = s.queries().Catalog().DropView(s.Principal(), place, name)
	}
	return dropped(strings.Join(drop.Name, "."), drop.IfExists, err)
}

func (s *Session) renameView(ctx context.Context, request bind.Request, rename statement.RenameView) (rows, error) {
	place, name, temporary, err := s.findView(ctx, request, rename.Name)
	_, isTaken := s.saved[viewKey(rename.To)]
	switch isRespelt := pushdown.SameName(name, rename.To); {
	case err != nil:
	case temporary == nil:
		err = s.queries().Catalog().RenameView(ctx, s.Principal(), place, name, rename.To)
	case isTaken && !isRespelt:
		err = pushdown.Errorf(pushdown.AlreadyExists, "temporary view %s already exists; drop it first", rename.To)
	default:
		temporary.Name = rename.To
		if err = s.keepTemporary(*temporary, true); err == nil && !isRespelt {
			s.forgetTemporary(name)
		}
	}
	if rename.IfExists && pushdown.CodeOf(err) == pushdown.NotFound {
		return nil, nil
	}
	return changed(strings.Join(rename.Name, "."), "renamed to "+rename.To), err
}

// analyze counts one table's rows, or with no name those of the current schema's tables.
func (s *Session) analyze(ctx context.Context, request bind.Request, name []string) (answer rows, err error) {
	names := [][]string{name}
	if name == nil {
		names, err = s.unrestrictedTables(ctx, request.Settings.Place)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		request.SQL = query.SelectAll(names[i]...)
		err = s.queries().Analyze(ctx, request, func(table string, size pushdown.Estimate) {
			about := map[bool]string{false: "about "}[size.Counted]
			answer = append(answer, changed(table, fmt.Sprintf("%s%d rows, %d bytes", about, size.TableRows, size.Bytes))...)
		})
	}
	return answer, err
}

func (s *Session) unrestrictedTables(ctx context.Context, place catalog.Place) (names [][]string, err error) {
	if place, err = s.queries().Catalog().Complete(s.Principal(), place); err != nil {
		return nil, err
	}
	tables, err := s.queries().Catalog().Tables(ctx, s.Principal(), place.Catalog)
	for _, table := range tables {
		if name := []string{place.Catalog, table.Schema, table.Table}; table.Schema == place.Schema {
			entry, err := s.queries().Catalog().Resolve(ctx, s.Principal(), place, name...)
			if entry.Restriction == nil && pushdown.CodeOf(err) != pushdown.PermissionDenied {
				names = append(names, name)
			}
		}
	}
	return names, err
}
