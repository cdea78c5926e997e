package bind

import (
	"slices"
	"strings"

	"flightgate/internal/query/sqltree"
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

// expandShows points information_schema, SHOW TABLES and its kin at the gateway's
// catalog. DuckDB's own would list the binder's shadows.
func (r resolver) expandShows(t *sqltree.Tree) error {
	for place := range sqltree.Places(t.Root, nil) {
		switch n := (*place).(type) {
		case *sqltree.TableName:
			if name := respell(n.Name, informationSchema, informationShadow); !slices.Equal(name, n.Name) {
				renamed := sqltree.NewTableName(name, &n.Named)
				*place, renamed.At, t.Edited = renamed, n.At, true
			}
		case *sqltree.Column:
			if len(n.Names) > 2 {
				n.Names = respell(n.Names, informationSchema, informationShadow)
			}
		case *sqltree.Show:
			if n.Query == nil {
				sql, err := r.showSQL(n)
				if err != nil {
					return err
				}
				*place, t.Edited = &sqltree.RawTable{SQL: sql}, true
			}
		}
	}
	return nil
}

func (r resolver) showSQL(show *sqltree.Show) (_ string, err error) {
	subject, place := strings.ToLower(strings.Trim(show.Subject, `"`)), r.place
	if show.Verb == sqltree.ShowFrom {
		if place, err = r.lasting.Use(r.ctx, r.query.Principal, place, show.Place[:len(show.Place)-1]...); err != nil {
			return "", err
		}
		subject = "tables"
	}
	switch subject {
	case "tables":
		return `SELECT table_name AS name FROM information_schema_.tables
			WHERE table_catalog = ` + pushdown.TextValue(place.Catalog).SQL() + ` AND table_schema = ` + pushdown.TextValue(place.Schema).SQL() + `
			ORDER BY ALL`, nil
	case "databases":
		names := r.lasting.Names(r.query.Principal)
		for i, name := range names {
			names[i] = pushdown.TextValue(name).SQL()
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
