package query

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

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

	// tree is the user's text, or a rewriting of it, parsed.
	tree *tree

	shadows     []*boundTable
	tables      map[string]*boundTable // by nameKey, as the query spells them
	viewsUsed   []string
	viewDigests []string
	scope       engine.Scope
	// hasNullArguments says that NULLs stand for parameters that are not yet known.
	hasNullArguments bool
	permits          []permit
	batches          []BatchRead
	follows          *streamUse
}

// boundTable is a table's snapshot and its shadow.
type boundTable struct {
	catalog.Entry
	identity string
	name     []string // the shadow's
	columns  []arrow.Field
	revealed []string // the hidden ones among them
	// peeled are conditions on it that the query's tree no longer has.
	peeled []pushdown.Expr
}

func (t *boundTable) hasColumn(name string) bool {
	return slices.ContainsFunc(t.columns, func(f arrow.Field) bool { return pushdown.SameName(f.Name, name) })
}

func nameKey(parts []string) string { return strings.Join(parts, "\x00") }

// bind parses and checks a query and resolves its tables. With arguments it
// also puts constants in place of the parameters. No binder is held while a
// source is asked, since a source may be slow.
func (s *Service) bind(ctx context.Context, request Request, args *arguments) (*boundQuery, error) {
	if strings.ContainsRune(request.SQL, 0) {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "SQL cannot hold a NUL byte; write chr(0), or bind a parameter")
	}
	q := &boundQuery{ctx: ctx, service: s, request: request, tables: map[string]*boundTable{}}
	var err error
	if len(s.catalog.Names(request.Principal)) > 0 {
		if q.place, err = s.catalog.Complete(request.Principal, request.Settings.Place); err != nil {
			return nil, err
		}
	}
	if q.tree, err = q.reparse(request.SQL); err != nil {
		return nil, err
	}
	if args != nil {
		q.hasNullArguments = args.batch == nil
		if err := q.withBinder(func(binder *engine.Binder) error { return q.substitute(binder, *args) }); err != nil {
			return nil, err
		}
	}
	if err := q.expand(&q.tree, namespace{catalog: s.catalog.WithTemporary(request.Views), place: q.place}); err != nil {
		return nil, err
	}
	if err := q.revealHidden(); err != nil {
		return nil, err
	}
	if err := checkAllowed(q.tree.root()); err != nil {
		return nil, err
	}
	if err := q.limitGrowth(); err != nil {
		return nil, err
	}
	q.scope = engine.Scope{
		Version: s.catalog.Version(), Catalog: q.place.Catalog, Schema: q.place.Schema,
		TimeZone: request.Settings.TimeZone, Constants: q.gatewayConstants(),
	}
	if !s.catalog.IsAdmin(request.Principal) {
		q.scope.Audience = request.Principal.ID()
	}
	for _, table := range q.shadows {
		q.scope.Shadows = append(q.scope.Shadows,
			engine.Shadow{Catalog: table.name[0], Schema: table.name[1], Table: table.name[2], Columns: table.columns})
	}
	return q, nil
}

func (q *boundQuery) reparse(sql string) (parsed *tree, err error) {
	if len(sql) > maxSQLBytes {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "the query has %d bytes, and the limit is %d", len(sql), maxSQLBytes)
	}
	err = q.withBinder(func(binder *engine.Binder) error {
		parsed, err = parse(binder, sql)
		return err
	})
	return parsed, err
}

// print returns a tree's SQL, which is its own text unless it has been edited.
func (q *boundQuery) print(t *tree) (sql string, err error) {
	if !t.edited() {
		return t.sql, nil
	}
	err = q.withBinder(func(binder *engine.Binder) error {
		sql, err = t.print(binder)
		return err
	})
	return sql, err
}

// ownError keeps generated SQL out of an error.
func (q *boundQuery) ownError(err error) error {
	if q.tree.sql != q.request.SQL {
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

// applyEdits replaces an edited tree with that of its SQL.
func (q *boundQuery) applyEdits(t **tree) error {
	if !(*t).edited() {
		return nil
	}
	sql, err := q.print(*t)
	if err == nil {
		*t, err = q.reparse(sql)
	}
	return engine.WithoutSQL(err)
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
	return q.service.engine.Bind(q.ctx, q.request.Principal.ID(), func(binder *engine.Binder) error {
		binder.SetScope(q.scope)
		return use(binder)
	})
}

func (q *boundQuery) describe() (shape engine.Shape, err error) {
	err = q.withBinder(func(binder *engine.Binder) error {
		shape, err = binder.Describe(q.tree.sql)
		return err
	})
	return shape, q.ownError(nameTooLarge(err, q.service.limits.Get()))
}
