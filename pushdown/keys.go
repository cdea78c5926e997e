package pushdown

import "context"

// Keyed is a Table whose source declares keys.
type Keyed interface {
	// Keys lists the columns of the table's primary key, of its foreign keys,
	// and of the foreign keys that refer to it.
	Keys(ctx context.Context) ([]KeyColumn, error)
}

// KeyColumn is one column of a primary or foreign key.
type KeyColumn struct {
	KeyPart
	// Position is the column's place in the key, from 1.
	Position int
	// References is nil for a primary key. It lies in the same source.
	References *KeyPart
	// OnUpdate and OnDelete are as in SQL: CASCADE, RESTRICT, SET NULL,
	// SET DEFAULT or NO ACTION.
	OnUpdate, OnDelete string
}

// KeyPart names a column, and the key that it is part of if that has a name.
type KeyPart struct {
	Key    string
	Table  TableName
	Column string
}
