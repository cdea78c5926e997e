package sqlgen

import (
	"cmp"
	"strings"

	"flightgate/pushdown"
)

// Term is an expression in remote SQL. Each of its spellings can stand as an
// operand without more parentheses, and each is optional: work that needs a
// missing one is declined.
type Term struct {
	Type pushdown.Type
	// SQL has the value that the gateway would read. So it is NULL where the
	// reader gives NULL, as for a zero date, and trimmed where the reader trims.
	// It serves IS NULL, CASE, count and functions.
	SQL string
	// Ordered is SQL in a form that compares, sorts and groups as in DuckDB,
	// against literals and other Ordered terms of its type: x COLLATE "C".
	// Group keys are read from it. For an enum or an opaque type, it is the value in
	// the server's own type, and SQL is its text.
	Ordered string
	// Equal, if set, replaces Ordered in =, <> and IN against literals, where
	// it is as exact and suits an index better.
	Equal string
	// Loose, if set, is an indexable form whose = and IN against literals hold
	// for at least the rows that DuckDB's do, and never fail: a bare column that
	// ignores case. The predicate is "loose test AND exact test", or without an
	// exact form a superset. LooseRange extends it to <, <=, > and >=.
	Loose      string
	LooseRange bool
	// Key, if set, lets an index serve a join on a column.
	Key Key
	// Magnitude, if set, says that a double is zero, not finite, or within so many
	// powers of ten of one.
	Magnitude int
	// Unchecked, if set, is a decimal's SQL without its checks that values fit their
	// types. It serves a sum, which the reader checks.
	Unchecked string
	// MayFail says that evaluation raises an error for some values, exactly
	// those for which DuckDB does, as on overflow. The term is then kept from
	// rows that other filters reject, and so is whatever is built on it.
	MayFail bool
	// Unsortable says that the server compares Ordered exactly, but may sort or
	// group by its first bytes alone. It is declined as a sort or group key, and
	// so is a CASE or coalesce built on it.
	Unsortable bool
	// Column is set on a bare column, to the dialect's own description of it.
	// NotNull spares a sort on it the placing of NULLs, so that an index can serve.
	Column  any
	NotNull bool
	// Constant is set on a literal.
	Constant *pushdown.Value
}

// Key is a column as its indexes have it. Between two of one Family, = never fails, and
// holds for at least the pairs that DuckDB's does.
type Key struct {
	SQL, Family string
	// IsExact says that it holds for no others, and that SQL can serve as [Term.Equal].
	IsExact bool
}

// ExactMagnitude is the [Term.Magnitude] of an integer or a decimal.
const ExactMagnitude = 39

// Plain returns a term whose one spelling already compares as in DuckDB.
func Plain(sql string, t pushdown.Type) Term { return Term{Type: t, SQL: sql, Ordered: sql} }

// Value returns the value of a literal other than NULL.
func (t Term) Value() (pushdown.Value, bool) {
	if t.Constant == nil || t.Constant.Null {
		return pushdown.Value{}, false
	}
	return *t.Constant, true
}

// Equality is the spelling for an exact = or IN against literals, or "".
func (t Term) Equality() string { return cmp.Or(t.Equal, t.Ordered) }

// Backquote returns name as an identifier in backticks.
func Backquote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Signed puts a negative number in parentheses, or a minus before it would start a comment.
func Signed(number string) string {
	if strings.HasPrefix(number, "-") {
		return "(" + number + ")"
	}
	return number
}

// Call spells a measure in the standard way.
func Call(m pushdown.Measure, arg string) string {
	if m.Distinct {
		arg = "DISTINCT " + arg
	}
	return string(m.Func) + "(" + arg + ")"
}

// IsCalendar reports whether a kind is one of the dates and timestamps that databases have.
func IsCalendar(kind pushdown.Kind) bool {
	return kind == pushdown.Date || kind == pushdown.Timestamp || kind == pushdown.TimestampTZ
}

// IsDateDifference reports whether e counts the days from one date to another.
func IsDateDifference(e pushdown.Expr) bool {
	return e.Func == "-" && len(e.Args) == 2 && e.Args[0].Type.Kind == pushdown.Date && e.Args[1].Type.Kind == pushdown.Date && e.Type.Kind == pushdown.BigInt
}

// CalendarUnit sees through the spellings of date_part and date_trunc. It returns
// the unit that a call extracts from its last argument or truncates that to, as
// for year(x) and date_trunc('Year', x), or "".
func CalendarUnit(e pushdown.Expr, args []Term) (unit string, truncates bool) {
	if len(args) == 1 {
		return e.Func, false
	}
	truncates = e.Func == "date_trunc" || e.Func == "datetrunc"
	if name, ok := args[0].Value(); ok && len(args) == 2 && (truncates || e.Func == "date_part" || e.Func == "datepart") {
		return strings.ToLower(string(name.Data)), truncates
	}
	return "", false
}

// IsServerType reports whether the server compares values of a kind in a type of its own.
func IsServerType(kind pushdown.Kind) bool { return kind == pushdown.Enum || kind == pushdown.Opaque }

// IsText reports whether a kind is carried as bytes or text.
func IsText(kind pushdown.Kind) bool { return kind.IsBytes() || IsServerType(kind) }
