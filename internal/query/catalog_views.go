package query

import (
	"slices"
	"strings"

	"flightgate/catalog"
	"flightgate/pushdown"
)

// DuckDB keeps the names system and information_schema for its own, so the
// gateway's are bound under others.
const (
	systemCatalog     = "system"
	systemShadow      = "system (gateway)"
	informationSchema = "information_schema"
	informationShadow = "information_schema_"
)

// respell returns a name with one spelling of a schema changed to another.
func respell(name []string, from, to string) []string {
	name = slices.Clone(name)
	for i := range min(2, len(name)-1) {
		if strings.EqualFold(name[i], from) {
			name[i] = to
		}
	}
	return name
}

// expandCatalogViews points information_schema, SHOW TABLES and its kin at the
// gateway's catalog. DuckDB's own would list the binder's shadows.
func (q *boundQuery) expandCatalogViews(t *tree, space namespace) (err error) {
	t.root().walk(func(n node) {
		if name := respell(n.tableName(), informationSchema, informationShadow); n.kind() == "BASE_TABLE" && !slices.Equal(name, n.tableName()) {
			t.rename(n, name)
		}
		if names := n.texts("column_names"); len(names) > 2 {
			n["column_names"] = anyList(respell(names, informationSchema, informationShadow))
		}
		if n.kind() != "SHOW_REF" || n["query"] != nil || err != nil {
			return
		}
		var sql string
		if sql, err = q.showQuery(n, space.place); err == nil {
			t.replaceTable(n, sql)
		}
	})
	return err
}

func (q *boundQuery) showQuery(show node, place catalog.Place) (string, error) {
	subject := strings.ToLower(strings.Trim(show.text("table_name"), `"`))
	if show.text("show_type") == "SHOW_FROM" {
		parts := show.tableName()
		var err error
		if place, err = q.service.catalog.Use(q.ctx, q.request.Principal, place, parts[:len(parts)-1]...); err != nil {
			return "", err
		}
		subject = "tables"
	}
	switch subject {
	case "tables":
		return `SELECT table_name AS name FROM information_schema_.tables
			WHERE table_catalog = ` + textValue(place.Catalog).SQL() + ` AND table_schema = ` + textValue(place.Schema).SQL() + `
			ORDER BY ALL`, nil
	case "databases":
		names := q.service.catalog.Names(q.request.Principal)
		for i, name := range names {
			names[i] = textValue(name).SQL()
		}
		return "SELECT unnest(CAST([" + strings.Join(names, ", ") + "] AS VARCHAR[])) AS database_name ORDER BY ALL", nil
	case "schemas":
		return "SELECT catalog_name AS database_name, schema_name FROM information_schema_.schemata ORDER BY ALL", nil
	case "__show_tables_expanded":
		return `SELECT table_catalog AS database, table_schema AS schema, table_name AS name
			FROM information_schema_.tables ORDER BY ALL`, nil
	}
	return "", pushdown.Errorf(pushdown.Unimplemented, "SHOW %s is not supported; try SHOW TABLES, SHOW ALL TABLES or DESCRIBE name", subject)
}
