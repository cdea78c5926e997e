package sqlgen

import (
	"fmt"
	"strings"

	"flightgate/pushdown"
)

func (c *composer) window(b block, calls []pushdown.WindowCall) block {
	if b.mayFail() { // as a test of a partition's key may move beneath the window
		b = c.fenced(b)
	}
	result := b.extensible()
	for _, call := range calls {
		result.add(call.Name, c.windowCall(b, call))
	}
	return c.wrapped(result)
}

func (c *composer) windowCall(b block, call pushdown.WindowCall) column {
	var keys []string
	for _, key := range call.Partition {
		if len(key.Columns()) > 0 { // a constant parts nothing
			keys = append(keys, c.grouping(b, key).SQL)
		}
	}
	clause := c.order(b, call.Order) + frameOf(call.Frame)
	if len(keys) > 0 {
		clause = "PARTITION BY " + strings.Join(keys, ", ") + clause
	}
	over, n := " OVER ("+strings.TrimSpace(clause)+")", ""
	switch call.Func {
	case pushdown.RowNumber, pushdown.Rank, pushdown.DenseRank:
		return column{Term: Plain(fmt.Sprint(call.Func, "()", over), call.Type)}
	case pushdown.Ntile:
		return column{Term: Plain(fmt.Sprintf("ntile(%d)%s", call.N, over), call.Type)}
	case pushdown.Lag, pushdown.Lead, pushdown.NthValue:
		n = fmt.Sprint(", ", call.N)
	case pushdown.FirstValue, pushdown.LastValue:
	default:
		// A server may slide a sum by subtracting, which floats do not survive.
		if call.Func == pushdown.Sum && call.Type.Kind.IsFloat() && call.Frame != nil && call.Frame.From != -pushdown.Unbounded {
			decline("the source cannot add floats in a moving frame exactly")
		}
		return c.total(b, call.Measure, over)
	}
	given := c.value(b, *call.Arg)
	if given.Constant != nil && IsText(given.Type.Kind) { // which may have no type
		decline("the source cannot take %s of constant text", call.Func)
	}
	return c.derived(given, func(sql string) string { return fmt.Sprintf("%s(%s%s)%s", call.Func, sql, n, over) })
}

func frameOf(frame *pushdown.Frame) string {
	if frame == nil {
		return ""
	}
	unit := "ROWS"
	if frame.Peers {
		unit = "RANGE"
	}
	return " " + unit + " BETWEEN " + boundOf(frame.From) + " AND " + boundOf(frame.To)
}

func boundOf(offset int64) string {
	side := " FOLLOWING"
	if offset < 0 {
		offset, side = -offset, " PRECEDING"
	}
	switch offset {
	case 0:
		return "CURRENT ROW"
	case pushdown.Unbounded:
		return "UNBOUNDED" + side
	}
	return fmt.Sprint(offset, side)
}
