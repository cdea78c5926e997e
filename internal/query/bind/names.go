package bind

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// resolver makes one text name nothing but shadows: the query's, a view's or a stream's.
type resolver struct {
	ctx   context.Context
	query *Query
	// Names are looked up in catalog, from place. lasting lacks the session's views.
	catalog, lasting *catalog.Catalog
	place            catalog.Place
	arguments        *arguments
	within           []string   // the views around the text
	stream           *streamUse // set within a stream's query
}

func (r resolver) expand(t *sqltree.Tree) error {
	if err := r.expandShows(t); err != nil {
		return err
	}
	if err := t.Reparse(r.ctx, r.query.Binder); err != nil {
		return err
	}
	var places []*sqltree.Node
	for place := range sqltree.Places(t.Root, nil) {
		if sqltree.Is[sqltree.NamedTable](*place) {
			places = append(places, place)
		}
	}
	for _, place := range places {
		if err := r.resolve(t, place); err != nil {
			return err
		}
	}
	return t.Reparse(r.ctx, r.query.Binder)
}

// resolve gives the table in a place its shadow, or inlines the view or stream there.
func (r resolver) resolve(t *sqltree.Tree, place *sqltree.Node) error {
	switch table := (*place).(type) {
	case *sqltree.TableName:
		if table.Common == nil {
			return r.resolveName(t, place, table)
		}
	case *sqltree.TableFunction:
		switch name := table.Call.Name(); {
		case pathFunctions[name] != "", name == pushdown.StatementName:
			return r.resolveCall(t, place, table)
		case name == readBatchFunction || name == followFunction:
			sql, err := r.inlineStreamCall(table.Call)
			table.Alias = cmp.Or(table.Alias, name)
			inline(t, place, sql)
			return err
		}
	}
	return nil
}

func inline(t *sqltree.Tree, place *sqltree.Node, sql string) {
	*place, t.Edited = &sqltree.RawTable{Named: (*place).(sqltree.NamedTable).Names().Aliases(), SQL: sql}, true
}

func (r resolver) resolveName(t *sqltree.Tree, place *sqltree.Node, table *sqltree.TableName) error {
	if target := r.query.Target; target != nil && len(r.within) == 0 && table.Last == TargetName {
		return r.useGiven(t, place, table, *target)
	} else if rows := r.query.ParameterRows; rows != nil && len(r.within) == 0 && table.Last == ParametersName {
		return r.useGiven(t, place, table, catalog.Entry{Catalog: ParametersName, Name: pushdown.TableName{Schema: "main"}, Table: rows, Unguarded: rows})
	}
	name := respell(table.Name, informationShadow, informationSchema)
	alias := name[len(name)-1]
	entry, err := r.catalog.Resolve(r.ctx, r.query.Principal, r.place, name...)
	if definition, ok := definitionOfName(name); ok && slices.Contains([]pushdown.Code{pushdown.NotFound, pushdown.PermissionDenied}, pushdown.CodeOf(err)) {
		entry, err = r.catalog.Define(r.ctx, r.query.Principal, r.place, definition)
		alias = pathAlias(definition.Paths[0])
	}
	if err != nil {
		return err
	} else if table.At != nil {
		return errTimeTravel
	}
	return r.use(t, place, table.Name, entry, alias)
}

// useGiven gives a table of the request a shadow of its own, as the query may read it by its name too.
func (r resolver) useGiven(t *sqltree.Tree, place *sqltree.Node, table *sqltree.TableName, given catalog.Entry) error {
	shadow := []string{given.Catalog, given.Name.Schema, table.Last}
	if r.query.byName[nameKey(shadow)] == nil {
		r.query.addTable(given, table.Last, shadow)
	}
	if pushdown.SameName(table.Alias, given.Name.Table) {
		DropQualifiers(t.Root, given.FullName())
	}
	*place, t.Edited = sqltree.NewTableName(shadow, table.Names()), true
	return nil
}

// AliasOf returns what a query's columns call a table that has no alias.
func AliasOf(name []string) string {
	if definition, ok := definitionOfName(name); ok {
		return pathAlias(definition.Paths[0])
	}
	return name[len(name)-1]
}

func (r resolver) resolveCall(t *sqltree.Tree, place *sqltree.Node, table *sqltree.TableFunction) error {
	if table.Ordinality == sqltree.WithOrdinality {
		return pushdown.Errorf(pushdown.Unimplemented, "%s cannot be used WITH ORDINALITY; use row_number() OVER ()", table.Call.Name())
	}
	entry, err := r.define(table.Call)
	if err != nil {
		return err
	}
	return r.use(t, place, nil, entry, table.Call.Name())
}

func (r resolver) define(call *sqltree.Call) (catalog.Entry, error) {
	if call.Name() == pushdown.StatementName {
		return r.passThrough(call)
	}
	definition, err := definitionOfCall(call)
	if err != nil {
		return catalog.Entry{}, err
	}
	return r.catalog.Define(r.ctx, r.query.Principal, r.place, definition)
}

// use puts an entry in a place. written is the name that stood there, if one did,
// and alias is what the query's columns call it unless it has its own.
func (r resolver) use(t *sqltree.Tree, place *sqltree.Node, written []string, entry catalog.Entry, alias string) error {
	q, names := r.query, (*place).(sqltree.NamedTable).Names()
	if entry.View != nil {
		if err := r.noteView(*entry.View); err != nil {
			return err
		}
	}
	for _, given := range plan.PermitsOf(entry) {
		if !slices.ContainsFunc(q.Permits, given.Equal) {
			q.Permits = append(q.Permits, given)
		}
	}
	streamed := entry.Table != nil && r.stream != nil && plan.RefOf(entry).Identity() == r.stream.Query.Source.Identity()
	if names.Alias == "" && (entry.Definition != nil || entry.Table == nil || streamed || entry.Catalog == systemCatalog) {
		names.Alias = alias
		if entry.View != nil {
			DropQualifiers(t.Root, entry.View.FullName())
		} else if entry.Definition == nil {
			DropQualifiers(t.Root, entry.FullName())
		}
	}
	if entry.Table == nil {
		sql, err := r.inlineView(*entry.View)
		inline(t, place, sql)
		return err
	}
	shadowOf := r.shadow
	if streamed {
		shadowOf = r.streamShadow
	}
	table, err := shadowOf(entry)
	if err != nil {
		return err
	}
	if entry.Definition == nil && len(r.within) == 0 && r.surelyMeans(written, table.Shadow) {
		q.byName[nameKey(written)] = table
		return nil
	}
	if names.Alias == "" {
		requalify(t.Root, written, table.Shadow)
	}
	*place, t.Edited = sqltree.NewTableName(table.Shadow, names), true
	return nil
}

// surelyMeans reports whether DuckDB is certain to take a name for this shadow.
// It knows no source's default schema, and finds crm.calls ambiguous if crm is
// both a catalog and a schema, so other names are spelt out for it.
func (r resolver) surelyMeans(name, shadow []string) bool {
	if len(name) == 1 {
		name = []string{r.place.Catalog, r.place.Schema, name[0]}
	}
	return slices.EqualFunc(name, shadow, pushdown.SameName)
}

func isQualifiedBy(column *sqltree.Column, qualifier []string) bool {
	return len(column.Names) > len(qualifier) && slices.EqualFunc(column.Names[:len(qualifier)], qualifier, pushdown.SameName)
}

// requalify has the columns that are qualified by a table's name follow it to its new one.
func requalify(root sqltree.Node, from, to []string) {
	for column := range sqltree.All[*sqltree.Column](root) {
		if len(from) > 1 && isQualifiedBy(column, from) {
			column.Names = slices.Concat(to, column.Names[len(from):])
		}
	}
}

// DropQualifiers shortens catalog.schema.table.column to table.column, for a table
// that becomes a subquery.
func DropQualifiers(root sqltree.Node, fullName []string) {
	qualifiers := [][]string{fullName, fullName[1:], {fullName[0], fullName[2]}}
	for column := range sqltree.All[*sqltree.Column](root) {
		if at := slices.IndexFunc(qualifiers, func(qualifier []string) bool { return isQualifiedBy(column, qualifier) }); at >= 0 {
			column.Names = column.Names[len(qualifiers[at])-1:]
		}
	}
}

// shadow gives a table one snapshot, however often and however it is named.
func (r resolver) shadow(entry catalog.Entry) (*Table, error) {
	name, identity := respell(entry.FullName(), informationSchema, informationShadow), plan.RefOf(entry).Identity()
	if entry.Definition != nil {
		name[2] = r.unique(name[2])
	} else if entry.Catalog == systemCatalog {
		name[0] = systemShadow
	}
	for _, table := range r.query.Tables {
		if table.identity == identity {
			return table, nil
		}
		if slices.EqualFunc(table.Shadow, name, pushdown.SameName) {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "one query cannot use both %s and %s, whose names differ only in case",
				strings.Join(table.Shadow, "."), strings.Join(name, "."))
		}
	}
	return r.query.addTable(entry, identity, name), nil
}

// unique names the next shadow, if it cannot have its table's own name.
func (r resolver) unique(name string) string {
	return fmt.Sprintf("%s (%d)", strings.ReplaceAll(name, "\x00", ""), len(r.query.Tables))
}
