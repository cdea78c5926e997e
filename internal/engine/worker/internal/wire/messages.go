package wire

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Operation is a method of [engine.Binder] or [engine.Executor], but for the first three.
type Operation byte

// The operations.
const (
	Start Operation = iota
	ListFunctions
	ListAggregates
	Parse
	Print
	SyntaxError
	Describe
	Regularize
	TypeOf
	TimeZone
	Run
	Usage
	Resize
)

// Request has the fields that its operation takes.
type Request struct {
	Number    uint64
	Operation Operation
	Settings  Settings
	Text      string
	Scope     Scope
	Types     []pushdown.Type
	Threads   engine.Threads
	Query     Query
	// Bytes is the new limit of a Resize. To a Regularize, a longer answer is left empty.
	Bytes int64
}

// Settings are all that a worker is told of the server.
type Settings struct {
	Allowance engine.Usage
	Threads   int
	// Spill starts the path of each folder that the worker spills to. See [Settings.SpillDir].
	Spill string
}

// SpillDir is empty if an executor may not spill.
func (s Settings) SpillDir(threads engine.Threads) string {
	switch {
	case s.Spill == "":
		return ""
	case threads == engine.OneThread:
		return s.Spill + "-one"
	}
	return s.Spill + "-all"
}

// Reply ends the answer to a request or a scan.
type Reply struct {
	Failure             *Failure
	Texts               []string
	Columns, Parameters Fields
	Type                pushdown.Type
	Usage               engine.Usage
	Profile             *engine.Profile
	// Harmed says that the worker should serve no one else.
	Harmed bool
}

// Scan asks for one part of a running request's input.
type Scan struct {
	Request     uint64
	Input, Part int
	// Planned is for [engine.Inputs.Planned].
	Planned map[int]int
}

// Failure is an error of the worker's, or stands for one that the server keeps.
type Failure struct {
	Code           pushdown.Code
	Text, Redacted string
	// Kept counts the failed scans of a request, from 1. Their errors never cross.
	Kept int
}

func (f *Failure) Error() string { return f.Text }

// Scope is an [engine.Scope] whose shadows can be encoded.
type Scope struct {
	Version                             uint64
	Audience, Catalog, Schema, TimeZone string
	Shadows                             []Shadow
	Constants                           []engine.Constant
}

// Shadow is an [engine.Shadow].
type Shadow struct {
	Catalog, Schema, Table string
	Columns                Fields
}

// ScopeOf is the inverse of [Scope.Decoded].
func ScopeOf(s engine.Scope) Scope {
	scope := Scope{s.Version, s.Audience, s.Catalog, s.Schema, s.TimeZone, nil, s.Constants}
	for _, shadow := range s.Shadows {
		scope.Shadows = append(scope.Shadows, Shadow{shadow.Catalog, shadow.Schema, shadow.Table, shadow.Columns})
	}
	return scope
}

func (s Scope) Decoded() engine.Scope {
	scope := engine.Scope{Version: s.Version, Audience: s.Audience, Catalog: s.Catalog, Schema: s.Schema, TimeZone: s.TimeZone, Constants: s.Constants}
	for _, shadow := range s.Shadows {
		scope.Shadows = append(scope.Shadows, engine.Shadow{Catalog: shadow.Catalog, Schema: shadow.Schema, Table: shadow.Table, Columns: shadow.Columns})
	}
	return scope
}

// Query is an [engine.Query] whose schemas can be encoded.
type Query struct {
	SQL, TimeZone string
	Inputs        []Input
	Columns       Fields
	Constants     []engine.Constant
	OneOfMany     bool
	Profiled      bool
}

// Input is an [engine.Input].
type Input struct {
	Columns Fields
	Rows    int64
	Parts   int
	Screen  *engine.Screen
}

// QueryOf is the inverse of [Query.Decoded].
func QueryOf(q engine.Query) Query {
	query := Query{SQL: q.SQL, TimeZone: q.TimeZone, Constants: q.Constants, OneOfMany: q.OneOfMany, Profiled: q.Profile != nil}
	if q.Schema != nil {
		query.Columns = q.Schema.Fields()
	}
	for _, input := range q.Inputs {
		query.Inputs = append(query.Inputs, Input{input.Schema.Fields(), input.Rows, input.Parts, input.Screen})
	}
	return query
}

func (q Query) Decoded() engine.Query {
	query := engine.Query{SQL: q.SQL, TimeZone: q.TimeZone, Constants: q.Constants, OneOfMany: q.OneOfMany}
	if q.Profiled {
		query.Profile = &engine.Profile{}
	}
	if q.Columns != nil {
		query.Schema = arrow.NewSchema(q.Columns, nil)
	}
	for _, input := range q.Inputs {
		query.Inputs = append(query.Inputs, engine.Input{Schema: arrow.NewSchema(input.Columns, nil), Rows: input.Rows, Parts: input.Parts, Screen: input.Screen})
	}
	return query
}

// Fields cross as an Arrow IPC stream without batches.
type Fields []arrow.Field

func (f Fields) GobEncode() ([]byte, error) {
	var encoded bytes.Buffer
	err := ipc.NewWriter(&encoded, ipc.WithSchema(arrow.NewSchema(f, nil))).Close()
	return encoded.Bytes(), err
}

func (f *Fields) GobDecode(encoded []byte) error {
	reader, err := ipc.NewReader(bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	defer reader.Release()
	*f = reader.Schema().Fields()
	return nil
}
