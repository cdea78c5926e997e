package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// Regular SQL calls every table r1 and every column c0. A scan's columns get their names
// back from its table, and others by what defines them. These find the aliases that the
// user gave those, wherever there can be no doubt.

// vocabulary is what the user's own query calls things.
type vocabulary struct {
	casts map[string]bool
	// aliases has each alias by its expression's text. It is empty if the text has several.
	aliases map[string]string
	isAlias map[string]bool
	// constants has the uses of each table function, and of VALUES.
	constants map[string][]*sqltree.Named
	// commons has the common tables, and uses the aliases of each, if one FROM has them all.
	commons map[string]*sqltree.CommonTable
	uses    map[string][]string
}

const valuesName = "VALUES"

// castSpellings are the usual other names of types.
var castSpellings = map[string]string{"INT": "INTEGER", "TEXT": "VARCHAR", "STRING": "VARCHAR", "NUMERIC": "DECIMAL", "BOOL": "BOOLEAN", "REAL": "FLOAT"}

func vocabularyOf(root sqltree.Query) vocabulary {
	v := vocabulary{
		casts: map[string]bool{}, aliases: map[string]string{}, isAlias: map[string]bool{},
		constants: map[string][]*sqltree.Named{}, commons: map[string]*sqltree.CommonTable{}, uses: map[string][]string{},
	}
	for cast := range sqltree.All[*sqltree.Cast](root) {
		if name := typeName(cast.To); sqltree.ConstantOf(cast.Value).Kind == "" {
			v.casts[cmp.Or(castSpellings[name], name)] = true
		}
	}
	for n := range sqltree.All[sqltree.Node](root) {
		switch n := n.(type) {
		case *sqltree.TableFunction:
			v.constants[n.Call.Name()] = append(v.constants[n.Call.Name()], &n.Named)
		case *sqltree.Derived:
			if inner, ok := n.Query.(*sqltree.Select); ok && sqltree.Is[*sqltree.Values](inner.From) {
				v.constants[valuesName] = append(v.constants[valuesName], &n.Named)
			}
		case *sqltree.Select:
			v.learn(n)
		}
		if query, ok := n.(sqltree.Query); ok {
			for _, common := range query.Clauses().With {
				v.commons[common.Name] = common
			}
		}
	}
	return v
}

func (v vocabulary) asWritten() printer {
	return printer{casts: v.casts, known: func(sqltree.Node) (value, bool) { return value{}, false }}
}

// renamings has the columns that a common table selects once, under another name.
func (v vocabulary) renamings(common *sqltree.CommonTable) map[string]string {
	aliases := map[string]string{}
	if query, ok := common.Query.(*sqltree.Select); ok {
		for _, item := range query.Items {
			if column, ok := item.(*sqltree.Column); ok {
				name, alias := pushdown.FoldName(v.asWritten().print(column).bare), column.Alias
				if _, isRepeated := aliases[name]; isRepeated {
					alias = ""
				}
				aliases[name] = alias
			}
		}
	}
	return aliases
}

func (v vocabulary) learn(query *sqltree.Select) {
	// An expression is also known by its text with the aliases of those within it.
	var item sqltree.Node
	withAliases := printer{casts: v.casts, known: func(n sqltree.Node) (value, bool) {
		if n == item || !sqltree.Is[*sqltree.Call](n) {
			return value{}, false
		}
		alias := v.aliasOf(v.asWritten().print(n))
		return word(alias), alias != ""
	}}
	for _, p := range []printer{v.asWritten(), withAliases} {
		for _, item = range query.Items {
			alias := item.(sqltree.Expression).Info().Alias
			if alias == "" {
				continue
			}
			v.isAlias[alias] = true
			text := pushdown.FoldName(p.print(item).text)
			if earlier, ok := v.aliases[text]; ok && earlier != alias {
				alias = ""
			}
			v.aliases[text] = alias
		}
	}
	here := map[string][]string{}
	for table := range sqltree.Within[*sqltree.TableName](query) {
		if table.Common != nil {
			here[table.Last] = append(here[table.Last], cmp.Or(table.Alias, table.Last))
		}
	}
	for name, aliases := range here {
		if _, isElsewhere := v.uses[name]; isElsewhere {
			aliases = nil
		}
		v.uses[name] = aliases
	}
}

func (v vocabulary) aliasOf(computed value) string {
	return cmp.Or(v.aliases[pushdown.FoldName(computed.text)], v.aliases[pushdown.FoldName(computed.bare)])
}

// useOf names a common table's use, counted from zero.
func (v vocabulary) useOf(common string, use int) string {
	if aliases := v.uses[common]; use < len(aliases) {
		return aliases[use]
	} else if use > 0 {
		return fmt.Sprint(common, "#", use+1)
	}
	return common
}

func qualified(alias, column string, scans scanSet) value {
	return value{text: strings.TrimPrefix(alias+"."+column, "."), bare: column, level: atomLevel, scans: scans}
}

// column is a value, and its name in the remainder.
type column struct {
	name string
	value
}

// scope has the columns that the expressions of one SELECT can name.
type scope struct {
	outer   *scope
	columns []column
	byName  map[[2]string]value // by table, which may be empty, and column
}

func (s *scope) add(table string, columns []column) {
	s.columns = append(s.columns, columns...)
	for _, c := range columns {
		s.byName[[2]string{table, c.name}], s.byName[[2]string{"", c.name}] = c.value, c.value
	}
}

func (s *scope) find(names []string) (value, bool) {
	key := [2]string{"", names[0]}
	if len(names) > 1 {
		key, names = [2]string(names), names[1:]
	}
	for ; s != nil; s = s.outer {
		if v, ok := s.byName[key]; ok {
			for _, member := range names[1:] {
				v = phrase(atomLevel, v, "."+member)
			}
			return v, true
		}
	}
	return value{}, false
}

func renamed(columns []column, names []string) []column {
	columns = slices.Clone(columns)
	for i := range min(len(columns), len(names)) {
		columns[i].name = names[i]
	}
	return columns
}
