package query

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

const (
	maxViewDepth = 32
	maxViewUses  = 1000
)

// namespace is where one text's names are looked up: the query's, or a view's.
type namespace struct {
	catalog *catalog.Catalog
	place   catalog.Place
	within  []string   // the views around the text
	stream  *streamUse // set within a stream's query
}

// resolveNames gives each table in t a shadow, and inlines each view. A table
// has one snapshot, however often and however it is named.
func (q *boundQuery) resolveNames(t *tree, space namespace) error {
	var references []node
	eachTable(t.root(), nil, func(table node) { references = append(references, table) })
	t.root().walk(func(n node) {
		if _, ok := pathFunctions[n.child("function").function()]; ok && n.kind() == "TABLE_FUNCTION" || isStreamCall(n) {
			references = append(references, n)
		}
	})
	for _, table := range references {
		if isStreamCall(table) {
			sql, err := q.inlineStreamCall(table.child("function"), space)
			if err != nil {
				return err
			}
			table["alias"] = cmp.Or(table.text("alias"), table.child("function").function())
			t.replaceTable(table, sql)
			continue
		}
		entry, alias, err := q.lookUp(table, space)
		if err != nil {
			return err
		}
		if entry.View != nil {
			if err := q.useView(*entry.View, space); err != nil {
				return err
			}
		}
		for _, given := range permitsOf(entry) {
			if !slices.ContainsFunc(q.permits, func(p permit) bool { return reflect.DeepEqual(p, given) }) {
				q.permits = append(q.permits, given)
			}
		}
		streamed := entry.Table != nil && space.stream != nil && refOf(entry).identity() == space.stream.query.Source.identity()
		if table.text("alias") == "" && (entry.Definition != nil || entry.Table == nil || streamed || entry.Catalog == systemCatalog) {
			table["alias"] = alias
			if entry.View != nil {
				dropQualifiers(t.root(), entry.View.FullName())
			} else if entry.Definition == nil {
				dropQualifiers(t.root(), entry.FullName())
			}
		}
		if entry.Table == nil {
			sql, err := q.inlineView(*entry.View, space)
			if err != nil {
				return err
			}
			t.replaceTable(table, sql)
			continue
		}
		var shadow []string
		if streamed {
			shadow, err = q.shadowOf(space.stream, entry)
		} else {
			shadow, err = q.addShadow(entry)
		}
		if err != nil {
			return err
		}
		if entry.Definition != nil || len(space.within) > 0 || !surelyMeans(table.tableName(), shadow, space) {
			if table.text("alias") == "" {
				requalify(t.root(), table.tableName(), shadow)
			}
			t.rename(table, shadow)
		}
		q.tables[nameKey(table.tableName())] = q.tables[nameKey(shadow)]
	}
	return nil
}

// surelyMeans reports whether DuckDB is certain to take a name for this shadow.
// It knows no source's default schema, and finds crm.calls ambiguous if crm is
// both a catalog and a schema, so other names are spelt out for it.
func surelyMeans(name, shadow []string, space namespace) bool {
	if len(name) == 1 {
		name = []string{space.place.Catalog, space.place.Schema, name[0]}
	}
	return slices.EqualFunc(name, shadow, pushdown.SameName)
}

// requalify has the columns that are qualified by a table's name follow it to
// its new one.
func requalify(root node, from, to []string) {
	root.walk(func(n node) {
		names := n.texts("column_names")
		if len(from) > 1 && len(names) > len(from) && slices.EqualFunc(names[:len(from)], from, pushdown.SameName) {
			n["column_names"] = anyList(slices.Concat(to, names[len(from):]))
		}
	})
}

// lookUp finds what a reference means, and the alias it has if it gives none.
func (q *boundQuery) lookUp(table node, space namespace) (entry catalog.Entry, alias string, err error) {
	who := q.request.Principal
	if table.kind() == "TABLE_FUNCTION" {
		call := table.child("function")
		if table.text("with_ordinality") == "WITH_ORDINALITY" {
			return entry, "", pushdown.Errorf(pushdown.Unimplemented, "%s cannot be used WITH ORDINALITY; use row_number() OVER ()", call.function())
		}
		definition, err := definitionOfCall(call)
		if err == nil {
			entry, err = space.catalog.Define(q.ctx, who, space.place, definition)
		}
		return entry, call.function(), err
	}
	name := respell(table.tableName(), informationShadow, informationSchema)
	entry, err = space.catalog.Resolve(q.ctx, who, space.place, name...)
	if definition, ok := definitionOfName(name); ok && slices.Contains([]pushdown.Code{pushdown.NotFound, pushdown.PermissionDenied}, pushdown.CodeOf(err)) {
		entry, err = space.catalog.Define(q.ctx, who, space.place, definition)
		return entry, pathAlias(definition.Paths[0]), err
	}
	return entry, name[len(name)-1], err
}

// addShadow returns the full name under which the binder knows a table.
func (q *boundQuery) addShadow(entry catalog.Entry) ([]string, error) {
	name := respell(entry.FullName(), informationSchema, informationShadow)
	identity := refOf(entry).identity()
	if entry.Definition != nil {
		name[2] = q.unique(name[2])
	} else if entry.Catalog == systemCatalog {
		name[0] = systemShadow
	}
	for _, shadow := range q.shadows {
		if shadow.identity == identity {
			return shadow.name, nil
		}
		if slices.EqualFunc(shadow.name, name, pushdown.SameName) {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "one query cannot use both %s and %s, whose names differ only in case",
				strings.Join(shadow.name, "."), strings.Join(name, "."))
		}
	}
	return q.newShadow(entry, identity, name).name, nil
}

// unique names the next shadow, if it cannot have its table's own name.
func (q *boundQuery) unique(name string) string {
	return fmt.Sprintf("%s (%d)", strings.ReplaceAll(name, "\x00", ""), len(q.shadows))
}

func (q *boundQuery) newShadow(entry catalog.Entry, identity string, name []string) *boundTable {
	added := &boundTable{Entry: entry, identity: identity, name: name, columns: entry.Table.Schema().Fields()}
	q.shadows, q.tables[nameKey(name)] = append(q.shadows, added), added
	return added
}

// inlineView returns a view's SQL with every name in it made full, so that it
// means the same wherever it stands.
func (q *boundQuery) inlineView(view catalog.View, outer namespace) (sql string, err error) {
	name := strings.Join(view.FullName(), ".")
	if q.viewsUsed = append(q.viewsUsed, pushdown.FoldName(name)); slices.Contains(outer.within, name) {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "view %s is defined in terms of itself", name)
	}
	if len(outer.within) >= maxViewDepth || len(q.viewsUsed) > maxViewUses {
		return "", pushdown.Errorf(pushdown.ResourceExhausted, "views may nest %d deep and be used %d times in a query", maxViewDepth, maxViewUses)
	}
	space := namespace{outer.catalog, view.From, append(slices.Clip(outer.within), name), outer.stream}
	if !view.Temporary { // which must mean the same to every session
		space.catalog = q.service.catalog
	}
	t, err := q.reparse(view.SQL)
	if err == nil {
		err = q.expand(&t, space)
	}
	if err != nil {
		if len(outer.within) == 0 {
			err = fmt.Errorf("in view %s: %w", name, engine.WithoutSQL(err))
		}
		return "", err
	}
	if sql = t.sql + "\n"; len(view.Aliases) > 0 { // the line break ends any comment
		aliases := make([]string, len(view.Aliases))
		for i, alias := range view.Aliases {
			aliases[i] = pushdown.QuoteName(alias)
		}
		sql = "FROM (" + sql + ") AS renamed(" + strings.Join(aliases, ", ") + ")"
	}
	return sql, nil
}

// expand edits a tree until it names nothing but shadows.
func (q *boundQuery) expand(t **tree, space namespace) error {
	if err := q.expandCatalogViews(*t, space); err != nil {
		return err
	}
	if err := q.applyEdits(t); err != nil {
		return err
	}
	if err := q.resolveNames(*t, space); err != nil {
		return err
	}
	return q.applyEdits(t)
}
