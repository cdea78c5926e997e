package duck

import (
	"slices"
	"strings"

	"flightgate/internal/engine"
)

func (e *Engine) FunctionKind(name string) engine.FunctionKind {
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

func (e *Engine) IsAggregate(name string) bool {
	if e.FunctionKind(name) != engine.OtherFunction {
		return false
	}
	names, err := e.aggregates()
	return err != nil || slices.Contains(names, strings.ToLower(name))
}

func (e *Engine) queryTexts(sql string) (texts []string, err error) {
	executor, err := e.borrow(engine.OneThread)
	if err != nil {
		return nil, err
	}
	defer executor.Return()
	err = executor.aside(func(conn *connection) error {
		texts, err = conn.queryTexts(sql)
		return err
	})
	return texts, err
}

func (e *Engine) loadFunctions() (map[string]engine.FunctionKind, error) {
	lines, err := e.queryTexts(`
		SELECT max(CASE stability WHEN 'CONSISTENT' THEN 1 WHEN 'CONSISTENT_WITHIN_QUERY' THEN 2 ELSE 3 END) || lower(function_name)
		FROM duckdb_functions() WHERE function_type <> 'table' GROUP BY function_name HAVING bool_and(function_type = 'scalar')`)
	functions := make(map[string]engine.FunctionKind, len(lines))
	for _, line := range lines {
		functions[line[1:]] = engine.FunctionKind(line[0] - '0')
	}
	return functions, err
}
