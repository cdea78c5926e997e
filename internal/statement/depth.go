package statement

import "strings"

// effect is what a word or symbol does to the height of the tree around it.
type effect int

const (
	none        effect = iota
	opens              // a level of nesting
	closes             // one
	chains             // puts the expression so far beneath a new node
	separates          // starts an expression beside the last
	joins              // puts the query or tables so far beneath a new node
	listsTables        // starts a clause in which commas join
	listsValues        // starts one in which they separate
)

var effects = func() map[string]effect {
	all := map[string]effect{}
	for each, spellings := range map[effect]string{
		opens:       "( [ { CASE",
		closes:      ") ] } END",
		chains:      "+ - * / % ^ < > = ~ ! @ # & | : . NOT IS ISNULL NOTNULL IN LIKE ILIKE GLOB SIMILAR BETWEEN COLLATE AT OPERATOR LAMBDA ARRAY",
		separates:   ", ; AND OR WHEN THEN ELSE",
		joins:       "UNION INTERSECT EXCEPT JOIN PIVOT UNPIVOT DESCRIBE SUMMARIZE SHOW EXPLAIN",
		listsTables: "FROM WITH",
		listsValues: "SELECT VALUES WHERE GROUP HAVING ORDER WINDOW QUALIFY",
	} {
		for spelling := range strings.FieldsSeq(spellings) {
			all[spelling] = each
		}
	}
	return all
}()

// level is the text within one pair of brackets, or CASE and END.
type level struct {
	isCase, inTables bool
	joined           int
	// chained and inner are the current expression's operators and its highest bracket.
	chained, inner int
	highest        int // of the expressions before it
}

func (l level) height() int { return l.joined + max(l.highest, l.chained+l.inner) }

func (l *level) separate() { l.highest, l.chained, l.inner = max(l.highest, l.chained+l.inner), 0, 0 }

// IsDeeper reports whether the tree of sql may be higher than limit, without
// building it. Chains such as 1+1+1 or a UNION b UNION c count as nesting,
// since they parse so. Lists, and chains of AND and OR, are flat.
func IsDeeper(sql string, limit int) bool {
	if len(sql) <= limit {
		return false
	}
	levels, between := []level{{}}, 0
	z, previous := tokenizer{sql: sql}, token{}
	for t := z.next(); t.kind != end && t.kind != unterminated; previous, t = t, z.next() {
		if t.kind != word && t.kind != symbol {
			continue
		}
		top := &levels[len(levels)-1]
		switch effects[strings.ToUpper(t.value)] {
		case opens:
			if t.is("[") {
				top.chained++ // a[1][1] nests, although its brackets do not
			}
			levels = append(levels, level{isCase: t.kind == word})
		case closes:
			if len(levels) > 1 && (t.kind == symbol || top.isCase) {
				height := top.height() + 1
				levels = levels[:len(levels)-1]
				top = &levels[len(levels)-1]
				top.inner = max(top.inner, height)
			}
		case chains:
			if top.chained++; t.is("BETWEEN") {
				between++
			}
		case separates:
			if t.is("AND") && between > 0 {
				between--
			} else if top.separate(); top.inTables && t.is(",") {
				top.joined++
			}
		case joins:
			top.separate()
			top.joined++
		case listsTables:
			if !previous.is("DISTINCT") && !previous.is("TIMESTAMP") && !previous.is("TIME") {
				top.separate()
				top.inTables = true
			}
		case listsValues:
			top.separate()
			top.inTables = false
		}
		if len(levels)-1+levels[len(levels)-1].height() > limit {
			return true
		}
	}
	return false
}
