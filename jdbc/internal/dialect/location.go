package dialect

import (
	"context"

	"flightgate/pushdown"
)

// Locating is the part of a [Dialect] that tells its database from others.
type Locating interface {
	// Realm ends with a slash, and is the same for any two URLs that may lead to one database.
	Realm() string
}

// Lineage is the part of a [Conn] that says whose rows each table shows.
type Lineage interface {
	// Relations lists all tables and views, and names the server within its realm.
	Relations(ctx context.Context) (server string, relations []Relation, err error)
}

// Relation is a table or a view, and what it takes its rows from.
type Relation struct {
	Name pushdown.TableName
	// Parents are the tables that it is a partition or an heir of.
	Parents []pushdown.TableName
	// Derived says that its rows are computed from those of Reads or, if it is
	// Opaque, from those of any table.
	Derived, Opaque bool
	Reads           []pushdown.TableName
}
