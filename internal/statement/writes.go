package statement

import (
	"slices"
	"strings"

	"flightgate/pushdown"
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

func (CreateTable) isStatement() {}
func (Insert) isStatement()      {}
func (DropTable) isStatement()   {}

const (
	createUsage = "CREATE TABLE name [(column type, …)] [PARTITIONED BY (column, …)] [AS SELECT …]"
	insertUsage = "INSERT INTO|OVERWRITE name [PARTITION (column = value, …)] [(column, …)] and a query or VALUES"
)

// write reads a statement that writes, if one comes next.
func (p *parser) write() (parsed Statement, ok bool, err error) {
	switch {
	case p.accept("INSERT"):
		parsed, err = p.insert()
	case p.accept("CREATE", "TABLE"):
		parsed, err = p.createTable(CreateTable{})
	case p.accept("CREATE", "OR", "REPLACE", "TABLE"):
		parsed, err = p.createTable(CreateTable{Replace: true})
	case p.accept("DROP", "TABLE"):
		parsed, err = p.dropTable()
	default:
		return nil, false, nil
	}
	return parsed, true, err
}

func (p *parser) createTable(create CreateTable) (_ Statement, err error) {
	create.IfNotExists, create.Options = p.accept("IF", "NOT", "EXISTS"), map[string]string{}
	if create.Name, err = p.dottedName(createUsage); err == nil && p.current.is("(") {
		create.Columns, err = p.columnDefinitions()
	}
	for err == nil {
		switch {
		case p.accept("USING") && p.at(word):
			create.Options["format"] = strings.ToLower(p.advance().value)
		case p.accept("PARTITIONED", "BY"):
			err = p.partitionedBy(&create)
		case p.accept("OPTIONS"), p.accept("WITH"):
			err = p.options(createUsage, func(name string, values []string) error {
				create.Options[name] = strings.Join(values, ",")
				return nil
			})
		case p.accept("AS"):
			create.SQL, err = p.query(createUsage)
			return create, err
		case len(create.Columns) == 0:
			return nil, p.unexpected(createUsage)
		default:
			return p.finish(create, createUsage)
		}
	}
	return nil, err
}

// partitionedBy takes names, as Spark does, or new columns, as Hive does.
func (p *parser) partitionedBy(create *CreateTable) error {
	columns, err := p.columnDefinitions()
	for _, column := range columns {
		if create.PartitionBy = append(create.PartitionBy, column.Name); column.Type != "" {
			create.Columns = append(create.Columns, column)
		}
	}
	return err
}

var constraintWords = []string{"PRIMARY", "UNIQUE", "NOT", "DEFAULT", "CHECK", "REFERENCES", "FOREIGN", "CONSTRAINT", "GENERATED", "COLLATE"}

func (p *parser) columnDefinitions() (columns []ColumnDefinition, err error) {
	err = p.terms(createUsage, func() error {
		first := *p
		name, definition := p.advance().value, p.expression()
		for ; first.current.start < p.current.start; first.advance() {
			if slices.ContainsFunc(constraintWords, first.current.is) {
				return pushdown.Errorf(pushdown.Unimplemented,
					"CREATE TABLE takes only names and types, not %s; make such a table in its own database", strings.ToUpper(first.current.value))
			}
		}
		columns = append(columns, ColumnDefinition{name, definition})
		return nil
	})
	return columns, err
}

// terms reads (name …, name …), calling term at each name.
func (p *parser) terms(usage string, term func() error) error {
	if !p.accept("(") {
		return p.unexpected(usage)
	}
	for more := true; more; more = p.accept(",") {
		if !p.at(word, quotedName) {
			return p.unexpected(usage)
		}
		if err := term(); err != nil {
			return err
		}
	}
	if !p.accept(")") {
		return p.unexpected(usage)
	}
	return nil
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
func (p *parser) query(usage string) (string, error) {
	if p.atEnd() {
		return "", p.unexpected(usage)
	}
	statements, rest := Split(p.tokens.sql[p.current.start:])
	if len(statements) > 0 && OneLine(strings.Join(statements[1:], "")+rest) != "" {
		return "", invalid("there are several statements; send one at a time")
	}
	return append(statements, rest)[0], refusal(p.current)
}

func (p *parser) insert() (_ Statement, err error) {
	insert := Insert{Overwrite: p.accept("OVERWRITE")}
	if !p.accept("INTO") && !insert.Overwrite {
		return nil, p.unexpected(insertUsage)
	}
	p.accept("TABLE")
	if insert.Name, err = p.dottedName(insertUsage); err == nil && p.accept("PARTITION") {
		err = p.terms(insertUsage, func() error {
			value := PartitionValue{Column: p.advance().value}
			if p.accept("=") {
				if value.SQL = p.expression(); value.SQL == "" {
					return p.unexpected(insertUsage)
				}
			}
			insert.Partition = append(insert.Partition, value)
			return nil
		})
	}
	if ahead := *p; err == nil && ahead.accept("(") && ahead.at(word, quotedName) && !slices.ContainsFunc(queryHeads, ahead.current.is) {
		insert.Columns, err = p.nameList(insertUsage)
	}
	if insert.ByName = p.accept("BY", "NAME"); err == nil {
		insert.SQL, err = p.query(insertUsage)
	}
	return insert, err
}

func (p *parser) dropTable() (_ Statement, err error) {
	const usage = "DROP TABLE [IF EXISTS] name [PURGE]"
	drop := DropTable{IfExists: p.accept("IF", "EXISTS")}
	if drop.Name, err = p.dottedName(usage); err != nil {
		return nil, err
	}
	drop.Purge = p.accept("PURGE")
	return p.finish(drop, usage)
}
