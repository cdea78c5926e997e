package statement

// Statement is a [Query], or one of the other kinds that this package defines.
type Statement interface{ isStatement() }

// Query is SQL for DuckDB to parse, less any EXPLAIN before it.
type Query struct {
	SQL              string
	Explain, Analyze bool
}

// Set gives a setting, named in lower case, a value.
type Set struct{ Name, Value string }

// Reset returns a setting to its default. An empty name means all of them.
type Reset struct{ Name string }

// Show is SHOW and one bare name, in lower case. Unless that names a setting,
// the statement is the query Otherwise, as SHOW TABLES is.
type Show struct {
	Name      string
	Otherwise Query
}

// Use moves to the catalog or schema with this dotted name.
type Use struct{ Parts []string }

func (Query) isStatement()        {}
func (Set) isStatement()          {}
func (Reset) isStatement()        {}
func (Show) isStatement()         {}
func (Use) isStatement()          {}
func (CreateStream) isStatement() {}
func (AlterStream) isStatement()  {}
func (DropStream) isStatement()   {}
func (ShowStreams) isStatement()  {}
func (Call) isStatement()         {}
func (CreateView) isStatement()   {}
func (DropView) isStatement()     {}
func (Refresh) isStatement()      {}
func (Analyze) isStatement()      {}
func (CreateTable) isStatement()  {}
func (Insert) isStatement()       {}
func (DropTable) isStatement()    {}
func (Edit) isStatement()         {}
func (Optimize) isStatement()     {}
func (AlterTable) isStatement()   {}
func (CreateSchema) isStatement() {}
func (DropSchema) isStatement()   {}
func (RenameView) isStatement()   {}

// IsUpdate reports whether a statement is run for its effect, not its rows.
func IsUpdate(s Statement) bool {
	switch s.(type) {
	case Query, Show, ShowStreams, Call:
		return false
	}
	return true
}

// IsWrite reports whether a statement changes a table or a schema.
func IsWrite(s Statement) bool {
	switch s.(type) {
	case CreateTable, Insert, DropTable, Edit, Optimize, AlterTable, CreateSchema, DropSchema:
		return true
	}
	return false
}
