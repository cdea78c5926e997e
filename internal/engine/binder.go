package engine

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Binder understands SQL without running it.
type Binder interface {
	// Parse returns DuckDB's JSON tree for sql, or its JSON account of an error.
	Parse(ctx context.Context, sql string) (string, error)
	// Print is the inverse of Parse. It cuts a string constant at a NUL.
	Print(ctx context.Context, tree string) (string, error)
	// SyntaxError returns the parser's complaint about sql, if it has one.
	SyntaxError(ctx context.Context, sql string) error
	// Describe binds a SELECT.
	Describe(ctx context.Context, scope Scope, sql string) (Shape, error)
	// Regularize returns a SELECT as regular SQL: names resolved, casts explicit,
	// constants and now() folded, and filters and columns moved down to each table.
	// It fails for the few shapes that DuckDB cannot print, and with [ErrFoldsLarge].
	Regularize(ctx context.Context, scope Scope, sql string) (string, error)
	// TypeOf returns the type of an expression over columns c0, c1 and so on.
	TypeOf(ctx context.Context, expression string, columns []pushdown.Type) (pushdown.Type, error)
	// TimeZone returns DuckDB's spelling of a zone's name.
	TimeZone(ctx context.Context, name string) (string, error)
}

// ErrFoldsLarge says that a query's regular SQL would cost far more than its text.
var ErrFoldsLarge = pushdown.Errorf(pushdown.ResourceExhausted, "a constant is too large to fold")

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
	// ReadsClock says that the query's regular SQL holds only for this moment.
	ReadsClock bool
}

// Shadow is an empty table with a real one's name and columns.
type Shadow struct {
	Catalog, Schema, Table string
	Columns                []arrow.Field
}

// Shape is what binding tells of a query. Callers do not change it.
type Shape struct {
	// Columns is nil if a parameter's type could not be worked out.
	Columns []arrow.Field
	// Parameters are in the order of their positions, VARCHAR where unknown.
	Parameters []arrow.Field
}

// ColumnList is SQL for the names and types of fields, in parentheses.
func ColumnList(fields []arrow.Field) string {
	return strings.TrimPrefix(pushdown.TypeName(arrow.Field{Type: arrow.StructOf(fields...)}), "STRUCT")
}
