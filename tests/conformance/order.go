package conformance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

// tree is DuckDB's parse of one SELECT.
type tree struct {
	root, node   object
	order, limit object // nil when the outermost query has none
	text         string
}

func (n *Native) parse(query string) (tree, error) {
	rows, err := n.Rows("SELECT json_serialize_sql(?::VARCHAR)::VARCHAR", query)
	if err != nil {
		return tree{}, err
	}
	t := tree{text: fmt.Sprint(rows[0][0])}
	decoder := json.NewDecoder(strings.NewReader(t.text))
	decoder.UseNumber()
	if err := decoder.Decode(&t.root); err != nil {
		return t, err
	}
	statements, _ := t.root["statements"].([]any)
	if len(statements) != 1 {
		return t, fmt.Errorf("not one SELECT: %s", t.text)
	}
	t.node = statements[0].(object)["node"].(object)
	for _, modifier := range t.node["modifiers"].([]any) {
		switch modifier := modifier.(object); modifier["type"] {
		case "ORDER_MODIFIER":
			t.order = modifier
		case "LIMIT_MODIFIER", "LIMIT_PERCENT_MODIFIER":
			t.limit = modifier
		}
	}
	return t, nil
}

func (n *Native) answerTree(t tree, settings Settings) (Result, error) {
	encoded, err := json.Marshal(t.root)
	if err != nil {
		return Result{}, err
	}
	rows, err := n.Rows("SELECT json_deserialize_sql(?::VARCHAR::JSON)", string(encoded))
	if err != nil {
		return Result{}, err
	}
	return n.answer(fmt.Sprint(rows[0][0]), settings)
}

// accumulating lists the functions that round differently in another order.
var accumulating = []string{"sum", "avg", "stddev_samp", "stddev_pop", "var_samp", "var_pop", "corr", "covar_pop"}

// expect gives DuckDB's own answer. It may be one of several: see widen.
func (n *Native) expect(query string, settings Settings) (expectation, error) {
	result, err := n.answer(query, settings)
	if err != nil {
		return expectation{}, err
	}
	parsed, err := n.parse(query)
	want := expectation{Result: result, ties: anyOrder(result.Rows)}
	if parsed.order != nil {
		want.ties = fixedOrder(result.Rows)
	}
	for _, name := range accumulating {
		if strings.Contains(parsed.text, `"function_name":"`+name+`"`) {
			want.tolerance = sumTolerance
		}
	}
	return want, err
}

// widen admits every order of tied rows, and any of them at the edges of a
// LIMIT. It runs the query without the LIMIT and breaks ties both ways: a tie
// ends wherever the two runs have given the same rows so far.
func (n *Native) widen(want expectation, query string, settings Settings) (expectation, error) {
	up, err := n.breakTies(query, len(want.Names), "ASC NULLS FIRST", settings)
	if err != nil {
		return want, err
	}
	down, err := n.breakTies(query, len(want.Names), "DESC NULLS LAST", settings)
	if err != nil {
		return want, err
	}
	first, err := n.offset(query)
	if err != nil {
		return want, err
	}
	want.ties = nil
	last, start, surplus := first+len(want.Rows), 0, map[string]int{}
	for i := range up {
		for step, row := range map[int]Row{1: up[i], -1: down[i]} {
			key := keyOf(row, 0)
			if surplus[key] += step; surplus[key] == 0 {
				delete(surplus, key)
			}
		}
		if len(surplus) == 0 {
			if positions := min(i+1, last) - max(start, first); positions > 0 {
				want.ties = append(want.ties, tie{positions, up[start : i+1]})
			}
			start = i + 1
		}
	}
	if start < last && len(want.Rows) > 0 {
		return want, fmt.Errorf("the rows depend on how ties are broken")
	}
	return want, nil
}

func (n *Native) breakTies(query string, columns int, direction string, settings Settings) ([]Row, error) {
	terms := make([]string, columns)
	for i := range terms {
		terms[i] = fmt.Sprint(i+1, " ", direction)
	}
	breaker, err := n.parse("SELECT 0 ORDER BY " + strings.Join(terms, ", "))
	if err != nil {
		return nil, err
	}
	t, err := n.parse(query)
	if err != nil {
		return nil, err
	}
	if t.order != nil {
		breaker.order["orders"] = slices.Concat(t.order["orders"].([]any), breaker.order["orders"].([]any))
	}
	distinct := slices.DeleteFunc(t.node["modifiers"].([]any), func(modifier any) bool {
		return modifier.(object)["type"] != "DISTINCT_MODIFIER"
	})
	t.node["modifiers"] = append(distinct, breaker.order)
	result, err := n.answerTree(t, settings)
	return result.Rows, err
}

func (n *Native) offset(query string) (int, error) {
	t, err := n.parse(query)
	if err != nil || t.limit["offset"] == nil {
		return 0, err
	}
	constant, err := n.parse("SELECT 0")
	if err != nil {
		return 0, err
	}
	constant.node["select_list"] = []any{t.limit["offset"]}
	result, err := n.answerTree(constant, nil)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(fmt.Sprint(result.Rows[0][0]))
}
