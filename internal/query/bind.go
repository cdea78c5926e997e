package query

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// maxSQLBytes is the longest query, parameters included.
const maxSQLBytes = 4 << 20

// boundQuery is a user's query with its tables resolved, each once.
type boundQuery struct {
	ctx     context.Context
	service *Service
	request Request
	place   catalog.Place

	// sql is the user's text, or a rewriting of it; tree is that text parsed.
	sql       string
	tree      *tree
	rewritten bool

	tables map[string]catalog.Entry // by nameKey, as the query spells them
	scope  engine.Scope
}

func nameKey(parts []string) string { return strings.Join(parts, "\x00") }

// bind parses and checks a query and resolves its tables. With arguments it
// also puts constants in place of the parameters. No binder is held while a
// source is asked, since a source may be slow.
func (s *Service) bind(ctx context.Context, request Request, args *arguments) (*boundQuery, error) {
	if strings.ContainsRune(request.SQL, 0) {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "SQL cannot hold a NUL byte; write chr(0), or bind a parameter")
	}
	q := &boundQuery{ctx: ctx, service: s, request: request, tables: map[string]catalog.Entry{}}
	var err error
	if len(s.catalog.Names(request.Principal)) > 0 {
		if q.place, err = s.catalog.Complete(request.Principal, request.Settings.Place); err != nil {
			return nil, err
		}
	}
	if err := s.engine.Bind(ctx, func(binder *engine.Binder) error {
		if err := q.parse(binder, request.SQL); err != nil || args == nil {
			return err
		}
		return q.substitute(binder, *args)
	}); err != nil {
		return nil, err
	}
	if err := q.expandCatalogViews(q.tree); err != nil {
		return nil, err
	}
	if err := q.applyEdits(); err != nil {
		return nil, err
	}
	if err := checkAllowed(q.tree.root()); err != nil {
		return nil, err
	}
	if size := constantSize(q.tree.root()); size > largestConstant {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted,
			"a constant in the query has about %.3g elements, and the limit is %d; put range() in FROM to stream its rows", size, largestConstant)
	}
	return q, q.resolve()
}

func (q *boundQuery) parse(binder *engine.Binder, sql string) (err error) {
	if len(sql) > maxSQLBytes {
		return pushdown.Errorf(pushdown.ResourceExhausted, "the query has %d bytes, and the limit is %d", len(sql), maxSQLBytes)
	}
	q.sql = sql
	q.tree, err = parse(binder, sql)
	return q.ownError(err)
}

// ownError keeps generated SQL out of an error.
func (q *boundQuery) ownError(err error) error {
	if q.rewritten {
		return engine.WithoutSQL(err)
	}
	return err
}

func (q *boundQuery) substitute(binder *engine.Binder, args arguments) (err error) {
	positions := parameterPositions(q.tree)
	if args.batch != nil && int(args.batch.NumCols()) != len(positions) {
		return pushdown.Errorf(pushdown.InvalidArgument, "the query has %d parameters, but %d were bound", len(positions), args.batch.NumCols())
	}
	if err := q.tree.keepNames(binder, isParameter); err != nil {
		return err
	}
	q.tree.root().walk(func(n node) {
		if name := n.text("identifier"); err == nil && isParameter(n) {
			var constant string
			constant, err = args.constant(name, positions[name])
			q.tree.replaceExpression(n, constant)
		}
	})
	return err
}

// applyEdits makes the edited tree the query.
func (q *boundQuery) applyEdits() error {
	if !q.tree.edited() {
		return nil
	}
	q.rewritten = true
	return q.service.engine.Bind(q.ctx, func(binder *engine.Binder) error {
		sql, err := q.tree.print(binder)
		if err != nil {
			return err
		}
		return q.parse(binder, sql)
	})
}

func (q *boundQuery) resolve() (err error) {
	q.scope = engine.Scope{
		Version: q.service.catalog.Version(), Catalog: q.place.Catalog, Schema: q.place.Schema,
		TimeZone: q.request.Settings.TimeZone, Constants: q.gatewayConstants(),
	}
	byFullName := map[string]catalog.Entry{}
	eachTable(q.tree.root(), nil, func(table node) {
		name := table.tableName()
		if _, done := q.tables[nameKey(name)]; done || err != nil {
			return
		}
		var entry catalog.Entry
		if entry, err = q.service.catalog.Resolve(q.ctx, q.request.Principal, q.place, respell(name, informationShadow, informationSchema)...); err != nil {
			return
		}
		full := respell(entry.FullName(), informationSchema, informationShadow)
		key := pushdown.FoldName(nameKey(full))
		first, seen := byFullName[key]
		switch {
		case !seen:
			byFullName[key] = entry
			q.scope.Shadows = append(q.scope.Shadows,
				engine.Shadow{Catalog: full[0], Schema: full[1], Table: full[2], Columns: entry.Table.Schema().Fields()})
		case slices.Equal(first.FullName(), entry.FullName()):
			entry = first // one snapshot, however it is spelt
		default:
			err = pushdown.Errorf(pushdown.InvalidArgument, "one query cannot use both %s and %s, whose names differ only in case",
				strings.Join(first.FullName(), "."), strings.Join(full, "."))
		}
		q.tables[nameKey(name)], q.tables[nameKey(full)] = entry, entry
	})
	return err
}

// gatewayConstants overrides those functions in the query that would otherwise
// describe DuckDB.
func (q *boundQuery) gatewayConstants() (constants []engine.Constant) {
	user := cmp.Or(q.request.Principal.Name, "anonymous")
	texts := map[string]string{
		"current_user": user, "session_user": user, "current_role": user, "user": user,
		"current_database": q.place.Catalog, "current_catalog": q.place.Catalog, "current_schema": q.place.Schema,
		"version": strings.TrimSpace("Flightgate " + q.service.version),
	}
	q.tree.root().walk(func(n node) {
		name := calledName(n)
		if text, ok := texts[name]; ok && (name != "version" || n.class() == "FUNCTION") {
			constants = append(constants, engine.Constant{Function: name, Text: text})
			delete(texts, name)
		}
	})
	return constants
}

// calledName is the function that n may call. DuckDB parses current_date and
// its kin as columns.
func calledName(n node) string {
	if names := n.list("column_names"); len(names) == 1 {
		return pushdown.FoldName(n.texts("column_names")[0])
	}
	return n.function()
}

// withBinder lends a binder that is set to the query's scope.
func (q *boundQuery) withBinder(use func(*engine.Binder) error) error {
	return q.service.engine.Bind(q.ctx, func(binder *engine.Binder) error {
		binder.SetScope(q.scope)
		return use(binder)
	})
}

func (q *boundQuery) describe() (shape engine.Shape, err error) {
	err = q.withBinder(func(binder *engine.Binder) error {
		shape, err = binder.Describe(q.sql)
		return err
	})
	return shape, q.ownError(err)
}
