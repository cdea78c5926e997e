package statement

import "strings"

// PartitionValue is one term of PARTITION (k = v, k2). SQL is empty for k2.
type PartitionValue struct{ Column, SQL string }

// Insert is INSERT INTO or INSERT OVERWRITE.
type Insert struct {
	Name              []string
	Overwrite, ByName bool
	Partition         []PartitionValue
	Columns           []string
	SQL               string
}

// Optimize merges a table's small files. Its texts are for DuckDB to parse.
type Optimize struct {
	Name           []string
	Where, OrderBy string
}

const insertUsage = "INSERT INTO|OVERWRITE name [PARTITION (column = value, …)] [(column, …)] and a query or VALUES"

// terms reads (name …, name …), calling term at each name.
func (p *parser) terms(usage string, term func()) {
	p.list(usage, []tokenKind{word, quotedName}, term)
}

// list reads items in parentheses, each of which starts with one of these kinds.
func (p *parser) list(usage string, starts []tokenKind, item func()) {
	p.require(p.accept("("), usage)
	for more := true; more; more = p.accept(",") {
		p.require(p.at(starts...), usage)
		item()
	}
	p.require(p.accept(")"), usage)
}

// query returns the rest of the statement, for DuckDB to parse.
func (p *parser) query(usage string) string {
	p.require(!p.atEnd(), usage)
	statements, rest := Split(p.tokens.sql[p.current.start:])
	if len(statements) > 0 && OneLine(strings.Join(statements[1:], "")+rest) != "" {
		p.fail(errSeveral)
	}
	p.fail(refusal(p.current))
	return append(statements, rest)[0]
}

func (p *parser) insert() Statement {
	with := p.with()
	p.accept("INSERT")
	insert, _ := p.insertHead()
	if insert.SQL = p.query(insertUsage); with != "" {
		insert.SQL = with + " FROM (\n" + insert.SQL + "\n)"
	}
	return insert
}

// insertHead reads from after INSERT up to the query.
func (p *parser) insertHead() (insert Insert, alias string) {
	insert.Overwrite = p.accept("OVERWRITE")
	p.require(p.accept("INTO") || insert.Overwrite, insertUsage)
	p.accept("TABLE")
	if insert.Name = p.dottedName(insertUsage); p.accept("AS") {
		alias = p.name(insertUsage, word, quotedName)
	}
	if p.accept("PARTITION") {
		p.terms(insertUsage, func() {
			value := PartitionValue{Column: p.advance().value}
			if p.accept("=") {
				value.SQL = p.until(insertUsage, ",")
			}
			insert.Partition = append(insert.Partition, value)
		})
	}
	p.accept("BY", "POSITION")
	if p.atList(word, quotedName) {
		insert.Columns = p.nameList(insertUsage)
	}
	insert.ByName = p.accept("BY", "NAME")
	return insert, alias
}

func (p *parser) optimize() Statement {
	const usage = "OPTIMIZE name [WHERE condition on partition columns] [ORDER BY column, …]"
	p.accept("TABLE")
	optimize := Optimize{Name: p.dottedName(usage)}
	if p.accept("WHERE") {
		optimize.Where = p.until(usage, "ORDER")
	}
	if p.accept("ORDER", "BY") {
		optimize.OrderBy = p.until(usage, "LIMIT", "OFFSET", "FETCH")
	}
	return p.finish(optimize, usage)
}
