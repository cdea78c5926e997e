package query

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// tree is one parsed SELECT, open to edits.
//
// An edit puts SQL text in place of an expression or a table. The tree holds a
// placeholder with a name that no user can guess, and print swaps the text in.
type tree struct {
	sql       string // that was parsed
	statement node
	secret    string
	swaps     []string
	changed   bool
}

func parse(binder *engine.Binder, sql string) (*tree, error) {
	encoded, err := binder.Parse(sql)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(encoded))
	decoder.UseNumber()
	var answer node
	if err := decoder.Decode(&answer); err != nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "the query is nested too deeply: %w", err)
	}
	switch statements := answer.nodes("statements"); {
	case answer.flag("error"):
		return nil, notASelect(binder, sql)
	case len(statements) != 1:
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "send one statement at a time; this text has %d", len(statements))
	default:
		return &tree{sql: sql, statement: statements[0]}, nil
	}
}

func notASelect(binder *engine.Binder, sql string) error {
	if err := binder.SyntaxError(sql); err != nil {
		return err
	}
	if strings.Contains(strings.ToUpper(sql), "PIVOT") {
		return pushdown.Errorf(pushdown.Unimplemented,
			"PIVOT needs its values listed, as in: PIVOT sales ON year IN (2023, 2024) USING sum(amount)")
	}
	return pushdown.Errorf(pushdown.PermissionDenied, "only a single SELECT can run here")
}

func (t *tree) root() node { return t.statement.child("node") }

func (t *tree) edited() bool { return t.changed || len(t.swaps) > 0 }

func (t *tree) rename(table node, name []string) {
	pointAt(table, name)
	t.changed = true
}

// pointAt makes a reference name a table. It keeps its alias, column aliases
// and sample.
func pointAt(table node, name []string) {
	table.become(node{
		"type": "BASE_TABLE", "alias": table.text("alias"), "sample": table["sample"], "at_clause": table["at_clause"],
		"column_name_alias": anyList(table.list("column_name_alias")),
		"table_name":        name[len(name)-1], "qualified_name": node{"path": anyList(name)},
	})
}

func (t *tree) placeholder(sql string) string {
	if t.secret == "" {
		t.secret = "swap" + strings.ToLower(rand.Text())
	}
	name := t.secret + strconv.Itoa(len(t.swaps)) + "x"
	t.swaps = append(t.swaps, name, sql)
	return name
}

// reswap changes the SQL that a placeholder stands for.
func (t *tree) reswap(placeholder, sql string) {
	t.swaps[slices.Index(t.swaps, placeholder)+1] = "(" + sql + ")"
}

func (t *tree) replaceExpression(expression node, sql string) {
	expression.become(node{
		"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": expression.text("alias"),
		"column_names": []any{t.placeholder("(" + sql + ")")},
	})
}

func (t *tree) replaceTable(table node, query string) {
	pointAt(table, []string{t.placeholder("(" + query + ")")})
}

func (t *tree) replaceQuery(query node, sql string) {
	table := node{}
	t.replaceTable(table, sql)
	query.become(selectNode(table, node{"class": "STAR", "type": "STAR", "columns": false}))
}

func selectNode(from, item node) node {
	return node{
		"type": "SELECT_NODE", "cte_map": node{"map": []any{}}, "aggregate_handling": "STANDARD_HANDLING",
		"select_list": []any{item}, "from_table": from,
	}
}

// print returns the tree as SQL, with its edits.
func (t *tree) print(binder *engine.Binder) (string, error) {
	t.root().walk(func(n node) {
		if literal := n.child("literal"); n.class() == "CONSTANT" && strings.ContainsRune(literal.text("text"), 0) {
			t.replaceExpression(n, textValue(literal.text("text")).SQL())
		}
	})
	sql, err := printQuery(binder, t.root())
	return strings.NewReplacer(t.swaps...).Replace(sql), err
}

func printQuery(binder *engine.Binder, query node) (string, error) {
	encoded, err := json.Marshal(node{"error": false, "statements": []any{node{"node": query}}})
	if err != nil {
		return "", err
	}
	return binder.Print(string(encoded))
}

// keepNames gives an alias to each unnamed result column that holds a match,
// because DuckDB names such a column by its text, which an edit will change.
func (t *tree) keepNames(binder *engine.Binder, match func(node) bool) (err error) {
	t.root().walk(func(n node) {
		for _, item := range n.nodes("select_list") {
			isStar := func(n node) bool { return n.class() == "STAR" }
			if err != nil || item.text("alias") != "" || !item.contains(match) || item.class() != "SUBQUERY" && item.contains(isStar) {
				continue
			}
			var sql string
			sql, err = printQuery(binder, selectNode(node{"type": "EMPTY"}, item))
			item["alias"] = strings.TrimPrefix(sql, "SELECT ")
		}
	})
	return err
}

func textValue(text string) pushdown.Value {
	return pushdown.BytesValue(pushdown.Type{Kind: pushdown.Varchar}, []byte(text))
}
