package dialect

import "flightgate/pushdown"

// Term is an expression in remote SQL. Each of its spellings can stand as an
// operand without more parentheses, and each is optional.
type Term struct {
	Type pushdown.Type
	// SQL has the value that the gateway would read. So it is NULL where the
	// reader gives NULL, as for a zero date, and trimmed where the reader trims.
	// It serves IS NULL, CASE, count and functions.
	SQL string
	// Ordered is SQL in a form that compares, sorts and groups as in DuckDB,
	// against literals and other Ordered terms of its type: x COLLATE "C".
	// Group keys are read from it.
	Ordered string
	// Equal, if set, replaces Ordered in =, <> and IN against literals, where
	// it is as exact and suits an index better.
	Equal string
	// Loose, if set, is an indexable form whose = and IN against literals hold
	// for at least the rows that DuckDB's do, and never fail: a bare column that
	// ignores case. The source writes "loose test AND exact test", or without an
	// exact form reports a Superset. LooseRange extends it to <, <=, > and >=.
	Loose      string
	LooseRange bool
	// MayFail says that evaluation raises an error for some values, exactly
	// those for which DuckDB does, as on overflow. The source then keeps it from
	// rows that other filters reject, or declines it, and marks what is built
	// on it likewise.
	MayFail bool
	// Unsortable says that the database compares Ordered exactly, but may sort
	// or group by its first bytes alone. The source declines it as a sort or
	// group key, and marks a CASE or coalesce built on it likewise.
	Unsortable bool
	// Column is set on a bare column, and Constant on a literal.
	Column   *Column
	Constant *pushdown.Value
}

// Plain returns a term whose one spelling already compares as in DuckDB.
func Plain(sql string, t pushdown.Type) Term { return Term{Type: t, SQL: sql, Ordered: sql} }

// Syntax spells SQL. Its methods do no I/O, and depend on nothing but their
// arguments, so that every replica decides alike. False declines the work.
type Syntax interface {
	// Literal spells a constant, NULL included, so that no content can escape.
	// It declines what the database cannot hold or would round. The result
	// serves as every spelling of a Term.
	Literal(v pushdown.Value) (string, bool)
	// Computed returns the term for sql, an exact value of type t that the
	// source built: a CASE, a coalesce, a predicate, or a column of a grouped
	// subquery, which then holds a key's Ordered form or a measure's SQL.
	Computed(sql string, t pushdown.Type) Term
	// Translate spells e exactly, given its arguments, which all have SQL. Its
	// Op is Call, Cast, TryCast or Prefix. A predicate needs only SQL.
	Translate(e pushdown.Expr, args []Term) (Term, bool)
	// Measure spells an aggregate call, other than count(*), whose value must be
	// of m.Type. The argument has SQL and may lack Ordered. If the result lacks
	// Ordered, HAVING and top-N on it are declined.
	Measure(m pushdown.Measure, arg Term) (Term, bool)
	// Select returns the select-list item from which Conn.Query reads sql, a
	// key's Ordered form or a measure's SQL, as type t.
	Select(sql string, t pushdown.Type) (string, bool)
	// SortKey spells one or more ORDER BY items. The term has Ordered. A NOT NULL
	// column can skip the placing of NULLs, and so use an index.
	SortKey(term Term, descending, nullsFirst bool) string
}

// Narrower is a Syntax that knows further Supersets.
type Narrower interface {
	// Narrow returns a condition that never fails and that holds for at least
	// the rows that predicate e does, such as an indexable LIKE. It is asked
	// about every predicate but AND, OR and NOT, where a Superset is safe, and
	// is ANDed with the exact form if there is one. An argument that could not
	// be translated is the zero Term.
	Narrow(e pushdown.Expr, args []Term) (string, bool)
}

// Sampler is a Syntax that can sample.
type Sampler interface {
	// Sample returns a clause to follow the table's name, or a condition.
	Sample(table *Table, sample pushdown.Sample) (clause, condition string, ok bool)
}
