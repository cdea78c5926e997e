package dialect

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// Editor is the part of a [Write] that changes some rows of the locked table.
type Editor interface {
	// UniqueKeys lists the keys that cover whole columns and all rows, the primary one first.
	UniqueKeys() ([][]string, error)
	// Push runs one statement and counts the rows that it matched. It declines
	// one that would store other values than Stage and Apply.
	Push(push Push) (rows int64, taken bool, err error)
	// Address says how to tell the rows apart.
	Address() ([]Address, error)
	// Stage loads rows into an empty temporary table, and returns its quoted name. A
	// name stands for one definition, and is used again only after Apply.
	Stage(name string, rows Change) (string, error)
	// Apply makes the changes in order, discards their tables, and counts the rows that each changed.
	// It fails with Aborted if another transaction has changed one of those rows.
	Apply(address []Address, changes []Staged) ([]int64, error)
	// InsertDefaults adds a row that has only defaults.
	InsertDefaults() error
}

// Push is an UPDATE or a DELETE that the database computes.
type Push struct {
	Verb  pushdown.Verb
	Where string
	Set   []Assignment
	// Defaults are set to their defaults.
	Defaults []*Column
	// IsZoned says that some expression is a TimestampTZ.
	IsZoned bool
}

// Assignment gives a column a value. A constant may have no SQL.
type Assignment struct {
	Column *Column
	Value  sqlgen.Term
	// Reads are the columns that the value is computed from.
	Reads []*Column
}

// StagedAlias names a staged table within a statement.
const StagedAlias = "flightgate_staged"

// Address is one part of what tells a table's rows apart.
type Address struct {
	// Column reads it from the table, and its RemoteType holds it in a staged table.
	Column
	// Own, an expression on the table, equals Staged, one on [StagedAlias], for the same row.
	Own, Staged string
}

// NewAddress returns the part of an address that a select-list item gives.
func NewAddress(index int, kind pushdown.Kind, item, stagedType string, data any) Address {
	name := pushdown.AddressName(index)
	return Address{Staged: StagedAlias + "." + name, Column: Column{
		Field: pushdown.Type{Kind: kind}.Field(name), Name: name, RemoteType: stagedType, Select: item, Data: data,
	}}
}

// Match is the condition that joins a table to a staged one.
func Match(address []Address) string {
	return Join(address, " AND ", func(part Address) string { return part.Own + " = " + part.Staged })
}

// Staged is one action of a statement, with its rows in a temporary table.
type Staged struct {
	Verb pushdown.Verb
	// From is that table. It has the address, unless the rows are new, and then the Columns.
	From              string
	Columns, Defaults []*Column
	Rows              int64
}

// Insert is the statement, after its first words, that adds the staged rows to a table.
func (s Staged) Insert(table string, quote func(name string) string) string {
	list := Join(s.Columns, ", ", func(column *Column) string { return quote(column.Name) })
	return table + " (" + list + ") SELECT " + list + " FROM " + s.From
}

// Assignments lists what an UPDATE from the staged rows sets.
func (s Staged) Assignments(quote func(name string) string, defaultOf func(*Column) string) (set []string) {
	for _, column := range s.Columns {
		set = append(set, quote(column.Name)+" = "+StagedAlias+"."+quote(column.Name))
	}
	for _, column := range s.Defaults {
		set = append(set, quote(column.Name)+" = "+defaultOf(column))
	}
	return set
}

// ArrayOf returns a constant as one row, so that it can be checked and spelt as any written value is.
func ArrayOf(v pushdown.Value) arrow.Array {
	builder := array.NewBuilder(memory.NewGoAllocator(), v.Type.Field("").Type)
	v.AppendTo(builder)
	return builder.NewArray()
}

// KeysOf reads rows of a key's name and one of its columns, in which each key's come together.
func KeysOf(rows [][]string) (keys [][]string) {
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			keys = append(keys, nil)
		}
		keys[len(keys)-1] = append(keys[len(keys)-1], row[1])
	}
	return keys
}
