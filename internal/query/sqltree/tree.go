package sqltree

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// maxSQLBytes is the longest query, parameters included.
const maxSQLBytes = 4 << 20

// Tree is one parsed SELECT.
type Tree struct {
	// SQL is the text that was parsed.
	SQL  string
	Root Query
	// Parameters gives each placeholder's position, from zero, by its name.
	Parameters map[string]int
	// Edited is for whoever changes Root to set.
	Edited bool
}

// answer is the JSON of a parsed text.
type answer struct {
	Failed     bool `json:"error"`
	Statements []struct {
		Node       map[string]any `json:"node"`
		Parameters []struct {
			Key   string `json:"key"`
			Value int    `json:"value"`
		} `json:"named_param_map"`
	} `json:"statements"`
}

// Parse reads one SELECT, and refuses any other text.
func Parse(ctx context.Context, binder engine.Binder, sql string) (_ *Tree, err error) {
	defer pushdown.Recover(&err)
	if len(sql) > maxSQLBytes {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "the query has %d bytes, and the limit is %d", len(sql), maxSQLBytes)
	}
	if thinned, lists := statement.WithoutRepeats(sql, pushdown.LongList); lists != nil {
		if t, err := parseAll(ctx, binder, thinned); err == nil && restoreRepeats(t.Root, lists) {
			t.SQL = sql
			return t, nil
		}
	}
	return parseAll(ctx, binder, sql)
}

func parseAll(ctx context.Context, binder engine.Binder, sql string) (*Tree, error) {
	encoded, err := binder.Parse(ctx, sql)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(encoded))
	decoder.UseNumber() // so that no digit is lost
	var parsed answer
	switch err := decoder.Decode(&parsed); {
	case err != nil:
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "the query is nested too deeply: %w", err)
	case parsed.Failed:
		return nil, notASelect(ctx, binder, sql)
	case len(parsed.Statements) != 1:
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "send one statement at a time; this text has %d", len(parsed.Statements))
	}
	t := &Tree{SQL: sql, Parameters: map[string]int{}}
	for _, parameter := range parsed.Statements[0].Parameters {
		t.Parameters[parameter.Key] = parameter.Value - 1
	}
	decode(reflect.ValueOf(&t.Root).Elem(), parsed.Statements[0].Node)
	linkCommonTables(t.Root, nil)
	return t, nil
}

func notASelect(ctx context.Context, binder engine.Binder, sql string) error {
	if err := binder.SyntaxError(ctx, sql); err != nil {
		return err
	}
	if strings.Contains(strings.ToUpper(sql), "PIVOT") {
		return pushdown.Errorf(pushdown.Unimplemented,
			"PIVOT needs its values listed, as in: PIVOT sales ON year IN (2023, 2024) USING sum(amount)")
	}
	return pushdown.Errorf(pushdown.PermissionDenied, "only a single SELECT can run here")
}

// ParseExpression reads an expression that the gateway has written.
func ParseExpression(ctx context.Context, binder engine.Binder, sql string) (Expression, error) {
	t, err := Parse(ctx, binder, "SELECT "+sql)
	if err != nil {
		return nil, err
	}
	return t.Root.(*Select).Items[0].(Expression), nil
}

// Text returns the tree's SQL, which is its own unless it has been edited.
func (t *Tree) Text(ctx context.Context, binder engine.Binder) (string, error) {
	if !t.Edited {
		return t.SQL, nil
	}
	return Print(ctx, binder, t.Root)
}

// Reparse replaces an edited tree with that of its SQL, so that it holds no raw SQL.
func (t *Tree) Reparse(ctx context.Context, binder engine.Binder) error {
	if !t.Edited {
		return nil
	}
	sql, err := Print(ctx, binder, t.Root)
	if err != nil {
		return err
	}
	parsed, err := Parse(ctx, binder, sql)
	if err == nil {
		*t = *parsed
	}
	return engine.WithoutSQL(err)
}

// Replace is [Replace] for a place in the tree.
func (t *Tree) Replace(place *Node, with Expression) {
	Replace(place, with)
	t.Edited = true
}

// KeepNames gives an alias to each unnamed result column that holds a match,
// because DuckDB names such a column by its text, which an edit will change.
func (t *Tree) KeepNames(ctx context.Context, binder engine.Binder, match func(Node) bool) error {
	for query := range All[*Select](t.Root) {
		for _, item := range query.Items {
			info := item.(Expression).Info()
			if info.Alias != "" || !Has(item, match) || !Is[*Subquery](item) && Has[*Star](item, nil) {
				continue
			}
			sql, err := Print(ctx, binder, &Select{From: &NoTable{}, Grouping: ExplicitGrouping, Items: []Node{item}})
			if err != nil {
				return err
			}
			info.Alias = strings.TrimPrefix(sql, "SELECT ")
		}
	}
	return nil
}

// Print returns a query as SQL.
func Print(ctx context.Context, binder engine.Binder, query Node) (string, error) {
	pieces, _, err := PrintPieces(ctx, binder, query)
	return strings.Join(pieces, ""), err
}

// PrintPieces is [Print] with each raw table's SQL as a piece of its own, so that
// another can take its place. tables gives the index of those pieces.
func PrintPieces(ctx context.Context, binder engine.Binder, query Node) (pieces []string, tables map[*RawTable]int, err error) {
	var e encoder
	var encoded []byte
	// The names must occur nowhere else, or a user's text could stand for raw SQL.
	for prefix := "raw_sql_"; encoded == nil || bytes.Count(bytes.ToLower(encoded), []byte(e.prefix)) != e.written; prefix = "raw_" + strings.ToLower(rand.Text()) {
		e = encoder{prefix: prefix}
		if encoded, err = json.Marshal(map[string]any{"error": false, "statements": []any{map[string]any{"node": e.encodeNode(query)}}}); err != nil {
			return nil, nil, err
		}
	}
	sql, err := binder.Print(ctx, string(encoded))
	if err != nil {
		return nil, nil, err
	}
	between := strings.Split(sql, e.prefix)
	pieces, tables = between[:1:1], map[*RawTable]int{}
	for _, text := range between[1:] {
		number, rest, _ := strings.Cut(text, "_")
		index, _ := strconv.Atoi(number)
		if items, ok := e.raw[index].(*rawItems); ok {
			pieces = append(pieces, items.sql, rest)
			continue
		}
		pieces[len(pieces)-1] += "("
		if table, ok := e.raw[index].(*RawTable); ok {
			tables[table], pieces = len(pieces), append(pieces, table.SQL, ")"+rest)
		} else {
			pieces = append(pieces, e.raw[index].(*Raw).SQL, ")"+rest)
		}
	}
	return pieces, tables, nil
}
