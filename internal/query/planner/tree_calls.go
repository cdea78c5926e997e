package planner

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// filteredHint starts the name of an aggregate with FILTER, which a scan is not offered.
const filteredHint = "filtered "

func isFiltered(total pushdown.Total) bool { return strings.HasPrefix(total.Name, filteredHint) }

func (b *builder) total(function pushdown.Function, arg *pushdown.Expr, result pushdown.Type) pushdown.Total {
	return pushdown.Total{Name: b.name(string(function)), Measure: pushdown.Measure{Func: function, Arg: arg, Type: result}}
}

func columnOfTotal(total pushdown.Total) pushdown.Expr {
	return pushdown.ColumnExpr(total.Type, total.Name)
}

// group returns the groups, and a column for each key.
func (b *builder) group(input relation, keys []pushdown.Expr, totals []pushdown.Total) (relation, []pushdown.Expr) {
	step, known, columns := pushdown.Relation{Step: pushdown.Group, Totals: totals}, distinctOf(), make([]pushdown.Expr, len(keys))
	names, filled := []string{}, []string(nil)
	for i, key := range keys {
		at := known.find(key)
		if at < 0 {
			at, step.Outputs = known.add(key), append(step.Outputs, b.output(key))
			if names = append(names, step.Outputs[at].Name); input.isFilled(key) {
				filled = append(filled, names[at])
			}
		}
		columns[i] = columnOf(step.Outputs[at])
	}
	result := b.add(step, input)
	result.filled, result.unique, result.isOrdered = filled, [][]string{names}, false
	return result, columns
}

// grouped returns the groups of a FROM, and some expressions over them.
func (b *builder) grouped(from source, keys, items []sqltree.Node) (relation, []pushdown.Expr) {
	plain := b.translator(from.scope, nil)
	var totals []pushdown.Total
	t := b.translator(from.scope, func(n sqltree.Node) pushdown.Expr {
		call, ok := n.(*sqltree.Call)
		if !ok || b.rules.query.Engine.FunctionKind(call.Name()) != engine.OtherFunction {
			return pushdown.Expr{}
		} else if call.ExportState || call.Order != nil && len(call.Order.Keys) > 0 {
			fail("%s is not sent to a source", call.Name())
		}
		isSplit := plain.splitsAverage(call, len(keys) > 0, items)
		return aggregateOf(plain, call.Name(), call.Values(), call.Filter, isSplit, func(m pushdown.Measure) pushdown.Expr {
			m.Distinct = call.Distinct
			at := slices.IndexFunc(totals, func(total pushdown.Total) bool { return reflect.DeepEqual(total.Measure, m) })
			if hint := string(m.Func); at < 0 {
				if call.Filter != nil {
					hint = filteredHint + hint
				}
				at, totals = len(totals), append(totals, pushdown.Total{Name: b.name(hint), Measure: m})
			}
			return columnOfTotal(totals[at])
		})
	})
	keyExprs, exprs := mustAll(plain, keys), mustAll(t, items)
	rows, columns := b.group(from.relation, keyExprs, totals)
	known := distinctOf(keyExprs...)
	var restate func(pushdown.Expr) pushdown.Expr
	restate = func(e pushdown.Expr) pushdown.Expr {
		if at := known.find(e); at >= 0 {
			return columns[at]
		}
		e.Args = slices.Clone(e.Args)
		for i := range e.Args {
			e.Args[i] = restate(e.Args[i])
		}
		return e
	}
	return rows, restate(pushdown.Expr{Args: exprs}).Args
}

func mustAll(t translator, nodes []sqltree.Node) []pushdown.Expr {
	exprs := make([]pushdown.Expr, len(nodes))
	for i, n := range nodes {
		exprs[i] = must(t.expr, *uncollated(&n))
	}
	return exprs
}

// aggregateOf returns what stands for a call, given the column that add makes of each measure.
// The rows that a FILTER rejects become NULLs, which every such function skips.
func aggregateOf(t translator, name string, arguments []sqltree.Node, filter sqltree.Node, isSplit bool, add func(pushdown.Measure) pushdown.Expr) pushdown.Expr {
	if !slices.Contains([]string{"count_star", "count", "min", "max", "sum", "avg", "mean"}, name) || len(arguments) > 1 {
		fail("%s is not sent to a source", name)
	}
	var arg *pushdown.Expr
	if len(arguments) == 1 {
		if arg = &mustAll(t, arguments)[0]; name != "min" && name != "max" && widensInteger(*arg) {
			arg = &arg.Args[0]
		}
	} else if filter != nil {
		arg = new(pushdown.LiteralExpr(pushdown.IntValue(bigIntType, 1)))
	}
	if filter != nil {
		arg = new(choice(must(t.predicate, filter), *arg, pushdown.LiteralExpr(pushdown.NullValue(arg.Type))))
	}
	count := pushdown.Measure{Func: pushdown.Count, Arg: arg, Type: bigIntType}
	if arg == nil || name == "count" || name == "count_star" {
		return add(count)
	} else if name == "min" || name == "max" {
		return add(pushdown.Measure{Func: pushdown.Function(name), Arg: arg, Type: arg.Type})
	}
	of, summable := sumType(arg.Type)
	if !summable {
		fail("%s of %s is not sent to a source", name, arg.Type)
	}
	sum := add(pushdown.Measure{Func: pushdown.Sum, Arg: arg, Type: of})
	if name == "sum" {
		return sum
	}
	return mean(sum, add(count), isSplit)
}

func choice(condition, then, otherwise pushdown.Expr) pushdown.Expr {
	return pushdown.Expr{Op: pushdown.Case, Type: then.Type, Args: []pushdown.Expr{condition, then, otherwise}}
}

// numbered adds a column that counts the rows of each partition.
func (b *builder) numbered(input relation, partition []pushdown.Expr, order []pushdown.SortKey) (relation, pushdown.Expr) {
	call := pushdown.WindowCall{Total: b.total(pushdown.RowNumber, nil, bigIntType), Partition: partition, Order: slices.Clone(order)}
	return b.add(pushdown.Relation{Step: pushdown.Window, Windows: []pushdown.WindowCall{call}}, input), columnOfTotal(call.Total)
}

// windowed returns some expressions over a FROM, to which it adds their windows. Equal calls
// are one column, so they agree on the order of ties.
func (b *builder) windowed(from source, items []sqltree.Node) (relation, []pushdown.Expr) {
	plain, step := b.translator(from.scope, nil), pushdown.Relation{Step: pushdown.Window}
	exprs := mustAll(b.translator(from.scope, func(n sqltree.Node) pushdown.Expr {
		window, ok := n.(*sqltree.Window)
		if !ok {
			return pushdown.Expr{}
		} else if from.isOrdered {
			fail("a window follows an ORDER BY")
		}
		return windowOf(plain, window, func(call pushdown.WindowCall) pushdown.Expr {
			for _, known := range step.Windows {
				if call.Name = known.Name; reflect.DeepEqual(known, call) {
					return columnOfTotal(call.Total)
				}
			}
			call.Name = b.name(string(call.Func))
			step.Windows = append(step.Windows, call)
			return columnOfTotal(call.Total)
		})
	}), items)
	if len(step.Windows) == 0 {
		return from.relation, exprs
	}
	return b.add(step, from.relation), exprs
}

func windowOf(t translator, w *sqltree.Window, add func(pushdown.WindowCall) pushdown.Expr) pushdown.Expr {
	call := pushdown.WindowCall{Partition: mustAll(t, w.Partitions)}
	for _, key := range w.Order {
		if e := must(t.expr, *uncollated(&key.Value)); len(e.Columns()) > 0 {
			call.Order = append(call.Order, sortKeyOf(key, e))
		}
	}
	if w.Distinct || w.IgnoreNulls || w.Exclude != "NO_OTHER" || len(w.ArgumentOrder) > 0 {
		fail("no source is sent a window with DISTINCT, IGNORE NULLS, EXCLUDE or ordered arguments")
	}
	arguments := (&sqltree.Call{Arguments: w.Arguments}).Values()
	call.Func, call.Type = pushdown.Function(strings.Replace(strings.ToLower(w.Function), "rank_dense", "dense_rank", 1)), bigIntType
	switch call.Func {
	case pushdown.RowNumber, pushdown.Rank, pushdown.DenseRank:
	case pushdown.Ntile:
		call.N = offsetOf(t, arguments[0], 1)
	case pushdown.Lag, pushdown.Lead, pushdown.FirstValue, pushdown.LastValue, pushdown.NthValue:
		call.Arg, call.N = &mustAll(t, arguments[:1])[0], 1
		if call.Type = call.Arg.Type; len(arguments) > 1 {
			call.N = offsetOf(t, arguments[1], 1)
		}
		if call.Func != pushdown.Lag && call.Func != pushdown.Lead {
			call.Frame = frameOf(t, w)
		}
	default:
		if call.Frame = frameOf(t, w); len(call.Order) > 0 || call.Frame == nil || call.Frame.Peers || *call.Frame == wholePartition {
			return aggregateOf(t, string(call.Func), arguments, w.Filter, false, func(m pushdown.Measure) pushdown.Expr {
				call.Measure = m
				return add(call)
			})
		}
	}
	if len(call.Order) == 0 || w.Filter != nil {
		fail("%s has no ORDER BY", call.Func)
	}
	value := add(call)
	if len(arguments) < 3 {
		return value
	}
	// MariaDB has no default for lag and lead, so another call tells where there is no row.
	otherwise := must(t.expr, arguments[2])
	if otherwise.Op == pushdown.Literal && otherwise.Value.Null {
		return value
	}
	call.Arg, call.Type = new(pushdown.LiteralExpr(pushdown.IntValue(bigIntType, 1))), bigIntType
	return choice(pushdown.Predicate(pushdown.IsNotNull, add(call)), value, otherwise)
}

var wholePartition = pushdown.Frame{From: -pushdown.Unbounded, To: pushdown.Unbounded}

func offsetOf(t translator, n sqltree.Node, least int64) int64 {
	offset, ok := t.count(n)
	if !ok || offset < least || offset > math.MaxInt32 {
		fail("a window's offset is no small, positive constant")
	}
	return offset
}

func frameOf(t translator, w *sqltree.Window) *pushdown.Frame {
	var frame pushdown.Frame
	bound := func(kind string, offset sqltree.Node) int64 {
		switch kind {
		case "UNBOUNDED_PRECEDING":
			return -pushdown.Unbounded
		case "UNBOUNDED_FOLLOWING":
			return pushdown.Unbounded
		case "EXPR_PRECEDING_ROWS":
			return -offsetOf(t, offset, 0)
		case "EXPR_FOLLOWING_ROWS":
			return offsetOf(t, offset, 0)
		case "CURRENT_ROW_RANGE":
			frame.Peers = true
		case "CURRENT_ROW_ROWS":
		default:
			fail("no source is sent a frame of GROUPS, or of a RANGE with an offset")
		}
		return 0
	}
	from, to := bound(w.FrameStart, w.StartOffset), bound(w.FrameEnd, w.EndOffset)
	if frame.From, frame.To = from, to; from > to {
		fail("a window's frame is empty")
	} else if frame == (pushdown.Frame{From: -pushdown.Unbounded, Peers: true}) {
		return nil
	}
	return &frame
}
