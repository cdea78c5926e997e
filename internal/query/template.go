package query

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// Most small queries repeat with other constants in their WHERE. For a SELECT of
// one table, the conditions that compare a column with constants are therefore
// peeled off, and go straight to the table's scan. What is left is the same text
// each time, so the binder answers it from its memo.
//
// A template is a matter of syntax alone. Tables, grants and the clock are still
// looked up for every query, so nothing here can go stale.

// template is what the queries of one shape have in common.
type template struct {
	// rest is the query without the conditions. It is empty if none can be peeled.
	rest       string
	conditions []peeledCondition
	// kept holds, by position, the constants that are part of rest.
	kept       map[int]statement.Constant
	parameters int
}

// peeledCondition tests a column against operands or, with no column, the first
// operand against the second.
type peeledCondition struct {
	column   []string
	op       pushdown.Op
	operands []operand
}

// operand says where a condition's constant comes from.
type operand struct {
	// position counts the statement's constants, or else its parameters.
	position               int
	isParameter, isNegated bool
	// cast is the type that a text is given, if any.
	cast pushdown.Type
}

const (
	maxTemplateSQL   = 64 << 10
	maxTemplateBytes = 4 << 20
)

type templateCache struct {
	mu      sync.Mutex
	byShape map[string]*template
	bytes   int
}

func (c *templateCache) get(shape string) *template {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byShape[shape]
}

func (c *templateCache) put(shape, sql string, t *template) {
	const bytesPerEntry = 512
	size := 3*len(sql) + bytesPerEntry
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += size; c.byShape == nil || c.bytes > maxTemplateBytes {
		c.byShape, c.bytes = map[string]*template{}, size
	}
	c.byShape[shape] = t
}

// templateOf returns nil unless conditions can be peeled off the request's query.
func (q *boundQuery) templateOf(sql string) (*template, []statement.Constant) {
	if len(sql) > maxTemplateSQL || strings.ContainsRune(sql, 0) {
		return nil, nil
	}
	shape, constants := statement.Constants(sql)
	if shape == "" {
		return nil, nil
	}
	t := q.service.templates.get(shape)
	if t == nil || !t.keeps(constants) {
		var err error
		if t, err = q.learn(sql, constants); err != nil {
			return nil, nil // binding will report it
		}
		q.service.templates.put(shape, sql, t)
	}
	if t.rest == "" {
		return nil, nil
	}
	return t, constants
}

func (t *template) keeps(constants []statement.Constant) bool {
	for position, kept := range t.kept {
		if constants[position].Value != kept.Value {
			return false
		}
	}
	return true
}

// learn makes the template of a query.
func (q *boundQuery) learn(sql string, constants []statement.Constant) (*template, error) {
	parsed, err := q.reparse(sql)
	if err != nil {
		return nil, err
	}
	root, from := parsed.root(), parsed.root().child("from_table")
	if root.kind() != "SELECT_NODE" || root["where_clause"] == nil || root["sample"] != nil || len(root.commonTables()) > 0 ||
		from.kind() != "BASE_TABLE" || from["sample"] != nil || len(from.list("column_name_alias")) > 0 ||
		root.contains(func(n node) bool { return n.class() == "SUBQUERY" }) {
		return &template{}, nil
	}
	l := learner{constants: constants, parameters: parameterPositions(parsed)}
	t := &template{kept: map[int]statement.Constant{}, parameters: len(l.parameters)}
	var left []node
	for _, conjunct := range conjunctNodes(root.child("where_clause")) {
		if conditions, ok := l.conditions(conjunct); ok {
			t.conditions = append(t.conditions, conditions...)
		} else {
			left = append(left, conjunct)
		}
	}
	if root["where_clause"] = nil; len(left) == 1 {
		root["where_clause"] = left[0]
	} else if len(left) > 1 {
		root["where_clause"] = node{"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "children": anyList(left)}
	}
	if len(t.conditions) == 0 || root.contains(isParameter) {
		return &template{}, nil
	}
	for position, constant := range constants {
		t.kept[position] = constant
	}
	for _, condition := range t.conditions {
		for _, operand := range condition.operands {
			if !operand.isParameter {
				delete(t.kept, operand.position)
			}
		}
	}
	parsed.changed = true
	t.rest, err = q.print(parsed)
	return t, err
}

type learner struct {
	constants  []statement.Constant
	parameters map[string]int
}

func (l learner) conditions(n node) ([]peeledCondition, bool) {
	switch ops, isComparison := comparisons[n.text("type")]; {
	case n.class() == "COMPARISON" && isComparison && ops[0] != pushdown.Distinct && ops[0] != pushdown.NotDistinct:
		left, right := n.child("left"), n.child("right")
		if left.class() == "COLUMN_REF" {
			return l.condition(left, ops[0], right)
		} else if right.class() == "COLUMN_REF" {
			return l.condition(right, ops[1], left)
		}
		return l.condition(nil, ops[0], left, right)
	case n.class() == "BETWEEN" && n.text("type") == "COMPARE_BETWEEN":
		lower, hasLower := l.condition(n.child("input"), pushdown.GreaterEqual, n.child("lower"))
		upper, hasUpper := l.condition(n.child("input"), pushdown.LessEqual, n.child("upper"))
		return append(lower, upper...), hasLower && hasUpper
	case n.class() == "OPERATOR" && n.text("type") == "COMPARE_IN" && len(n.list("children")) > 2:
		return l.condition(n.nodes("children")[0], pushdown.In, n.nodes("children")[1:]...)
	}
	return nil, false
}

func (l learner) condition(column node, op pushdown.Op, operands ...node) ([]peeledCondition, bool) {
	condition := peeledCondition{column: column.texts("column_names"), op: op}
	for _, n := range operands {
		operand, ok := l.operand(n)
		if !ok {
			return nil, false
		}
		condition.operands = append(condition.operands, operand)
	}
	return []peeledCondition{condition}, column == nil || column.class() == "COLUMN_REF" && len(condition.column) <= 2
}

// operand finds the one constant of the text that a node was parsed from.
func (l learner) operand(n node) (found operand, ok bool) {
	if name := n.text("identifier"); isParameter(n) {
		_, err := strconv.Atoi(name)
		return operand{position: l.parameters[name], isParameter: true}, err == nil
	}
	offset := func(key string) int {
		number, _ := n[key].(json.Number)
		value, _ := strconv.Atoi(string(number))
		return value
	}
	start, constant := offset("query_location"), n
	if n.class() == "CAST" && !n.flag("try_cast") {
		if found.cast, ok = scalarType(n.child("type_expr")); !ok || n.child("child").child("literal").text("kind") != "STRING" {
			return found, false
		}
		if constant = n.child("child"); constant["query_location_length"] != json.Number("0") { // which it is after a type's name
			n = constant
			start = offset("query_location")
		}
	}
	found.position, ok = slices.BinarySearchFunc(l.constants, start+offset("query_location_length"), func(c statement.Constant, end int) int { return c.End - end })
	if !ok || constant.class() != "CONSTANT" || found.position > 0 && l.constants[found.position-1].End > start {
		return found, false
	}
	token, kind, text := l.constants[found.position], constant.child("literal").text("kind"), constant.child("literal").text("text")
	if token.IsText {
		return found, kind == "STRING" && text == token.Value
	}
	found.isNegated = text == "-"+token.Value
	// The parser may drop the sign of a zero.
	return found, (kind == "INTEGER" || kind == "NUMERIC") && (found.isNegated || text == token.Value && token.End-len(text) == start)
}
