package dialect

import (
	"context"

	"flightgate/pushdown"
)

// KeyLister is a Conn that can answer [pushdown.Keyed].
type KeyLister interface {
	// Keys returns a row of text for each column of a key: its position; its
	// key, schema, table and column; the same four for what it refers to, empty
	// in a primary key; and the rules for update and delete.
	Keys(ctx context.Context, name pushdown.TableName) ([][]string, error)
}
