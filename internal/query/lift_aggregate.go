package query

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

// measureOp marks a measure among a SELECT's columns, until they are restated
// over the aggregate's own.
const measureOp pushdown.Op = "measure"

var (
	bigIntType = pushdown.Type{Kind: pushdown.BigInt}
	doubleType = pushdown.Type{Kind: pushdown.Double}
)

// group adds a GROUP BY and the columns over it to next, if the source takes it.
func (l exprLifter) group(next *stage, keys, items []node) bool {
	if next.work.Aggregate != nil || next.work.Limit != nil {
		return false
	}
	aggregate := &pushdown.Aggregate{}
	var ok bool
	if aggregate.Keys, ok = l.all(l.expr, keys...); !ok || slices.ContainsFunc(aggregate.Keys, isUngroupable) {
		return false
	}
	withMeasures := l
	withMeasures.aggregate = func(call node) (pushdown.Expr, bool) { return l.measure(aggregate, call) }
	outputs, ok := l.all(withMeasures.expr, items...)
	if !ok || len(aggregate.Keys)+len(aggregate.Measures) == 0 {
		return false
	}
	for i := range outputs {
		if outputs[i], ok = overAggregate(outputs[i], aggregate.Keys); !ok {
			return false
		}
	}
	next.work.Aggregate, next.fields, next.outputs = aggregate, aggregate.Schema().Fields(), outputs
	_, taken := pushdown.Offer(next.entry.Table.Scan(), next.work)
	return taken.Aggregate != pushdown.Declined
}

// groupsOnce reports whether a SELECT has no ROLLUP or other grouping sets.
func groupsOnce(query node) bool {
	sets := query.list("group_sets")
	return len(sets) == 0 || len(sets) == 1 && len(sets[0].([]any)) == len(query.list("group_expressions"))
}

// groupBelowSort moves the grouping of a SELECT that also sorts into the stage,
// and leaves the SELECT to sort the stage's columns.
func (l exprLifter) groupBelowSort(query node) {
	modifiers, keys := query.nodes("modifiers"), query.nodes("group_expressions")
	if len(modifiers) == 0 || modifiers[0].kind() != "ORDER_MODIFIER" || len(keys) == 0 || !groupsOnce(query) ||
		query["having"] != nil || query["qualify"] != nil {
		return
	}
	columns := query.nodes("select_list")
	for _, order := range modifiers[0].nodes("orders") {
		columns = append(columns, sortTerm(order))
	}
	next := *l.stage
	if !l.group(&next, keys, columns) {
		return
	}
	next.names = make([]string, len(columns))
	for i, column := range columns {
		next.names[i] = fmt.Sprint("grouped", i)
		column.become(node{"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": column.text("alias"), "column_names": []any{l.alias, next.names[i]}})
	}
	*l.stage, query["group_expressions"], query["group_sets"] = next, []any{}, []any{}
}

func isUngroupable(e pushdown.Expr) bool {
	return e.Type.Kind == pushdown.Other || len(e.Columns()) == 0
}

// overAggregate restates e over the aggregate's columns.
func overAggregate(e pushdown.Expr, keys []pushdown.Expr) (pushdown.Expr, bool) {
	if at := slices.IndexFunc(keys, func(key pushdown.Expr) bool { return reflect.DeepEqual(key, e) }); at >= 0 {
		return pushdown.ColumnExpr(e.Type, fmt.Sprint("key", at)), true
	}
	switch e.Op {
	case measureOp:
		return pushdown.ColumnExpr(e.Type, e.Path...), true
	case pushdown.Column:
		return e, false
	}
	e.Args = slices.Clone(e.Args)
	for i := range e.Args {
		var ok bool
		if e.Args[i], ok = overAggregate(e.Args[i], keys); !ok {
			return e, false
		}
	}
	return e, true
}

// measure adds an aggregate call to aggregate, and returns what stands for it.
func (l exprLifter) measure(aggregate *pushdown.Aggregate, call node) (pushdown.Expr, bool) {
	var arg *pushdown.Expr
	add := func(function pushdown.Function, t pushdown.Type) pushdown.Expr {
		measure := pushdown.Measure{Func: function, Arg: arg, Distinct: call.flag("distinct"), Type: t}
		at := slices.IndexFunc(aggregate.Measures, func(m pushdown.Measure) bool { return reflect.DeepEqual(m, measure) })
		if at < 0 {
			at, aggregate.Measures = len(aggregate.Measures), append(aggregate.Measures, measure)
		}
		return pushdown.Expr{Op: measureOp, Type: t, Path: pushdown.Path{fmt.Sprint("measure", at)}}
	}
	name := call.function()
	if name == "count_star" {
		return add(pushdown.Count, bigIntType), true
	}
	args, ok := l.all(l.expr, call.arguments()...)
	if !ok || len(args) != 1 || args[0].Type.Kind == pushdown.Other {
		return pushdown.Expr{}, false
	}
	arg = &args[0]
	if name != "min" && name != "max" && widensInteger(*arg) {
		arg = &arg.Args[0]
	}
	sum, summable := sumType(arg.Type)
	switch {
	case name == "count":
		return add(pushdown.Count, bigIntType), true
	case name == "min", name == "max":
		return add(pushdown.Function(name), arg.Type), true
	case name == "sum" && summable:
		return add(pushdown.Sum, sum), true
	case (name == "avg" || name == "mean") && summable:
		return average(add(pushdown.Sum, sum), add(pushdown.Count, bigIntType)), true
	}
	return pushdown.Expr{}, false
}

// widensInteger finds the cast that the binder adds where sum has no overload
// for an integer type. Not every source can cast, and the sum is the same.
func widensInteger(e pushdown.Expr) bool {
	if e.Op != pushdown.Cast || !e.Type.Kind.IsInteger() {
		return false
	}
	limits, bounded := integerRanges[e.Args[0].Type.Kind]
	return bounded && holds(e.Type, decimal128.FromI64(limits.least)) && holds(e.Type, decimal128.FromU64(limits.most))
}

func sumType(of pushdown.Type) (pushdown.Type, bool) {
	switch {
	case of.Kind.IsInteger():
		return pushdown.Type{Kind: pushdown.HugeInt}, true
	case of.Kind == pushdown.Decimal:
		return pushdown.Type{Kind: pushdown.Decimal, Precision: decimal128.MaxPrecision, Scale: of.Scale}, true
	}
	return doubleType, of.Kind == pushdown.Double
}

// average divides as DuckDB's avg does: a decimal's unscaled sum by its scaled
// count, so that the result is rounded once.
func average(sum, count pushdown.Expr) pushdown.Expr {
	cast := func(e pushdown.Expr, to pushdown.Type) pushdown.Expr {
		return pushdown.Expr{Op: pushdown.Cast, Type: to, Args: []pushdown.Expr{e}}
	}
	call := func(t pushdown.Type, name string, args ...pushdown.Expr) pushdown.Expr {
		return pushdown.Expr{Op: pushdown.Call, Type: t, Func: name, Args: args}
	}
	count = cast(count, doubleType)
	if scale := sum.Type.Scale; scale > 0 {
		point, nothing := pushdown.LiteralExpr(textValue(".")), pushdown.LiteralExpr(textValue(""))
		sum = call(point.Type, "replace", cast(sum, point.Type), point, nothing)
		count = call(doubleType, "*", count, pushdown.LiteralExpr(pushdown.FloatValue(doubleType, math.Pow10(int(scale)))))
	}
	return call(doubleType, "/", cast(sum, doubleType), count)
}
