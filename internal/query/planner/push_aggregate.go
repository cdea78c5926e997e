package planner

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/internal/query/logical"
	"flightgate/internal/query/sqltree"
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
func (t translator) group(next *stage, keys, items []sqltree.Node) bool {
	if next.work.Aggregate != nil || next.work.Limit != nil {
		return false
	}
	aggregate := &pushdown.Aggregate{}
	var ok bool
	if aggregate.Keys, ok = t.all(t.expr, keys...); !ok || slices.ContainsFunc(aggregate.Keys, isUngroupable) {
		return false
	}
	withMeasures, measures := t, distinctOf()
	withMeasures.aggregate = func(call *sqltree.Call) (pushdown.Expr, bool) { return t.measure(aggregate, measures, call, items) }
	outputs, ok := t.all(withMeasures.expr, items...)
	if !ok || len(aggregate.Keys)+len(aggregate.Measures) == 0 {
		return false
	}
	keyPlaces := distinctOf(aggregate.Keys...)
	for i := range outputs {
		if outputs[i], ok = overAggregate(outputs[i], keyPlaces); !ok {
			return false
		}
	}
	next.work.Aggregate, next.fields, next.outputs = aggregate, aggregate.Schema().Fields(), outputs
	next.byField = pushdown.IndexNames(next.fields)
	_, taken := pushdown.Offer(next.entry.Table.Scan(), next.work)
	return taken.Aggregate != pushdown.Declined
}

// groupBelowSort moves the grouping of a SELECT that also sorts into the stage, and
// has its columns and sort keys name the stage's.
func (t translator) groupBelowSort(group *logical.Group, project *logical.Project, order *logical.Order) bool {
	var places []*sqltree.Node
	for i := range project.Items {
		places = append(places, &project.Items[i])
	}
	for _, key := range order.Keys {
		places = append(places, uncollated(&key.Value))
	}
	columns, next := make([]sqltree.Node, len(places)), *t.stage
	for i, place := range places {
		columns[i] = *place
	}
	if !t.group(&next, group.Keys, columns) {
		return false
	}
	next.names, next.byName = make([]string, len(places)), nil
	for i, place := range places {
		next.names[i] = fmt.Sprint("grouped", i)
		sqltree.Replace(place, &sqltree.Column{Names: []string{next.table.Alias, next.names[i]}})
	}
	*t.stage = next
	return true
}

func isUngroupable(e pushdown.Expr) bool {
	return e.Type.Kind == pushdown.Other || e.Type.Kind == pushdown.Variant || len(e.Columns()) == 0
}

// distinct finds the first of some expressions that equals another.
type distinct struct {
	all      []pushdown.Expr
	byColumn map[string][]int // by the first that they read
}

func firstColumn(e pushdown.Expr) string {
	for _, arg := range e.Args {
		if column := firstColumn(arg); column != "" {
			return column
		}
	}
	return e.Path.Key()
}

func distinctOf(all ...pushdown.Expr) *distinct {
	d := &distinct{byColumn: map[string][]int{}}
	for _, e := range all {
		d.add(e)
	}
	return d
}

func (d *distinct) add(e pushdown.Expr) int {
	column, at := firstColumn(e), len(d.all)
	d.all, d.byColumn[column] = append(d.all, e), append(d.byColumn[column], at)
	return at
}

func (d *distinct) find(e pushdown.Expr) int {
	for _, at := range d.byColumn[firstColumn(e)] {
		if reflect.DeepEqual(d.all[at], e) {
			return at
		}
	}
	return -1
}

// overAggregate restates e over the aggregate's columns.
func overAggregate(e pushdown.Expr, keys *distinct) (pushdown.Expr, bool) {
	if at := keys.find(e); at >= 0 {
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

// measure adds one of the items' aggregate calls to aggregate, and returns what stands for it.
func (t translator) measure(aggregate *pushdown.Aggregate, known *distinct, call *sqltree.Call, items []sqltree.Node) (pushdown.Expr, bool) {
	var arg *pushdown.Expr
	add := func(function pushdown.Function, result pushdown.Type) pushdown.Expr {
		measure := pushdown.Measure{Func: function, Arg: arg, Distinct: call.Distinct, Type: result}
		asCall := pushdown.Expr{Func: fmt.Sprint(function, call.Distinct)}
		if arg != nil {
			asCall.Args = []pushdown.Expr{*arg}
		}
		at := known.find(asCall)
		if at < 0 {
			at, aggregate.Measures = known.add(asCall), append(aggregate.Measures, measure)
		}
		return pushdown.Expr{Op: measureOp, Type: result, Path: pushdown.Path{fmt.Sprint("measure", at)}}
	}
	name := call.Name()
	if name == "count_star" {
		return add(pushdown.Count, bigIntType), true
	}
	args, ok := t.all(t.expr, call.Values()...)
	if !ok || len(args) != 1 || args[0].Type.Kind == pushdown.Other || args[0].Type.Kind == pushdown.Variant {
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
		isSplit := t.splitsAverage(call, len(aggregate.Keys) > 0, items)
		return average(mean(add(pushdown.Sum, sum), add(pushdown.Count, bigIntType), isSplit)), true
	}
	return pushdown.Expr{}, false
}

// widensInteger finds the cast that the binder adds where sum has no overload
// for an integer type. Not every source can cast, and the sum is the same.
func widensInteger(e pushdown.Expr) bool {
	if e.Op != pushdown.Cast || !e.Type.Kind.IsInteger() {
		return false
	}
	least, most, bounded := e.Args[0].Type.Kind.Range()
	return bounded && e.Type.Holds(least) && e.Type.Holds(most)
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

// splitsAverage reports whether DuckDB's optimizer makes sum / count of one of the items' calls, which
// rounds a decimal twice. It does so without groups, or if the sum or the count is asked for too.
func (t translator) splitsAverage(call *sqltree.Call, hasKeys bool, items []sqltree.Node) bool {
	if name := call.Name(); name != "avg" && name != "mean" || call.Distinct || !call.IsPlain() {
		return false
	}
	args, _ := t.all(t.expr, call.Values()...)
	isPart := func(other *sqltree.Call) bool {
		if name := other.Name(); name != "sum" && name != "count" || other.Distinct || !other.IsPlain() {
			return false
		}
		own, _ := t.all(t.expr, other.Values()...)
		return reflect.DeepEqual(own, args)
	}
	// Only a decimal's result depends on it.
	return !hasKeys || len(args) == 1 && args[0].Type.Scale > 0 &&
		slices.ContainsFunc(items, func(item sqltree.Node) bool { return sqltree.Has(item, isPart) })
}

func mean(sum, count pushdown.Expr, isSplit bool) pushdown.Expr {
	e := pushdown.Expr{Op: pushdown.Call, Func: pushdown.Mean, Type: doubleType, Args: []pushdown.Expr{sum, count}}
	if scale := sum.Type.Scale; scale > 0 && !isSplit {
		e.Args = append(e.Args, pushdown.LiteralExpr(pushdown.FloatValue(doubleType, math.Pow10(int(scale)))))
	}
	return e
}

// average spells a [pushdown.Mean] for DuckDB.
func average(e pushdown.Expr) pushdown.Expr {
	cast := func(e pushdown.Expr, to pushdown.Type) pushdown.Expr {
		if e.Type == to {
			return e
		}
		return pushdown.Expr{Op: pushdown.Cast, Type: to, Args: []pushdown.Expr{e}}
	}
	call := func(t pushdown.Type, name string, args ...pushdown.Expr) pushdown.Expr {
		return pushdown.Expr{Op: pushdown.Call, Type: t, Func: name, Args: args}
	}
	sum, count := e.Args[0], cast(e.Args[1], doubleType)
	if len(e.Args) > 2 {
		point, nothing := pushdown.LiteralExpr(pushdown.TextValue(".")), pushdown.LiteralExpr(pushdown.TextValue(""))
		sum, count = call(point.Type, "replace", cast(sum, point.Type), point, nothing), call(doubleType, "*", count, e.Args[2])
	}
	return call(doubleType, "/", cast(sum, doubleType), count)
}
