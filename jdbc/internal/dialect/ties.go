package dialect

import "strings"

// Tie is something attached to a table that a write might set off or discard.
type Tie struct {
	Kind TieKind
	// Name is that of the other table, the trigger, the column and so on.
	Name string
}

// TieKind is text, so that a query on the catalog can give it.
type TieKind string

// The kinds of tie. One thing may be of several.
const (
	// Reference is another table with a foreign key to this one.
	Reference TieKind = "reference"
	// Cascade is a Reference whose key has an ON DELETE action.
	Cascade TieKind = "cascade"
	// SelfCascade is such a key from the table to itself.
	SelfCascade TieKind = "self cascade"
	// UnseenCascade is a Cascade or SelfCascade that the account is not told of.
	UnseenCascade TieKind = "unseen cascade"
	// Heir is a table that inherits from this one, and is no partition.
	Heir TieKind = "heir"
	// Parent is a table that this one is a partition or heir of.
	Parent        TieKind = "parent"
	Partitions    TieKind = "partitions"
	Trigger       TieKind = "trigger"
	DeleteTrigger TieKind = "delete trigger"
	InsertTrigger TieKind = "insert trigger"
	Rule          TieKind = "rule"
	// WriteRule is a Rule on INSERT or DELETE.
	WriteRule   TieKind = "write rule"
	RowSecurity TieKind = "row security"
	// RowFilter is RowSecurity that applies to the gateway's account.
	RowFilter  TieKind = "row filter"
	Constraint TieKind = "constraint"
	NotNull    TieKind = "not null"
	Generated  TieKind = "generated"
	// Special is a sort of table that CREATE TABLE would not make again.
	Special TieKind = "special"
	// Virtual is a table that keeps more than its columns show, such as row ids and an index.
	Virtual TieKind = "virtual"
	// Publication sends the table's changes to replicas.
	Publication TieKind = "publication"
	// Unreadable is a column that the account sees described, but may not read.
	Unreadable TieKind = "unreadable"
	// Undescribed says that the table may have columns that the account is not told of.
	Undescribed TieKind = "undescribed"
)

// TiesOf reads rows of a kind and a name.
func TiesOf(rows [][]string) []Tie {
	ties := make([]Tie, len(rows))
	for i, row := range rows {
		ties[i] = Tie{TieKind(row[0]), row[1]}
	}
	return ties
}

// TriggerTies are those of a trigger on some events, such as "INSERT,DELETE".
func TriggerTies(name, events string) []Tie {
	ties := []Tie{{Trigger, name}}
	if strings.Contains(events, "INSERT") {
		ties = append(ties, Tie{InsertTrigger, name})
	}
	if strings.Contains(events, "DELETE") {
		ties = append(ties, Tie{DeleteTrigger, name})
	}
	return ties
}
