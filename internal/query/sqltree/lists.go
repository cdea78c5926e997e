package sqltree

import (
	"slices"
	"strings"

	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// A constant takes 150 bytes of JSON, and a cast of one 600. So the items of a long list pass
// through DuckDB's parser only as one of each form, and not through its printer at all.

// restoreRepeats gives the lists from n down the items that were left out of their text. It
// reports false unless it finds each list, with the items that were left in as it expects.
func restoreRepeats(n Node, lists [][]statement.ListItem) bool {
	missing := map[uint64][]statement.ListItem{} // by the end of their first constant
	for _, items := range lists {
		missing[uint64(items[0].To)] = items
	}
	for _, in := range slices.Collect(All[*Operator](n)) {
		if len(in.Operands) < 2 || in.Op() != pushdown.In {
			continue
		}
		first := ConstantOf(Uncast(in.Operands[1]))
		items, ok := missing[first.Start+first.Length]
		if !ok {
			continue
		}
		if in.Operands = withRepeats(in.Operands, items); in.Operands == nil {
			return false
		}
		delete(missing, first.Start+first.Length)
	}
	return len(missing) == 0
}

func withRepeats(operands []Node, items []statement.ListItem) []Node {
	all, parsed := append(make([]Node, 0, 1+len(items)), operands[0]), operands[1:]
	for i, item := range items {
		if item.Like == i && len(parsed) > 0 {
			all, parsed = append(all, parsed[0]), parsed[1:]
			continue
		} else if item.Like == i {
			return nil
		}
		model, like := all[1+item.Like], items[item.Like]
		constant, ok := Uncast(model).(*Constant)
		if !ok || constant.Text != like.Value {
			return nil
		}
		move := func(e *ExprBase) {
			e.Start, e.Length = e.Start+uint64(item.From-like.From), e.Length+uint64(item.To-item.From)-uint64(like.To-like.From)
		}
		repeat := *constant
		move(&repeat.ExprBase)
		repeat.Text = item.Value
		if cast, ok := model.(*Cast); ok {
			around := *cast
			move(&around.ExprBase)
			around.Value, all = &repeat, append(all, &around)
		} else {
			all = append(all, &repeat)
		}
	}
	if len(parsed) > 0 {
		return nil
	}
	return all
}

// rawItems is the items of a list as SQL. Unlike a [Raw], it is printed without parentheses.
type rawItems struct {
	Base
	sql string
}

// rawItemsOf returns nil unless n is a long list of plain constants and raw SQL.
func rawItemsOf(n *Operator) *rawItems {
	if n.Op() != pushdown.In || len(n.Operands) < pushdown.LongList {
		return nil
	}
	texts := make([]string, len(n.Operands)-1)
	for i, item := range n.Operands[1:] {
		switch constant, _ := item.(*Constant); {
		case Is[*Raw](item):
			texts[i] = "(" + item.(*Raw).SQL + ")"
		case constant == nil:
			return nil
		case constant.IsNumber():
			texts[i] = constant.Text
		case constant.Kind == String:
			texts[i] = pushdown.QuoteText(constant.Text)
		case constant.Kind == Null:
			texts[i] = "NULL"
		default:
			return nil
		}
	}
	return &rawItems{sql: strings.Join(texts, ", ")}
}
