package bind

import (
	"cmp"
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/cache"
	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// Binder binds queries against one catalog. It is safe for concurrent use.
type Binder struct {
	engine    engine.Engine
	catalog   *catalog.Catalog
	version   string
	templates *cache.Cache[string, *template]
}

// New takes the version that version() reports.
func New(e engine.Engine, tables *catalog.Catalog, version string) *Binder {
	return &Binder{e, tables, version, cache.New[string, *template](maxTemplateBytes)}
}

// WithCatalog returns the binder for another view of its catalog.
func (b *Binder) WithCatalog(tables *catalog.Catalog) *Binder {
	with := *b
	with.catalog = tables
	return &with
}

// Bind binds a query with its parameters, and finds its columns.
func (b *Binder) Bind(ctx context.Context, request Request) (*Query, error) {
	return withSurvey(ctx, b, request, b.bind)
}

func (b *Binder) bind(ctx context.Context, request Request) (*Query, error) {
	if !request.HasParameters() {
		return b.bindWith(ctx, request, nil)
	}
	q, err := b.bindWith(ctx, request, &arguments{batch: request.Parameters})
	if err != nil {
		if q, again := b.bindWith(ctx, request, &arguments{batch: request.Parameters, bareIntegers: true}); again == nil {
			return q, nil
		}
	}
	return q, err
}

func (b *Binder) bindWith(ctx context.Context, request Request, args *arguments) (*Query, error) {
	q, err := b.resolve(ctx, request, args)
	if err != nil {
		return nil, err
	}
	if count := len(q.Tree.Parameters); count > 0 {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "the query has %d parameters, but none were bound", count)
	}
	shape, err := b.describe(ctx, q)
	q.Columns = shape.Columns
	return q, err
}

// Tables returns those that a query reads. It may have parameters.
func (b *Binder) Tables(ctx context.Context, request Request) ([]*Table, error) {
	q, err := b.resolve(ctx, request, nil)
	if err != nil {
		return nil, engine.WithoutSQL(err)
	}
	return q.Tables, nil
}

// resolve parses and checks a query, and resolves its tables. With arguments it
// also puts constants in place of the parameters.
func (b *Binder) resolve(ctx context.Context, request Request, args *arguments) (_ *Query, err error) {
	if strings.ContainsRune(request.SQL, 0) {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "SQL cannot hold a NUL byte; write chr(0), or bind a parameter")
	}
	who := request.Principal
	q := &Query{Request: request, Engine: b.engine, Binder: b.engine.Binder(who.ID()), byName: map[string]*Table{}}
	if q.Settings.Place = (catalog.Place{}); len(b.catalog.Names(who)) > 0 {
		if q.Settings.Place, err = b.catalog.Complete(who, request.Settings.Place); err != nil {
			return nil, err
		}
	}
	if q.Tree, err = sqltree.Parse(ctx, q.Binder, q.SQL); err != nil {
		return nil, err
	}
	if args != nil {
		if err := args.substitute(ctx, q.Binder, q.Tree); err != nil {
			return nil, err
		}
	}
	r := resolver{ctx: ctx, query: q, lasting: b.catalog, catalog: b.catalog.WithTemporary(q.Views), place: q.Settings.Place, arguments: args}
	if err := r.expand(q.Tree); err != nil {
		return nil, err
	}
	if err := revealHidden(ctx, q); err != nil {
		return nil, err
	}
	if err := CheckAllowed(q.Tree.Root); err != nil {
		return nil, err
	}
	var columns []arrow.Field
	for _, table := range q.Tables {
		columns = append(columns, table.Columns...)
	}
	if err := KeepOwnOrder(ctx, q.Binder, q.Tree, columns); err != nil {
		return nil, err
	}
	q.setScope()
	q.Scope.Version, q.Scope.Constants = b.catalog.Version(), b.constants(q)
	if !b.catalog.IsAdmin(who) {
		q.Scope.Audience = who.ID()
	}
	return q, nil
}

// constants overrides those functions in the query that would otherwise describe DuckDB.
func (b *Binder) constants(q *Query) (constants []engine.Constant) {
	user, place := cmp.Or(q.Principal.Name, "anonymous"), q.Settings.Place
	texts := map[string]string{
		"current_user": user, "session_user": user, "current_role": user, "user": user,
		"current_database": place.Catalog, "current_catalog": place.Catalog, "current_schema": place.Schema,
		"version": strings.TrimSpace("Flightgate " + b.version),
	}
	for n := range sqltree.All[sqltree.Expression](q.Tree.Root) {
		name := sqltree.CalledName(n)
		if text, ok := texts[name]; ok && (name != "version" || sqltree.Is[*sqltree.Call](n)) {
			constants = append(constants, engine.Constant{Function: name, Text: text})
			delete(texts, name)
		}
	}
	return constants
}
