package duck

// Functions lists the scalar functions, each after the digit of its [engine.FunctionKind].
func (e *Executor) Functions() ([]string, error) {
	return e.aside(`
		SELECT max(CASE stability WHEN 'CONSISTENT' THEN 1 WHEN 'CONSISTENT_WITHIN_QUERY' THEN 2 ELSE 3 END) || lower(function_name)
		FROM duckdb_functions() WHERE function_type <> 'table' GROUP BY function_name HAVING bool_and(function_type = 'scalar')`)
}

// Aggregates lists likewise the aggregates, and the macros that call one on their caller's rows.
func (e *Executor) Aggregates() ([]string, error) {
	return e.aside(`
		WITH RECURSIVE listed AS (FROM duckdb_functions()),
		macros AS MATERIALIZED (
			SELECT function_name, CAST(json_serialize_sql('SELECT ' || macro_definition) AS VARCHAR) AS tree FROM listed WHERE function_type = 'macro'),
		aggregates(name) AS (
			SELECT function_name FROM listed WHERE function_type = 'aggregate'
			UNION SELECT function_name FROM macros, aggregates
			WHERE contains(tree, '"function_name":"' || name || '"') AND NOT contains(tree, '"SUBQUERY"'))
		SELECT '0' || lower(name) FROM aggregates`)
}
