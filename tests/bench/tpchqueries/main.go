// Command tpchqueries prints the 22 TPC-H queries as a JSON list. DuckDB's Go
// build has them, and its Python build does not.
package main

import (
	"database/sql"
	"fmt"
	"log"

	_ "github.com/duckdb/duckdb-go/v2"
)

func main() {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		log.Fatal(err)
	}
	var queries string
	row := db.QueryRow("SELECT to_json(list(query ORDER BY query_nr))::VARCHAR FROM tpch_queries()")
	if err := row.Scan(&queries); err != nil {
		log.Fatal(err)
	}
	fmt.Println(queries)
}
