package duck

import (
	"cmp"
	"slices"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// maxShadows is how many shadows a binder may gather before it is replaced.
const maxShadows = 2000

// catalog is what a binder has set up for the scopes that it was given. Shadows
// outlive their query, because the next one mostly needs the same.
type catalog struct {
	audience string            // of the shadows
	shadows  map[string]string // column list by table name
	schemas  map[string]bool
	session  string // the statements last run on both connections
}

func shadowName(s engine.Shadow) string {
	return schemaName(s.Catalog, s.Schema) + "." + pushdown.QuoteName(s.Table)
}

func schemaName(catalog, schema string) string {
	return pushdown.QuoteName(catalog) + "." + pushdown.QuoteName(schema)
}

// enter creates what a scope has and the binder lacks.
func (b *binder) enter(scope engine.Scope) error {
	if err := b.dropOthersShadows(scope); err != nil {
		return err
	}
	for _, shadow := range scope.Shadows {
		if err := b.addShadow(shadow); err != nil {
			return pushdown.Errorf(pushdown.InvalidArgument, "table %s.%s.%s cannot be queried: %w",
				shadow.Catalog, shadow.Schema, shadow.Table, engine.WithoutSQL(err))
		}
	}
	catalog, schema := cmp.Or(scope.Catalog, "memory"), cmp.Or(scope.Schema, "main")
	if err := b.addSchema(catalog, schema); err != nil {
		return err
	}
	session := "USE " + schemaName(catalog, schema) + ";" + constantMacros(scope.Constants) +
		"SET SESSION TimeZone = " + pushdown.QuoteText(cmp.Or(scope.TimeZone, defaultTimeZone))
	if session != b.session {
		b.session = ""
		for _, conn := range []*connection{b.optimizing, b.describing} {
			if err := conn.exec(session); err != nil {
				return engine.WithoutSQL(err)
			}
		}
		b.session = session
	}
	return nil
}

// dropOthersShadows keeps DuckDB from suggesting a table of an earlier audience.
func (b *binder) dropOthersShadows(scope engine.Scope) error {
	if b.audience == scope.Audience {
		return nil
	}
	for key := range b.shadows {
		if !slices.ContainsFunc(scope.Shadows, func(shadow engine.Shadow) bool { return pushdown.FoldName(shadowName(shadow)) == key }) {
			if err := b.describing.exec("DROP TABLE " + key); err != nil {
				b.harmed = true
				return engine.WithoutSQL(err)
			}
			delete(b.shadows, key)
		}
	}
	b.audience = scope.Audience
	return nil
}

func (b *binder) addSchema(catalog, schema string) error {
	name := schemaName(catalog, schema)
	if b.schemas[name] {
		return nil
	}
	err := b.describing.exec("ATTACH IF NOT EXISTS ':memory:' AS " + pushdown.QuoteName(catalog) +
		"; CREATE SCHEMA IF NOT EXISTS " + name)
	b.schemas[name] = err == nil
	return err
}

func (b *binder) addShadow(shadow engine.Shadow) error {
	// DuckDB ignores case, so two tables that differ in it share one shadow.
	key, definition := pushdown.FoldName(shadowName(shadow)), shadowName(shadow)+engine.ColumnList(shadow.Columns)
	if b.shadows[key] == definition {
		return nil
	}
	if err := b.addSchema(shadow.Catalog, shadow.Schema); err != nil {
		return err
	}
	if err := b.describing.exec("CREATE OR REPLACE TABLE " + definition); err != nil {
		return err
	}
	b.shadows[key] = definition
	return nil
}
