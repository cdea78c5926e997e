package statement

import (
	"slices"
	"strconv"
	"strings"
)

// CreateStream names a query over a table's new rows.
type CreateStream struct {
	Name        string
	IfNotExists bool
	Options     map[string]string
	Into        []string
	SQL         string
}

// AlterStream changes some of a stream's options.
type AlterStream struct {
	Name    string
	Options map[string]string
}

// DropStream forgets a stream and its progress.
type DropStream struct {
	Name     string
	IfExists bool
}

// ShowStreams lists the streams.
type ShowStreams struct{}

// Call runs one of the gateway's procedures.
type Call struct {
	Procedure Procedure
	Arguments []Argument
}

// Procedure is a name that CALL takes.
type Procedure string

// The procedures.
const (
	BeginBatch  Procedure = "begin_batch"
	CommitBatch Procedure = "commit_batch"
	RunStream   Procedure = "run_stream"
	CancelQuery Procedure = "cancel_query"
)

// procedures gives each one's arguments, as an example.
var procedures = map[Procedure][]string{
	BeginBatch: {"'stream'"}, CommitBatch: {"'stream'", "7"}, RunStream: {"'stream'"}, CancelQuery: {"'id'"},
}

// Argument is a constant's text, or the number of a parameter, counted from 1.
type Argument struct {
	Text      string
	Parameter int
}

func (p *parser) createStream() Statement {
	const usage = "CREATE STREAM name [WITH (option = value, …)] [INTO table] AS SELECT …"
	create := CreateStream{IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.name(usage, nameKinds...), Options: map[string]string{}}
	for {
		switch {
		case p.accept("WITH"):
			p.plainOptions(usage, create.Options)
		case create.Into == nil && p.accept("INTO"):
			create.Into = p.dottedName(usage)
		default:
			p.require(p.accept("AS"), usage)
			create.SQL = p.query(usage)
			return create
		}
	}
}

func (p *parser) alterStream() Statement {
	const usage = "ALTER STREAM name SET (option = value, …)"
	alter := AlterStream{p.name(usage, nameKinds...), map[string]string{}}
	p.require(p.accept("SET"), usage)
	p.plainOptions(usage, alter.Options)
	return p.finish(alter, usage)
}

func (p *parser) dropStream() Statement {
	const usage = "DROP STREAM [IF EXISTS] name"
	return p.finish(DropStream{IfExists: p.accept("IF", "EXISTS"), Name: p.name(usage, nameKinds...)}, usage)
}

func (p *parser) call(procedure Procedure) Statement {
	usage := "CALL " + string(procedure) + "(" + strings.Join(procedures[procedure], ", ") + ")"
	call, marks := Call{Procedure: procedure}, 0
	for before := "("; len(call.Arguments) < len(procedures[procedure]); before = "," {
		p.require(p.accept(before), usage)
		var argument Argument
		switch {
		case p.accept("?"):
			marks++
			argument.Parameter = marks
		case p.accept("$") && slices.Contains([]string{"1", "2"}, p.current.value):
			argument.Parameter, _ = strconv.Atoi(p.advance().value)
		default:
			argument.Text = p.take(usage, text, number)
		}
		call.Arguments = append(call.Arguments, argument)
	}
	p.require(p.accept(")"), usage)
	return p.finish(call, usage)
}
