package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// maxShadows is how many shadows a binder may gather before it is replaced.
const maxShadows = 2000

// Shadow is an empty table with a real one's name and columns.
type Shadow struct {
	Catalog, Schema, Table string
	Columns                []arrow.Field
}

// Scope is all that a query's names are bound against.
type Scope struct {
	// Version is the catalog's.
	Version uint64
	// Audience differs between users who may not know of each other's tables.
	Audience string
	// Catalog and Schema are where unqualified names are looked up.
	Catalog, Schema string
	TimeZone        string
	Shadows         []Shadow
	Constants       []Constant
}

// scopeState is the scope a binder was given, and what it has set up so far.
// Shadows outlive their query, because the next one mostly needs the same.
type scopeState struct {
	scope    Scope
	scopeKey string
	entered  bool
	audience string            // of the shadows
	shadows  map[string]string // column list by table name
	schemas  map[string]bool
	session  string // the statements last run on both connections
}

func newScopeState() scopeState {
	return scopeState{shadows: map[string]string{}, schemas: map[string]bool{}}
}

// SetScope sets the scope of later calls.
func (b *Binder) SetScope(scope Scope) {
	key := sha256.New()
	_, _ = fmt.Fprintf(key, "%d %q %q %q %q %q", scope.Version, scope.Audience, scope.Catalog, scope.Schema, scope.TimeZone, scope.Constants)
	for _, shadow := range scope.Shadows {
		_, _ = fmt.Fprintf(key, "%s%s", shadow.name(), columnList(shadow.Columns))
	}
	b.scope, b.scopeKey, b.entered = scope, string(key.Sum(nil)), false
}

func (s Shadow) name() string {
	return schemaName(s.Catalog, s.Schema) + "." + pushdown.QuoteName(s.Table)
}

func schemaName(catalog, schema string) string {
	return pushdown.QuoteName(catalog) + "." + pushdown.QuoteName(schema)
}

// enterScope does the DDL, which an answer from the memo does not need.
func (b *Binder) enterScope() error {
	if b.entered {
		return nil
	}
	if err := b.dropOthersShadows(); err != nil {
		return err
	}
	for _, shadow := range b.scope.Shadows {
		if err := b.addShadow(shadow); err != nil {
			return pushdown.Errorf(pushdown.InvalidArgument, "table %s.%s.%s cannot be queried: %w",
				shadow.Catalog, shadow.Schema, shadow.Table, WithoutSQL(err))
		}
	}
	catalog, schema := cmp.Or(b.scope.Catalog, "memory"), cmp.Or(b.scope.Schema, "main")
	if err := b.addSchema(catalog, schema); err != nil {
		return err
	}
	session := "USE " + schemaName(catalog, schema) + ";" + constantMacros(b.scope.Constants) +
		"SET SESSION TimeZone = " + quoteText(cmp.Or(b.scope.TimeZone, defaultTimeZone))
	if session != b.session {
		b.session = ""
		for _, conn := range []*connection{b.optimizing, b.describing} {
			if err := conn.exec(session); err != nil {
				return WithoutSQL(err)
			}
		}
		b.session = session
	}
	b.entered = true
	return nil
}

// dropOthersShadows keeps DuckDB from suggesting a table of an earlier audience.
func (b *Binder) dropOthersShadows() error {
	if b.audience == b.scope.Audience {
		return nil
	}
	for key := range b.shadows {
		if !slices.ContainsFunc(b.scope.Shadows, func(shadow Shadow) bool { return pushdown.FoldName(shadow.name()) == key }) {
			if err := b.describing.exec("DROP TABLE " + key); err != nil {
				b.harmed = true
				return WithoutSQL(err)
			}
			delete(b.shadows, key)
		}
	}
	b.audience = b.scope.Audience
	return nil
}

func (b *Binder) addSchema(catalog, schema string) error {
	name := schemaName(catalog, schema)
	if b.schemas[name] {
		return nil
	}
	err := b.describing.exec("ATTACH IF NOT EXISTS ':memory:' AS " + pushdown.QuoteName(catalog) +
		"; CREATE SCHEMA IF NOT EXISTS " + name)
	b.schemas[name] = err == nil
	return err
}

func (b *Binder) addShadow(shadow Shadow) error {
	// DuckDB ignores case, so two tables that differ in it share one shadow.
	key, definition := pushdown.FoldName(shadow.name()), shadow.name()+columnList(shadow.Columns)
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
