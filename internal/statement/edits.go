package statement

import (
	"slices"
	"strings"

	"flightgate/pushdown"
)

// Edit is an UPDATE, DELETE, TRUNCATE or MERGE, or an INSERT that says what to do on a
// conflict. Its texts are for DuckDB to parse, and their parameters are numbered.
type Edit struct {
	// SQL is the whole of it, and Verb its first word.
	SQL, Verb string
	// With is the WITH clause before it, if there is one.
	With  string
	Name  []string
	Alias string
	// Source is what the table is joined to.
	Source string
	// Condition is the WHERE, or the ON of a MERGE unless that has Using.
	Condition string
	Using     []string
	// Clauses has just one, unless there is a source to merge.
	Clauses []Clause
	// Upsert takes the place of Source and Condition in an INSERT.
	Upsert *Upsert
}

// WithParameters returns the edit with other text in each parameter's place, given its number or name.
func (e Edit) WithParameters(with func(name string) string) Edit {
	e.Clauses = slices.Clone(e.Clauses)
	texts := []*string{&e.With, &e.Source, &e.Condition}
	if e.Upsert != nil {
		e.Upsert = new(*e.Upsert)
		texts = append(texts, &e.Upsert.Rows.SQL)
	}
	for i := range e.Clauses {
		clause := &e.Clauses[i]
		texts, clause.Values = append(texts, &clause.If), slices.Clone(clause.Values)
		for v := range clause.Values {
			texts = append(texts, &clause.Values[v])
		}
	}
	for _, text := range texts {
		*text = replaceParameters(*text, with)
	}
	return e
}

// Upsert is the rows of an INSERT, and the key on which they may conflict.
type Upsert struct {
	Rows Insert
	// Key is empty for any of the table's.
	Key []string
}

// Match is the kind of row that a [Clause] is for.
type Match int

// The kinds of row.
const (
	Matched Match = iota
	NotMatched
	NotMatchedBySource
)

func (m Match) String() string {
	return [...]string{"WHEN MATCHED", "WHEN NOT MATCHED", "WHEN NOT MATCHED BY SOURCE"}[m]
}

// Action is what a [Clause] does.
type Action int

// The actions.
const (
	DoUpdate Action = iota
	DoDelete
	DoInsert
	DoNothing
	DoError
)

// Pairing says how a [Clause] gives the table's columns their values.
type Pairing int

// The pairings. The last two take the source's columns.
const (
	Listed Pairing = iota
	ByPosition
	ByName
)

// Clause is one WHEN of a MERGE, or all that another [Edit] does.
type Clause struct {
	When    Match
	If      string
	Action  Action
	Pairing Pairing
	// Columns is empty in an insert that gives them all, or none.
	Columns []string
	// Values has "" for DEFAULT. In an error it has the message, if any.
	Values []string
}

const (
	updateUsage = "UPDATE name SET column = value, … [FROM tables] [WHERE condition]"
	deleteUsage = "DELETE FROM name [USING tables] [WHERE condition]"
	mergeUsage  = "MERGE INTO name USING source ON condition WHEN [NOT] MATCHED [AND condition] THEN UPDATE SET …|DELETE|INSERT …"
	upsertUsage = "INSERT INTO name … ON CONFLICT [(column, …)] DO NOTHING|DO UPDATE SET column = value, … [WHERE condition]"
)

var editWords = []string{"UPDATE", "DELETE", "TRUNCATE", "MERGE", "INSERT"}

// atEdit looks past a WITH clause, whose definitions each end with a parenthesis.
func (p *parser) atEdit() bool {
	ahead := *p
	ahead.with()
	return ahead.atAny(editWords...)
}

func (p *parser) with() string {
	if !p.current.is("WITH") {
		return ""
	}
	return p.fragment(func() bool {
		ahead := *p
		isVerb := slices.ContainsFunc(editWords, ahead.advance().is) && !ahead.atAny("AS", "(") && !ahead.atAll("USING", "KEY")
		return isVerb || p.atAny(queryHeads...) && !p.current.is("WITH")
	})
}

func (p *parser) edit() Statement {
	plain := *p
	edit := Edit{SQL: p.tokens.sql}
	*p = parser{tokens: tokenizer{sql: numberParameters(edit.SQL)}}
	p.advance()
	edit.With = p.with()
	usage := ""
	switch edit.Verb = strings.ToUpper(p.advance().value); edit.Verb {
	case "UPDATE":
		usage = updateUsage
		p.target(&edit, usage, "SET")
		p.require(p.accept("SET"), usage)
		edit.Clauses = []Clause{p.assignments(usage, "FROM", "WHERE")}
		p.sourceAndCondition(&edit, "FROM", usage)
	case "DELETE":
		usage, edit.Clauses = deleteUsage, []Clause{{Action: DoDelete}}
		p.require(p.accept("FROM"), usage)
		p.target(&edit, usage, "USING", "WHERE")
		p.sourceAndCondition(&edit, "USING", usage)
	case "TRUNCATE":
		usage, edit.Clauses = "TRUNCATE name", []Clause{{Action: DoDelete}}
		p.accept("TABLE")
		edit.Name = p.dottedName(usage)
	case "MERGE":
		usage = mergeUsage
		p.merge(&edit)
	default:
		if usage = upsertUsage; !p.upsert(&edit) && p.err == nil {
			*p = plain
			return p.insert()
		}
	}
	p.refuseReturning()
	return p.finish(edit, usage)
}

func (p *parser) refuseReturning() {
	if p.current.is("RETURNING") {
		p.fail(unsupported("RETURNING is not supported; a write gives only its count, so query the rows in the same transaction"))
	}
}

// target reads a name, and an alias unless one of these keywords follows.
func (p *parser) target(edit *Edit, usage string, next ...string) {
	if edit.Name = p.dottedName(usage); p.accept("AS") || p.at(word, quotedName) && !p.atAny(next...) && !p.current.is("RETURNING") {
		edit.Alias = p.name(usage, word, quotedName)
	}
}

func (p *parser) sourceAndCondition(edit *Edit, keyword, usage string) {
	if p.accept(keyword) {
		edit.Source = p.until(usage, "WHERE", "RETURNING")
	}
	if p.accept("WHERE") {
		edit.Condition = p.until(usage, "RETURNING")
	}
}

// assignments reads what follows SET, up to one of these keywords.
func (p *parser) assignments(usage string, stops ...string) (set Clause) {
	for more := true; more; more = p.accept(",") && !p.atEnd() && !p.atAny(stops...) {
		if !p.current.is("(") {
			set.Columns = append(set.Columns, p.name(usage, word, quotedName))
			if p.current.is(".") {
				p.fail(invalid("SET takes a column's name alone, with no table before it or field after it"))
			}
			p.require(p.accept("="), usage)
			set.Values = append(set.Values, p.value(usage, append(stops, "RETURNING")...))
			continue
		}
		set.Columns = append(set.Columns, p.nameList(usage)...)
		p.require(p.accept("="), usage)
		p.accept("ROW")
		if set.Values = append(set.Values, p.values(usage)...); len(set.Values) != len(set.Columns) {
			p.fail(invalid("SET (…) = (…) needs one value for each column"))
		}
	}
	return set
}

func (p *parser) value(usage string, stops ...string) string {
	if p.accept("DEFAULT") {
		return ""
	}
	return p.until(usage, append(stops, ",")...)
}

func (p *parser) values(usage string) (values []string) {
	p.require(p.accept("("), usage)
	for more := true; more; more = p.accept(",") && !p.current.is(")") {
		values = append(values, p.value(usage))
	}
	p.require(p.accept(")"), usage)
	return values
}

func (p *parser) merge(edit *Edit) {
	p.require(p.accept("INTO"), mergeUsage)
	p.target(edit, mergeUsage, "USING")
	p.require(p.accept("USING"), mergeUsage)
	// The source may be a join, so only the last ON or USING is the merge's own.
	first, last := *p, *p
	p.fragment(func() bool {
		if p.current.is("ON") || p.atAll("USING", "(") {
			last = *p
		}
		return p.current.is("WHEN")
	})
	if last.current.start == first.current.start {
		p.require(false, mergeUsage)
		return
	}
	edit.Source, *p = OneLine(p.tokens.sql[first.current.start:last.current.start]), last
	if p.advance().is("ON") {
		edit.Condition = p.until(mergeUsage, "WHEN")
	} else {
		edit.Using = p.nameList(mergeUsage)
	}
	for p.require(p.current.is("WHEN"), mergeUsage); p.accept("WHEN"); {
		next := p.clause()
		switch {
		case next.When == NotMatched && (next.Action == DoUpdate || next.Action == DoDelete):
			p.fail(invalid("WHEN NOT MATCHED has no row to update or delete; write WHEN MATCHED, or WHEN NOT MATCHED BY SOURCE"))
		case next.When == NotMatchedBySource && next.Pairing != Listed:
			p.fail(invalid("WHEN NOT MATCHED BY SOURCE has no row of the source to take values from; list them"))
		case slices.ContainsFunc(edit.Clauses, func(earlier Clause) bool { return earlier.When == next.When && earlier.If == "" }):
			p.fail(invalid("%s with no condition takes every such row, so put it after the others", pushdown.Public(next.When.String())))
		}
		edit.Clauses = append(edit.Clauses, next)
	}
}

func (p *parser) clause() (clause Clause) {
	when, condition := Matched, ""
	switch {
	case p.accept("NOT", "MATCHED", "BY", "SOURCE"):
		when = NotMatchedBySource
	case p.accept("NOT", "MATCHED", "BY", "TARGET") || p.accept("NOT", "MATCHED"):
		when = NotMatched
	default:
		p.require(p.accept("MATCHED"), mergeUsage)
	}
	if p.accept("AND") {
		condition = p.until(mergeUsage, "THEN")
	}
	switch p.require(p.accept("THEN"), mergeUsage); {
	case p.accept("UPDATE"):
		if clause.Pairing = p.pairing(); p.accept("SET") && !p.accept("*") {
			clause = p.assignments(mergeUsage, "WHEN")
		}
	case p.accept("INSERT"):
		clause = p.mergeInsert()
	case p.accept("DELETE"):
		clause.Action = DoDelete
	case p.accept("ERROR"):
		if clause.Action = DoError; !p.atEnd() && !p.atAny("WHEN", "RETURNING") {
			clause.Values = []string{p.until(mergeUsage, "WHEN", "RETURNING")}
		}
	default:
		clause.Action = DoNothing
		p.require(p.accept("DO", "NOTHING"), mergeUsage)
	}
	clause.When, clause.If = when, condition
	return clause
}

func (p *parser) pairing() Pairing {
	if p.accept("BY", "NAME") {
		return ByName
	}
	p.accept("BY", "POSITION")
	return ByPosition
}

func (p *parser) mergeInsert() Clause {
	clause := Clause{Action: DoInsert}
	if p.current.is("(") {
		clause.Columns = p.nameList(mergeUsage)
		p.require(p.current.is("VALUES"), mergeUsage)
	}
	if p.accept("VALUES") {
		clause.Values = p.values(mergeUsage)
	} else if !p.accept("DEFAULT", "VALUES") {
		clause.Pairing = p.pairing()
		p.accept("*")
	}
	return clause
}

// upsert reports false for an INSERT that says nothing of conflicts.
func (p *parser) upsert(edit *Edit) bool {
	matched := Clause{Action: DoNothing}
	isShort := p.accept("OR", "IGNORE")
	if !isShort && p.accept("OR", "REPLACE") {
		matched, isShort = Clause{Pairing: ByName}, true
	}
	rows, alias := p.insertHead()
	rows.SQL = p.fragment(func() bool {
		return p.current.is("RETURNING") || slices.ContainsFunc([]string{"(", "DO", "ON"}, func(next string) bool { return p.atAll("ON", "CONFLICT", next) })
	})
	p.refuseReturning()
	edit.Name, edit.Alias, edit.Upsert = rows.Name, alias, &Upsert{Rows: rows}
	if !isShort && !p.accept("ON", "CONFLICT") {
		return false
	} else if rows.Overwrite || rows.Partition != nil {
		p.fail(invalid("OVERWRITE and PARTITION cannot be used with ON CONFLICT; write %s", upsertUsage))
	}
	if !isShort {
		if p.current.is("(") {
			edit.Upsert.Key = p.nameList(upsertUsage)
		}
		if !p.accept("DO", "NOTHING") {
			p.require(p.accept("DO", "UPDATE", "SET"), upsertUsage)
			if matched = p.assignments(upsertUsage, "WHERE"); p.accept("WHERE") {
				matched.If = p.until(upsertUsage, "RETURNING")
			}
		}
	}
	edit.Clauses = []Clause{matched, {When: NotMatched, Action: DoInsert, Pairing: ByName}}
	return true
}
