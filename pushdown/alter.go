package pushdown

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// Alterer is a [Transaction] that can change definitions. A name that is missing is a
// NotFound error, one that is taken AlreadyExists, and a change that the source cannot
// make Unimplemented. Names are matched as in [Source.Table].
type Alterer interface {
	// AddColumn gives the rows that the table has the column's default, or NULL. The
	// constraints, which only a [Constrainer] is given, name no other column.
	AddColumn(ctx context.Context, table TableName, column arrow.Field, constraints Constraints) error
	// DropColumn is refused where it would change anything but the column and its own constraints.
	DropColumn(ctx context.Context, table TableName, column string) error
	RenameColumn(ctx context.Context, table TableName, column, to string) error
	// RenameTable keeps the table in its schema.
	RenameTable(ctx context.Context, table TableName, to string) error
	CreateSchema(ctx context.Context, name string) error
	// DropSchema drops these tables of a schema, as [Writable.DropTable] does without purge, and
	// then the schema. It drops nothing if one is refused, or if the schema holds anything else.
	DropSchema(ctx context.Context, name string, tables []TableName) error
}

// SchemaLister is a Source whose schemas may have no table.
type SchemaLister interface {
	// EmptySchemas lists them. It may list others too.
	EmptySchemas(ctx context.Context) ([]string, error)
}

// Constrainer is a [Writable] that keeps [Constraints].
type Constrainer interface {
	KeepsConstraints()
}

// Constraints are those of new columns, which they name exactly.
type Constraints struct {
	PrimaryKey []string
	Unique     [][]string
	NotNull    []string
	Defaults   map[string]Default
}

// IsZero reports whether there is none.
func (c Constraints) IsZero() bool {
	return len(c.PrimaryKey)+len(c.Unique)+len(c.NotNull)+len(c.Defaults) == 0
}

// Default is what a column gets when a row leaves it out.
type Default struct {
	// Value is a constant of the column's type, unless IsNow.
	Value Value
	// IsNow stands for the time of the write: the instant in a TimestampTZ, and its
	// time or date in UTC in a Timestamp or a Date.
	IsNow bool
}
