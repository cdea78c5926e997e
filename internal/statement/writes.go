package statement

import (
	"slices"
	"strings"
)

// ColumnDefinition is a name, and a type for DuckDB to parse.
type ColumnDefinition struct{ Name, Type string }

// CreateTable makes a table from Columns, from SQL, or from both.
type CreateTable struct {
	Name                 []string
	Replace, IfNotExists bool
	Columns              []ColumnDefinition
	PartitionBy          []string
	Options              map[string]string
	SQL                  string
}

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

// DropTable removes a table.
type DropTable struct {
	Name            []string
	IfExists, Purge bool
}

const (
	createUsage = "CREATE TABLE name [(column type, …)] [PARTITIONED BY (column, …)] [AS SELECT …]"
	insertUsage = "INSERT INTO|OVERWRITE name [PARTITION (column = value, …)] [(column, …)] and a query or VALUES"
)

func (p *parser) createTable(create CreateTable) Statement {
	create.IfNotExists, create.Options = p.accept("IF", "NOT", "EXISTS"), map[string]string{}
	if create.Name = p.dottedName(createUsage); p.current.is("(") {
		create.Columns = p.columnDefinitions()
	}
	for {
		switch {
		case p.accept("USING") && p.at(word):
			p.setOnce(create.Options, "format", optionValues{texts: []string{strings.ToLower(p.advance().value)}})
		case p.accept("PARTITIONED", "BY"):
			p.partitionedBy(&create)
		case p.accept("OPTIONS"), p.accept("WITH"):
			p.plainOptions(createUsage, create.Options)
		case p.accept("AS"):
			create.SQL = p.query(createUsage)
			return create
		default:
			p.require(len(create.Columns) > 0, createUsage)
			return p.finish(create, createUsage)
		}
	}
}

// partitionedBy takes names, as Spark does, or new columns, as Hive does.
func (p *parser) partitionedBy(create *CreateTable) {
	for _, column := range p.columnDefinitions() {
		if create.PartitionBy = append(create.PartitionBy, column.Name); column.Type != "" {
			create.Columns = append(create.Columns, column)
		}
	}
}

var constraintWords = []string{"PRIMARY", "UNIQUE", "NOT", "DEFAULT", "CHECK", "REFERENCES", "FOREIGN", "CONSTRAINT", "GENERATED", "COLLATE"}

func (p *parser) columnDefinitions() (columns []ColumnDefinition) {
	p.terms(createUsage, func() {
		first := *p
		columns = append(columns, ColumnDefinition{p.advance().value, p.expression()})
		for ; first.current.start < p.current.start && p.err == nil; first.advance() {
			if slices.ContainsFunc(constraintWords, first.current.is) {
				p.fail(unsupported("CREATE TABLE takes only names and types, not %s; make such a table in its own database", strings.ToUpper(first.current.value)))
			}
		}
	})
	return columns
}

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

// expression returns the text up to the next comma or parenthesis that is not
// its own. Being balanced, it cannot reach beyond where it is put.
func (p *parser) expression() string {
	start := p.current.start
	for depth := 0; !p.at(end, unterminated) && !p.current.is(";"); p.advance() {
		switch t := p.current; {
		case t.is("("), t.is("["), t.is("{"):
			depth++
		case depth == 0 && (t.is(",") || t.is(")")):
			return OneLine(p.tokens.sql[start:t.start])
		case t.is(")"), t.is("]"), t.is("}"):
			depth--
		}
	}
	return ""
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
	insert := Insert{Overwrite: p.accept("OVERWRITE")}
	p.require(p.accept("INTO") || insert.Overwrite, insertUsage)
	p.accept("TABLE")
	if insert.Name = p.dottedName(insertUsage); p.accept("PARTITION") {
		p.terms(insertUsage, func() {
			value := PartitionValue{Column: p.advance().value}
			if p.accept("=") {
				value.SQL = p.expression()
				p.require(value.SQL != "", insertUsage)
			}
			insert.Partition = append(insert.Partition, value)
		})
	}
	if p.atList(word, quotedName) {
		insert.Columns = p.nameList(insertUsage)
	}
	insert.ByName, insert.SQL = p.accept("BY", "NAME"), p.query(insertUsage)
	return insert
}

func (p *parser) dropTable() Statement {
	const usage = "DROP TABLE [IF EXISTS] name [PURGE]"
	return p.finish(DropTable{IfExists: p.accept("IF", "EXISTS"), Name: p.dottedName(usage), Purge: p.accept("PURGE")}, usage)
}
