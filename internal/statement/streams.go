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

func (CreateStream) isStatement() {}
func (AlterStream) isStatement()  {}
func (DropStream) isStatement()   {}
func (ShowStreams) isStatement()  {}
func (Call) isStatement()         {}

// stream reads a statement about a stream, if one comes next.
func (p *parser) stream() (parsed Statement, ok bool, err error) {
	switch {
	case p.accept("CREATE", "STREAM"):
		parsed, err = p.createStream()
	case p.accept("ALTER", "STREAM"):
		parsed, err = p.alterStream()
	case p.accept("DROP", "STREAM"):
		parsed, err = p.dropStream()
	default:
		for procedure := range procedures {
			if p.accept("CALL", string(procedure)) {
				parsed, err = p.call(procedure)
				return parsed, true, err
			}
		}
		return nil, false, nil
	}
	return parsed, true, err
}

func (p *parser) streamName(usage string) (string, error) {
	if !p.at(word, quotedName, text) || p.current.value == "" {
		return "", p.unexpected(usage)
	}
	return p.advance().value, nil
}

func (p *parser) streamOptions(usage string, options map[string]string) error {
	return p.options(usage, func(name string, values []string) error {
		if _, repeated := options[name]; repeated {
			return invalid("the option %s is given twice", name)
		}
		options[name] = strings.Join(values, ",")
		return nil
	})
}

func (p *parser) createStream() (_ Statement, err error) {
	const usage = "CREATE STREAM name [WITH (option = value, …)] [INTO table] AS SELECT …"
	create := CreateStream{IfNotExists: p.accept("IF", "NOT", "EXISTS"), Options: map[string]string{}}
	for create.Name, err = p.streamName(usage); err == nil; {
		switch {
		case p.accept("WITH"):
			err = p.streamOptions(usage, create.Options)
		case create.Into == nil && p.accept("INTO"):
			create.Into, err = p.dottedName(usage)
		case p.accept("AS"):
			create.SQL, err = p.query(usage)
			return create, err
		default:
			err = p.unexpected(usage)
		}
	}
	return nil, err
}

func (p *parser) alterStream() (_ Statement, err error) {
	const usage = "ALTER STREAM name SET (option = value, …)"
	alter := AlterStream{Options: map[string]string{}}
	if alter.Name, err = p.streamName(usage); err != nil {
		return nil, err
	}
	if !p.accept("SET") {
		return nil, p.unexpected(usage)
	}
	if err := p.streamOptions(usage, alter.Options); err != nil {
		return nil, err
	}
	return p.finish(alter, usage)
}

func (p *parser) dropStream() (_ Statement, err error) {
	const usage = "DROP STREAM [IF EXISTS] name"
	drop := DropStream{IfExists: p.accept("IF", "EXISTS")}
	if drop.Name, err = p.streamName(usage); err != nil {
		return nil, err
	}
	return p.finish(drop, usage)
}

func (p *parser) call(procedure Procedure) (Statement, error) {
	usage := "CALL " + string(procedure) + "(" + strings.Join(procedures[procedure], ", ") + ")"
	call, marks := Call{Procedure: procedure}, 0
	for before := "("; len(call.Arguments) < len(procedures[procedure]); before = "," {
		if !p.accept(before) {
			return nil, p.unexpected(usage)
		}
		var argument Argument
		switch {
		case p.accept("?"):
			marks++
			argument.Parameter = marks
		case p.accept("$") && slices.Contains([]string{"1", "2"}, p.current.value):
			argument.Parameter, _ = strconv.Atoi(p.advance().value)
		case p.at(text, number):
			argument.Text = p.advance().value
		default:
			return nil, p.unexpected(usage)
		}
		call.Arguments = append(call.Arguments, argument)
	}
	if !p.accept(")") {
		return nil, p.unexpected(usage)
	}
	return p.finish(call, usage)
}
