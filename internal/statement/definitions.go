package statement

import "strings"

// ColumnDefinition is a name, and a type for DuckDB to parse.
type ColumnDefinition struct{ Name, Type string }

// Constraints name columns as the statement spells them.
type Constraints struct {
	PrimaryKey []string
	Unique     [][]string
	NotNull    []string
	// Defaults are SQL.
	Defaults map[string]string
}

// CreateTable makes a table from Columns, from SQL, or from both.
type CreateTable struct {
	Name                 []string
	Replace, IfNotExists bool
	Columns              []ColumnDefinition
	Constraints          Constraints
	PartitionBy          []string
	Options              map[string]string
	SQL                  string
}

// DropTable removes a table.
type DropTable struct {
	Name            []string
	IfExists, Purge bool
}

// Alteration is what an [AlterTable] does.
type Alteration int

// The alterations.
const (
	AddColumn Alteration = iota
	DropColumn
	RenameColumn
	RenameTable
)

// AlterTable changes a table's columns or its name.
type AlterTable struct {
	Name       []string
	IfExists   bool
	Alteration Alteration
	// Column has a type only if it is added.
	Column      ColumnDefinition
	Constraints Constraints
	// IfNeeded lets the column be there, or gone, already.
	IfNeeded bool
	To       string
}

// CreateSchema makes a schema, whose name may start with its catalog's.
type CreateSchema struct {
	Name        []string
	IfNotExists bool
}

// DropSchema removes a schema, and with Cascade its tables and views.
type DropSchema struct {
	Name              []string
	IfExists, Cascade bool
}

const (
	createUsage = "CREATE TABLE name [(column type, …)] [PARTITIONED BY (column, …)] [AS SELECT …]"
	alterUsage  = "ALTER TABLE name and one of ADD COLUMN name type, DROP COLUMN name, RENAME COLUMN name TO name or RENAME TO name"
)

func (p *parser) createTable(create CreateTable) Statement {
	create.IfNotExists, create.Options = p.accept("IF", "NOT", "EXISTS"), map[string]string{}
	if create.Name = p.dottedName(createUsage); p.current.is("(") {
		create.Columns = p.columnDefinitions(&create.Constraints)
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
	for _, column := range p.columnDefinitions(&create.Constraints) {
		if create.PartitionBy = append(create.PartitionBy, column.Name); column.Type != "" {
			create.Columns = append(create.Columns, column)
		}
	}
}

var (
	otherConstraints = []string{"CHECK", "REFERENCES", "FOREIGN", "GENERATED", "AS", "COLLATE"}
	constraintWords  = append([]string{",", "CONSTRAINT", "PRIMARY", "UNIQUE", "NOT", "NULL", "DEFAULT"}, otherConstraints...)
)

func (p *parser) columnDefinitions(constraints *Constraints) (columns []ColumnDefinition) {
	p.terms(createUsage, func() {
		if p.atAny("CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN") {
			p.constraint(constraints, "", createUsage)
		} else {
			columns = append(columns, p.columnDefinition(constraints, createUsage))
		}
	})
	return columns
}

func (p *parser) columnDefinition(constraints *Constraints, usage string) ColumnDefinition {
	column := ColumnDefinition{Name: p.name(usage, word, quotedName)}
	column.Type = p.fragment(func() bool { return p.atAny(constraintWords...) })
	for p.atAny(constraintWords[1:]...) {
		p.constraint(constraints, column.Name, usage)
	}
	return column
}

// constraint reads one of a column's or, with no column, one of the table's.
func (p *parser) constraint(constraints *Constraints, column, usage string) {
	if p.accept("CONSTRAINT") {
		p.name(usage, word, quotedName) // which DuckDB does not keep either
	}
	key := func() []string {
		if column == "" {
			return p.nameList(usage)
		}
		return []string{column}
	}
	switch {
	case p.accept("PRIMARY", "KEY"):
		if constraints.PrimaryKey != nil {
			p.fail(invalid("a table has only one primary key; for several columns, write PRIMARY KEY (a, b) after them"))
		}
		constraints.PrimaryKey = key()
	case p.accept("UNIQUE"):
		constraints.Unique = append(constraints.Unique, key())
	case p.atAny(otherConstraints...):
		p.fail(unsupported("a column takes PRIMARY KEY, UNIQUE, NOT NULL and DEFAULT, not %s; make such a table in its own database", strings.ToUpper(p.current.value)))
	case column != "" && p.accept("NOT", "NULL"):
		constraints.NotNull = append(constraints.NotNull, column)
	case column != "" && p.accept("DEFAULT"):
		if constraints.Defaults == nil {
			constraints.Defaults = map[string]string{}
		}
		if !p.accept("NULL") {
			constraints.Defaults[column] = p.until(usage, constraintWords...)
		}
	default:
		p.require(p.accept("NULL"), usage)
	}
}

func (p *parser) dropTable() Statement {
	const usage = "DROP TABLE [IF EXISTS] name [PURGE]"
	drop := DropTable{IfExists: p.accept("IF", "EXISTS"), Name: p.dottedName(usage), Purge: p.accept("PURGE")}
	p.skipDropBehavior()
	return p.finish(drop, usage)
}

// skipDropBehavior takes the CASCADE that dbt always writes. As in DuckDB, no view or other table goes with it.
func (p *parser) skipDropBehavior() { _ = p.accept("CASCADE") || p.accept("RESTRICT") }

func (p *parser) alterTable() Statement {
	alter := AlterTable{IfExists: p.accept("IF", "EXISTS"), Name: p.dottedName(alterUsage)}
	switch {
	case p.accept("RENAME", "TO"):
		alter.Alteration, alter.To = RenameTable, p.name(alterUsage, nameKinds...)
	case p.accept("RENAME"):
		p.accept("COLUMN")
		alter.Alteration, alter.Column.Name = RenameColumn, p.name(alterUsage, word, quotedName)
		p.require(p.accept("TO"), alterUsage)
		alter.To = p.name(alterUsage, word, quotedName)
	case p.atAll("ADD", "CONSTRAINT"), p.atAll("ADD", "PRIMARY"), p.atAll("ADD", "UNIQUE"), p.atAll("ADD", "FOREIGN"), p.atAll("ADD", "CHECK"),
		p.atAll("DROP", "CONSTRAINT"), p.atAny("ALTER", "SET", "RESET"):
		p.fail(unsupported("this use of ALTER TABLE is not supported; write %s", alterUsage))
	case p.accept("ADD"):
		p.accept("COLUMN")
		alter.IfNeeded = p.accept("IF", "NOT", "EXISTS")
		alter.Column = p.columnDefinition(&alter.Constraints, alterUsage)
	default:
		p.require(p.accept("DROP"), alterUsage)
		p.accept("COLUMN")
		alter.Alteration, alter.IfNeeded, alter.Column.Name = DropColumn, p.accept("IF", "EXISTS"), p.name(alterUsage, word, quotedName)
		p.skipDropBehavior()
	}
	return p.finish(alter, alterUsage)
}

func (p *parser) schemaName(usage string) []string {
	name := p.dottedName(usage)
	p.require(len(name) < 3, usage)
	return name
}

func (p *parser) createSchema() Statement {
	const usage = "CREATE SCHEMA [IF NOT EXISTS] [catalog.]name"
	return p.finish(CreateSchema{IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.schemaName(usage)}, usage)
}

func (p *parser) dropSchema() Statement {
	const usage = "DROP SCHEMA [IF EXISTS] [catalog.]name [CASCADE]"
	drop := DropSchema{IfExists: p.accept("IF", "EXISTS"), Name: p.schemaName(usage), Cascade: p.accept("CASCADE")}
	_ = drop.Cascade || p.accept("RESTRICT")
	return p.finish(drop, usage)
}
