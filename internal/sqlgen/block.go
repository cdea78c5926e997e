package sqlgen

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"flightgate/pushdown"
)

var (
	varchar = pushdown.Type{Kind: pushdown.Varchar}
	bigInt  = pushdown.Type{Kind: pushdown.BigInt}
	boolean = pushdown.Type{Kind: pushdown.Boolean}
)

// block is a FROM and a WHERE, with terms over them for a relation's columns. Steps go on adding
// to one block for as long as they can, so the server sees few subqueries and orders the joins itself.
type block struct {
	from    []string
	where   conjunction
	names   []string
	columns map[string]column
	// isTable says that the terms are a table's own, whose names are not qualified.
	isTable bool
	// isAlone says that the server can test a condition on no other rows than those of from.
	isAlone      bool
	hasOuterJoin bool
	// whole is set while the block adds nothing to the one subquery that it reads.
	whole *subquery
}

// column is a relation's. Its Term may lack any spelling.
type column struct {
	Term
	// stored, if set, reads it as its origin is read. So it keeps any type, and every bit.
	stored string
	origin *Origin
	// holds, if set, is true just where the value is, and is easier to plan.
	holds string
}

func (b *block) add(name string, given column) {
	if b.columns == nil {
		b.columns = map[string]column{}
	}
	b.names, b.columns[name] = append(b.names, name), given
}

func (b block) withoutColumns() block {
	b.names, b.columns, b.whole = nil, nil, nil
	return b
}

// extensible returns a copy to which columns can be added.
func (b block) extensible() block {
	b.names, b.columns, b.whole = slices.Clone(b.names), maps.Clone(b.columns), nil
	return b
}

func (b block) has(e pushdown.Expr) bool {
	_, ok := b.columns[e.Path[0]]
	return ok && len(e.Path) == 1
}

// covers reports whether e reads some columns, and only the block's.
func (b block) covers(e pushdown.Expr) bool {
	paths := e.Columns()
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path pushdown.Path) bool { return !b.has(pushdown.Expr{Path: path}) })
}

func (b block) mayFail() bool {
	return slices.ContainsFunc(b.names, func(name string) bool { return b.columns[name].MayFail })
}

func (b block) source() string {
	sql := "FROM " + strings.Join(b.from, ", ")
	if len(b.where.conditions) > 0 {
		sql += " WHERE " + b.where.String()
	}
	return sql
}

func (b block) selecting(list []string) string {
	if len(list) == 0 {
		list = []string{"1 AS unused"}
	}
	return "SELECT " + strings.Join(list, ", ") + " " + b.source()
}

// subquery is a SELECT, or the name of a common table, with how it gives each column.
type subquery struct {
	sql, name string
	items     []item
	// isFenced says that no condition moves into it.
	isFenced bool
}

// item has the names under which a subquery gives a column's spellings. Any may be empty.
type item struct {
	name, value, stored, key string
	isOrdered                bool
	// of has the facts about the term that outlast its spelling.
	of     Term
	origin *Origin
}

// isLabel reports whether a value of the server's own type equals just those with its text.
func isLabel(term Term) bool {
	if term.Type.Kind == pushdown.Opaque {
		_, canonical := term.Type.SourceType()
		return canonical && term.SQL != ""
	}
	return term.Type.Kind == pushdown.Enum && term.SQL != ""
}

// carried returns the spelling from which [Dialect.Computed] makes the term again, or "".
func carried(dialect Dialect, given column) string {
	switch term := given.Term; {
	case IsServerType(term.Type.Kind) && !isLabel(term), term.Type.Kind == pushdown.Other:
		return ""
	case IsServerType(term.Type.Kind):
	case term.Ordered == "" && given.stored != "":
		return ""
	case term.Type.Kind.IsBytes() && term.Ordered != "" && dialect.Computed(term.SQL, term.Type).Ordered != term.Ordered:
		return term.Ordered
	}
	return given.SQL
}

func (i item) column(dialect Dialect, qualifier string) column {
	var given column
	switch {
	case i.value == "":
	case IsServerType(i.of.Type.Kind):
		given.SQL = dialect.Computed(qualifier+i.value, varchar).SQL
	default:
		if given.Term = dialect.Computed(qualifier+i.value, i.of.Type); !i.isOrdered {
			given.Ordered = ""
		}
	}
	given.Type, given.MayFail, given.Unsortable, given.Magnitude = i.of.Type, i.of.MayFail, i.of.Unsortable, i.of.Magnitude
	if i.stored != "" {
		given.stored, given.origin = qualifier+i.stored, i.origin
	}
	if i.key != "" {
		given.Key = i.of.Key
		if given.Key.SQL = qualifier + i.key; given.Key.IsExact {
			given.Equal = given.Key.SQL
		}
	}
	return given
}

// alias returns a new name that needs no quotes, and that recalls another.
func (c *composer) alias(name string) string {
	const longest = 40
	word := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '_' {
			return r
		}
		return -1
	}, pushdown.FoldName(name))
	if word = strings.Trim(word[:min(len(word), longest)], "_0123456789"); word == "" {
		word = "c"
	}
	c.serial++
	return fmt.Sprint(word, "_", c.serial)
}

// selecting prints a block, with each spelling of its columns once.
func (c *composer) selecting(b block) (result subquery) {
	var list []string
	for _, name := range b.names {
		given, named := b.columns[name], map[string]string{"": ""}
		give := func(sql string) string {
			if _, ok := named[sql]; !ok {
				named[sql] = c.alias(name)
				list = append(list, sql+" AS "+named[sql])
			}
			return named[sql]
		}
		result.items = append(result.items, item{
			name: name, value: give(carried(c.dialect, given)), stored: give(given.stored), key: give(given.Key.SQL),
			isOrdered: given.Ordered != "", of: given.Term, origin: given.origin,
		})
	}
	result.sql = b.selecting(list)
	return result
}

// subquery is selecting, unless the block is one already.
func (c *composer) subquery(b block) subquery {
	if b.whole != nil && b.whole.name == "" {
		return *b.whole
	}
	return c.selecting(b)
}

// fenced has a limit that no table reaches, past which no server moves a condition or a join.
func (s subquery) fenced() subquery {
	s.sql += fmt.Sprint(" LIMIT ", int64(pushdown.AllRows))
	return s.settled()
}

// settled is for a subquery with a limit. Its columns are computed for its own rows alone, as in DuckDB.
func (s subquery) settled() subquery {
	s.items, s.isFenced = slices.Clone(s.items), true
	for i := range s.items {
		s.items[i].of.MayFail = false
	}
	return s
}

func (c *composer) over(s subquery) block {
	alias, source := c.alias("t"), s.name
	if source == "" {
		source = "(" + s.sql + ")"
	}
	b := block{from: []string{source + " AS " + alias}, isAlone: s.isFenced, whole: &s}
	for _, item := range s.items {
		b.add(item.name, item.column(c.dialect, alias+"."))
	}
	return b
}

// wrapped returns the block as one item of a FROM, with nothing left to compute.
func (c *composer) wrapped(b block) block {
	if b.whole != nil {
		return b
	}
	return c.over(c.selecting(b))
}

func (c *composer) fenced(b block) block { return c.over(c.selecting(b).fenced()) }

// qualified returns a block whose terms mean the same beside other tables.
func (c *composer) qualified(b block) block {
	if b.isTable {
		return c.wrapped(b)
	}
	return b
}

func (c *composer) translator(b block) translator {
	t := newTranslator(c.dialect, func(e pushdown.Expr) Term {
		if b.has(e) && b.columns[e.Path[0]].Type == e.Type {
			return b.columns[e.Path[0]].Term
		}
		return Term{}
	})
	t.joining = func(e pushdown.Expr) Predicate { return c.joining(b, t, e) }
	return t
}
