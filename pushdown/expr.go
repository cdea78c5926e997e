package pushdown

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Path names a column, then any struct fields within it, each spelt exactly as
// in the scan's schema.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// Key tells paths apart, even where names hold dots.
func (p Path) Key() string { return strings.Join(p, "\x00.") }

// Find returns the field that p names among fields.
func (p Path) Find(fields []arrow.Field) (arrow.Field, bool) {
	at := slices.IndexFunc(fields, func(f arrow.Field) bool { return len(p) > 0 && f.Name == p[0] })
	if at < 0 {
		return arrow.Field{}, false
	}
	if len(p) == 1 {
		return fields[at], true
	}
	parent, ok := fields[at].Type.(*arrow.StructType)
	if !ok {
		return arrow.Field{}, false
	}
	members, _ := parent.FieldsByName(p[1])
	return p[1:].Find(members)
}

// Op is what an [Expr] does with its arguments.
type Op string

// The operations. A comparison has two arguments of one type; if only one is a
// constant, it is the second. BETWEEN arrives as two comparisons.
const (
	Column       Op = "column"  // Path
	Literal      Op = "literal" // Value
	And          Op = "AND"
	Or           Op = "OR"
	Not          Op = "NOT"
	Equal        Op = "="
	NotEqual     Op = "<>"
	Less         Op = "<"
	LessEqual    Op = "<="
	Greater      Op = ">"
	GreaterEqual Op = ">="
	Distinct     Op = "IS DISTINCT FROM"
	NotDistinct  Op = "IS NOT DISTINCT FROM"
	IsNull       Op = "IS NULL"
	IsNotNull    Op = "IS NOT NULL"
	In           Op = "IN"          // Args[0] against the others
	NotIn        Op = "NOT IN"      // likewise
	Prefix       Op = "starts_with" // Args[0] starts with Args[1]
	Like         Op = "LIKE"        // Args[0] matches the [Pattern] Args[1]; only from [Expr.WithPatterns]
	NotLike      Op = "NOT LIKE"    // likewise
	Cast         Op = "CAST"        // Args[0] to Type
	TryCast      Op = "TRY_CAST"    // likewise, NULL on failure
	Case         Op = "CASE"        // when, then, ..., else
	Call         Op = "call"        // DuckDB's deterministic function or operator Func
)

// Expr is a deterministic expression over one scan's columns.
type Expr struct {
	Op    Op     `json:"op"`
	Type  Type   `json:"type,omitzero"`
	Path  Path   `json:"path,omitempty"`
	Value Value  `json:"value,omitzero"`
	Func  string `json:"func,omitempty"`
	Args  []Expr `json:"args,omitempty"`
	// Zone is the query's time zone, on a call or cast that takes or gives a
	// TimestampTZ.
	Zone string `json:"zone,omitempty"`

	list *sortedList
}

// ColumnExpr refers to a column of type t.
func ColumnExpr(t Type, path ...string) Expr { return Expr{Op: Column, Type: t, Path: path} }

// LiteralExpr is the constant v.
func LiteralExpr(v Value) Expr { return Expr{Op: Literal, Type: v.Type, Value: v} }

// Predicate applies a boolean operation to args.
func Predicate(op Op, args ...Expr) Expr { return Expr{Op: op, Type: Type{Kind: Boolean}, Args: args} }

// Columns returns the distinct columns that e reads.
func (e Expr) Columns() []Path { return e.appendColumns(nil, map[string]bool{}) }

func (e Expr) appendColumns(paths []Path, seen map[string]bool) []Path {
	if e.Op == Column && !seen[e.Path.Key()] {
		seen[e.Path.Key()], paths = true, append(paths, e.Path)
	}
	for _, arg := range e.Operands() {
		paths = arg.appendColumns(paths, seen)
	}
	return paths
}

// IsSimple reports whether e only tests columns against non-NULL constants of
// their own type (comparisons, In, NotIn, IsNull, IsNotNull, Prefix, Like), under And
// and Or. Such a filter cannot fail and, having no Not, may treat NULL as
// false throughout. These are the only filters that Go code evaluates.
func (e Expr) IsSimple() bool { return e.testsConstants(Kind.IsOrdered) }

// IsPlain is [Expr.IsSimple], and also allows the columns that only a source can compare.
func (e Expr) IsPlain() bool {
	return e.testsConstants(func(k Kind) bool { return k.IsOrdered() || k == Enum || k == Opaque })
}

func (e Expr) testsConstants(allows func(Kind) bool) bool {
	switch e.Op {
	case And, Or:
		return !slices.ContainsFunc(e.Args, func(arg Expr) bool { return !arg.testsConstants(allows) })
	case Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, In, NotIn, IsNull, IsNotNull, Prefix, Like, NotLike:
		column := e.Args[0]
		if column.Op != Column || !allows(column.Type.Kind) {
			return false
		}
		return e.IsSorted() || !slices.ContainsFunc(e.Args[1:], func(arg Expr) bool {
			return arg.Op != Literal || arg.Value.Null || arg.Type != column.Type
		})
	}
	return false
}
