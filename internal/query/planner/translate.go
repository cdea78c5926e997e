package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// translator turns expressions of regular SQL, over one stage's outputs, into
// pushdown's. What it cannot translate stays in the plan for the executor.
type translator struct {
	*rules
	stage *stage
	// aggregate, if set, translates the calls that are not scalar.
	aggregate func(*sqltree.Call) (pushdown.Expr, bool)
	// own, if set, is asked first, and returns the zero Expr for what it leaves to the others.
	own func(sqltree.Node) pushdown.Expr
}

func (r *rules) over(s *stage) translator { return translator{rules: r, stage: s} }

// maxInlinedNodes stops nested projections from growing exponentially as each
// is inlined into the next.
const maxInlinedNodes = 20_000

var booleanType = pushdown.Type{Kind: pushdown.Boolean}

// bareTypes are those of the few constants that the binder prints without a cast.
var bareTypes = map[sqltree.ConstantKind]pushdown.Type{sqltree.Integer: {Kind: pushdown.Integer}, sqltree.Boolean: booleanType}

func (t translator) expr(n sqltree.Node) (pushdown.Expr, bool) {
	if t.own != nil {
		if e := t.own(n); e.Op != "" {
			return e, true
		}
	}
	switch n := n.(type) {
	case *sqltree.Column:
		return t.column(n.Names)
	case *sqltree.Constant:
		if as, ok := bareTypes[n.Kind]; ok {
			value, ok := n.As(as)
			if !ok { // as an interval's microseconds may be
				value, ok = n.As(bigIntType)
			}
			return pushdown.LiteralExpr(value), ok
		}
	case *sqltree.Cast:
		return t.cast(n)
	case *sqltree.Comparison:
		args, ok := t.compared(n.Left, n.Right)
		if ok && args[0].Op == pushdown.Literal {
			return pushdown.Predicate(n.Mirrored(), args[1], args[0]), n.Op() != ""
		}
		return pushdown.Predicate(n.Op(), args...), ok && n.Op() != ""
	case *sqltree.Between:
		if args, ok := t.compared(n.Value, n.Lower, n.Upper); ok {
			return pushdown.Predicate(pushdown.And,
				pushdown.Predicate(pushdown.GreaterEqual, args[0], args[1]),
				pushdown.Predicate(pushdown.LessEqual, args[0], args[2])), true
		}
	case *sqltree.Conjunction:
		args, ok := t.all(t.predicate, n.Operands...)
		return pushdown.Predicate(n.Op(), args...), ok && n.Op() != ""
	case *sqltree.Operator:
		return t.operator(n)
	case *sqltree.Case:
		var parts []sqltree.Node
		for _, when := range n.Whens {
			parts = append(parts, when.If, when.Then)
		}
		if args, ok := t.all(t.expr, append(parts, n.Else)...); ok {
			return t.typed(pushdown.Expr{Op: pushdown.Case, Args: args})
		}
	case *sqltree.Call:
		return t.call(n)
	}
	return pushdown.Expr{}, false
}

func (translator) all(translate func(sqltree.Node) (pushdown.Expr, bool), nodes ...sqltree.Node) ([]pushdown.Expr, bool) {
	exprs := make([]pushdown.Expr, len(nodes))
	for i, n := range nodes {
		var ok bool
		if exprs[i], ok = translate(n); !ok {
			return nil, false
		}
	}
	return exprs, true
}

// compared translates the operands of one comparison. Beside an opaque value a text
// constant is of that type, and any other text cannot be compared.
func (t translator) compared(nodes ...sqltree.Node) ([]pushdown.Expr, bool) {
	args, ok := t.all(t.expr, nodes...)
	at := slices.IndexFunc(args, func(arg pushdown.Expr) bool { return arg.Type.Kind == pushdown.Opaque })
	for i, arg := range args {
		if at >= 0 && arg.Op == pushdown.Cast && arg.Type.Kind == pushdown.JSON {
			arg = arg.Args[0]
		}
		if at >= 0 && arg.Op == pushdown.Literal {
			arg.Value.Type = args[at].Type
			args[i] = pushdown.LiteralExpr(arg.Value)
		}
		ok = ok && (at < 0 || args[i].Type == args[at].Type)
	}
	return args, ok
}

// predicate is expr, with a bare boolean column made a comparison.
func (t translator) predicate(n sqltree.Node) (pushdown.Expr, bool) {
	e, ok := t.expr(n)
	if e.Op == pushdown.Column && e.Type == booleanType {
		return pushdown.Predicate(pushdown.Equal, e, pushdown.LiteralExpr(pushdown.IntValue(booleanType, 1))), ok
	}
	return e, ok
}

func (t translator) column(names []string) (pushdown.Expr, bool) {
	at := t.stage.find(names)
	if at < 0 {
		return pushdown.Expr{}, false
	}
	output := t.stage.outputs[at]
	if len(output.Args) > 0 {
		t.inlined += countNodes(output)
		return output, t.inlined <= maxInlinedNodes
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

func (t translator) cast(n *sqltree.Cast) (pushdown.Expr, bool) {
	to, ok := n.To.Scalar()
	if !ok || to.Kind == pushdown.Variant {
		return pushdown.Expr{}, false
	}
	constant := sqltree.ConstantOf(*uncollated(&n.Value))
	if constant.Kind != "" {
		if value, ok := constant.As(to); ok {
			return pushdown.LiteralExpr(value), true
		}
	}
	var from pushdown.Expr
	if constant.Kind == sqltree.String {
		from = pushdown.LiteralExpr(pushdown.TextValue(constant.Text))
	} else if from, ok = t.expr(n.Value); !ok || from.Type == to || from.Type.Kind == pushdown.Opaque && (to.Kind == pushdown.Varchar || to.String() == from.Type.String()) {
		return from, ok
	}
	cast := pushdown.Expr{Op: pushdown.Cast, Type: to, Args: []pushdown.Expr{from}}
	if n.Try {
		cast.Op = pushdown.TryCast
	}
	return t.zoned(cast), true
}

func (t translator) operator(n *sqltree.Operator) (pushdown.Expr, bool) {
	switch {
	case sqltree.Unguarded(n) != nil:
		return t.expr(sqltree.Unguarded(n))
	case n.Op() == pushdown.Not:
		inner, ok := t.predicate(n.Operands[0])
		return inner.Negate(), ok
	case n.Operation == sqltree.Subscript, n.Operation == sqltree.Field:
		return t.member(n.Operands[0], n.Operands[1])
	}
	args, ok := t.compared(n.Operands...)
	if ok && n.Operation == sqltree.Coalesce {
		return t.typed(pushdown.Expr{Op: pushdown.Call, Func: "coalesce", Args: args})
	}
	return pushdown.Predicate(n.Op(), args...), ok && n.Op() != ""
}

// member turns a field of a struct column into a longer path.
func (t translator) member(of, key sqltree.Node) (pushdown.Expr, bool) {
	parent, ok := t.expr(of)
	name := sqltree.ConstantOf(sqltree.Uncast(key))
	if !ok || parent.Op != pushdown.Column || name.Kind != sqltree.String {
		return pushdown.Expr{}, false
	}
	path := append(slices.Clip(parent.Path), name.Text)
	field, ok := t.stage.byField.Path(path)
	return pushdown.ColumnExpr(pushdown.TypeOf(field), path...), ok
}

func (t translator) call(n *sqltree.Call) (pushdown.Expr, bool) {
	name, arguments := n.Name(), n.Values()
	switch kind := t.query.Engine.FunctionKind(name); {
	case !n.IsPlain():
		return pushdown.Expr{}, false
	case kind == engine.OtherFunction && t.aggregate != nil:
		return t.aggregate(n)
	case kind != engine.Pure:
		return pushdown.Expr{}, false
	case name == "struct_extract":
		return t.member(arguments[0], arguments[1])
	}
	args, ok := t.all(t.expr, arguments...)
	switch {
	case !ok:
		return pushdown.Expr{}, false
	case (name == "prefix" || name == "starts_with" || name == "^@") && args[0].Type.Kind == pushdown.Varchar:
		return pushdown.Predicate(pushdown.Prefix, args...), true
	}
	return t.typed(pushdown.Expr{Op: pushdown.Call, Func: name, Args: args})
}

// typed asks the binder for e's type. A named function's constants are kept,
// because they can decide it, as in round(x, 2).
func (t translator) typed(e pushdown.Expr) (pushdown.Expr, bool) {
	if slices.ContainsFunc(e.Args, func(arg pushdown.Expr) bool { return !t.takesText(e.Func, arg) }) {
		return e, false
	}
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
	e.Type, err = t.query.Binder.TypeOf(t.ctx, probe.SQL(pushdown.Path.String), types)
	return t.zoned(e), err == nil
}

// takesText reports whether a function, or a CASE, does no more with an argument than read
// its text. What else it does with an opaque value stays in the plan, where that is checked.
func (t translator) takesText(function string, arg pushdown.Expr) bool {
	opaque := t.stage.opaqueIn(arg)
	return opaque.Kind == "" || function != "" && !slices.Contains(keepingFunctions, function) && !compares(function, opaque)
}

func (t translator) zoned(e pushdown.Expr) pushdown.Expr {
	isZoned := func(e pushdown.Expr) bool { return e.Type.Kind.IsZoned() }
	if isZoned(e) || slices.ContainsFunc(e.Args, isZoned) {
		e.Zone = cmp.Or(t.query.Settings.TimeZone, "UTC")
	}
	return e
}
