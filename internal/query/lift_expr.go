package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// exprLifter turns expressions of regular SQL, over one stage's outputs, into
// pushdown's. What it cannot lift stays in the tree for the executor.
type exprLifter struct {
	*lifter
	alias string
	stage *stage
	// aggregate, if set, lifts the calls that are not scalar.
	aggregate func(call node) (pushdown.Expr, bool)
}

// maxInlinedNodes stops nested projections from growing exponentially as each
// is inlined into the next.
const maxInlinedNodes = 20_000

var comparisons = map[string][2]pushdown.Op{ // the operation, then its mirror image
	"COMPARE_EQUAL":                {pushdown.Equal, pushdown.Equal},
	"COMPARE_NOTEQUAL":             {pushdown.NotEqual, pushdown.NotEqual},
	"COMPARE_LESSTHAN":             {pushdown.Less, pushdown.Greater},
	"COMPARE_LESSTHANOREQUALTO":    {pushdown.LessEqual, pushdown.GreaterEqual},
	"COMPARE_GREATERTHAN":          {pushdown.Greater, pushdown.Less},
	"COMPARE_GREATERTHANOREQUALTO": {pushdown.GreaterEqual, pushdown.LessEqual},
	"COMPARE_DISTINCT_FROM":        {pushdown.Distinct, pushdown.Distinct},
	"COMPARE_NOT_DISTINCT_FROM":    {pushdown.NotDistinct, pushdown.NotDistinct},
}

var predicates = map[string]pushdown.Op{
	"OPERATOR_IS_NULL": pushdown.IsNull, "OPERATOR_IS_NOT_NULL": pushdown.IsNotNull,
	"COMPARE_IN": pushdown.In, "COMPARE_NOT_IN": pushdown.NotIn,
}

var booleanType = pushdown.Type{Kind: pushdown.Boolean}

func (l exprLifter) expr(n node) (pushdown.Expr, bool) {
	switch n.class() {
	case "COLUMN_REF":
		return l.column(n.texts("column_names"))
	case "CONSTANT": // bare ones are rare: the binder prints nearly all inside a cast
		kind, text, _ := constantText(n)
		t, ok := map[string]pushdown.Type{"INTEGER": {Kind: pushdown.Integer}, "BOOLEAN": booleanType}[kind]
		if !ok {
			return pushdown.Expr{}, false
		}
		value, ok := parseLiteral(t, kind, text)
		return pushdown.LiteralExpr(value), ok
	case "CAST":
		return l.cast(n)
	case "COMPARISON":
		ops, known := comparisons[n.text("type")]
		args, ok := l.all(l.expr, n.child("left"), n.child("right"))
		if ok && args[0].Op == pushdown.Literal {
			return pushdown.Predicate(ops[1], args[1], args[0]), known
		}
		return pushdown.Predicate(ops[0], args...), ok && known
	case "BETWEEN":
		if args, ok := l.all(l.expr, n.child("input"), n.child("lower"), n.child("upper")); ok {
			return pushdown.Predicate(pushdown.And,
				pushdown.Predicate(pushdown.GreaterEqual, args[0], args[1]),
				pushdown.Predicate(pushdown.LessEqual, args[0], args[2])), true
		}
	case "CONJUNCTION":
		args, ok := l.all(l.condition, n.nodes("children")...)
		if n.text("type") == "CONJUNCTION_OR" {
			return pushdown.Predicate(pushdown.Or, args...), ok
		}
		return pushdown.Predicate(pushdown.And, args...), ok
	case "OPERATOR":
		return l.operator(n)
	case "CASE":
		var parts []node
		for _, check := range n.nodes("case_checks") {
			parts = append(parts, check.child("when_expr"), check.child("then_expr"))
		}
		if args, ok := l.all(l.expr, append(parts, n.child("else_expr"))...); ok {
			return l.typed(pushdown.Expr{Op: pushdown.Case, Args: args})
		}
	case "FUNCTION":
		return l.call(n)
	}
	return pushdown.Expr{}, false
}

func (exprLifter) all(lift func(node) (pushdown.Expr, bool), nodes ...node) ([]pushdown.Expr, bool) {
	exprs := make([]pushdown.Expr, len(nodes))
	for i, n := range nodes {
		var ok bool
		if exprs[i], ok = lift(n); !ok {
			return nil, false
		}
	}
	return exprs, true
}

// condition is expr, with a bare boolean column made a comparison.
func (l exprLifter) condition(n node) (pushdown.Expr, bool) {
	lifted, ok := l.expr(n)
	if lifted.Op == pushdown.Column && lifted.Type == booleanType {
		return pushdown.Predicate(pushdown.Equal, lifted, pushdown.LiteralExpr(pushdown.IntValue(booleanType, 1))), ok
	}
	return lifted, ok
}

func (l exprLifter) column(names []string) (pushdown.Expr, bool) {
	if len(names) != 2 || names[0] != l.alias {
		return pushdown.Expr{}, false
	}
	at := slices.Index(l.stage.names, names[1])
	if at < 0 {
		return pushdown.Expr{}, false
	}
	output := l.stage.outputs[at]
	if len(output.Args) > 0 {
		l.inlined += countNodes(output)
		return output, l.inlined <= maxInlinedNodes
	}
	return output, true
}

func countNodes(e pushdown.Expr) int {
	count := 1
	for _, arg := range e.Args {
		count += countNodes(arg)
	}
	return count
}

func (l exprLifter) cast(n node) (pushdown.Expr, bool) {
	to, ok := scalarType(n.child("type_expr"))
	if !ok {
		return pushdown.Expr{}, false
	}
	var from pushdown.Expr
	kind, text, isConstant := constantText(uncollated(n.child("child")))
	if isConstant {
		if value, ok := parseLiteral(to, kind, text); ok {
			return pushdown.LiteralExpr(value), true
		}
	}
	if kind == "STRING" {
		from = pushdown.LiteralExpr(textValue(text))
	} else if from, ok = l.expr(n.child("child")); !ok || from.Type == to {
		return from, ok
	}
	cast := pushdown.Expr{Op: pushdown.Cast, Type: to, Args: []pushdown.Expr{from}}
	if n.flag("try_cast") {
		cast.Op = pushdown.TryCast
	}
	return l.zoned(cast), true
}

func (l exprLifter) operator(n node) (pushdown.Expr, bool) {
	children := n.nodes("children")
	switch operator := n.text("type"); operator {
	case "OPERATOR_NOT":
		inner, ok := l.condition(children[0])
		return inner.Negate(), ok
	case "OPERATOR_COALESCE":
		if args, ok := l.all(l.expr, children...); ok {
			return l.typed(pushdown.Expr{Op: pushdown.Call, Func: "coalesce", Args: args})
		}
		return pushdown.Expr{}, false
	case "ARRAY_EXTRACT", "STRUCT_EXTRACT":
		return l.member(children[0], children[1])
	default:
		op, known := predicates[operator]
		args, ok := l.all(l.expr, children...)
		return pushdown.Predicate(op, args...), ok && known
	}
}

// member lifts a field of a struct column to a longer path.
func (l exprLifter) member(of, key node) (pushdown.Expr, bool) {
	if key.class() == "CAST" {
		key = key.child("child")
	}
	parent, ok := l.expr(of)
	kind, name, _ := constantText(key)
	if !ok || parent.Op != pushdown.Column || kind != "STRING" {
		return pushdown.Expr{}, false
	}
	field, _ := parent.Path.Find(l.stage.fields)
	if members, ok := field.Type.(*arrow.StructType); ok {
		for _, member := range members.Fields() {
			if member.Name == name {
				return pushdown.ColumnExpr(pushdown.TypeOf(member), append(slices.Clip(parent.Path), name)...), true
			}
		}
	}
	return pushdown.Expr{}, false
}

// isPlainCall reports whether a call has nothing but unnamed arguments, and
// perhaps DISTINCT.
func isPlainCall(call node) bool {
	return call["filter"] == nil && !call.flag("export_state") && len(call.child("order_bys").list("orders")) == 0 &&
		!slices.ContainsFunc(call.nodes("arguments"), func(argument node) bool { return argument.text("name") != "" })
}

func (l exprLifter) call(n node) (pushdown.Expr, bool) {
	name, arguments := n.function(), n.arguments()
	switch kind := l.query.service.engine.FunctionKind(name); {
	case !isPlainCall(n):
		return pushdown.Expr{}, false
	case kind == engine.OtherFunction && l.aggregate != nil:
		return l.aggregate(n)
	case kind != engine.Pure:
		return pushdown.Expr{}, false
	case name == "struct_extract":
		return l.member(arguments[0], arguments[1])
	}
	args, ok := l.all(l.expr, arguments...)
	switch {
	case !ok:
		return pushdown.Expr{}, false
	case (name == "prefix" || name == "starts_with" || name == "^@") && args[0].Type.Kind == pushdown.Varchar:
		return pushdown.Predicate(pushdown.Prefix, args...), true
	}
	return l.typed(pushdown.Expr{Op: pushdown.Call, Func: name, Args: args})
}

// typed asks the binder for e's type. A named function's constants are kept,
// because they can decide it, as in round(x, 2).
func (l exprLifter) typed(e pushdown.Expr) (pushdown.Expr, bool) {
	probe, types := e, []pushdown.Type(nil)
	probe.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		if arg.Type.Kind == pushdown.Other {
			return e, true
		}
		if arg.Op != pushdown.Literal || !strings.ContainsFunc(e.Func, unicode.IsLetter) {
			probe.Args[i], types = pushdown.ColumnExpr(arg.Type, fmt.Sprint("c", len(types))), append(types, arg.Type)
		}
	}
	var err error
	e.Type, err = l.binder.TypeOf(probe.SQL(pushdown.Path.String), types)
	return l.zoned(e), err == nil
}

func (l exprLifter) zoned(e pushdown.Expr) pushdown.Expr {
	isZoned := func(e pushdown.Expr) bool { return e.Type.Kind == pushdown.TimestampTZ }
	if isZoned(e) || slices.ContainsFunc(e.Args, isZoned) {
		e.Zone = cmp.Or(l.query.request.Settings.TimeZone, "UTC")
	}
	return e
}
