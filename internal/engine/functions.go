package engine

import (
	"strings"
)

// FunctionKind says what a call may depend on besides its arguments.
type FunctionKind int

// The kinds. The zero value covers aggregates, macros and unknown names.
const (
	OtherFunction FunctionKind = iota
	Pure                       // its arguments alone
	PerQuery                   // the query's start, as now() does
	Volatile                   // each call
)

// FunctionKind classifies one of DuckDB's scalar functions.
func (e *Engine) FunctionKind(name string) FunctionKind {
	functions, _ := e.functions() // without the list, nothing is pushed down
	return functions[strings.ToLower(name)]
}

func (e *Engine) loadFunctions() (map[string]FunctionKind, error) {
	executor, err := e.Borrow(OneThread)
	if err != nil {
		return nil, err
	}
	defer e.Return(executor)
	conn, err := executor.instance.connect()
	if err != nil {
		return nil, err
	}
	defer conn.close()
	lines, err := conn.queryTexts(`
		SELECT max(CASE stability WHEN 'CONSISTENT' THEN 1 WHEN 'CONSISTENT_WITHIN_QUERY' THEN 2 ELSE 3 END) || lower(function_name)
		FROM duckdb_functions() WHERE function_type <> 'table' GROUP BY function_name HAVING bool_and(function_type = 'scalar')`)
	functions := make(map[string]FunctionKind, len(lines))
	for _, line := range lines {
		functions[line[1:]] = FunctionKind(line[0] - '0')
	}
	return functions, err
}
