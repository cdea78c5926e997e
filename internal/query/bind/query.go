package bind

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// Request is one query: any single statement that DuckDB parses as a SELECT,
// DESCRIBE and SHOW TABLES among them.
type Request struct {
	Principal auth.Principal
	Settings  plan.Settings
	SQL       string
	// Views are the session's temporary ones.
	Views []catalog.View
	// Parameters has a column for each placeholder, of whatever type the client
	// chose. Its first row is bound. The caller keeps ownership.
	Parameters arrow.RecordBatch
	// Streams answers read_batch and follow. It may be nil.
	Streams Streams
	// Epoch is what follow gives this time. Without one it gives no rows.
	Epoch *Epoch
	// Target is what [TargetName] means, in the query of a statement that changes a table.
	Target *catalog.Entry
	// ParameterRows is what [ParametersName] means there.
	ParameterRows pushdown.Table
	// Explained says that the plan will be shown, so its tables must keep their aliases.
	Explained bool
}

// These stand for the tables of a [Request].
const (
	TargetName     = pushdown.AddressPrefix + "target"
	ParametersName = pushdown.AddressPrefix + "parameters"
)

// HasParameters reports whether there is a row of them.
func (r Request) HasParameters() bool {
	return r.Parameters != nil && r.Parameters.NumCols() > 0 && r.Parameters.NumRows() > 0
}

// Query is a request with its names resolved.
type Query struct {
	// Request has the place completed.
	Request
	// Tree is the user's text, or a rewriting of it.
	Tree   *sqltree.Tree
	Tables []*Table
	// Columns are the result's, in DuckDB's own types.
	Columns []arrow.Field
	// ViewNames are the full names, folded, of each use of a view.
	ViewNames []string
	Permits   []plan.Permit
	Batches   []plan.BatchRead

	// Binder knows the tables within Scope.
	Engine engine.Engine
	Binder engine.Binder
	Scope  engine.Scope

	byName      map[string]*Table // as the query spells them
	viewDigests []string
	follows     *streamUse
}

// Table is a table's snapshot and its shadow.
type Table struct {
	catalog.Entry
	// Shadow is the full name under which the binder knows it.
	Shadow  []string
	Columns []arrow.Field
	// Alias is what the query calls it, if [Request.Explained].
	Alias string
	// Revealed are the hidden columns among them.
	Revealed []string
	// Predicates are those on it that a template has taken out of the tree.
	Predicates []pushdown.Expr

	identity string
	names    pushdown.Names // of Columns
}

// HasColumn ignores case, as DuckDB does.
func (t *Table) HasColumn(name string) bool { return t.names.Find(name) >= 0 }

func nameKey(parts []string) string { return strings.Join(parts, "\x00") }

// Table returns the one that a name in the tree, or a shadow's full name, means.
// It is nil for any other name, such as a common table's.
func (q *Query) Table(name *sqltree.TableName) *Table {
	if name.Common != nil {
		return nil
	}
	return q.byName[nameKey(name.Name)]
}

func (q *Query) addTable(entry catalog.Entry, identity string, shadow []string) *Table {
	added := &Table{Entry: entry, Shadow: shadow, Columns: entry.Table.Schema().Fields(), identity: identity}
	added.names = pushdown.IndexNames(added.Columns)
	q.Tables, q.byName[nameKey(shadow)] = append(q.Tables, added), added
	return added
}

// setScope is the last step of resolving.
func (q *Query) setScope() {
	q.Scope.Catalog, q.Scope.Schema, q.Scope.TimeZone = q.Settings.Place.Catalog, q.Settings.Place.Schema, q.Settings.TimeZone
	q.Scope.ReadsClock = sqltree.Calls(q.Engine, q.Tree.Root, engine.PerQuery)
	for _, table := range q.Tables {
		q.Scope.Shadows = append(q.Scope.Shadows,
			engine.Shadow{Catalog: table.Shadow[0], Schema: table.Shadow[1], Table: table.Shadow[2], Columns: table.Columns})
	}
}

// Over resolves the gateway's own query, in UTC, on one table that it calls name.
func Over(ctx context.Context, e engine.Engine, table pushdown.Table, name, sql string) (q *Query, err error) {
	q = &Query{Engine: e, Binder: e.Binder(""), byName: map[string]*Table{}}
	q.Settings.TimeZone = "UTC"
	q.Settings.Place = catalog.Place{Catalog: name + "_", Schema: "main"}
	q.byName[name] = q.addTable(catalog.Entry{Table: table}, "", []string{name + "_", "main", name})
	if q.Tree, err = sqltree.Parse(ctx, q.Binder, sql); err == nil {
		q.setScope()
	}
	return q, err
}
