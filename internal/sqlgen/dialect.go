package sqlgen

import "flightgate/pushdown"

// Dialect spells the SQL that differs between servers. False declines the work.
type Dialect interface {
	Traits() Traits
	// Literal spells a constant, NULL included, so that no content can escape.
	// It declines what the server cannot hold or would round. The result serves
	// as every spelling of a Term.
	Literal(v pushdown.Value) (string, bool)
	// Computed returns the term for sql, an exact value of type t that this
	// package built: a CASE, a coalesce, a predicate, or a column of a grouped
	// subquery, which then holds a key's Ordered form or a measure's SQL.
	Computed(sql string, t pushdown.Type) Term
	// Translate spells e exactly, given its arguments, which all have SQL. Its Op
	// is Call, Cast, TryCast or Prefix, unless [Traits.OwnOperators] is set. A
	// predicate needs only SQL.
	Translate(e pushdown.Expr, args []Term) (Term, bool)
	// Measure spells an aggregate call, other than count(*), whose value must be
	// of m.Type. The argument has SQL and may lack Ordered. If the result lacks
	// Ordered, HAVING and top-N on it are declined. Over is empty, or a window's
	// clause to follow each aggregate function.
	Measure(m pushdown.Measure, arg Term, over string) (Term, bool)
	// Output returns the select-list item from which the source reads sql, a
	// group key or a measure, as type t.
	Output(sql string, t pushdown.Type) (string, bool)
}

// Narrower is a Dialect that knows supersets besides [Term.Loose].
type Narrower interface {
	// Narrow returns a condition that never fails and that holds for at least
	// the rows that predicate e does, such as an indexable LIKE. It is asked
	// about every predicate but AND, OR and NOT, where a superset is safe, and
	// is ANDed with the exact form if there is one. An argument that could not
	// be translated is the zero Term.
	Narrow(e pushdown.Expr, args []Term) (string, bool)
}

// Traits are facts about a server. The zero value suits a SQL database.
type Traits struct {
	Nulls NullOrder
	// Larger expressions stay in the gateway, since servers limit the length and
	// depth of a statement. Zero means 1 MiB, 200 operands and 24 levels.
	MaxBytes, MaxOperands, MaxDepth int
	// OwnOperators sends every operation to Translate, for a server whose
	// operators differ from the standard's or are too many to list. Its
	// predicates are then exact or declined. See [Standard].
	OwnOperators bool
	// SameEngine says that the server runs DuckDB. Any filter but a simple one may
	// then fail, but no sooner than here if the server is given them all.
	SameEngine bool
	// RepeatsCommons says that it may compute a common table for each of its readers.
	RepeatsCommons bool
	NoFullJoin     bool
}

// NullOrder is where a server sorts NULL if it is not told.
type NullOrder int

// The orders.
const (
	NullsUnknown NullOrder = iota
	NullsHigh
	NullsLow
	NullsAlwaysLow // it has no NULLS FIRST or NULLS LAST
)
