package dialect

import "strings"

// Dependency is a key, trigger, constraint or the like that a write to its table
// might set off or discard.
type Dependency struct {
	Kind DependencyKind
	// Name is that of the other table, the trigger, the column and so on.
	Name string
}

// DependencyKind is text, so that a query on the catalog can give it.
type DependencyKind string

// The kinds of dependency. One thing may be of several.
const (
	// Reference is another table with a foreign key to this one.
	Reference DependencyKind = "reference"
	// Cascade is a Reference whose key has an ON DELETE action.
	Cascade DependencyKind = "cascade"
	// SelfCascade is such a key from the table to itself.
	SelfCascade DependencyKind = "self cascade"
	// UnseenCascade is a Cascade or SelfCascade that the account is not told of.
	UnseenCascade DependencyKind = "unseen cascade"
	// UnknownKeys and UnknownTriggers say that the account would not be told of any.
	// Their Name is the GRANT that changes that.
	UnknownKeys     DependencyKind = "unknown keys"
	UnknownTriggers DependencyKind = "unknown triggers"
	// Heir is a table that inherits from this one, and is no partition.
	Heir DependencyKind = "heir"
	// Parent is a table that this one is a partition or heir of.
	Parent        DependencyKind = "parent"
	Partitions    DependencyKind = "partitions"
	Trigger       DependencyKind = "trigger"
	DeleteTrigger DependencyKind = "delete trigger"
	InsertTrigger DependencyKind = "insert trigger"
	Rule          DependencyKind = "rule"
	// WriteRule is a Rule on INSERT or DELETE.
	WriteRule   DependencyKind = "write rule"
	RowSecurity DependencyKind = "row security"
	// RowFilter is RowSecurity that applies to the gateway's account.
	RowFilter  DependencyKind = "row filter"
	Constraint DependencyKind = "constraint"
	NotNull    DependencyKind = "not null"
	Generated  DependencyKind = "generated"
	// Special is a sort of table that CREATE TABLE would not make again.
	Special DependencyKind = "special"
	// Virtual is a table that keeps more than its columns show, such as row ids and an index.
	Virtual DependencyKind = "virtual"
	// Publication sends the table's changes to replicas.
	Publication DependencyKind = "publication"
	// Unreadable is a column that the account sees described, but may not read.
	Unreadable DependencyKind = "unreadable"
	// Undescribed says that the table may have columns that the account is not told of.
	Undescribed DependencyKind = "undescribed"
)

// DependenciesOf reads rows of a kind and a name.
func DependenciesOf(rows [][]string) []Dependency {
	found := make([]Dependency, len(rows))
	for i, row := range rows {
		found[i] = Dependency{DependencyKind(row[0]), row[1]}
	}
	return found
}

// TriggerDependencies are those of a trigger on some events, such as "INSERT,DELETE".
func TriggerDependencies(name, events string) []Dependency {
	found := []Dependency{{Trigger, name}}
	if strings.Contains(events, "INSERT") {
		found = append(found, Dependency{InsertTrigger, name})
	}
	if strings.Contains(events, "DELETE") {
		found = append(found, Dependency{DeleteTrigger, name})
	}
	return found
}
