package lists

import (
	"fmt"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// Restated returns filters that together equal one, with its long lists sorted and its
// long runs of equalities made lists, which sources search and take at any length.
func Restated(filter pushdown.Expr) []pushdown.Expr {
	filter, _ = filter.Rewritten(func(e pushdown.Expr) (pushdown.Expr, bool) {
		switch {
		case len(e.Args) < pushdown.LongList:
			return e, false
		case e.Op == pushdown.Or:
			return mergeEqualities(e), true
		}
		return e.Sorted(), true
	})
	if filter.Op != pushdown.Or || len(filter.Args) < pushdown.LongList {
		return []pushdown.Expr{filter}
	}
	return append(impliedLists(filter), filter)
}

// listedColumn names the column that a term allows only some constants for.
func listedColumn(term pushdown.Expr) (key string, ok bool) {
	if term.Op != pushdown.Equal && term.Op != pushdown.In || !term.IsPlain() || term.Args[0].Type.Kind == pushdown.Enum {
		return "", false
	}
	return term.Args[0].Path.Key(), true
}

// listsOf returns for each column one In of the constants that terms allow it, and the other terms.
func listsOf(terms []pushdown.Expr) (lists, others []pushdown.Expr) {
	places := map[string]int{}
	for _, term := range terms {
		key, ok := listedColumn(term)
		if !ok {
			others = append(others, term)
			continue
		}
		if _, known := places[key]; !known {
			places[key], lists = len(lists), append(lists, pushdown.Predicate(pushdown.In, term.Args[0]))
		}
		lists[places[key]].Args = append(lists[places[key]].Args, term.Args[1:]...)
	}
	return pushdown.Predicate(pushdown.And, lists...).Sorted().Args, others
}

func mergeEqualities(or pushdown.Expr) pushdown.Expr {
	lists, others := listsOf(or.Args)
	if or.Args = slices.Concat(lists, others); len(or.Args) == 1 {
		return or.Args[0]
	}
	return or
}

// impliedLists finds the columns that every term of an OR pins, as a batch of composite keys
// does. A database takes their lists where it would decline so many terms.
func impliedLists(or pushdown.Expr) []pushdown.Expr {
	var pins []pushdown.Expr
	pinned := map[string]int{} // by how many of the first terms
	for i, term := range or.Args {
		conjuncts := []pushdown.Expr{term}
		if term.Op == pushdown.And {
			conjuncts = term.Args
		}
		for _, conjunct := range conjuncts {
			if key, ok := listedColumn(conjunct); ok && pinned[key] == i {
				pinned[key], pins = i+1, append(pins, conjunct)
			}
		}
	}
	lists, _ := listsOf(slices.DeleteFunc(pins, func(pin pushdown.Expr) bool { return pinned[pin.Args[0].Path.Key()] < len(or.Args) }))
	return lists
}

// SQL prints a filter for an executor, whose optimizer gets no long list or OR to work on.
func SQL(e pushdown.Expr, column func(pushdown.Path) string) string {
	if holdsLong(e) {
		return longSQL(e, column)
	}
	return e.SQL(column)
}

func longSQL(e pushdown.Expr, column func(pushdown.Path) string) string {
	if values, ok := listSQL(e); ok {
		return fmt.Sprintf("(%s) %s (SELECT %s)", e.Args[0].SQL(column), e.Op, values)
	} else if keys, ok := keysSQL(e, column); ok {
		return keys
	} else if hasBareConstant(e) { // which halves DuckDB's work
		return fmt.Sprintf("(%s) %s %s", e.Args[0].SQL(column), e.Op, e.Args[1].Value)
	} else if e.Op != pushdown.And && e.Op != pushdown.Or {
		return e.SQL(column)
	}
	terms := make([]string, len(e.Args))
	for i, term := range e.Args {
		terms[i] = "(" + longSQL(term, column) + ")"
	}
	sql := strings.Join(terms, " "+string(e.Op)+" ")
	if e.Op == pushdown.Or && len(terms) >= pushdown.LongList {
		return "coalesce(" + sql + ", NULL)" // see [sqltree.Tree.GuardDisjunctions]
	}
	return sql
}

// hasBareConstant finds a comparison whose constant means the same without its cast.
func hasBareConstant(e pushdown.Expr) bool {
	switch e.Op {
	case pushdown.Equal, pushdown.NotEqual, pushdown.Less, pushdown.LessEqual, pushdown.Greater, pushdown.GreaterEqual:
		constant, kind := e.Args[1], e.Args[0].Type.Kind
		return constant.Op == pushdown.Literal && constant.Type == e.Args[0].Type && !constant.Value.Null &&
			(kind == pushdown.Integer || kind == pushdown.BigInt || kind == pushdown.Varchar && !slices.Contains(constant.Value.Data, 0))
	}
	return false
}

func holdsLong(e pushdown.Expr) bool {
	return len(e.Args) >= pushdown.LongList || slices.ContainsFunc(e.Args, holdsLong)
}

// listSQL returns a result column that cuts a list's constants from one text. DuckDB would join
// with them anyway, but is slow to parse and bind each one.
func listSQL(list pushdown.Expr) (string, bool) {
	const separator = "\x1f"
	if list.Op != pushdown.In && list.Op != pushdown.NotIn || len(list.Args) < pushdown.LongList || !list.Args[0].Type.Kind.IsOrdered() {
		return "", false
	}
	texts := make([]string, len(list.Args)-1)
	for i, constant := range list.Args[1:] {
		if constant.Op != pushdown.Literal || constant.Value.Null || constant.Type != list.Args[0].Type {
			return "", false
		}
		if texts[i] = constant.Value.Text(); strings.ContainsAny(texts[i], separator+"\x00") {
			return "", false
		}
	}
	return fmt.Sprintf("CAST(unnest(string_split(%s, '%s')) AS %s)",
		pushdown.QuoteText(strings.Join(texts, separator)), separator, list.Args[0].Type), true
}

// keysSQL makes a join of a long OR whose terms each give the same columns one value, as a batch
// of composite keys does. It may be false where the OR is NULL, which is the same to a filter.
func keysSQL(or pushdown.Expr, column func(pushdown.Path) string) (string, bool) {
	if or.Op != pushdown.Or || len(or.Args) < pushdown.LongList || or.Args[0].Op != pushdown.And {
		return "", false
	}
	lists := make([]pushdown.Expr, len(or.Args[0].Args))
	for _, term := range or.Args {
		if term.Op != pushdown.And || len(term.Args) != len(lists) {
			return "", false
		}
		for i, pin := range term.Args {
			if pin.Op != pushdown.Equal || !pin.IsSimple() || !slices.Equal(pin.Args[0].Path, or.Args[0].Args[i].Args[0].Path) {
				return "", false
			} else if lists[i].Args == nil {
				lists[i] = pushdown.Predicate(pushdown.In, pin.Args[0])
			}
			lists[i].Args = append(lists[i].Args, pin.Args[1])
		}
	}
	names, values := make([]string, len(lists)), make([]string, len(lists))
	for i, list := range lists {
		var ok bool
		if values[i], ok = listSQL(list); !ok {
			return "", false
		}
		names[i] = list.Args[0].SQL(column)
	}
	return fmt.Sprintf("(%s) IN (SELECT %s)", strings.Join(names, ", "), strings.Join(values, ", ")), true
}
