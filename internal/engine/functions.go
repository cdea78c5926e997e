package engine

import (
	"slices"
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

// aggregatesSQL lists the aggregates, and the macros that call one on their caller's rows.
const aggregatesSQL = `
	WITH RECURSIVE listed AS (FROM duckdb_functions()),
	macros AS MATERIALIZED (
		SELECT function_name, CAST(json_serialize_sql('SELECT ' || macro_definition) AS VARCHAR) AS tree FROM listed WHERE function_type = 'macro'),
	aggregates(name) AS (
		SELECT function_name FROM listed WHERE function_type = 'aggregate'
		UNION SELECT function_name FROM macros, aggregates
		WHERE contains(tree, '"function_name":"' || name || '"') AND NOT contains(tree, '"SUBQUERY"'))
	SELECT lower(name) FROM aggregates`

// IsAggregate reports whether a function may combine rows.
func (e *Engine) IsAggregate(name string) bool {
	if e.FunctionKind(name) != OtherFunction {
		return false
	}
	names, err := e.aggregates()
	return err != nil || slices.Contains(names, strings.ToLower(name))
}

func (e *Engine) queryTexts(sql string) ([]string, error) {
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
	return conn.queryTexts(sql)
}

func (e *Engine) loadFunctions() (map[string]FunctionKind, error) {
	lines, err := e.queryTexts(`
		SELECT max(CASE stability WHEN 'CONSISTENT' THEN 1 WHEN 'CONSISTENT_WITHIN_QUERY' THEN 2 ELSE 3 END) || lower(function_name)
		FROM duckdb_functions() WHERE function_type <> 'table' GROUP BY function_name HAVING bool_and(function_type = 'scalar')`)
	functions := make(map[string]FunctionKind, len(lines))
	for _, line := range lines {
		functions[line[1:]] = FunctionKind(line[0] - '0')
	}
	return functions, err
}
